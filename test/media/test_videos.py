import av
import numpy as np
import pytest

from support.files import write_video
from support.frames import assert_frames, read, read_until_error
from support.videos import encode
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source


@pytest.mark.parametrize("name", ["a clip: é.mp4", "clip.mkv", "clip.ts", "clip.avi"])
def test_videos(tmp_path, clip, name):
    assert_frames(read(write_video(tmp_path / name, clip[:8])), clip[:8], tolerance=4)


@pytest.mark.skipif(
    not hasattr(av.VideoStream, "set_display_rotation"),
    reason="this PyAV reads rotated video but cannot write it",
)
@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_phones_rotated_video_comes_out_upright(tmp_path, clip, quarters):
    stored = [np.ascontiguousarray(np.rot90(image, -quarters)) for image in clip[:3]]
    path = write_video(tmp_path / "phone.mp4", stored, rotation=90 * quarters)
    assert_frames(read(path), clip[:3], tolerance=4)


def test_tags_that_are_not_utf_8_do_not_matter(tmp_path, clip):
    path = tmp_path / "tagged.avi"
    with av.open(str(write_video(tmp_path / "plain.avi", clip[:3]))) as plain:
        encoder = plain.metadata["software"]
    chinese = "视频".encode("gbk").ljust(len(encoder))
    path.write_bytes((tmp_path / "plain.avi").read_bytes().replace(encoder.encode(), chinese))
    assert_frames(read(path), clip[:3], tolerance=4)


def test_a_codec_with_no_decoder_is_named_as_the_cause(tmp_path, clip):
    path = write_video(tmp_path / "unknown.avi", clip[:3])
    path.write_bytes(path.read_bytes().replace(b"H264", b"ZZZZ"))
    assert read_until_error(path, "no decoder") == []


def test_a_truncated_video_gives_its_frames_and_then_an_error(tmp_path, clip):
    path = write_video(tmp_path / "cut.mp4", clip, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = []
    with pytest.raises(VvadError, match="breaks off"):
        frames.extend(open_source(str(path)))
    assert 40 < len(frames) < 80


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "size"),
    [
        ("ten bits.mp4", "libx264", "yuv420p10le", (176, 144)),
        ("odd.mp4", "libx264", "yuv444p", (175, 143)),
        ("odd.mkv", "ffv1", "yuv420p", (171, 141)),
        ("grey.mkv", "ffv1", "gray16le", (176, 144)),
    ],
)
def test_depths_and_odd_sizes_at_a_variable_rate(
    tmp_path, clip, detector, name, codec, pixels, size
):
    kept = [n for n in range(43, 90) if n % 7 not in (2, 3, 5)]
    images, times = [clip[n][: size[1], : size[0]] for n in kept], [33 * (n - 43) for n in kept]
    frames = read(encode(tmp_path / name, images, codec, pixels, times))
    assert [round(1000 * frame.time) for frame in frames] == times
    assert {frame.picture.size for frame in frames} == {size}
    assert abs(frames[0].image.mean() - images[0].mean()) < 4
    flags = [detector.update(frame.picture, frame.time).speaking for frame in frames]
    assert (flags[2], flags[-1]) == (False, True)


def test_a_video_that_lost_its_index_is_named(tmp_path, clip):
    path = write_video(tmp_path / "cut.mp4", clip[:30])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert not read_until_error(path, "written to the end")


def test_a_video_over_the_size_limit_is_refused(tmp_path):
    path = encode(tmp_path / "wide.mkv", [np.zeros((16, 8200, 3), np.uint8)], "ffv1", "gray", [0])
    assert not read_until_error(path, "8200x16, over the limit")
