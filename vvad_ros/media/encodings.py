"""Reading `sensor_msgs/Image` and `CompressedImage`, from rclpy or from a bag."""

import re
import struct
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from vvad_ros.core import pictures
from vvad_ros.core.pictures import Picture
from vvad_ros.errors import VvadError
from vvad_ros.messages.convert import format_of


class UnsupportedEncoding(VvadError):
    """Not one broken image: every image of this kind will be refused."""


class Encoding(NamedTuple):
    channels: int
    read: Callable[[np.ndarray], Picture]  # from the rows of data
    depth: int = 1  # bytes a sample
    rows: float = 1  # rows of data for each row of pixels
    block: tuple[int, int] = (1, 1)  # width and height must be multiples of these


def _packed(channels: int, packing: pictures.Packing) -> Encoding:
    return Encoding(channels, partial(pictures.Packed, packing=packing), block=(packing.block, 1))


def _mosaic(conversion: int) -> Encoding:
    def read(data: np.ndarray) -> Picture:
        return pictures.as_picture(cv2.cvtColor(pictures.as_picture(data).array(), conversion))

    return Encoding(1, read)


def _two_planes(u: int, v: int) -> Encoding:
    def read(data: np.ndarray) -> Picture:
        height = len(data) * 2 // 3
        return pictures.Planar(data[:height, :, 0], data[height:, u::2, 0], data[height:, v::2, 0])

    return Encoding(1, read, rows=1.5, block=(2, 2))


_ANY_DEPTH = {
    "mono": _packed(1, pictures.MONO),
    "bgr": _packed(3, pictures.BGR),
    "rgb": _packed(3, pictures.RGB),
    "bgra": _packed(4, pictures.BGRA),
    "rgba": _packed(4, pictures.RGBA),
    # OpenCV names a mosaic by its second row, and ROS by its first.
    "bayer_rggb": _mosaic(cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": _mosaic(cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": _mosaic(cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": _mosaic(cv2.COLOR_BayerGB2BGR),
}
ENCODINGS = {
    **{f"{name}{8 * n}": e._replace(depth=n) for name, e in _ANY_DEPTH.items() for n in (1, 2)},
    **{f"8uc{n}": _packed(n, packing) for n, packing in pictures.BY_CHANNELS.items()},
    **dict.fromkeys(("yuv422", "uyvy"), _packed(2, pictures.UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _packed(2, pictures.YUYV)),
    "nv12": _two_planes(u=0, v=1),
    "nv21": _two_planes(u=1, v=0),
}
_DEPTH = ("16uc1", "32fc1")
_NOT_DEPTH = "is a depth image, which shows no lips: use a colour or infrared topic"
# H.264 and H.265 clear the first bit of a unit, where MPEG-2 and MPEG-4 start with it set.
_ANNEX_B = re.compile(rb"\x00{2,}\x01[\x00-\x7f]")
_OTHER_CODECS = re.compile(r"vp[89]|vpx|av1|avif|theora|mpeg[124]|26[136]|vvc|jxl|jpeg ?2000|qoi")
# Height, width, is_bigendian, step, and the length of the encoding, which follows.
_ZSTD_HEADER = struct.Struct("<IIBII")
_MOST_BYTES_A_PIXEL = 16  # with any padding of its row


class _Raw(NamedTuple):
    """The fields of an `Image`."""

    height: int
    width: int
    is_bigendian: int
    step: int
    encoding: str
    data: bytes


def decode(message: Any) -> np.ndarray:
    """Either kind of message as 8-bit BGR or grey. The result may share the message's memory."""
    return picture_of(message).array()


def picture_of(message: Any) -> Picture:
    """Either kind of message, for the detector, which converts only what it reads."""
    if hasattr(message, "step"):
        return _read_raw(message)
    data, text = bytes(message.data), format_of(message)
    if "compresseddepth" in text.lower() or text.partition(";")[0].strip().lower() in _DEPTH:
        raise UnsupportedEncoding(f"format {text!r} {_NOT_DEPTH}")
    if "zstd" in text.lower():
        return _read_raw(_unpacked(data))
    if is_video_packet(message):
        raise UnsupportedEncoding("a video's packet needs those before it: use an ImageStream")
    try:
        return restored(pictures.open_image(data), text)
    except pictures.UnknownFormat as error:
        if _OTHER_CODECS.search(text.lower()):
            cure = "set the camera to JPEG, PNG, H.264 or H.265"
            raise UnsupportedEncoding(f"cannot decode format {text!r}: {cure}") from error
        raise VvadError(f"in format {text!r}, {error}") from error


def is_video_packet(message: Any) -> bool:
    """Whether its bytes are H.264 or H.265, whatever it says."""
    if hasattr(message, "step") or not _ANNEX_B.match(bytes(message.data[:16])):
        return False
    text = format_of(message).lower()
    return "zstd" not in text and not _OTHER_CODECS.search(text)


def restored(picture: Picture, text: str) -> Picture:
    """A Bayer mosaic may have been compressed as if it were a grey picture.

    compressed_image_transport writes `original; codec compressed stored`, with no `stored` if it
    converted nothing. ffmpeg_image_transport writes `codec;pixel format;stored;original`.
    """
    if "bayer" not in text:
        return picture
    parts = [part.strip() for part in text.lower().split(";")]
    stored = (
        parts[2] if len(parts) > 2 else parts[-1].partition("compressed")[2].strip() or parts[0]
    )
    if not (stored.startswith("bayer") and stored in ENCODINGS):
        return picture
    whole = picture.decoded()
    if whole.colour(slice(0, 2), slice(0, 2)).ndim == 3 and len(parts) <= 2:  # it was converted
        return whole
    return ENCODINGS[stored].read(whole.grey())


def _unpacked(data: bytes) -> _Raw:
    """From zstd_image_transport. Despite its name it packs with gzip, so either is read."""
    import zstandard

    try:
        height, width, big, step, length = _ZSTD_HEADER.unpack_from(data)
        pictures.check_size(width, height)
        start = _ZSTD_HEADER.size + length
        name, packed = data[_ZSTD_HEADER.size : start].decode(), data[start:]
        most = height * min(2 * step, _MOST_BYTES_A_PIXEL * width) or 1
        if packed.startswith(zstandard.FRAME_HEADER):
            pixels = zstandard.ZstdDecompressor().stream_reader(packed).read(most)
        else:
            pixels = zlib.decompressobj(zlib.MAX_WBITS + 32).decompress(packed, most)
    except (struct.error, UnicodeDecodeError, zlib.error, zstandard.ZstdError) as error:
        raise VvadError("the zstd image is cut short or corrupt: check what wrote it") from error
    return _Raw(height, width, big, step, name, pixels)


def _read_raw(message: Any) -> Picture:
    name, width, height = message.encoding, message.width, message.height
    if name.lower() in _DEPTH:
        raise UnsupportedEncoding(f"encoding {name} {_NOT_DEPTH} (infrared as mono16)")
    encoding = ENCODINGS.get(name.lower())
    if encoding is None:
        raise UnsupportedEncoding(
            f"unknown image encoding {name!r}: set the camera to bgr8, rgb8, mono8, mono16, "
            "bayer_*, yuyv, uyvy, nv12 or nv21"
        )
    pictures.check_size(width, height)
    if width % encoding.block[0] or height % encoding.block[1]:
        raise VvadError(f"a {name} image cannot be {width}x{height}: set an even size")
    rows, pixel = int(height * encoding.rows), encoding.channels * encoding.depth
    step = message.step or width * pixel
    if step < width * pixel or len(message.data) < step * (rows - 1) + width * pixel:
        raise VvadError(
            f"a {width}x{height} {name} image with step {step} cannot have "
            f"{len(message.data)} bytes: check the camera driver"
        )
    sample = np.dtype(f"{'>' if message.is_bigendian else '<'}u{encoding.depth}")
    shape, strides = (rows, width, encoding.channels), (step, pixel, encoding.depth)
    return encoding.read(np.ndarray(shape, sample, message.data, strides=strides))
