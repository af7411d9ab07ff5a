"""Harris3D: the places and moments at which a video changes along all three of its axes.

A video is a float array of frames, rows and columns, from 0 to 1.
"""

import itertools

import cv2
import numpy as np
from scipy import ndimage

SIGMAS, TAUS = (1.0, 2.0), (0.7, 1.4)  # the scales, in pixels and in frames

_RADIUS = 2  # frames; the temporal kernels are cut short, to bound the look-ahead
REACH = 2 * _RADIUS + 1  # frames either side of a point: derivatives, their means, the maximum

_INTEGRATION = 2**0.5  # the scale of those means, over that of the derivatives
_K = 0.005
_THRESHOLD = 1e-13
_BORDER = 2  # pixels


def interest_points(video: np.ndarray) -> np.ndarray:
    """A row for each: its frame, row, column and the index of its scale in `SIGMAS`.

    None is sought in the first and last `REACH` frames.
    """
    found = []
    for scale, sigma in enumerate(SIGMAS):
        smooth = blurred(video, sigma)
        for tau in TAUS:
            response = _response(smooth, sigma, tau)
            peaks = (response == ndimage.maximum_filter(response, 3)) & (response > _THRESHOLD)
            inside = np.argwhere(peaks[1:-1, _BORDER:-_BORDER, _BORDER:-_BORDER])
            found.append(np.insert(inside + np.array([REACH, _BORDER, _BORDER]), 3, scale, axis=1))
    return np.concatenate(found)


def blurred(frames: np.ndarray, sigma: float) -> np.ndarray:
    return np.array([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in frames])


def _response(smooth: np.ndarray, sigma: float, tau: float) -> np.ndarray:
    """det - k trace^3 of the second-moment matrix, for all but `REACH - 1` frames at each end."""
    steps = np.arange(-_RADIUS, _RADIUS + 1)
    slope = steps * _bell(tau)
    down, across = np.gradient(_over_time(smooth, _bell(tau)), axis=(1, 2))
    gradient = sigma * across, sigma * down, tau * _over_time(smooth, slope / (slope @ steps))
    xx, xy, xt, yy, yt, tt = (
        blurred(_over_time(a * b, _bell(_INTEGRATION * tau)), _INTEGRATION * sigma)
        for a, b in itertools.combinations_with_replacement(gradient, 2)
    )
    determinant = xx * (yy * tt - yt * yt) - xy * (xy * tt - yt * xt) + xt * (xy * yt - yy * xt)
    trace = xx + yy + tt
    return determinant - _K * trace * trace * trace


def _bell(tau: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * _RADIUS + 1, tau).ravel()


def _over_time(frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shorter by the kernel, less one. A frame's result does not depend on the video's length."""
    count = len(frames) - len(weights) + 1
    return sum(w * frames[n : n + count] for n, w in enumerate(weights.tolist()))  # type: ignore[return-value]
