"""Harris3D finds where a video changes along all three axes, and HOG and HOF describe the shape
and the motion in 3 x 3 x 2 cells around each such point.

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

DESCRIPTOR_LENGTH = 162

_CELL = 6  # a cell's side, over the point's scale
_HALF = 3  # a cell's frames
_DIRECTIONS = 4  # of gradients, either way round; and of flow, which has a fifth bin for none
_STILL = 0.1  # pixels a frame
_FLOW_SCALE, _DAMPING = 2.0, 1e-5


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


def find_and_describe(crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frame and the descriptor of each interest point in 8-bit crops, in order of frame."""
    video = crops.astype(np.float32) / 255
    points = interest_points(video)
    points = points[np.argsort(points[:, 0], kind="stable")]
    return points[:, 0], describe(video, points)


def describe(video: np.ndarray, points: np.ndarray) -> np.ndarray:
    """72 values of gradient and 90 of flow for each point, each part of length 1."""
    cells = np.zeros((len(points), 2, 3, 3, 2 * _DIRECTIONS + 1), np.float32)
    if len(points):
        first = points[:, 0].min() - _HALF
        votes = _votes(video[first : points[:, 0].max() + _HALF + 1])
    for frame in np.unique(points[:, 0]):
        chosen = points[:, 0] == frame
        _, rows, columns, scales = points[chosen].T
        edges = np.outer(np.take(SIGMAS, scales) * _CELL, np.arange(4) - 1.5).round().astype(int)
        rows = np.clip(rows[:, None] + edges, 0, video.shape[1])[:, :, None]
        columns = np.clip(columns[:, None] + edges, 0, video.shape[2])[:, None]
        for half, start in enumerate((frame - first - _HALF, frame - first)):
            corners = cv2.integral(votes[start : start + _HALF].sum(0))[rows, columns]
            cells[chosen, half] = np.diff(np.diff(corners, axis=1), axis=2)
    parts = [part.reshape(len(points), 18 * part.shape[-1]) for part in np.split(cells, [4], -1)]
    return np.hstack([p / np.linalg.norm(p, axis=1, keepdims=True).clip(1e-9) for p in parts])


def _votes(video: np.ndarray) -> np.ndarray:
    """For each pixel between two frames, its weight in each bin. The flow is Lucas and Kanade's."""
    smooth = blurred(video, SIGMAS[0])
    y, x = np.gradient((smooth[1:] + smooth[:-1]) / 2, axis=(1, 2))
    t = np.diff(smooth, axis=0)
    xx, xy, yy, xt, yt = (blurred(p, _FLOW_SCALE) for p in (x * x, x * y, y * y, x * t, y * t))
    xx, yy = xx + _DAMPING, yy + _DAMPING
    determinant = xx * yy - xy * xy
    u, v = (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant

    slant = np.rint(np.arctan2(y, x) * (_DIRECTIONS / np.pi)).astype(int) % _DIRECTIONS
    heading = np.rint(np.arctan2(v, u) * (_DIRECTIONS / 2 / np.pi)).astype(int) % _DIRECTIONS
    heading[np.hypot(u, v) < _STILL] = _DIRECTIONS
    votes = np.zeros((*t.shape, 2 * _DIRECTIONS + 1), np.float32)
    np.put_along_axis(votes, slant[..., None], np.hypot(x, y)[..., None], -1)
    np.put_along_axis(votes, _DIRECTIONS + heading[..., None], 1, -1)
    return votes
