"""Images as the camera gave them. Only the pixels that are asked for are converted."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import cv2
import numpy as np

from vvad_ros.errors import VvadError

MAX_SIDE = 8192

ALL = slice(None)

# A copy waits for memory a third as long as OpenCV does on a window that is not in the cache.
_gathered = np.ascontiguousarray


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise VvadError(f"the image is empty ({width}x{height}): check the camera driver")
    if max(width, height) > MAX_SIDE:
        raise VvadError(
            f"the image is {width}x{height}, over the limit of {MAX_SIDE} a side: scale it down"
        )


class Picture(ABC):
    """Its windows are 8-bit, and may share its memory."""

    size: tuple[int, int]  # width and height
    block = 1  # a window's edges are multiples of this
    halvings = 0  # how often the pixels that windows are cut from have been halved already

    @abstractmethod
    def grey(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray: ...

    @abstractmethod
    def colour(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        """BGR, or grey if that is all there is."""

    def array(self) -> np.ndarray:
        """The whole of it in its true colours and at its full size."""
        return self.colour()

    def decoded(self) -> "Picture":
        """With all its decoding done now, so that it cannot turn out to be corrupt later."""
        return self

    def reduced(self, halvings: int, colour: bool) -> "Picture":
        """One that may be halved up to that often, if that saves work. `colour` says whether any
        of its windows is likely to be wanted in colour."""
        return self


class Packing(NamedTuple):
    """OpenCV's conversions from one way to store a pixel; `None` where none is needed."""

    to_grey: int | None
    to_bgr: int | None
    block: int = 1


MONO = Packing(None, None)
BGR = Packing(cv2.COLOR_BGR2GRAY, None)
RGB = Packing(cv2.COLOR_RGB2GRAY, cv2.COLOR_RGB2BGR)
BGRA = Packing(cv2.COLOR_BGRA2GRAY, cv2.COLOR_BGRA2BGR)
RGBA = Packing(cv2.COLOR_RGBA2GRAY, cv2.COLOR_RGBA2BGR)
YUYV = Packing(cv2.COLOR_YUV2GRAY_YUY2, cv2.COLOR_YUV2BGR_YUY2, block=2)
UYVY = Packing(cv2.COLOR_YUV2GRAY_UYVY, cv2.COLOR_YUV2BGR_UYVY, block=2)
BY_CHANNELS = {1: MONO, 3: BGR, 4: BGRA}


class Packed(Picture):
    """One array, with each pixel's samples side by side."""

    def __init__(self, pixels: np.ndarray, packing: Packing) -> None:
        if packing is MONO:
            pixels = pixels.reshape(pixels.shape[:2])
        if pixels.itemsize == 2:
            pixels = _eight_bits(pixels)
        self._pixels, self._packing = pixels, packing
        self.size, self.block = (pixels.shape[1], pixels.shape[0]), packing.block

    def grey(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        window, conversion = _gathered(self._pixels[rows, columns]), self._packing.to_grey
        return window if conversion is None else cv2.cvtColor(window, conversion)

    def colour(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        window, conversion = _gathered(self._pixels[rows, columns]), self._packing.to_bgr
        return window if conversion is None else cv2.cvtColor(window, conversion)


class Planar(Picture):
    """YUV 4:2:0: a plane of brightness, and two of colour at half its width and height."""

    block = 2

    def __init__(self, y: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
        self._y, self._chroma = y, (u, v)
        self.size = y.shape[1], y.shape[0]

    def grey(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        return _gathered(self._y[rows, columns])

    def colour(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        half = [slice((s.start or 0) // 2, s.stop and s.stop // 2) for s in (rows, columns)]
        chroma = cv2.merge([plane[half[0], half[1]] for plane in self._chroma])
        return cv2.cvtColorTwoPlane(self.grey(rows, columns), chroma, cv2.COLOR_YUV2BGR_NV12)

    def nv12(self) -> np.ndarray:
        """The rows of brightness, and under them those of colour, interleaved."""
        return np.vstack([self._y, np.dstack(self._chroma).reshape(-1, self.size[0])])


def as_picture(image: np.ndarray | Picture) -> Picture:
    """From an array of 8- or 16-bit BGR, BGRA or grey."""
    if isinstance(image, Picture):
        return image
    if not isinstance(image, np.ndarray):
        raise VvadError(f"an image must be a NumPy array, not {type(image).__name__}")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in BY_CHANNELS:
        raise VvadError(
            f"an image must be height x width, with 1, 3 or 4 channels last, not {image.shape}"
        )
    if image.dtype.kind != "u" or image.itemsize > 2:
        raise VvadError(f"an image must be uint8 or uint16, not {image.dtype}: convert it")
    check_size(image.shape[1], image.shape[0])
    return Packed(image, BY_CHANNELS[channels])


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Sensors put 10 or 12 bits in 16, and scaling by 65535 would leave such a picture black."""
    pixels = np.ascontiguousarray(pixels, np.uint16)  # in this machine's byte order
    bits = max(8, int((pixels[..., :3] if pixels.ndim == 3 else pixels).max()).bit_length())
    return cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1))
