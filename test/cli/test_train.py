import shutil
from pathlib import Path

import numpy as np
import pytest

from support.files import write_video
from support.scenes import scene
from vvad_ros.faces.mouths import MouthTracker
from vvad_ros.faces.patch import mouth_crop
from vvad_ros.media.inputs import open_source
from vvad_ros.models.checkpoint import describe_checkpoint
from vvad_ros.settings import Settings
from vvad_ros.training.crops import CropSet


@pytest.fixture
def corpus(tmp_path, clip):
    folder = tmp_path / "corpus"
    folder.mkdir()
    write_video(folder / "man.mp4", clip)
    write_video(folder / "room.mp4", [scene((64, 64))] * 20)
    (folder / "clips.csv").write_text(
        "file,person,split\nman.mp4,man,train\nroom.mp4,nobody,train\nnever-opened.mp4,x,dev\n"
    )
    (folder / "speech.csv").write_text("file,start,end\nman.mp4,1.85,4\n")
    return folder


def test_training_crops_are_the_live_ones(vvad, corpus, runtime):
    done = vvad("train", corpus, "--save-crops", "crops")
    assert "room.mp4: no mouth could be followed" in done.err
    data, tracker = CropSet.load(Path("crops")), MouthTracker(runtime)
    live = [
        mouth_crop(tracker.update(frame.image, frame.time, Settings())[0].track.patch)
        for frame in open_source(str(corpus / "man.mp4"))
    ]
    assert np.array_equal(data.crops[:, 8:-8, 8:-8], live)
    assert np.flatnonzero(data.speaking).tolist() == list(range(56, 120))
    assert data.lips[62, 0] > 3 * data.lips[20, 0]  # his mouth is wide open


def test_a_seeded_checkpoint_that_run_can_use(vvad, corpus, clip_path, monkeypatch):
    quick = ["--steps", 2, "--batch", 2, "--device", "cpu", "--notice", "ours"]
    assert vvad("train", corpus, "--save-crops", "crops", "-o", "a.safetensors", *quick).status == 0
    vvad("train", "crops", "-o", "b.safetensors", *quick)
    vvad("train", "crops", "-o", "c.safetensors", *quick, "--seed", 1)
    a, b, c = (Path(f"{name}.safetensors").read_bytes() for name in "abc")
    assert a == b
    assert a[-1000:] != c[-1000:]
    assert describe_checkpoint(Path("a.safetensors"))["training"]["notice"] == "ours"

    monkeypatch.setenv("VVAD_CACHE", "cache")  # so that the user's cache gains nothing
    shutil.copytree(clip_path.parent, Path("cache", clip_path.parent.name))
    ours, default = (
        vvad("run", clip_path, "-o", "-", "--model", m) for m in ("a.safetensors", "default")
    )
    assert ours.status == 0
    assert ours.out != default.out


def test_labels_without_speech_are_refused(vvad, corpus):
    (corpus / "speech.csv").write_text("file,start,end\n")
    assert "hold no speech" in vvad("train", corpus, "-o", "a.safetensors").err
    assert not Path("a.safetensors").exists()
