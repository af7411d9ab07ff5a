"""Cutting a small upright picture out of an image, touching only the pixels under it."""

import math

import cv2
import numpy as np

from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture

Size = tuple[int, int]  # width and height

#: In source pixels. Bilinear samples that lie further apart alias, which looks like motion.
MAX_SPACING = 1.6

_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def halvings_for(spacing: float) -> int:
    """How often to halve an image that will be sampled every `spacing` pixels."""
    return 0 if spacing <= MAX_SPACING else math.ceil(math.log2(spacing / MAX_SPACING))


def cut_grey(picture: Picture, place: Pose, size: Size) -> np.ndarray:
    """The rectangle whose centre and top edge are `place`. The image's edges repeat outward."""
    return _cut(picture, place, size, colour=False)


def cut_colour(picture: Picture, place: Pose, size: Size) -> np.ndarray:
    """As `cut_grey`, in BGR, and black outside the image, as MediaPipe's models expect."""
    cut = _cut(picture, place, size, colour=True)
    return cut if cut.ndim == 3 else cv2.cvtColor(cut, cv2.COLOR_GRAY2BGR)


def _cut(picture: Picture, place: Pose, size: Size, colour: bool) -> np.ndarray:
    shrunk, (width, height) = picture.halvings, picture.size
    width, height, centre = width >> shrunk, height >> shrunk, place.origin / (1 << shrunk)
    spacing = place.axis / (size[0] << shrunk)
    halvings = min(halvings_for(abs(spacing)), min(width, height).bit_length() - 1)
    block, across, down = max(1 << halvings, picture.block), abs(spacing.real), abs(spacing.imag)
    columns = _span(centre.real, (across * size[0] + down * size[1]) / 2, block, width)
    rows = _span(centre.imag, (down * size[0] + across * size[1]) / 2, block, height)
    window = picture.colour(rows, columns) if colour else picture.grey(rows, columns)
    for _ in range(halvings):
        window = cv2.resize(window, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    first = centre - spacing * complex(size[0] - 1, size[1] - 1) / 2
    first = (first - complex(columns.start, rows.start)) / (1 << halvings) - (0.5 + 0.5j)
    spacing /= 1 << halvings
    matrix = np.array(
        ((spacing.real, -spacing.imag, first.real), (spacing.imag, spacing.real, first.imag))
    )
    border = cv2.BORDER_CONSTANT if colour else cv2.BORDER_REPLICATE
    return cv2.warpAffine(window, matrix, size, None, _WARP, border)


def _span(centre: float, reach: float, block: int, length: int) -> slice:
    """At least one whole block inside the image. Blocks keep to one grid, or they would shimmer."""
    blocks = length // block or 1
    start, stop = int((centre - reach) / block) - 1, int((centre + reach) / block) + 2
    if start < 0 or stop > blocks:
        start = min(max(start, 0), blocks - 1)
        stop = min(max(stop, start + 1), blocks)
    return slice(start * block, stop * block)
