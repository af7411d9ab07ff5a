"""Fitting MediaPipe's face mesh, which says whether a face is there and where its mouth is."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vvad_ros.faces.geometry import Pose
from vvad_ros.runtime.engine import MESH, Engine
from vvad_ros.runtime.faults import check_finite

MESH_SIDE = 192
_SEARCH_MARGIN = 1.5  # the square that the mesh is shown, over the face's size
_MIN_LOGIT = -1.0  # a face from the front scores over 10, and a profile near 0
_SURE_LOGIT = 5.0
_SMALLEST = 12  # pixels; the mesh can shrink onto a speck and stay there
_MOUTH = [0, 13, 61, 291]  # upper lip and corners: the lower lip would drag the crop with it
# Eye corners, nose and cheeks. Speech does not move them, so they measure the head's motion.
_RIGID = [33, 133, 362, 263, 168, 195, 4, 98, 327, 50, 280, 118, 347]
RIGID_POINTS = len(_RIGID)
_RIGHT, _LEFT = [33, 133, 50, 118], [263, 362, 280, 347]
_BROW, _NOSE_BASE = [9, 168], [2, 164]
_WIDTH_PER_SPREAD = 3.5  # a face's width over the 3D spread of its rigid points
_LIP_PAIRS = ((13, 14), (0, 17), (61, 291), (2, 152))  # inner gap, outer gap, width, nose to chin
_OUTLINE = [10, 297, 284, 389, 454, 361, 397, 379, 400, 176, 150, 172, 132, 234, 162, 54, 67]
#: Those of its 468 that the converted network gives, in this order.
LANDMARKS = list(
    dict.fromkeys(itertools.chain(_RIGID, _MOUTH, _BROW, _NOSE_BASE, *_LIP_PAIRS, _OUTLINE))
)


def _mean_of(points: Sequence[int]) -> np.ndarray:
    return np.isin(LANDMARKS, points) / len(points)


# Every vector that is measured is a sum of landmarks, so one product gives them all.
_VECTORS = np.array(
    [
        _mean_of(_MOUTH),
        _mean_of(_LEFT) - _mean_of(_RIGHT),
        _mean_of(_NOSE_BASE) - _mean_of(_BROW),
        *(_mean_of([a]) - _mean_of([b]) for a, b in _LIP_PAIRS),
        *(_mean_of([point]) - _mean_of(_RIGID) for point in _RIGID),
    ],
    np.float32,
)


@dataclass(frozen=True)
class Fit:
    """One face as the mesh saw it. All but `pose` are in the frame of `pose`."""

    pose: Pose  # from the mouth, along the eyes, one face wide
    sure: bool  # a face beyond doubt; a hand or a logo can get a weak fit
    search: Pose  # where to give the mesh its next look
    size: complex  # the face's width and height, around the centre of `search`
    rigid: list[complex]
    lips: list[float]  # the lengths of `_LIP_PAIRS`


def fit_meshes(engine: Engine, squares: Sequence[Pose]) -> list[Fit | None]:
    """Fit a mesh in each square of the image that `engine` shows. `None` where there is no face."""
    return start_fitting(engine, squares, beside=False)()


def start_fitting(
    engine: Engine, squares: Sequence[Pose], beside: bool = True
) -> Callable[[], list[Fit | None]]:
    """As `fit_meshes`, beside the caller, who calls the result to wait for it."""
    if not squares:
        return list
    job = engine.scan(MESH, squares, (MESH_SIDE, MESH_SIDE), beside)
    return lambda: list(map(_measure, job(), squares))


def _measure(outputs: Sequence[np.ndarray], square: Pose) -> Fit | None:
    check_finite(MESH, *outputs)
    mesh, logit = outputs[0].reshape(-1, 3), outputs[1].item()
    if not logit > _MIN_LOGIT:
        return None
    mouth, across, down, *rest = (_VECTORS @ mesh).tolist()
    lengths = [math.hypot(*vector) for vector in rest]
    width = _WIDTH_PER_SPREAD * math.hypot(*lengths[len(_LIP_PAIRS) :]) / math.sqrt(RIGID_POINTS)
    if abs(square.axis) * width / MESH_SIDE < _SMALLEST:
        return None
    # Each direction fades from the image as the head turns or nods, and the other takes over.
    along = complex(across[0] + down[1], across[1] - down[0])
    origin, axis = complex(mouth[0], mouth[1]), along / abs(along) * width
    flat = [(complex(x, y) - origin) / axis for x, y, _ in mesh.tolist()]
    xs, ys = [point.real for point in flat], [point.imag for point in flat]
    low, high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
    size = high - low
    return Fit(
        pose=square.place(Pose(origin / MESH_SIDE - (0.5 + 0.5j), axis / MESH_SIDE)),
        sure=logit > _SURE_LOGIT,
        search=Pose((low + high) / 2, _SEARCH_MARGIN * max(size.real, size.imag)),
        size=size,
        rigid=flat[:RIGID_POINTS],
        lips=[length / width for length in lengths[: len(_LIP_PAIRS)]],
    )
