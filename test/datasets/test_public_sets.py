"""Small trees in the layouts of the real sets, made of the demo clip."""

import wave

import cv2
import numpy as np
import pytest

from support.files import write_video
from support.sounds import speech
from vvad_ros.datasets.corpus import read_folders
from vvad_ros.errors import VvadError


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def align(start):
    words = f"{start} 30000 bin\r\n30000 31000 sp\r\n31000 50000 now\r\n"
    return f"0 {start} sil\r\n{words}50000 74500 sil\r\n"


def labels(folder):
    return [(c.person, c.path.name, np.round(c.speech, 2).tolist()) for c in read_folders([folder])]


@pytest.mark.parametrize(
    ("videos", "aligns"),
    [
        ("s{}", "alignments/s{}"),
        ("s{}/video/mpg_6000", "s{}/align"),
        ("s{}.mpg_vcd/s{}", "alignments/s1{}"),  # numbered otherwise
    ],
)
def test_grid(tmp_path, videos, aligns, caplog):
    for speaker, names in (
        (1, ["bbaf2n", "lgwm1a", "pric9s"]),
        (2, ["bbaf2n", "swwz7p", "sgizzs"]),
    ):
        for name in names:
            put(tmp_path / videos.format(speaker, speaker) / f"{name}.mpg")
            put(tmp_path / aligns.format(speaker) / f"{name}.align", align(12500 * speaker))
    put(tmp_path / videos.format(1, 1) / "swwz7p.mpg")  # only the other speaker's is aligned
    put(tmp_path / "__MACOSX/s1/._bbaf2n.mpg")
    found = labels(tmp_path)
    assert len(found) == 6
    assert ("grid-s1", "bbaf2n.mpg", [[0.5, 2]]) in found
    assert ("grid-s2", "bbaf2n.mpg", [[1, 2]]) in found
    assert "1 videos have no .align" in caplog.text


def test_a_broken_alignment_is_named(tmp_path):
    put(tmp_path / "s1/bbaf2n.mpg")
    put(tmp_path / "s1/align/bbaf2n.align", "0 100 sil\n<html>")
    with pytest.raises(VvadError, match=r"bbaf2n\.align, line 2"):
        labels(tmp_path)


def test_vidtimit(tmp_path, clip, caplog):
    person = tmp_path / "fadg0"
    for name in ("head", "sa1", "sx19"):
        (person / "video" / name).mkdir(parents=True)
        for number, image in enumerate(clip[:12], start=1):
            (person / f"video/{name}/{number:03}").write_bytes(cv2.imencode(".jpg", image)[1])
    (person / "audio").mkdir()
    with wave.open(str(person / "audio/sa1.wav"), "wb") as file:
        file.setparams((1, 2, 32_000, 0, "NONE", ""))
        file.writeframes((speech(1, 4, 32_000) * 32767).astype("<i2").tobytes())
    head, sentence = read_folders([tmp_path])
    assert (head.person, head.speech) == ("vidtimit-fadg0", [])
    assert sentence.speech == [pytest.approx((1, 3.4), abs=0.25)]
    assert [frame.time for frame in sentence.frames()][-1] == pytest.approx(11 / 25)
    assert "sx19.wav is missing" in caplog.text
    assert len(read_folders([person])) == 2


def test_cuave(tmp_path, clip):
    put(tmp_path / "individuals/s01m.mpg")
    put(
        tmp_path / "labels/S01M.LAB", "0 5000000 sil\n5000000 9000000 zero\n15000000 20000000 one\n"
    )
    (tmp_path / "groups").mkdir()
    write_video(tmp_path / "groups/g01.mp4", clip, sound=speech(1.9, 4))
    pair, single = labels(tmp_path)
    assert single == ("cuave-s01", "s01m.mpg", [[0.5, 0.9], [1.5, 2]])
    assert pair[2] == [pytest.approx([1.9, 4], abs=0.25)]

    put(tmp_path / "labels/S01M.LAB", "500 900 zero\n")
    with pytest.raises(VvadError, match="no words timed in units of 1e-07 s"):
        labels(tmp_path)
