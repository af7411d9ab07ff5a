"""Cutting a small upright square out of an image, touching only the pixels under it."""

import math

import cv2
import numpy as np

from vvad_ros.faces.geometry import Pose

# Bilinear sampling aliases beyond this many source pixels a step, and aliasing looks like motion.
_LONGEST_STEP = 1.6


def cut_grey(image: np.ndarray, square: Pose, side: int) -> np.ndarray:
    """`square` (its centre and top edge) as `side` x `side` grey pixels; edges repeat outward."""
    window, matrix = _window(image, square, side, grey=True)
    return _warp(window, matrix, side, cv2.BORDER_REPLICATE)


def cut_colour(image: np.ndarray, square: Pose, side: int) -> np.ndarray:
    """As `cut_grey`, in BGR, and black outside the image, as MediaPipe's models expect."""
    window, matrix = _window(image, square, side, grey=False)
    picture = _warp(window, matrix, side, cv2.BORDER_CONSTANT)
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)


def _window(
    image: np.ndarray, square: Pose, side: int, grey: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The part of the image under the square, halved as needed, and the map from output to it."""
    step = square.axis / side
    halvings = max(0, math.ceil(math.log2(abs(step) / _LONGEST_STEP)))
    halvings = min(halvings, int(math.log2(min(image.shape[:2]))))
    block = 1 << halvings
    reach = (abs(square.axis.real) + abs(square.axis.imag)) / 2
    left, right = _span(square.origin.real, reach, block, image.shape[1])
    top, bottom = _span(square.origin.imag, reach, block, image.shape[0])
    window = image[top:bottom, left:right]
    if grey and window.ndim == 3:
        window = cv2.cvtColor(window, cv2.COLOR_BGR2GRAY)
    for _ in range(halvings):
        window = cv2.resize(window, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    first = square.origin - step * (side - 1) / 2 * (1 + 1j)
    first = (first - complex(left, top)) / block - (0.5 + 0.5j)
    step /= block
    matrix = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
    return window, matrix


def _span(centre: float, reach: float, block: int, length: int) -> tuple[int, int]:
    """At least one whole block inside the image. Blocks keep to one grid, or they would shimmer."""
    blocks = length // block
    start = min(max(int((centre - reach) // block) - 1, 0), blocks - 1)
    stop = min(max(int((centre + reach) // block) + 2, start + 1), blocks)
    return start * block, stop * block


def _warp(window: np.ndarray, matrix: np.ndarray, side: int, border: int) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(window, matrix, (side, side), flags=flags, borderMode=border)
