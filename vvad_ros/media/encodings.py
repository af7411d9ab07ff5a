"""Decoding `sensor_msgs/Image` and `CompressedImage`, from rclpy or from a bag."""

import io
from typing import Any, NamedTuple

import cv2
import numpy as np

from vvad_ros.errors import VvadError
from vvad_ros.pictures import MAX_SIDE, as_picture, check_size

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


class UnsupportedEncoding(VvadError):
    """Not one broken image: every image of this kind will be refused."""


class Encoding(NamedTuple):
    channels: int
    depth: int = 1  # bytes a sample
    to_bgr: int | None = None  # OpenCV's conversion
    rows: float = 1  # rows of data for each row of pixels
    block: tuple[int, int] = (1, 1)  # width and height must be multiples of these


_COLOUR = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # OpenCV names a mosaic by its second row, and ROS by its first.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_UYVY = Encoding(2, to_bgr=cv2.COLOR_YUV2BGR_UYVY, block=(2, 1))
_YUYV = Encoding(2, to_bgr=cv2.COLOR_YUV2BGR_YUY2, block=(2, 1))
ENCODINGS = {
    **{
        f"{name}{8 * depth}": Encoding(channels, depth, to_bgr)
        for name, (channels, to_bgr) in _COLOUR.items()
        for depth in (1, 2)
    },
    **{f"8uc{channels}": Encoding(channels) for channels in (1, 3, 4)},
    **dict.fromkeys(("yuv422", "uyvy"), _UYVY),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _YUYV),
    "nv12": Encoding(1, to_bgr=cv2.COLOR_YUV2BGR_NV12, rows=1.5, block=(2, 2)),
    "nv21": Encoding(1, to_bgr=cv2.COLOR_YUV2BGR_NV21, rows=1.5, block=(2, 2)),
}
_DEPTH = ("16uc1", "32fc1")
_NOT_DEPTH = "is a depth image, which shows no lips: use a colour or infrared topic"
_FILE_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")


def decode(message: Any) -> np.ndarray:
    """Either kind of message as 8-bit BGR or grey. The result may share the message's memory."""
    if hasattr(message, "encoding"):
        return _decode_raw(message)
    if "compresseddepth" in message.format.lower():
        raise UnsupportedEncoding(f"format {message.format!r} {_NOT_DEPTH}")
    return decode_file(bytes(message.data))


def decode_file(data: bytes) -> np.ndarray:
    """A JPEG, PNG or the like, known by its bytes. Its size is checked before it is decoded."""
    from PIL import Image  # here, so that a node with a raw camera does not load it

    try:
        check_size(*Image.open(io.BytesIO(data), formats=_FILE_FORMATS).size)
    except Image.DecompressionBombError as error:
        message = f"the image is over the limit of {MAX_SIDE} a side: scale it down"
        raise VvadError(message) from error
    except (OSError, ValueError) as error:
        raise VvadError(
            f"{len(data)} bytes of image data are not {', '.join(_FILE_FORMATS)}: "
            "check what wrote them"
        ) from error
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    # OpenCV 4.5 fills in the rest of a JPEG that lacks its end marker.
    if image is None or (data.startswith(b"\xff\xd8") and data.rfind(b"\xff\xd9") < 0):
        raise VvadError("the compressed image is cut short or corrupt: check what wrote it")
    return as_picture(image)


def header_time(header: Any) -> float:
    """A header's stamp in seconds; 0 if its driver set none."""
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def _decode_raw(message: Any) -> np.ndarray:
    name, width, height = message.encoding, message.width, message.height
    if name.lower() in _DEPTH:
        raise UnsupportedEncoding(f"encoding {name} {_NOT_DEPTH} (infrared as mono16)")
    encoding = ENCODINGS.get(name.lower())
    if encoding is None:
        raise UnsupportedEncoding(
            f"unknown image encoding {name!r}: set the camera to bgr8, rgb8, mono8, mono16, "
            "bayer_*, yuyv, uyvy, nv12 or nv21"
        )
    check_size(width, height)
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
    image: np.ndarray = np.ndarray(shape, sample, message.data, strides=strides)
    if encoding.depth > 1:  # OpenCV takes neither an odd step nor another byte order
        image = np.ascontiguousarray(image, np.uint16)
    return as_picture(image if encoding.to_bgr is None else cv2.cvtColor(image, encoding.to_bgr))
