"""Decoding JPEG, PNG and the like. A file is known by its bytes, and its size is checked first."""

import io
import warnings

import cv2
import numpy as np

from vvad_ros.core.pictures import ALL, MAX_SIDE, Picture, as_picture, check_size
from vvad_ros.errors import VvadError

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
_CORRUPT = "the compressed image is cut short or corrupt: check what wrote it"
_REDUCTIONS = (0, cv2.IMREAD_REDUCED_GRAYSCALE_2, cv2.IMREAD_REDUCED_GRAYSCALE_4)
_EXIF_ORIENTATION = 0x0112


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
        raise VvadError(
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
