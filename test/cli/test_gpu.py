"""Every command says so when the GPU fails, and with `--device cuda` it stops."""

import json
from pathlib import Path

import pytest

from support.failing_gpu import FAULT, FailingGpu, cuda_error, plug_in
from support.files import write_video
from support.sounds import speech
from vvad_ros.training.crnn import train

COMMANDS = {
    "run": ["run", "a.mp4", "b.mp4", "--output", "out"],
    "check": ["check", "a.mp4", "--expect", "expect.csv"],
    "eval": ["eval", ".", "--json", "out"],
    "label": ["label", "a.mp4", "b.mp4", "--output", "out"],
}


@pytest.fixture
def recordings(vvad, clip):
    for name in ("a.mp4", "b.mp4"):
        write_video(Path(name), clip, sound=speech(1.9, 4))
    Path("clips.csv").write_text("file,person\na.mp4,a\nb.mp4,b\n")
    Path("speech.csv").write_text("file,start,end\na.mp4,2,4\nb.mp4,2,4\n")
    Path("expect.csv").write_text("start,end\n2,4\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_the_cpu_takes_over_with_one_warning(vvad, recordings, monkeypatch, command):
    plug_in(FailingGpu(5), monkeypatch.setattr)
    done = vvad(*COMMANDS[command])
    warning = f"vvad: warning: the GPU failed, so the CPU took over ({FAULT})\n"
    assert (done.status, done.err) == (0, warning)
    if command == "eval":
        assert json.loads(Path("out").read_text())["gpu_fault"] == FAULT


@pytest.mark.parametrize("command", COMMANDS)
def test_device_cuda_stops_with_the_cause(vvad, recordings, monkeypatch, command):
    plug_in(FailingGpu(5), monkeypatch.setattr)
    done = vvad(*COMMANDS[command], "--device", "cuda")
    (line,) = done.err.splitlines()
    assert (done.status, f"device is cuda, but the GPU failed ({FAULT})" in line) == (1, True)
    if command == "run":  # which keeps what it had judged
        assert len(Path("out").read_text().splitlines()) == 5


def test_training_stops_with_cudas_error_and_hides_no_other(vvad, recordings, monkeypatch):
    monkeypatch.setattr(train, "fit_crnn", cuda_error)
    done = vvad("train", ".", "--output", "model.safetensors")
    assert (done.status, f"vvad: error: the GPU failed ({FAULT})" in done.err) == (1, True)

    def bug(*_):
        raise RuntimeError("shapes cannot be multiplied")

    monkeypatch.setattr(train, "fit_crnn", bug)
    with pytest.raises(RuntimeError, match="shapes"):
        vvad("train", ".", "--output", "model.safetensors")
