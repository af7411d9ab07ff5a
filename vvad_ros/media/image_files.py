"""Decoding JPEG, PNG and the like. A file is known by its bytes, and its size is checked first."""

import io
import warnings

import cv2
import numpy as np

from vvad_ros.errors import VvadError
from vvad_ros.pictures import ALL, MAX_SIDE, Picture, as_picture, check_size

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

    def __init__(self, data: bytes, size: tuple[int, int]) -> None:
        self._data, self.size = data, size
        self._grey: Picture | None = None
        self._colour: Picture | None = None

    def prepare(self, halvings: int, colour: bool) -> None:
        self.halvings = min(halvings, len(_REDUCTIONS) - 1)
        self._grey = _decoded(self._data, _REDUCTIONS[self.halvings] | cv2.IMREAD_COLOR * colour)
        self._colour = self._grey if colour else None

    def grey(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        self._grey = self._grey or _decoded(self._data, cv2.IMREAD_GRAYSCALE)
        return self._grey.grey(rows, columns)

    def colour(self, rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        flags = _REDUCTIONS[self.halvings] | cv2.IMREAD_COLOR
        self._colour = self._colour or _decoded(self._data, flags)
        return self._colour.colour(rows, columns)

    def array(self) -> np.ndarray:
        return self.decoded().array()

    def decoded(self) -> Picture:
        return _decoded(self._data, cv2.IMREAD_ANYCOLOR)


def _decoded(data: bytes, flags: int) -> Picture:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise VvadError(_CORRUPT)
    return as_picture(image)
