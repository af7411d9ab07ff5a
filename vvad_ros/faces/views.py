"""The scales at which the face detectors are shown an image."""

import functools
import math
from typing import NamedTuple

import numpy as np

from vvad_ros.faces.geometry import Pose
from vvad_ros.faces.sampling import Size
from vvad_ros.pictures import MAX_SIDE

_NEAR_SIDE, _NEAR_MARGIN = 80, 16  # the short-range detector misses a face that touches the edges
_WIDE_WIDTH, _WIDE_LONGEST = 160, 288  # a tenth of the width becomes 16 pixels, which is ample
_FINE_SCALE, _FINE_LONGEST = 0.35, 352  # 28 pixels, the narrowest face worth judging, become 10
_FINER = 1.3  # the finest view, over the fine one
_CONTEXT = 16  # pixels of a view, shown beside what has changed
_STRIDES = {"short_range": 16, "full_range": 32}
#: For each of a detector's grids: the pixels a cell, and where its anchors lie, in cells.
_GRIDS = {
    "short_range": ((8, [0.5 + 0.5j] * 2), (16, [0.5 + 0.5j] * 6)),
    "full_range": ((8, [0.25 + 0.25j, 0.75 + 0.25j, 0.25 + 0.75j, 0.75 + 0.75j]),),
}


class View(NamedTuple):
    """The image, or a part of it, as one detector is shown it."""

    detector: str
    size: Size
    place: Pose

    @property
    def step(self) -> float:
        """The image's pixels for each of the view's."""
        return abs(self.place.axis) / self.size[0]

    def around(self, low: complex, high: complex) -> "View":
        """Cut down to hold these corners, in thirds: ONNX Runtime plans anew for each size."""
        stride, centre, sides, shifts = _STRIDES[self.detector], self.place.origin, [], []
        spans, offsets = (high - low) / self.step, ((high + low) / 2 - centre) / self.step
        for whole, span, offset in zip(
            self.size, (spans.real, spans.imag), (offsets.real, offsets.imag), strict=True
        ):
            sizes = (stride * math.ceil(whole * thirds / 3 / stride) for thirds in (1, 2))
            sides.append(next((side for side in sizes if side >= span + _CONTEXT), whole))
            slack = (whole - sides[-1]) // 2
            shifts.append(min(max(round(offset), -slack), slack))
        place = Pose(centre + self.step * complex(*shifts), self.step * sides[0])
        return View(self.detector, (sides[0], sides[1]), place)


class Views(NamedTuple):
    near: View  # for faces that fill the image
    wide: View
    fine: View  # costs more, and shows small faces too
    finest: View


@functools.lru_cache(maxsize=8)
def views_of(width: int, height: int) -> Views:
    def view(detector: str, scale: float, margin: int = 0) -> View:
        stride = _STRIDES[detector]
        # A side that only just spills over a stride is squeezed in.
        wide, tall = (
            stride * max(1, math.ceil((side * scale + margin) / stride - 0.25))
            for side in (width, height)
        )
        scale = min(scale, wide / width, tall / height)
        return View(detector, (wide, tall), Pose(complex(width, height) / 2, wide / scale))

    longer = max(width, height)
    wide = min(_WIDE_WIDTH / width, _WIDE_LONGEST / longer)
    fine = max(wide, min(_FINE_SCALE, _FINE_LONGEST / longer))
    near = view("short_range", _NEAR_SIDE / longer, _NEAR_MARGIN)
    return Views(near, *(view("full_range", scale) for scale in (wide, fine, _FINER * fine)))


def largest_view(detector: str) -> Size:
    """A size that holds every view that this detector is shown, of any image."""
    return max(view.size for view in views_of(MAX_SIDE, MAX_SIDE) if view.detector == detector)


@functools.lru_cache(maxsize=64)
def anchors_of(detector: str, width: int, height: int) -> np.ndarray:
    """In pixels from the view's centre, in the order of the detector's answers."""
    grids = []
    for cell, inside in _GRIDS[detector]:
        corners = np.arange(width // cell) + 1j * np.arange(height // cell)[:, None]
        grids.append(cell * np.add.outer(corners, inside).ravel())
    return np.concatenate(grids) - complex(width, height) / 2
