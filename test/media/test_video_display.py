"""A video is read as a player shows it."""

import struct
from fractions import Fraction

import cv2
import numpy as np
import pytest

from support.frames import assert_frames, read, read_until_error
from support.videos import encode, patch, set_matrix


@pytest.mark.parametrize(
    ("matrix", "store"),
    [
        ((-1, 0, 0, 1), lambda image: image[:, ::-1]),
        ((1, 0, 0, -1), lambda image: image[::-1]),
        ((-1, 0, 0, -1), lambda image: image[::-1, ::-1]),
        ((0, 1, -1, 0), lambda image: np.rot90(image)),
        ((0, -1, 1, 0), lambda image: np.rot90(image, -1)),
        ((0, 1, 1, 0), lambda image: image.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda image: image[::-1, ::-1].swapaxes(0, 1)),
        ((0, 0, 0, 0), lambda image: image),
        ((2, 0, 0, 2), lambda image: image),
    ],
)
def test_every_mirroring_and_right_angle(tmp_path, clip, matrix, store):
    path = set_matrix(encode(tmp_path / "a.mp4", list(map(store, clip[:3]))), *matrix)
    assert_frames(read(path), clip[:3], fps=25, tolerance=4)


def test_any_other_angle_keeps_the_corners(tmp_path):
    image = np.full((100, 200, 3), 100, np.uint8)
    image[40:60, 160:180] = 255  # 70 pixels to the right of the centre
    cos, sin = np.cos(np.pi / 6), np.sin(np.pi / 6)
    (frame,) = read(set_matrix(encode(tmp_path / "a.mp4", [image]), cos, sin, -sin, cos))
    assert frame.picture.size == (223, 187)
    spot = np.argwhere(frame.picture.grey() > 200).mean(axis=0)
    assert spot == pytest.approx([93 + 70 * sin, 111 + 70 * cos], abs=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
@pytest.mark.parametrize(("aspect", "size"), [(2, (88, 144)), (Fraction(3, 4), (176, 108))])
def test_pixels_are_made_square_by_stretching(tmp_path, clip, name, aspect, size):
    stored = [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in clip[:3]]
    path = encode(tmp_path / name, stored, aspect=Fraction(aspect))
    assert_frames(read(path), clip[:3], fps=25, tolerance=6)


def test_the_containers_aspect_overrules_the_codecs(tmp_path, clip):
    path = encode(tmp_path / "a.mp4", clip[:1], aspect=Fraction(2))
    (frame,) = read(patch(path, b"pasp", 4, struct.pack(">2I", 3, 2)))
    assert frame.picture.size == (264, 144)


def test_the_aspect_is_that_of_the_pixels_before_they_are_turned(tmp_path, clip):
    stored = cv2.resize(np.rot90(clip[0]), (72, 176), interpolation=cv2.INTER_AREA)
    path = set_matrix(encode(tmp_path / "a.mp4", [stored], aspect=Fraction(2)), 0, 1, -1, 0)
    assert_frames(read(path), clip[:1], tolerance=6)


def test_an_aspect_that_is_nearly_square_changes_no_pixel(tmp_path, clip):
    (frame,) = read(encode(tmp_path / "a.mp4", clip[:1], aspect=Fraction(161, 160)))
    assert frame.picture.size == (176, 144)


def test_stretching_obeys_the_size_limit(tmp_path, clip):
    path = encode(tmp_path / "a.mp4", clip[:1], aspect=Fraction(50))
    assert not read_until_error(path, "aspect of 50 makes it 8800x144, over the limit")


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mkv", "ffv1", "gray16le"),
        ("a.mov", "png", "gray16be"),
        ("a.mov", "png", "rgb48be"),
        ("a.mov", "png", "rgba64be"),
        ("a.mkv", "ffv1", "gbrp16le"),
    ],
)
def test_a_sensors_bits_in_a_16_bit_format(tmp_path, clip, name, codec, pixels, bits):
    grey = "gray" in pixels
    image = cv2.cvtColor(clip[0], cv2.COLOR_BGR2GRAY if grey else cv2.COLOR_BGR2RGB)
    stored = image.astype(np.uint16) << (bits - 8)
    path = encode(tmp_path / name, [stored], codec, pixels, given="gray16le" if grey else "rgb48le")
    assert_frames(read(path), [image if grey else clip[0]], tolerance=2)


@pytest.mark.parametrize(
    "pixels", ["gray10le", "gray12le", "gbrp10le", "yuv420p10le", "yuv422p12le", "yuv444p16le"]
)
def test_deep_formats_that_use_their_whole_range(tmp_path, clip, pixels):
    (frame,) = read(encode(tmp_path / "a.mkv", clip[:1], "ffv1", pixels))
    shown = cv2.cvtColor(clip[0], cv2.COLOR_BGR2GRAY) if "gray" in pixels else clip[0]
    assert_frames([frame], [shown], tolerance=3)
