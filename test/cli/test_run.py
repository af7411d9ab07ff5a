import contextlib
import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.files import write_bag, write_video
from vvad_ros.media.drawing import COLOURS
from vvad_ros.media.inputs import open_source
from vvad_ros.results import SILENT, SPEAKING

COMMAND = [sys.executable, "-m", "vvad_ros.cli"]


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def newest_child(parent):
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"PPid:\t{parent}\n" in status.read_text():
                children.append(int(status.parent.name))
    return max(children)


def holds(image, state):
    return (np.abs(image.astype(int) - COLOURS[state][::-1]).max(axis=2) < 25).sum() > 100


def test_every_output(vvad, clip_path):
    outputs = ["-o", "a.jsonl", "--segments", "a.csv", "--video", "a.mp4", "--plot", "a.png"]
    done = vvad("run", clip_path, *outputs)
    assert (done.status, done.err) == (0, "")
    assert f"{clip_path}: 120 frames, 4.0 s, 1 face\n  face 1: spoke" in done.out
    assert sorted(os.listdir()) == ["a.csv", "a.jsonl", "a.mp4", "a.png"]  # noqa: PTH208

    lines = records(Path("a.jsonl").read_text())
    assert [line["frame"] for line in lines] == list(range(120))
    (face,) = lines[80].pop("faces")
    answer = {"speaking": True, "probability": pytest.approx(0.9, abs=0.1), "observable": True}
    assert lines[80] == {"source": str(clip_path), "frame": 80, "time": 2.669333, **answer}
    assert 0 <= face.pop("mouth_opening") < 0.2
    assert face == {"id": 1, "box": pytest.approx([48, 35, 44, 54], abs=6), "region": "", **answer}

    spans = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    for line in lines:
        inside = [float(s["start"]) <= line["time"] + 0.01 < float(s["end"]) for s in spans]
        assert line["speaking"] == any(inside)

    video = list(open_source("a.mp4"))
    assert [frame.time for frame in video] == pytest.approx([r["time"] for r in lines], abs=1e-3)
    assert holds(video[80].image, SPEAKING)
    assert not holds(video[30].image, SPEAKING)
    assert holds(cv2.imread("a.png")[:-40], SPEAKING)
    assert holds(cv2.imread("a.png")[:-40], SILENT)


def test_inputs_are_independent_and_a_bad_one_loses_nothing(vvad, clip):
    write_bag(Path("bag"), clip[50:90])
    done = vvad("run", "bag", "missing.mp4", "bag", "-o", "-", "--plot", "t.svg")
    assert done.status == 1
    assert "vvad: error: missing.mp4: no such file" in done.err
    lines = records(done.out)
    assert len(lines) == 80
    assert lines[:40] == lines[40:]
    assert sorted(path.name for path in Path().glob("*.svg")) == ["t-1-bag.svg", "t-3-bag.svg"]


def test_jobs_give_the_same_bytes_and_messages(vvad, clip, monkeypatch):
    write_video(Path("long.mp4"), clip)
    write_bag(Path("bag"), [*clip[50:70], b"broken", *clip[71:80]], jpeg=True)
    inputs = [str(Path(name).resolve()) for name in ("long.mp4", "missing.mp4", "bag", "bag")]
    outputs = ["-o", "a.jsonl", "--segments", "a.csv", "--plot", "a.png", "--audio"]
    runs = []
    for jobs in "12":
        Path(jobs).mkdir()
        monkeypatch.chdir(jobs)
        done = vvad("run", *inputs, *outputs, "--jobs", jobs)
        runs.append((vars(done), {path.name: path.read_bytes() for path in Path().iterdir()}))
        monkeypatch.chdir("..")
    assert runs[0] == runs[1]
    assert (len(records(runs[1][1]["a.jsonl"])), len(runs[1][1])) == (120 + 2 * 29, 5)
    assert ["missing.mp4" in line for line in done.err.splitlines()].index(True) == 1


def test_odd_and_changing_sizes_and_an_empty_room(vvad):
    Path("$x^$").mkdir()
    for number, shape in enumerate([(45, 61), (45, 61, 3), (80, 80)]):
        cv2.imwrite(f"$x^$/{number}.png", np.zeros(shape, np.uint8))
    done = vvad("run", "$x^$", "--video", "a.mkv", "--plot", "a.pdf", "--segments", "a.rttm")
    assert (done.status, done.out) == (0, "$x^$: 3 frames, 0.1 s, 0 faces\n")
    assert [frame.image.shape for frame in open_source("a.mkv")] == [(46, 62, 3)] * 3
    assert Path("a.rttm").read_text() == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.mp4 --video in.mp4", "in.mp4 is an input"),
        ("in.mp4 --fusion-model old.jsonl -o old.jsonl", "old.jsonl is an input"),
        ("in.mp4 -o a.csv --segments a.csv", "two outputs"),
        ("in.mp4 -o nowhere/a.jsonl", "make the folder nowhere"),
        ("in.mp4 --segments a.txt", "must end in .csv or .rttm"),
        ("in.mp4 --on-threshold 2", "on_threshold must be from 0 to 1"),
        ("in.mp4 in.mp4 --jobs 0", "jobs must be from 1 to 256"),
        ("in.mp4 0 --jobs 2", "0 is a camera: leave out --jobs"),
        ("in.mp4 in.mp4 --jobs 2 --model nowhere", "model file nowhere does not exist"),
        ("in.mp4 --max-faces many", "invalid int value"),
        ("in.mp4 --model nowhere", "model file nowhere does not exist"),
        ("in.mp4 --model in.mp4", "as safetensors"),
        ("missing.mp4 -o old.jsonl", "no such file"),
    ],
)
def test_a_fault_is_one_line_and_changes_no_file(vvad, clip, arguments, cause):
    write_video(Path("in.mp4"), clip[:3])
    Path("old.jsonl").write_text("kept")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = vvad("run", *arguments.split())
    assert done.status != 0
    (line,) = done.err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_cuda_without_a_gpu(clip_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [*COMMAND, "run", clip_path, "--device", "cuda"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "no NVIDIA GPU is visible" in line


@pytest.mark.parametrize(
    ("jobs", "victim", "number", "status", "last_words"),
    [
        (1, "command", signal.SIGTERM, 130, "interrupted"),
        (2, "command", signal.SIGTERM, 130, "interrupted"),
        (2, "group", signal.SIGINT, 130, "interrupted"),
        (2, "job", signal.SIGKILL, 1, "lower --jobs"),
    ],
)
def test_an_interrupted_run_leaves_no_file_or_process(
    clip_path, tmp_path, monkeypatch, jobs, victim, number, status, last_words
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [*COMMAND, "run", "-q", *[clip_path] * 500, "-o", tmp_path / "a", f"--jobs={jobs}"]
    command = ["env", "--default-signal=INT", *command]  # a background job inherits it ignored
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not any(tmp_path.glob(".a.*")) and process.poll() is None:
        time.sleep(0.05)
    time.sleep(0.5)
    target = newest_child(process.pid) if victim == "job" else process.pid
    os.kill(-target if victim == "group" else target, number)
    (line,) = process.communicate(timeout=30)[1].splitlines()  # it ends when every writer has
    assert (process.returncode, last_words in line) == (status, True)
    assert not any(tmp_path.iterdir())


INTERRUPTED_IN_A_FINALISER = """
import time, weakref
from vvad_ros.core.processes import tune_process

def interrupted():
    raise KeyboardInterrupt

tune_process()
try:
    weakref.finalize(set(), interrupted)
    time.sleep(20)
except KeyboardInterrupt:
    print("heard")
"""


def test_an_interrupt_that_lands_in_a_finaliser_is_not_lost():
    command = [sys.executable, "-c", INTERRUPTED_IN_A_FINALISER]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("heard\n", "")


def test_reference_bags(vvad, shared):
    cameras = shared / "inputs/ros1_raw_cameras.bag"
    listing = vvad("run", cameras).err.rpartition(": ")[2].strip().split(", ")
    assert len(listing) == 4
    done = vvad("run", cameras, "--topic", "/spot/camera/hand_color/image", "-o", "-")
    assert len(records(done.out)) == 1
    (depth,) = [topic for topic in listing if "depth" in topic]
    assert "is a depth image" in vvad("run", cameras, "--topic", depth).err
    done = vvad("run", shared / "inputs/ros1_compressed_no_leading_slash.bag", "-o", "-")
    assert len(records(done.out)) == 1


def test_reference_video_with_foreign_metadata(vvad, shared):
    lines = records(vvad("run", shared / "inputs/gbk_metadata.avi", "-o", "-").out)
    assert {(len(line["faces"]), line["speaking"]) for line in lines} == {(1, False)}
