"""Where a scene has changed since a detector last looked. A newcomer can be nowhere else."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from vvad_ros.faces.geometry import Pose
from vvad_ros.pictures import Picture

_TRUSTED_FOR = 2.5  # seconds; then all is looked at again, for a face that was there and was missed
_NOISE = 10  # grey levels, as a mean of nine samples
_SAMPLES = 4  # across the smallest face


class Change:
    """Keeps a sketch of the scene, made of pixels far apart."""

    def __init__(self) -> None:
        self._sketch = np.zeros((0, 0), np.uint8)
        self._whole_at = -math.inf

    def find(
        self, picture: Picture, smallest: float, known: Sequence[Pose], time: float
    ) -> tuple[complex, complex, float]:
        """The corners of all that changed outside the `known` squares, and its share of the image.

        The caller must look there, for faces from `smallest` pixels wide.
        """
        step = max(1, round(smallest / _SAMPLES) >> picture.halvings)
        width, height = (side >> picture.halvings for side in picture.size)
        pairs = max(1, width // (2 * step))  # YUV packs its columns in twos
        sketch = picture.grey(slice(0, height, step), slice(0, 2 * step * pairs, step))
        step <<= picture.halvings
        if sketch.shape != self._sketch.shape or time - self._whole_at > _TRUSTED_FOR:
            self._sketch, self._whole_at = sketch.copy(), time
            return 0j, complex(*picture.size), 1
        changed = (cv2.blur(cv2.absdiff(sketch, self._sketch), (3, 3)) > _NOISE).view(np.uint8)
        for centre, side in known:
            reach = abs(side) * (0.5 + 0.5j)
            low, high = (centre - reach) / step, (centre + reach) / step
            changed[
                max(0, round(low.imag)) : max(0, round(high.imag)),
                max(0, round(low.real)) : max(0, round(high.real)),
            ] = 0
        x, y, wide, tall = cv2.boundingRect(changed)
        # The rest keeps its old look, so that a slow change adds up.
        self._sketch[y : y + tall, x : x + wide] = sketch[y : y + tall, x : x + wide]
        share = cv2.countNonZero(changed) / changed.size
        return step * complex(x, y), step * complex(x + wide, y + tall), share
