import contextlib
import io
import struct
import zlib

import av
import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image
from rosbags.typesys import Stores, get_typestore

from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import as_picture
from vvad_ros.core.sampling import cut_colour, cut_grey
from vvad_ros.errors import VvadError
from vvad_ros.media.encodings import ENCODINGS, decode, picture_of

TYPES = get_typestore(Stores.ROS2_JAZZY).types
# Every name, with what FFmpeg calls that layout: a second opinion on each.
LAYOUTS = {
    **{"bgr8": "bgr24", "rgb8": "rgb24", "bgra8": "bgra", "rgba8": "rgba", "mono8": "gray"},
    **{"8UC1": "gray", "8UC3": "bgr24", "8UC4": "bgra", "nv12": "nv12", "nv21": "nv21"},
    **{"yuv422": "uyvy422", "uyvy": "uyvy422", "yuv422_yuy2": "yuyv422", "yuyv": "yuyv422"},
    **{"mono16": "gray16", "bgr16": "bgr48", "rgb16": "rgb48", "bgra16": "bgra64"},
    "rgba16": "rgba64",
}


def raw(data, encoding, width, height, step, big=False):
    data = np.frombuffer(data, np.uint8)
    return TYPES["sensor_msgs/msg/Image"](None, height, width, encoding, big, step, data)


def compressed(data, text="jpeg"):
    return TYPES["sensor_msgs/msg/CompressedImage"](None, text, np.frombuffer(data, np.uint8))


@pytest.fixture
def picture(clip):
    """Strongly coloured, so that swapped channels show."""
    return cv2.GaussianBlur(clip[0], (0, 0), 2) // np.array([4, 2, 1], np.uint8)


@pytest.mark.parametrize("padding", [0, 7])
@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_with_any_step_and_byte_order(picture, name, big, padding):
    layout = LAYOUTS[name] + ("be" if big else "le") * name.endswith("16")
    frame = av.VideoFrame.from_ndarray(picture, format="bgr24").reformat(format=layout)
    length = 176 * frame.format.padded_bits_per_pixel // 8 if "nv" not in name else 176
    planes = [np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, :length] for p in frame.planes]
    rows = np.pad(np.vstack(planes), ((0, 0), (0, padding)), constant_values=255)
    message = raw(rows.tobytes(), name, 176, 144, length + padding, big)
    image, lazy = decode(message), picture_of(message)
    expected = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if "gray" in layout else picture
    assert image.dtype == np.uint8
    assert np.abs(image.astype(int) - expected).mean() < 2
    window = slice(18, 100), slice(34, 176)
    assert np.array_equal(lazy.colour(*window), image[window])
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[window]
    assert np.corrcoef(lazy.grey(*window).ravel(), grey.ravel())[0, 1] > 0.999


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_each_bayer_mosaic(picture, pattern, bits):
    mosaic = np.empty((144, 176), f"<u{bits // 8}")
    for (row, column), colour in zip(np.ndindex(2, 2), pattern, strict=True):
        mosaic[row::2, column::2] = picture[row::2, column::2, "bgr".index(colour)]
    mosaic *= 257 if bits == 16 else 1
    image = decode(raw(mosaic.tobytes(), f"bayer_{pattern}{bits}", 176, 144, 176 * bits // 8))
    assert np.abs(image.astype(int) - picture).mean() < 2


def test_the_cases_above_cover_the_table():
    assert {name for name in ENCODINGS if "bayer" not in name} == set(map(str.lower, LAYOUTS))


def test_twelve_bits_in_sixteen_are_not_black():
    data = np.array([0, 2048, 4095], "<u2").tobytes()
    assert decode(raw(data, "mono16", 3, 1, 6)).tolist() == [[0, 128, 255]]


def test_compressed_images_are_known_by_their_bytes(picture):
    assert np.array_equal(decode(compressed(cv2.imencode(".png", picture)[1], "jpeg")), picture)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("halvings", [0, 1, 2, 5])
def test_a_jpeg_decoded_small_gives_the_same_cuts(picture, halvings, colour):
    message = compressed(cv2.imencode(".jpg", cv2.resize(picture, (1003, 777)))[1])
    whole, lazy = as_picture(decode(message)), picture_of(message)
    lazy = lazy.reduced(halvings, colour)
    assert (lazy.size, lazy.grey().shape[1]) == ((1003, 777), [1003, 502, 251][min(halvings, 2)])
    for cut in (cut_grey, cut_colour):
        ours, exact = (cut(p, Pose(500 + 400j, 300 + 40j), (48, 48)) for p in (lazy, whole))
        assert np.abs(ours.astype(int) - exact).mean() < 1


def test_a_jpeg_that_says_it_is_turned_is_set_upright(picture):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture).save(file, "JPEG", exif=exif)
    assert picture_of(compressed(file.getvalue())).size == (144, 176)


def test_a_jpeg_that_fails_late_is_named_and_loses_no_track(detector, clip):
    good = [cv2.imencode(".jpg", image)[1].tobytes() for image in clip[:20]]
    for number, data in enumerate(good):
        if number in (4, 13, 14):
            with pytest.raises(VvadError, match="corrupt"):
                detector.update(picture_of(compressed(without_tables(data))), number / 30)
        else:
            (face,) = detector.update(picture_of(compressed(data)), number / 30).faces
            assert (face.id, face.observable) == (1, number > 0)


def without_tables(jpeg):
    """Its quantisation tables become comments, so that its header still reads."""
    return jpeg.replace(b"\xff\xdb", b"\xff\xfe")


def png_claiming(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    size = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + size) + chunk(b"IDAT")


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw(bytes(8), "16UC1", 2, 2, 4), "depth image"),
        (raw(bytes(16), "32FC1", 2, 2, 8), "depth image"),
        (compressed(b"x", "16UC1; compressedDepth png"), "depth image"),
        (raw(bytes(4), "sepia", 2, 2, 2), "unknown image encoding 'sepia'"),
        (raw(bytes(11), "bgr8", 2, 2, 6), "cannot have 11 bytes"),
        (raw(bytes(12), "bgr8", 2, 2, 5), "step 5"),
        (raw(bytes(6), "yuyv", 3, 1, 6), "even size"),
        (raw(b"", "bgr8", 0, 0, 0), "empty"),
        (raw(b"", "bgr8", 50_000, 50_000, 0), "over the limit"),
        (compressed(b""), "not JPEG"),
        (compressed(png_claiming(100)), "cut short"),
    ],
)
def test_faults_are_named(message, cause):
    with pytest.raises(VvadError, match=cause):
        decode(message)


def test_half_a_jpeg_is_refused(picture):
    data = cv2.imencode(".jpg", picture)[1]
    with pytest.raises(VvadError, match="cut short"):
        decode(compressed(data[: len(data) // 2]))


@example("yuyv", 2, 1, 0, 4)
@given(
    st.sampled_from(sorted(ENCODINGS)),
    *[st.integers(0, 6)] * 2,
    st.integers(0, 50),
    st.integers(0, 300),
)
def test_any_message_is_decoded_to_its_size_or_refused(name, width, height, step, length):
    with contextlib.suppress(VvadError):
        picture = picture_of(raw(bytes(length), name, width, height, step))
        assert picture.array().shape[:2] == (height, width)
        assert cut_colour(picture, Pose(1 + 1j, 40), (8, 8)).shape == (8, 8, 3)


def jpeg_claiming(side):
    data = bytearray(cv2.imencode(".jpg", np.zeros((16, 16, 3), np.uint8))[1])
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    return data


@pytest.mark.parametrize("claiming", [jpeg_claiming, png_claiming])
@pytest.mark.parametrize("side", [8193, 12_000, 32_000])
@pytest.mark.filterwarnings("error")
def test_a_small_file_that_claims_a_huge_size_is_refused_undecoded(monkeypatch, claiming, side):
    data = claiming(side)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(VvadError, match="over the limit of 8192"):
        decode(compressed(data))


@given(
    st.sampled_from([".jpg", ".png", ".bmp", ".tif", ".webp"]),
    st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), max_size=4),
)
def test_any_damaged_file_is_decoded_or_refused(suffix, damage):
    data = bytearray(cv2.imencode(suffix, np.arange(3072, dtype=np.uint8).reshape(32, 32, 3))[1])
    for place, value in damage:
        data[place % len(data)] = value
    try:
        picture = picture_of(compressed(data))
        image = picture.array()
    except VvadError:
        assert damage
    else:
        assert (image.dtype, image.shape[1::-1]) == (np.uint8, picture.size)
