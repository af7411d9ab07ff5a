"""Signals, a closed terminal and a full disk lose no finished work, and leave no draft."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.files import write_video
from support.sounds import speech
from vvad_ros.datasets import label
from vvad_ros.datasets.corpus import read_corpus

COMMAND = [sys.executable, "-m", "vvad_ros.cli"]


@pytest.fixture
def recordings(vvad, clip):
    Path("in").mkdir()
    write_video(Path("in/0.mp4"), clip[50:90], sound=speech(0.3, 1.3))
    return [Path("in/0.mp4"), *(shutil.copy("in/0.mp4", f"in/{n}.mp4") for n in range(1, 6))]


def hang_up(arguments, begun, number=signal.SIGHUP, handling="--default-signal=HUP"):
    """Closes the command's terminal once it has `begun`, and signals it twice, as a shell does."""
    ours, theirs = pty.openpty()
    command = ["env", handling, *COMMAND, *arguments]
    process = subprocess.Popen(command, stdout=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    while process.poll() is None and not any(Path().glob(begun)):
        time.sleep(0.005)
    os.close(ours)
    for _ in range(2):
        os.killpg(process.pid, number)
        time.sleep(0.001)
    return process.wait(60)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGHUP, 130), (signal.SIGKILL, -9)])
def test_finished_labels_outlive_a_signal(recordings, number, status):
    assert hang_up(["label", "in", "-o", "set"], "set/clips.csv", number) == status
    clips = read_corpus(Path("set"))
    assert 1 <= len(clips) < len(recordings)
    assert all(clip.speech for clip in clips)


def test_under_nohup_it_labels_on_without_a_terminal(recordings):
    assert hang_up(["label", "in", "-o", "set"], "set", handling="--ignore-signal=HUP") == 0
    assert len(read_corpus(Path("set"))) == len(recordings)


def test_a_closed_terminal_leaves_no_jobs_draft(recordings):
    Path("out").mkdir()
    arguments = ["run", *recordings * 50, "--jobs=2", "--video", "out/a.mp4", "-o", "out/a.jsonl"]
    assert hang_up(arguments, "out/.*.mp4") == 130
    assert not any(Path("out").glob(".*"))


def test_an_unforeseen_failure_costs_one_recording_and_no_correction(vvad, recordings, monkeypatch):
    def failing(clip, *more, by_ear=label.label_by_ear):
        if clip.path.name == "1.mp4":
            Path("set/clips.csv").write_text("file,person,group,topic,audio_topic\n../in/0.mp4,ann")
            raise IndexError("a library's bug")
        return by_ear(clip, *more)

    monkeypatch.setattr(label, "label_by_ear", failing)
    done = vvad("label", *recordings[:3], "-o", "set")
    assert (done.status, "1.mp4: cannot label it (IndexError" in done.err) == (1, True)
    assert [clip.person for clip in read_corpus(Path("set"))] == ["ann", "2"]


@pytest.mark.parametrize(
    ("option", "name", "room"),
    [
        ("--video", "a.mp4", 0),
        ("--video", "a.mkv", 3000),
        ("--plot", "a.pdf", 3000),
        ("--bag", "a.mcap", 3000),
        ("--output", "a.jsonl", 3000),
    ],
)
def test_a_full_disk_is_one_line_and_keeps_the_older_file(vvad, clip_path, option, name, room):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    Path(name).write_text("older")
    command = [*COMMAND, "run", clip_path, option, name]
    done = subprocess.run(command, preexec_fn=fill, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, f"{name}: File too large" in line) == (1, True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "older"}
