import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from support.files import write_video
from support.scenes import scene
from vvad_ros.datasets.crop_store import saved_crops
from vvad_ros.faces.tracker import FaceTracker
from vvad_ros.media.inputs import open_source
from vvad_ros.models.checkpoint import DEFAULT_MODEL, describe_checkpoint
from vvad_ros.settings import Settings


@pytest.fixture
def corpus(tmp_path, clip):
    folder = tmp_path / "corpus"
    folder.mkdir()
    write_video(folder / "man.mp4", clip)
    write_video(folder / "room.mp4", [scene((64, 64))] * 20)
    (folder / "broken.mp4").write_text("not a video")
    (folder / "clips.csv").write_text(
        "file,person,split\nman.mp4,man,train\nroom.mp4,nobody,train\nnever-opened.mp4,x,dev\n"
        "broken.mp4,man,train\n"
    )
    (folder / "speech.csv").write_text("file,start,end\nman.mp4,1.85,4\n")
    return folder


def test_training_crops_are_the_live_ones(vvad, corpus, runtime):
    done = vvad("train", corpus, "--save-crops", "crops")
    assert "room.mp4: no mouth could be followed" in done.err
    assert "broken.mp4: cannot read it" in done.err
    with saved_crops(Path("crops")) as store:
        data, engine = store.read(0, store.frames), runtime.engine()
    tracker = FaceTracker(engine)
    engine.set_model(runtime.load_model(DEFAULT_MODEL))
    for frame, stored in zip(open_source(str(corpus / "man.mp4")), data.crops, strict=True):
        (mouth,) = tracker.update(frame.picture, frame.time, Settings())
        live = engine.crops[mouth.track.slot]
        assert np.abs(stored[8:-8, 8:-8] - live.astype(int)).mean() < 0.3  # rounding alone
    assert np.flatnonzero(data.speaking).tolist() == list(range(56, 120))
    assert data.lips[62, 0] > 3 * data.lips[20, 0]  # his mouth is wide open


def test_a_seeded_checkpoint_that_run_can_use(vvad, corpus, clip_path, own_cache):
    quick = ["--steps", 2, "--batch", 2, "--device", "cpu", "--notice", "ours"]
    assert vvad("train", corpus, "--save-crops", "crops", "-o", "a.safetensors", *quick).status == 0
    vvad("train", "crops", "-o", "b.safetensors", *quick)
    vvad("train", "crops", "-o", "c.safetensors", *quick, "--seed", 1)
    a, b, c = (Path(f"{name}.safetensors").read_bytes() for name in "abc")
    assert a == b
    assert a[-1000:] != c[-1000:]
    assert describe_checkpoint(Path("a.safetensors"))["training"]["notice"] == "ours"

    ours, default = (
        vvad("run", clip_path, "-o", "-", "--model", m) for m in ("a.safetensors", "default")
    )
    assert ours.status == 0
    assert ours.out != default.out


def test_labels_without_speech_are_refused(vvad, corpus):
    (corpus / "speech.csv").write_text("file,start,end\n")
    assert "hold no speech" in vvad("train", corpus, "-o", "a.safetensors").err
    assert not Path("a.safetensors").exists()


def test_a_face_that_leaves_and_returns_is_all_used(vvad, corpus, clip):
    write_video(corpus / "man.mp4", [*clip[:30], *[scene((176, 144))] * 60, *clip[90:]])
    vvad("train", corpus, "--save-crops", "crops")
    with saved_crops(Path("crops")) as store:
        assert [store.read(*run[:2]).speaking.all() for run in store.runs] == [False, True]


def test_adapting_measures_both_models_on_someone_held_out(vvad, corpus):
    for name in "ab":
        shutil.copy(corpus / "man.mp4", corpus / f"{name}.mp4")
    (corpus / "clips.csv").write_text("file,person\na.mp4,a\nb.mp4,b\n")
    # The reverse of what the shipped model says, so that there is something to learn.
    (corpus / "speech.csv").write_text("file,start,end\na.mp4,0,1.85\nb.mp4,0,1.85\n")
    quick = ["--steps", 250, "--batch", 4, "--device", "cpu"]
    done = vvad("train", corpus, "--from", "default", "-o", "site.safetensors", *quick)
    before, after = map(float, re.findall(r"^(?:before|after) +([\d.]+)", done.out, re.M))
    assert after < before - 10
    facts = describe_checkpoint(Path("site.safetensors"))["training"]
    assert facts["people"] == 1
    assert facts["notice"] == describe_checkpoint(DEFAULT_MODEL)["training"]["notice"]


def test_a_killed_training_resumes_to_the_same_weights(vvad, corpus):
    vvad("train", corpus, "--save-crops", "crops")
    command = ["train", "crops", "--steps", "100", "--batch", "2", "--device", "cpu", "-o"]
    process = subprocess.Popen([sys.executable, "-m", "vvad_ros.cli", *command, "a.safetensors"])
    while process.poll() is None and not Path("a.safetensors.resume").exists():
        time.sleep(0.02)
    process.kill()
    process.wait()
    assert not Path("a.safetensors").exists()
    assert "training with other seed" in vvad(*command, "a.safetensors", "--seed", 5).err
    assert "Resuming at step" in vvad(*command, "a.safetensors").err
    assert not Path("a.safetensors.resume").exists()
    vvad(*command, "b.safetensors")
    assert Path("a.safetensors").read_bytes() == Path("b.safetensors").read_bytes()


def test_two_processes_on_loopback_train_one_model(vvad, corpus):
    vvad("train", corpus, "--save-crops", "crops")
    command = ["train", "crops", "--steps", "1", "--batch", "2", "--device", "cpu", "-o"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    done = subprocess.run(
        [
            sys.executable,
            *torchrun,
            f"--master-port={port}",
            "-m",
            "vvad_ros.cli",
            *command,
            "two.safetensors",
        ],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (done.returncode, done.stdout.count("Wrote")) == (0, 1), done.stderr
    assert describe_checkpoint(Path("two.safetensors"))["training"]["processes"] == 2
