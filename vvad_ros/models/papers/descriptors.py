"""HOG and HOF: the shape and the motion in 3 x 3 x 2 cells around an interest point."""

import cv2
import numpy as np

from vvad_ros.models.papers.harris import SIGMAS, blurred, interest_points

LENGTH = 162

_CELL = 6  # a cell's side, over the point's scale
_HALF = 3  # a cell's frames
_DIRECTIONS = 4  # of gradients, either way round; and of flow, which has a fifth bin for none
_STILL = 0.1  # pixels a frame
_FLOW_SCALE, _DAMPING = 2.0, 1e-5


def features(crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
