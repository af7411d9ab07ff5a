import wave

import cv2
import numpy as np
import pytest

from support.files import write_bag, write_video
from vvad_ros.errors import VvadError
from vvad_ros.media.camera import Camera
from vvad_ros.media.inputs import open_source
from vvad_ros.settings import InputSettings


def read(path, **settings):
    return list(open_source(str(path), InputSettings(**settings)))


def assert_frames(frames, images, fps=30, tolerance=0):
    assert [frame.number for frame in frames] == list(range(len(images)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(images)) / fps, abs=1e-3)
    for frame, image in zip(frames, images, strict=True):
        assert np.abs(frame.image.astype(int) - image).mean() <= tolerance


@pytest.mark.parametrize("name", ["a clip: é.mp4", "clip.mkv", "clip.ts", "clip.avi"])
def test_videos(tmp_path, clip, name):
    assert_frames(read(write_video(tmp_path / name, clip[:8])), clip[:8], tolerance=4)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_phones_rotated_video_comes_out_upright(tmp_path, clip, quarters):
    stored = [np.ascontiguousarray(np.rot90(image, -quarters)) for image in clip[:3]]
    path = write_video(tmp_path / "phone.mp4", stored, rotation=90 * quarters)
    assert_frames(read(path), clip[:3], tolerance=4)


def test_a_truncated_video_gives_its_frames_and_then_an_error(tmp_path, clip):
    path = write_video(tmp_path / "cut.mp4", clip, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = []
    with pytest.raises(VvadError, match="breaks off"):
        frames.extend(open_source(str(path)))
    assert 40 < len(frames) < 80


@pytest.mark.parametrize("jpeg", [False, True])
@pytest.mark.parametrize(("name", "storage"), [("a.bag", "ros1"), ("a", "mcap"), ("a", "sqlite3")])
def test_bags(tmp_path, clip, name, storage, jpeg):
    bag = write_bag(tmp_path / name, clip[:5], storage, jpeg=jpeg)
    assert_frames(read(bag), clip[:5], tolerance=3 * jpeg)


@pytest.mark.parametrize(("storage", "file"), [("mcap", "a.mcap"), ("sqlite3", "a.db3")])
def test_a_bag_by_its_file_or_without_metadata(tmp_path, clip, storage, file):
    bag = write_bag(tmp_path / "a", clip[:3], storage)
    assert_frames(read(bag / "metadata.yaml"), clip[:3])
    (bag / "metadata.yaml").unlink()
    assert_frames(read(bag), clip[:3])
    assert_frames(read(bag / file), clip[:3])


def test_a_bag_without_stamps_uses_the_times_of_recording(tmp_path, clip):
    assert_frames(read(write_bag(tmp_path / "a", clip[:3], stamped=False)), clip[:3])


def test_a_bags_topic_must_be_clear(tmp_path, clip):
    bag = write_bag(tmp_path / "a", clip[:2], topics=("/left", "/right"))
    assert_frames(read(bag, topic="left"), clip[:2])
    with pytest.raises(VvadError, match=r"several image topics.*/left, /right"):
        read(bag)
    with pytest.raises(VvadError, match=r"no image topic /up.*/left, /right"):
        read(bag, topic="/up")


def test_a_broken_image_is_skipped_and_counted(tmp_path, clip):
    source = open_source(str(write_bag(tmp_path / "a", [clip[0], b"junk", clip[2]], jpeg=True)))
    assert [frame.number for frame in source] == [0, 2]
    assert source.skipped == 1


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
