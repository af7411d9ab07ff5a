"""Reading `sensor_msgs/Image` and `CompressedImage`, from rclpy or from a bag."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from vvad_ros.core import pictures
from vvad_ros.core.pictures import Picture
from vvad_ros.errors import VvadError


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


def decode(message: Any) -> np.ndarray:
    """Either kind of message as 8-bit BGR or grey. The result may share the message's memory."""
    return picture_of(message).array()


def picture_of(message: Any) -> Picture:
    """Either kind of message, for the detector, which converts only what it reads."""
    if hasattr(message, "encoding"):
        return _read_raw(message)
    if "compresseddepth" in message.format.lower():
        raise UnsupportedEncoding(f"format {message.format!r} {_NOT_DEPTH}")
    return pictures.open_image(bytes(message.data))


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
