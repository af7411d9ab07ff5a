import json
import pickle

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from vvad_ros.errors import VvadError
from vvad_ros.models.checkpoint import DEFAULT_MODEL, describe_checkpoint
from vvad_ros.models.crnn import LIP_MEANS, LIP_SPREAD, LiveCrnn, StreamingCrnn


def test_the_shipped_model_is_small_and_carries_its_notice():
    assert DEFAULT_MODEL.stat().st_size < 2_000_000
    assert "research" in describe_checkpoint(DEFAULT_MODEL)["training"]["notice"]
    assert "CC BY 4.0" in DEFAULT_MODEL.with_name("NOTICE").read_text()


def test_stepping_gives_what_training_computes_so_it_is_causal(runtime, clip):
    crops = np.array([[image[50:98, 66:114, 1] for image in clip[s : s + 20]] for s in (0, 60)])
    intervals = np.random.default_rng(0).uniform(0.03, 0.1, (2, 19)).astype(np.float32)
    model = StreamingCrnn.load(DEFAULT_MODEL)
    with torch.no_grad():
        logits, lips, cover, _ = model.sequences(*map(torch.from_numpy, (crops, intervals)))
    gap = lips[..., 0] * LIP_SPREAD + LIP_MEANS[0]
    whole = torch.stack([logits.sigmoid(), gap.relu(), cover.sigmoid(), *lips.unbind(2)], 2).numpy()
    exact, eight_bit = LiveCrnn(model), runtime.load_model(DEFAULT_MODEL).run
    state = rough_state = np.zeros((2, 96), np.float32)
    for t in range(19):
        inputs = crops[:, t : t + 2], intervals[:, t : t + 1]
        readings, state = exact(*map(torch.as_tensor, (*inputs, state)))
        rough, rough_state = eight_bit(*inputs, rough_state)
        assert readings.numpy() == pytest.approx(whole[:, t], abs=1e-4)
        assert rough[:, :3] == pytest.approx(whole[:, t, :3], abs=0.06)
        assert rough[:, 3:] == pytest.approx(whole[:, t, 3:], abs=0.15)


def test_a_checkpoint_survives_a_round_trip(tmp_path):
    path = tmp_path / "copy.safetensors"
    StreamingCrnn.load(DEFAULT_MODEL).save(path, {"seed": 3})
    np.testing.assert_equal(load_file(path), load_file(DEFAULT_MODEL))
    assert describe_checkpoint(path)["training"] == {"seed": 3}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "format 99.*upgrade"),
        ({"preprocessing": {"side": 32}}, "other inputs"),
        ({"architecture": {"name": "crnn", "width": 10**6, "state_size": 96}}, "do not fit"),
        ({"architecture": None}, "not a vvad_ros checkpoint"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(tmp_path, change, cause):
    header = {"vvad_ros": json.dumps(describe_checkpoint(DEFAULT_MODEL) | change)}
    save_file(load_file(DEFAULT_MODEL), tmp_path / "model", header)
    with pytest.raises(VvadError, match=cause):
        StreamingCrnn.load(tmp_path / "model")


def test_weights_that_are_not_numbers_are_refused(tmp_path):
    model = StreamingCrnn()
    torch.nn.init.constant_(model.head.bias, float("nan"))
    model.save(tmp_path / "model", {})
    with pytest.raises(VvadError, match="not numbers"):
        StreamingCrnn.load(tmp_path / "model")


def test_a_pickle_is_refused_unopened(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    (tmp_path / "model.pt").write_bytes(pickle.dumps(Marker()))
    with pytest.raises(VvadError, match="as safetensors"):
        StreamingCrnn.load(tmp_path / "model.pt")
    assert not (tmp_path / "unpickled").exists()


def test_other_safetensors_are_refused(tmp_path):
    save_file({"w": np.zeros(1)}, tmp_path / "other")
    with pytest.raises(VvadError, match="not a vvad_ros checkpoint"):
        describe_checkpoint(tmp_path / "other")


def test_a_checkpoint_of_release_0_1_runs_and_sees_no_cover(tmp_path, clip):
    StreamingCrnn(sees_cover=1).save(tmp_path / "new", {})
    weights = {k: v for k, v in load_file(tmp_path / "new").items() if not k.startswith("cover.")}
    architecture = {"name": "crnn", "width": 16, "state_size": 96}
    header = describe_checkpoint(tmp_path / "new") | {"architecture": architecture}
    save_file(weights, tmp_path / "old", {"vvad_ros": json.dumps(header)})
    old, new = (LiveCrnn.load(tmp_path / name) for name in ("old", "new"))
    probability, _, covered, *_ = old(*old.example(1))[0][0]
    assert probability == new(*new.example(1))[0][0, 0]
    assert covered < 0.001
