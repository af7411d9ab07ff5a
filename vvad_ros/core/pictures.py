"""Images as a camera or a file gave them. Only the pixels that are asked for are converted."""

import io
import warnings
from abc import ABC, abstractmethod
from typing import NamedTuple

import cv2
import numpy as np

from vvad_ros.errors import VvadError

MAX_SIDE = 8192

ALL = slice(None)

# A copy waits for memory a third as long as OpenCV does on a window that is not in the cache.
_gathered = np.ascontiguousarray

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
_CORRUPT = "the compressed image is cut short or corrupt: check what wrote it"
_REDUCTIONS = (0, cv2.IMREAD_REDUCED_GRAYSCALE_2, cv2.IMREAD_REDUCED_GRAYSCALE_4)
_EXIF_ORIENTATION = 0x0112
_GLINT_SPACING, _GLINT_COLUMNS = 7, 160  # a median of 5x5 such samples hides what is under 20 px
_GLINT_SHARE = 0.1  # of an image
_HIGHLIGHT = 1.5  # what is at most this much brighter than an area is a part of it


class UnknownFormat(VvadError):
    """The bytes are no kind of still image that is read."""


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

    def shrunk(self, rows: slice, columns: slice, factor: int, colour: bool) -> np.ndarray:
        """A window with one pixel for each block: the mean of the four in its middle."""
        return _shrunk(self.colour(rows, columns) if colour else self.grey(rows, columns), factor)

    def samples(self, rows: slice, columns: slice) -> np.ndarray:
        """A copy of pixels that are far apart, in whichever form is quickest and near to grey."""
        return self.grey(rows, columns).copy()

    def stored_rows(self, rows: slice) -> bytes:
        """A copy of at least those rows, in whichever form is quickest, to compare with another."""
        return self.grey(rows).tobytes()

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
    brightness: int = 1  # the channel that is nearest to it: green, or Y


MONO = Packing(None, None)
BGR = Packing(cv2.COLOR_BGR2GRAY, None)
RGB = Packing(cv2.COLOR_RGB2GRAY, cv2.COLOR_RGB2BGR)
BGRA = Packing(cv2.COLOR_BGRA2GRAY, cv2.COLOR_BGRA2BGR)
RGBA = Packing(cv2.COLOR_RGBA2GRAY, cv2.COLOR_RGBA2BGR)
YUYV = Packing(cv2.COLOR_YUV2GRAY_YUY2, cv2.COLOR_YUV2BGR_YUY2, block=2, brightness=0)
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

    def shrunk(self, rows: slice, columns: slice, factor: int, colour: bool) -> np.ndarray:
        if self.block > 1:  # neighbours share their colour
            return super().shrunk(rows, columns, factor, colour)
        window = _shrunk(self._pixels[rows, columns], factor)
        conversion = self._packing.to_bgr if colour else self._packing.to_grey
        return window if conversion is None else cv2.cvtColor(window, conversion)

    def samples(self, rows: slice, columns: slice) -> np.ndarray:
        if self._packing is MONO:
            return super().samples(rows, columns)
        return self._pixels[rows, columns, self._packing.brightness].copy()

    def stored_rows(self, rows: slice) -> bytes:
        return self._pixels[rows].tobytes()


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


def _shrunk(window: np.ndarray, factor: int) -> np.ndarray:
    return cv2.resize(window, None, None, 1 / factor, 1 / factor)


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Sensors put 10 or 12 bits in 16, and scaling by 65535 would leave such a picture black."""
    pixels = np.ascontiguousarray(pixels, np.uint16)  # in this machine's byte order
    bits = max(8, _brightest_area(pixels).bit_length())
    return cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1))


def _brightest_area(pixels: np.ndarray) -> int:
    """The level of the brightest thing that could be a face: not a speck, nor flatly saturated."""
    height, width = pixels.shape[:2]
    # An odd spacing meets every colour of a Bayer mosaic.
    spacing = min(max(_GLINT_SPACING, width // _GLINT_COLUMNS), min(height, width) // 8) | 1
    samples = pixels[::spacing, ::spacing]
    if samples.ndim == 3:
        samples = np.maximum.reduce([samples[..., n] for n in range(min(samples.shape[2], 3))])
    if min(samples.shape) < 8:  # too small to tell a speck
        return int(samples.max())
    top = samples.max()
    unsaturated = samples * (samples < top)
    # The median keeps a small face in a dark room, and the quantile keeps fine, bright texture.
    area, rank = cv2.medianBlur(unsaturated, 5).max(), int(unsaturated.size * (1 - _GLINT_SHARE))
    level = int(max(area, np.partition(unsaturated, rank, axis=None)[rank]) or top)
    return int((samples * (samples <= _HIGHLIGHT * level)).max())


def open_image(data: bytes) -> Picture:
    """A JPEG is decoded only when it is known how much of it is needed."""
    from PIL import Image  # here, so that a node with a raw camera does not load it

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of large sizes and odd tags
            header = Image.open(io.BytesIO(data), formats=_FORMATS)
            upright = header.format == "JPEG" and header.getexif().get(_EXIF_ORIENTATION, 1) == 1
        check_size(*header.size)
    except Image.DecompressionBombError as error:
        message = f"the image is over the limit of {MAX_SIDE} a side: scale it down"
        raise VvadError(message) from error
    except (OSError, ValueError) as error:
        raise UnknownFormat(
            f"{len(data)} bytes of image data are not {', '.join(_FORMATS)}: check what wrote them"
        ) from error
    if data.startswith(b"\xff\xd8"):
        if data.rfind(b"\xff\xd9") < 0:  # OpenCV 4.5 would fill in the rest
            raise VvadError(_CORRUPT)
        if upright:  # or decoding turns it
            return _Jpeg(data, header.size)
    return _decoded(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)


class _Jpeg(Picture):
    """Its brightness decodes in two thirds of the time, and a reduced size sooner still."""

    def __init__(self, data: bytes, size: tuple[int, int], halvings: int = 0) -> None:
        self._data, self.size, self.halvings = data, size, halvings
        self._grey: Picture | None = None
        self._colour: Picture | None = None

    def reduced(self, halvings: int, colour: bool) -> Picture:
        """It is decoded now, so that a corrupt one is refused before any work is done on it."""
        jpeg = _Jpeg(self._data, self.size, min(halvings, len(_REDUCTIONS) - 1))
        if colour:
            jpeg._grey = jpeg._colour = jpeg._decode(cv2.IMREAD_COLOR)
        else:
            jpeg._grey = jpeg._decode(cv2.IMREAD_GRAYSCALE)
        return jpeg

    def grey(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        self._grey = self._grey or self._decode(cv2.IMREAD_GRAYSCALE)
        return self._grey.grey(rows, columns)

    def colour(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        self._colour = self._colour or self._decode(cv2.IMREAD_COLOR)
        return self._colour.colour(rows, columns)

    def stored_rows(self, rows: slice) -> bytes:
        return self._data

    def array(self) -> np.ndarray:
        return self.decoded().array()

    def decoded(self) -> Picture:
        return _decoded(self._data, cv2.IMREAD_ANYCOLOR)

    def _decode(self, flags: int) -> Picture:
        return _decoded(self._data, _REDUCTIONS[self.halvings] | flags)


def _decoded(data: bytes, flags: int) -> Picture:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise VvadError(_CORRUPT)
    return as_picture(image)
