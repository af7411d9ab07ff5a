"""Images as image_transport's plug-ins and video encoders send them, and 16-bit ones."""

import gzip
import tracemalloc
from functools import partial

import cv2
import numpy as np
import pytest
import zstandard

from support.cameras import infrared, mosaic, packets, zstd
from support.drivers import (
    FPS,
    START,
    Replay,
    camera,
    compressed,
    ffmpeg,
    foxglove,
    header,
    raw,
    record,
    resent,
)
from support.frames import assert_frames, read
from vvad_ros.core.pictures import as_picture
from vvad_ros.errors import VvadError
from vvad_ros.media.encodings import decode
from vvad_ros.offline.run import Outputs, run

HEADER = header(1)


def video(made, message=compressed, text="h264"):
    return [
        ("/camera", START + sent / FPS, message(header(START + number / FPS), data, text))
        for sent, (number, data) in enumerate(made)
    ]


@pytest.mark.parametrize(
    ("codec", "message", "text"),
    [
        ("libx264", compressed, "h264"),
        ("libx265", compressed, "jpeg"),
        ("libx264", foxglove, "h264"),
        ("libx265", foxglove, "h265"),
        ("libx264", ffmpeg, "libx264"),
        ("libx265", ffmpeg, "hevc;yuv420p;bgr8;rgb8"),
    ],
)
def test_a_video_is_joined_at_its_next_key_frame(tmp_path, clip, codec, message, text):
    rows = video(packets(clip[:25], codec, keys=10), message, text)[3:]
    frames = read(record(tmp_path / "bag", resent(rows, 2)))
    assert_frames(frames, clip[10:25], tolerance=4)
    assert frames[0].stamp == pytest.approx(START + 10 / FPS, abs=1e-5)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_frames_that_are_sent_out_of_order_keep_their_stamps(tmp_path, clip, codec):
    made = packets(clip[:20], codec, b_frames=3)
    assert [number for number, _ in made] != list(range(20))
    assert_frames(read(record(tmp_path / "bag", video(made))), clip[:20], tolerance=4)


def test_parameters_in_a_message_of_their_own_are_no_fault(tmp_path, clip):
    (_, first), *rest = packets(clip)
    cut = first.index(b"\0\0\1\x65")
    played = Replay(record(tmp_path / "bag", video([(0, first[:cut]), (0, first[cut:]), *rest])))
    played.assert_right()
    assert not played.warnings


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_lost_packet_gives_no_wrong_answer_and_no_unexplained_gap(tmp_path, clip, codec):
    rows = video(packets(clip, codec, keys=60))
    played = Replay(record(tmp_path / "bag", rows[:20] + rows[21:]))
    assert (played.share("speaking", 0.3, 1.6), played.share("speaking", 2.3, 3.5) > 0.85) == (
        0,
        True,
    )
    assert len(played.frames) == 119 or "a lost packet" in played.warnings[0]


def test_a_video_with_no_key_frame_says_so(tmp_path, clip):
    with pytest.raises(VvadError, match="until a key frame comes"):
        read(record(tmp_path / "bag", video(packets(clip[:10])[1:])))


def test_a_video_is_stored_in_a_test_bag_as_images_that_answer_the_same(tmp_path, clip):
    bag = record(tmp_path / "bag", video(packets(clip), foxglove))
    run([bag], Outputs(bag=tmp_path / "out", bag_inputs=True))
    Replay(tmp_path / "out").assert_right()


@pytest.mark.parametrize(
    ("message", "text", "data"),
    [
        (foxglove, "vp9", b"\x82\x49\x83\x42"),
        (foxglove, "av1", b"\x12\x00\x0a\x0b"),
        (ffmpeg, "mpeg2video", b"\0\0\1\0\0\x0f"),
        (compressed, "mpeg4", b"\0\0\1\xb0\1"),
        (compressed, "sepia", b"123"),
    ],
)
def test_other_codecs_are_refused_by_name(tmp_path, message, text, data):
    with pytest.raises(VvadError, match=f"format '{text}'"):
        read(record(tmp_path / "bag", video([(0, data)], message, text)))


def test_an_idle_raw_topic_gives_way_to_the_compressed_one(tmp_path, clip):
    rows = camera(map(zstd, clip[:3]), message=partial(compressed, text="zstd"))
    bag = record(
        tmp_path / "bag", [("/image_raw/zstd", *row[1:]) for row in rows], idle=["/image_raw"]
    )
    assert_frames(read(bag), clip[:3])
    assert_frames(read(bag, topic="image_raw"), clip[:3])


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_zstd_images_hold_any_raw_encoding(clip, pack):
    data = zstd(clip[0][..., ::-1], "rgb8", pack)
    assert np.array_equal(decode(compressed(HEADER, data, "zstd")), clip[0])
    for broken in (data[:10], data[:-500], data[:30] + bytes(500)):
        with pytest.raises(VvadError):
            decode(compressed(HEADER, broken, "zstd"))


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_a_zstd_image_unpacks_no_further_than_its_size(pack):
    data = zstd(np.zeros((4, 4), np.uint8), "mono8", lambda _: pack(bytes(20_000_000)))
    tracemalloc.start()
    image, (_, peak) = decode(compressed(HEADER, data, "zstd")), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (image.shape, peak < 2_000_000) == ((4, 4), True)


@pytest.mark.parametrize(
    ("order", "suffix", "text"),
    [
        ("rggb", ".jpg", "bayer_rggb8; jpeg compressed "),
        ("gbrg", ".jpg", "bayer_gbrg8; jpeg compressed bayer_gbrg8"),
        ("bggr", ".png", "bayer_bggr16; png compressed "),
        ("grbg", ".tiff", "bayer_grbg8; tiff compressed "),
    ],
)
def test_a_compressed_mosaic_gets_its_colours(clip, order, suffix, text):
    cells = mosaic(clip[0], order)
    cells = cells.astype(np.uint16) * 257 if "16" in text else cells
    image = decode(compressed(HEADER, cv2.imencode(suffix, cells)[1], text))
    assert np.abs(image.astype(int) - clip[0]).mean() < 5


@pytest.mark.parametrize("stored", ["mono8", "bgr8"])
def test_a_mosaic_that_was_converted_before_compression_is_left_alone(clip, stored):
    data = cv2.imencode(".jpg", clip[0] if stored == "bgr8" else clip[0][..., 1])[1]
    converted = decode(compressed(HEADER, data, f"bayer_rggb8; jpeg compressed {stored}"))
    assert np.array_equal(converted, decode(compressed(HEADER, data, "jpeg")))


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize(("glint", "size"), [(65535, 1), (40_000, 12), (65535, 50)])
def test_a_glint_changes_no_other_pixel(clip, bits, glint, size):
    plain = decode(raw(HEADER, infrared(clip[0], bits)))
    lit = infrared(clip[0], bits, glint, size)
    png = compressed(HEADER, cv2.imencode(".png", lit)[1], "mono16; png compressed ")
    assert plain.max() > 200
    for image in (decode(raw(HEADER, lit)), decode(png), as_picture(np.dstack([lit] * 3)).grey()):
        assert np.array_equal(image[:-size], plain[:-size])


def test_scattered_hot_pixels_and_a_hot_row_change_no_other_pixel(clip):
    random, lit = np.random.default_rng(0), infrared(clip[0])
    hot = random.random(lit.shape) < 0.01
    hot[70] = True
    lit[hot] = random.integers(5000, 65535, hot.sum())
    assert np.array_equal(
        decode(raw(HEADER, lit))[~hot], decode(raw(HEADER, infrared(clip[0])))[~hot]
    )


def test_a_small_lit_face_in_a_dark_room_is_not_taken_for_a_glint(clip):
    room = np.random.default_rng(0).integers(0, 40, (720, 1280)).astype("<u2")
    room[300:360, 600:650] = infrared(clip[0], 12)[38:98, 65:115]
    face = decode(raw(HEADER, room))[300:360, 600:650]
    assert face.max() > 120 and (face == 255).mean() < 0.1


def test_a_scale_that_doubles_back_and_forth_is_not_speech(tmp_path, clip):
    """A lamp that flickers about a power of two changes the bits that the picture uses."""
    images = [infrared(image) // 3 for image in clip]
    for number, image in enumerate(images):
        image[100:, :44] = 505 + 10 * (number // 4 % 2) + np.arange(44) % 2
    Replay(record(tmp_path / "bag", camera(images))).assert_right()
