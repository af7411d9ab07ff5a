"""What MediaPipe's two face detectors and its face mesh take, and what their outputs stand for."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

MESH_SIDE = 192
#: The largest picture that each network is shown.
LARGEST_INPUTS = {"short_range": (96, 96), "full_range": (480, 480), "mesh": (MESH_SIDE, MESH_SIDE)}
_MOUTH = [0, 13, 61, 291]  # upper lip and corners: the lower lip would drag the crop with it
# Eye corners, nose and cheeks. Speech does not move them, so they measure the head's motion.
_RIGID = [33, 133, 362, 263, 168, 195, 4, 98, 327, 50, 280, 118, 347]
RIGID_POINTS = len(_RIGID)
_RIGHT_SIDE, _LEFT_SIDE = [33, 133, 50, 118], [263, 362, 280, 347]
_BROW, _NOSE_BASE = [9, 168], [2, 164]
LIP_PAIRS = ((13, 14), (0, 17), (61, 291), (2, 152))  # inner gap, outer gap, width, nose to chin
_OUTLINE = [10, 297, 284, 389, 454, 361, 397, 379, 400, 176, 150, 172, 132, 234, 162, 54, 67]
#: Those of its 468 that the converted network gives, in this order.
LANDMARKS = list(
    dict.fromkeys(itertools.chain(_RIGID, _MOUTH, _BROW, _NOSE_BASE, *LIP_PAIRS, _OUTLINE))
)
#: Its pictures are stretched to full contrast, which keeps dim faces. The detectors do worse so.
MESH = "mesh"
FACE_NETWORKS = ("short_range", "full_range", MESH)
#: For each of a detector's grids: the pixels a cell, and where its anchors lie, in cells.
_GRIDS = {
    "short_range": ((8, [0.5 + 0.5j] * 2), (16, [0.5 + 0.5j] * 6)),
    "full_range": ((8, [0.25 + 0.25j, 0.75 + 0.25j, 0.25 + 0.75j, 0.75 + 0.75j]),),
}


@functools.lru_cache(maxsize=64)
def anchors_of(detector: str, width: int, height: int) -> np.ndarray:
    """In pixels from the view's centre, in the order of the detector's answers."""
    grids = []
    for cell, inside in _GRIDS[detector]:
        corners = np.arange(width // cell) + 1j * np.arange(height // cell)[:, None]
        grids.append(cell * np.add.outer(corners, inside).ravel())
    return np.concatenate(grids) - complex(width, height) / 2


def _mean_of(points: Sequence[int]) -> np.ndarray:
    return np.isin(LANDMARKS, points) / len(points)


# Every vector that is measured is a sum of landmarks, so one product gives them all.
MESH_VECTORS = np.array(
    [
        _mean_of(_MOUTH),
        _mean_of(_LEFT_SIDE) - _mean_of(_RIGHT_SIDE),
        _mean_of(_NOSE_BASE) - _mean_of(_BROW),
        *(_mean_of([a]) - _mean_of([b]) for a, b in LIP_PAIRS),
        *(_mean_of([point]) - _mean_of(_RIGID) for point in _RIGID),
    ],
    np.float32,
)
