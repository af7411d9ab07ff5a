import json
import tracemalloc

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from vvad_ros.datasets.crop_store import saved_crops
from vvad_ros.errors import VvadError
from vvad_ros.training.crnn.sampler import Sampler

FORMAT_1 = {
    "format_version": 1,
    "preprocessing": {
        "anchor": "mesh-upper-lip",
        "colour": "grey",
        "side": 48,
        "pixels_per_face": 72,
    },
}


def test_scratch_crops_have_no_name_on_disk(store, tmp_path):
    assert store.frames == 64
    assert not list(tmp_path.iterdir())


def test_the_library_reads_our_file_and_we_read_its(store, tmp_path):
    store.save(tmp_path / "ours")
    tensors = load_file(tmp_path / "ours")
    assert tensors["run"].tolist() == [0] * 34 + [1] * 30
    save_file(tensors, tmp_path / "theirs", {"vvad_ros.crops": json.dumps(FORMAT_1)})
    with saved_crops(tmp_path / "theirs") as again:
        assert again.runs == store.runs
        np.testing.assert_equal(again.read(20, 30), store.read(20, 30))


def test_a_truncated_file_is_refused(store, tmp_path):
    store.save(path := tmp_path / "crops")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(VvadError, match="as crops"), saved_crops(path):
        pass


def test_drawing_from_a_large_set_holds_little_of_it(empty, footage, tmp_path):
    for person in range(64):
        empty.append(footage(list(range(64)) * 2, person % 2), person)
    empty.save(tmp_path / "crops")
    tracemalloc.start()
    with saved_crops(tmp_path / "crops") as store:
        assert store.runs == empty.runs
        sampler = Sampler(store, store.runs, 0)
        assert {sampler[n].speaking.max().item() for n in range(100)} == {0, 1}
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / "crops").stat().st_size / 5
