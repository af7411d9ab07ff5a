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


def cut_grey(picture: Picture, place: Pose, size: Size, quick: bool = False) -> np.ndarray:
    """The rectangle whose centre and top edge are `place`. The image's edges repeat outward.

    A `quick` cut averages only four of the image's pixels for each of its own, however many it
    covers, so it is a little noisier.
    """
    return _cut(picture, place, size, False, quick)


def cut_colour(picture: Picture, place: Pose, size: Size, quick: bool = False) -> np.ndarray:
    """As `cut_grey`, in BGR, and black outside the image, as MediaPipe's models expect."""
    cut = _cut(picture, place, size, True, quick)
    return cut if cut.ndim == 3 else cv2.cvtColor(cut, cv2.COLOR_GRAY2BGR)


def _cut(picture: Picture, place: Pose, size: Size, colour: bool, quick: bool) -> np.ndarray:
    (centre, spacing), (wide, tall), (width, height) = place, size, picture.size
    if shrunk := picture.halvings:
        width, height = width >> shrunk, height >> shrunk
        centre, spacing = centre / (1 << shrunk), spacing / (1 << shrunk)
    spacing /= wide
    factor = 1 << halvings_for(abs(spacing))
    while factor > 1 and (factor > width or factor > height):
        factor >>= 1
    block, across, down = max(factor, picture.block), abs(spacing.real), abs(spacing.imag)
    columns = _span(centre.real, (across * wide + down * tall) / 2, block, width)
    rows = _span(centre.imag, (down * wide + across * tall) / 2, block, height)
    if factor == 1:
        window = picture.colour(rows, columns) if colour else picture.grey(rows, columns)
    else:
        window = picture.shrunk(rows, columns, factor if quick else 2, colour)
        for _ in range(0 if quick else factor.bit_length() - 2):
            window = cv2.resize(window, None, None, 0.5, 0.5)
    first = centre - spacing * complex(wide - 1, tall - 1) / 2 - complex(columns.start, rows.start)
    first, spacing = first / factor - (0.5 + 0.5j), spacing / factor
    x, y = spacing.real, spacing.imag
    matrix = np.array((x, -y, first.real, y, x, first.imag)).reshape(2, 3)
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
