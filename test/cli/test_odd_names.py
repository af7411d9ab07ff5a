"""A file's name can hold any byte but a slash."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.files import write_video
from support.sounds import speech
from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.corpus import read_corpus, write_corpus

LATIN = os.fsdecode(b"caf\xe9")
NAMES = [LATIN, os.fsdecode(b"caf\xe8"), "a\nb", "a\rb", " a", "a ", "a", " ", "a\\b", "file:%41"]


@pytest.fixture
def video(vvad, clip):
    Path(LATIN).mkdir()
    return write_video(Path(LATIN, f"{LATIN}\n.mp4"), clip[40:90], sound=speech(0.6, 1.7))


def test_any_name_reads_back_from_a_table_that_is_utf_8(tmp_path):
    paths = [tmp_path / name for name in [*NAMES, "\xeb", "e\u0308", "-1"]]
    write_corpus(tmp_path, [Clip(p, "-1", [(-0.1, n + 1)]) for n, p in enumerate(paths)], {})
    clips = read_corpus(tmp_path)
    assert [(c.path, c.speech) for c in clips] == [
        (p, [(-0.1, n + 1)]) for n, p in enumerate(paths)
    ]
    assert "\n./-1,-0.100," in (tmp_path / "speech.csv").read_text("utf-8")
    assert "\n./-1,./-1," in (tmp_path / "clips.csv").read_text("utf-8")


def test_it_is_labelled_checked_measured_and_trained_on(vvad, video):
    shutil.copy(video, Path(LATIN, " .mp4"))
    site, model = Path(f"{LATIN} site"), "a.safetensors"
    assert vvad("label", LATIN, "-o", site).status == 0
    assert [clip.person for clip in read_corpus(site)] == ["unnamed", "caf\\xe9\\x0a"]
    for command in [
        ["check", video, "--expect", site / "speech.csv", "--plot", "a.svg", "--tolerance", 0.5],
        ["train", site, "--save-crops", f"{LATIN}.crops"],
        ["train", f"{LATIN}.crops", "-o", model, "--steps", 1, "--batch", 2, "--device", "cpu"],
        ["eval", site, "--report", site / "a.html", "--json", site / "a.json"],
    ]:
        done = vvad(*command)
        assert done.status == 0, done.err


def test_run_writes_every_output_where_the_locale_is_ascii(vvad, video):
    shutil.copy(video, "zoë.mp4")
    outputs = ["-o", "a.jsonl", "--segments", "a.csv", "--video", "a.mp4", "--plot", "a.pdf"]
    done = subprocess.run(
        [sys.executable, "-m", "vvad_ros.cli", "run", video, "zoë.mp4", *outputs, "--bag", "a"],
        env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"caf\\xe9\\x0a.mp4: 50 frames" in done.stdout
    for name in (video, "zoë.mp4"):
        assert vvad("check", name, "--expect", "a.csv").status == 0
