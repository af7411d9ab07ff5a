"""The upright grey patch of a face: optical flow runs on it, and the mouth crop is part of it."""

import cv2
import numpy as np

from vvad_ros.faces.geometry import Pose
from vvad_ros.faces.sampling import cut_grey

PIXELS_PER_FACE = 72
CROP_SIDE = 48  # nose to chin
#: What a model must have been trained on to read these crops. Checkpoints record it.
PREPROCESSING = {
    "anchor": "mesh-upper-lip",
    "colour": "grey",
    "side": CROP_SIDE,
    "pixels_per_face": PIXELS_PER_FACE,
}

_SIDE = 96
_MOUTH_X, _MOUTH_Y = 48, 60
_MOUTH = complex(_MOUTH_X - 0.5, _MOUTH_Y - 0.5)  # optical flow counts from pixel centres
_SQUARE = Pose((_SIDE / 2 - _MOUTH_Y) * 1j / PIXELS_PER_FACE, _SIDE / PIXELS_PER_FACE)
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_MAX_SCATTER = 2.0  # pixels; points that agree no better than this are not on one face
_MAX_DEFORMATION = 0.25  # change of scale and angle between two frames


def cut_patch(image: np.ndarray, pose: Pose) -> np.ndarray:
    return cut_grey(image, pose.place(_SQUARE), _SIDE)


def mouth_crop(patch: np.ndarray, side: int = CROP_SIDE) -> np.ndarray:
    half = side // 2
    return patch[_MOUTH_Y - half : _MOUTH_Y + half, _MOUTH_X - half : _MOUTH_X + half]


def head_motion(before: np.ndarray, after: np.ndarray, rigid: np.ndarray) -> Pose | None:
    """How the `rigid` points moved between two patches cut at one pose; `None` if they scatter."""
    start = (rigid * PIXELS_PER_FACE + _MOUTH).astype(np.complex64)
    points = start.view(np.float32).reshape(-1, 2)
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, points.copy(), winSize=(16, 16), maxLevel=2, criteria=_CRITERIA
    )
    followed = status.ravel() == 1
    if followed.sum() < len(rigid) // 2:
        return None
    source = rigid[followed]
    target = (moved.view(np.complex64).ravel()[followed] - _MOUTH) / PIXELS_PER_FACE
    weights = np.ones(len(source))
    for _ in range(3):  # reweighting drops the points on a blinking eye or a passing hand
        weights /= weights.sum()
        source_mean, target_mean = weights @ source, weights @ target
        spread = source - source_mean
        weighted = weights * spread.conj()
        axis = (weighted @ target) / (weighted @ spread)
        errors = abs(target - target_mean - axis * spread) * PIXELS_PER_FACE
        weights = 1 / (0.1 + errors * errors)
    if (errors < _MAX_SCATTER).sum() < len(errors) / 2 or not abs(axis - 1) < _MAX_DEFORMATION:
        return None
    return Pose(complex(target_mean - axis * source_mean), complex(axis))
