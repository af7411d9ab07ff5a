"""How far the whole scene has shifted between two images, as when the camera pans or shakes."""

import functools

import cv2
import numpy as np

from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import Size

_LONGER_SIDE = 64  # of the sketches that are compared
_FEWEST_ROWS = 16
_SAMPLES = 2  # along a row, for each pixel of a sketch
_LEAST_SHIFT = 0.4  # pixels of a sketch; less is within the flow's reach, and within the noise
_CLEARLY = 6  # grey levels by which a pixel must fit one motion better than the other
_FEWEST_MOVED = 0.01  # of the pixels; a blank wall has fewer that show any motion
_MOST_MISFIT = 0.7  # of the contrast; no shift explains a cut, or a light that goes out
_MAJORITY = 3  # times as many pixels must have moved as have stayed


class CameraMotion:
    """It keeps a few rows of each image, and does the rest only when it is asked."""

    def __init__(self) -> None:
        self._before: _Sketch | None = None
        self._now: _Sketch | None = None

    def see(self, picture: Picture) -> None:
        self._before, self._now = self._now, _Sketch(picture)

    def shift(self) -> complex:
        """In pixels, since the last image. It is 0 unless nearly all of the scene agrees, so
        someone large who crosses a still camera does not count."""
        if not (self._before and self._now) or min(self._now.size) < _FEWEST_ROWS:
            return 0j
        before, now = self._before.pixels, self._now.pixels
        unmoved = cv2.absdiff(before, now)
        if np.count_nonzero(unmoved > _CLEARLY) < _FEWEST_MOVED * now.size:
            return 0j
        (x, y), _ = cv2.phaseCorrelate(self._before.tapered, self._now.tapered)
        if not abs(complex(x, y)) >= _LEAST_SHIFT:
            return 0j
        moved = _shifted(before, x, y)
        inside = _overlap(x, y)
        misfit = (moved - now)[inside]
        gain = unmoved[inside] - np.abs(misfit)
        agree, stay = np.sum(gain > _CLEARLY), np.sum(gain < -_CLEARLY)
        if agree < _MAJORITY * stay or agree < _FEWEST_MOVED * now.size:
            return 0j
        if misfit.std() >= _MOST_MISFIT * now[inside].std():
            return 0j
        # The taper draws the peak toward 0, which would add up over a turn. The gradients mend it.
        slopes = np.array([cv2.Sobel(moved, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))])
        slopes = slopes[(..., *inside)].reshape(2, -1)
        misfit = np.clip(misfit, -2 * _CLEARLY, 2 * _CLEARLY).ravel()
        rest = np.linalg.solve(slopes @ slopes.T + np.eye(2), slopes @ misfit)
        x, y = (np.add(np.clip(rest, -1, 1), (x, y))).tolist()
        return complex(x * self._now.spacing.real, y * self._now.spacing.imag)


def _shifted(pixels: np.ndarray, x: float, y: float) -> np.ndarray:
    return cv2.warpAffine(pixels, np.array([[1, 0, x], [0, 1, y]]), pixels.shape[::-1])


def _overlap(x: float, y: float) -> tuple[slice, slice]:
    """The rows and columns that were in view before a shift too, with a margin."""
    rows, columns = (slice(max(int(n), 0) + 2, min(int(n), 0) - 2) for n in (y, x))
    return rows, columns


class _Sketch:
    def __init__(self, picture: Picture) -> None:
        width, height = (side >> picture.halvings for side in picture.size)
        step = max(1, max(picture.size) // _LONGER_SIDE >> picture.halvings)
        columns = max(1, _LONGER_SIDE * picture.size[0] // max(picture.size))
        rows = max(1, _LONGER_SIDE * picture.size[1] // max(picture.size))
        self.size: Size = columns, rows
        self.spacing = complex(picture.size[0] / columns, picture.size[1] / rows)
        across = max(1, step // _SAMPLES)
        self._samples = picture.samples(
            slice(min(step, height) // 2, height, step), slice(0, width, across)
        )

    @functools.cached_property
    def pixels(self) -> np.ndarray:
        across = cv2.resize(self._samples, (_SAMPLES * self.size[0], self.size[1]))
        small = cv2.resize(across, self.size, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small.astype(np.float32), (3, 3), 0)

    @functools.cached_property
    def tapered(self) -> np.ndarray:
        return (self.pixels - self.pixels.mean()) * _taper(self.size)


@functools.lru_cache(maxsize=4)
def _taper(size: Size) -> np.ndarray:
    return np.sqrt(np.outer(np.hanning(size[1]), np.hanning(size[0]))).astype(np.float32)
