"""Fitting MediaPipe's face mesh, which says whether a face is there and where its mouth is."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vvad_ros.faces.geometry import Pose, enclose
from vvad_ros.faces.sampling import cut_colour
from vvad_ros.runtime.networks import Network

_SIDE = 192
_SEARCH_MARGIN = 1.5  # the square that the mesh is shown, over the face's size
_MIN_LOGIT = -1.0  # a face from the front scores over 10, and a profile near 0
_SURE_LOGIT = 5.0
_SMALLEST = 12  # pixels; the mesh can shrink onto a speck and stay there
_MOUTH = [0, 13, 61, 291]  # upper lip and corners: the lower lip would drag the crop with it
# Eye corners, nose and cheeks. Speech does not move them, so they measure the head's motion.
_RIGID = [33, 133, 362, 263, 168, 195, 4, 98, 327, 50, 280, 118, 347]
_RIGHT, _LEFT = [33, 133, 50, 118], [263, 362, 280, 347]
_BROW, _NOSE_BASE = [9, 168], [2, 164]
_WIDTH_PER_SPREAD = 3.5  # a face's width over the 3D spread of its rigid points
_LIP_PAIRS = ([13, 0, 61, 2], [14, 17, 291, 152])  # inner gap, outer gap, width, nose to chin


@dataclass(frozen=True)
class Fit:
    """One face as the mesh saw it. All but `pose` are in the frame of `pose`."""

    pose: Pose  # from the mouth, along the eyes, one face wide
    sure: bool  # a face beyond doubt; a hand or a logo can get a weak fit
    search: Pose  # where to give the mesh its next look
    corners: np.ndarray  # top, right, bottom and left of the face
    rigid: np.ndarray
    lips: np.ndarray  # the lengths of `_LIP_PAIRS`


def fit_meshes(network: Network, image: np.ndarray, squares: Sequence[Pose]) -> list[Fit | None]:
    """Fit a mesh in each square, in one batch. `None` where there is no face."""
    if not squares:
        return []
    pictures = np.stack([cut_colour(image, square, _SIDE) for square in squares])
    for picture in pictures:  # stretching the contrast keeps dim faces
        cv2.normalize(picture, picture, 0, 255, cv2.NORM_MINMAX)
    points, logits = network(pictures)
    fits = [
        _measure(mesh.reshape(-1, 3) / _SIDE - 0.5, square, logit) if logit > _MIN_LOGIT else None
        for mesh, logit, square in zip(points, logits[:, 0], squares, strict=True)
    ]
    return [fit if fit and abs(fit.pose.axis) >= _SMALLEST else None for fit in fits]


def _measure(mesh: np.ndarray, square: Pose, logit: float) -> Fit:
    rigid = mesh[_RIGID]
    width = _WIDTH_PER_SPREAD * float(np.sqrt(rigid.var(axis=0).sum()))
    across = mesh[_LEFT].mean(axis=0) - mesh[_RIGHT].mean(axis=0)
    down = mesh[_NOSE_BASE].mean(axis=0) - mesh[_BROW].mean(axis=0)
    # Each direction fades from the image as the head turns or nods, and the other takes over.
    along = complex(across[0] + down[1], across[1] - down[0])
    flat = mesh[:, 0] + 1j * mesh[:, 1]
    pose = Pose(complex(flat[_MOUTH].mean()), along / abs(along) * width)
    flat = (flat - pose.origin) / pose.axis
    low, high = enclose(flat)
    size, centre = high - low, (low + high) / 2
    return Fit(
        pose=square.place(pose),
        sure=bool(logit > _SURE_LOGIT),
        search=Pose(centre, _SEARCH_MARGIN * max(size.real, size.imag)),
        corners=centre + np.array([-1j * size.imag, size.real, 1j * size.imag, -size.real]) / 2,
        rigid=flat[_RIGID],
        lips=np.linalg.norm(mesh[_LIP_PAIRS[0]] - mesh[_LIP_PAIRS[1]], axis=1) / width,
    )
