import wave

import cv2
import pytest

from support.frames import assert_frames, read
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import Camera


def test_a_folder_is_read_in_natural_order_with_or_without_suffixes(tmp_path, clip):
    for name, image in zip(["f2.PNG", "f10", "f100.png"], clip, strict=False):
        (tmp_path / name).write_bytes(cv2.imencode(".png", image)[1])
    for other in ("notes.txt", ".DS_Store", "LICENSE"):
        (tmp_path / other).write_text("not a picture")
    assert_frames(read(tmp_path, fps=10), clip[:3], fps=10)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "cannot read it as a video"),
        ("a.mp4", b"junk" * 100, "cannot read it as a video"),
        ("a.txt", b"some words\n" * 500, "no video stream"),
        ("a.bag", b"junk", "cannot read it as a bag"),
        ("a.mcap", b"junk", "cannot read it as a bag"),
        ("a.db3", b"junk", "cannot read it as a bag"),
    ],
)
def test_broken_files_are_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(VvadError, match=f"{name}: .*{cause}"):
        read(tmp_path / name)


def test_other_wrong_inputs_are_named(tmp_path):
    with pytest.raises(VvadError, match="holds no images"):
        read(tmp_path)
    with pytest.raises(VvadError, match="no such file"):
        read(tmp_path / "missing.mp4")
    with pytest.raises(VvadError, match="cannot open camera /dev/null"):
        read("/dev/null")
    with wave.open(str(tmp_path / "a.wav"), "w") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(bytes(3200))
    with pytest.raises(VvadError, match="no video stream"):
        read(tmp_path / "a.wav")


def test_a_camera_that_stops_is_an_error(clip_path):
    frames = []  # OpenCV's capture reads a file through the same calls as a device
    with pytest.raises(VvadError, match="stopped sending"):
        frames.extend(Camera("0", str(clip_path)))
    assert len(frames) == 120
    assert frames[0].time == 0 < frames[-1].time
