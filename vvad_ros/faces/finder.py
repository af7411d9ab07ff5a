"""Looking for faces with BlazeFace: when, at what scale, and what its answers mean."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vvad_ros.faces.geometry import Pose, separation
from vvad_ros.faces.sampling import Size
from vvad_ros.runtime.engine import Engine

_PERIOD = 0.47  # seconds; the longest that a newcomer waits for a look
_NEAR_SIDE, _NEAR_MARGIN = 80, 16  # the short-range detector misses a face that touches the edges
_WIDE_WIDTH, _WIDE_LONGEST = 160, 288  # a tenth of the width becomes 16 pixels, which is ample
_FINE_SCALE, _FINE_LONGEST = 0.35, 352  # 28 pixels, the narrowest face worth judging, become 10
_SMALLEST_SEEN = 10  # pixels of a view; the full-range detector misses many faces below this
_MIN_LOGIT = -0.4  # a score of 0.4: low, because the mesh checks every find
_SURE_LOGIT = 1.0  # a score of 0.73
_SEARCH_MARGIN = 1.3  # from a detector's box to the square that the mesh likes

#: For each of a detector's grids: the pixels a cell, and where its anchors lie, in cells.
_GRIDS = {
    "short_range": ((8, [0.5 + 0.5j] * 2), (16, [0.5 + 0.5j] * 6)),
    "full_range": ((8, [0.25 + 0.25j, 0.75 + 0.25j, 0.25 + 0.75j, 0.75 + 0.75j]),),
}
_STRIDES = {"short_range": 16, "full_range": 32}


class Sighting(NamedTuple):
    """A face as a detector saw it: too rough to cut a mouth from."""

    logit: float
    pose: Pose  # from the mouth, along the eyes, one face wide
    search: Pose  # where the mesh should look, in pixels

    @property
    def sure(self) -> bool:
        """Clear enough to be a face even if the mesh, which fails on profiles, says no."""
        return self.logit > _SURE_LOGIT


class View(NamedTuple):
    """The whole image, as one detector is shown it."""

    detector: str
    size: Size
    place: Pose

    @property
    def step(self) -> float:
        """The image's pixels for each of the view's."""
        return abs(self.place.axis) / self.size[0]


class FaceFinder:
    """Each look has a near view, for faces that fill the image, and a wide one. Every other look
    trades the wide view for a fine one, which costs more and shows small faces too.

    The schedule depends on stamps alone, so a replay looks at the same places in the same frames.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._looked_at = self._finely_at = -math.inf

    def plan(
        self, size: Size, time: float, interval: float, smallest: float, eager: bool
    ) -> list[View]:
        """The views that cannot wait for the next image, which is expected after `interval`.

        No face narrower than `smallest` is wanted. `eager` makes every look a fine one.
        """
        if time + interval <= self._looked_at + _PERIOD:
            return []
        near, wide, fine = _views(*size)
        due = eager or self._finely_at < self._looked_at or self._looked_at == -math.inf
        return [near, fine if due and smallest < _SMALLEST_SEEN * wide.step else wide]

    def start(
        self, engine: Engine, views: Sequence[View], size: Size, time: float
    ) -> Callable[[], list[Sighting]]:
        """Look, beside the caller, who calls the result to wait for what was seen."""
        if not views:
            return list
        self._looked_at = time
        if _views(*size)[2] in views:
            self._finely_at = time
        jobs = [(view, engine.scan(view.detector, [view.place], view.size, True)) for view in views]
        return lambda: _distinct([face for view, job in jobs for face in _read(view, *job()[0])])


@functools.lru_cache(maxsize=8)
def _views(width: int, height: int) -> tuple[View, View, View]:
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
    return near, view("full_range", wide), view("full_range", fine)


@functools.lru_cache(maxsize=24)
def _anchors(detector: str, width: int, height: int) -> np.ndarray:
    """In pixels from the view's centre, in the order of the detector's answers."""
    grids = []
    for cell, inside in _GRIDS[detector]:
        corners = np.arange(width // cell) + 1j * np.arange(height // cell)[:, None]
        grids.append(cell * np.add.outer(corners, inside).ravel())
    return np.concatenate(grids) - complex(width, height) / 2


def _read(view: View, boxes: np.ndarray, logits: np.ndarray) -> list[Sighting]:
    anchors, pixels = _anchors(view.detector, *view.size), Pose(view.place.origin, view.step)
    found: list[Sighting] = []
    hits = np.flatnonzero(logits > _MIN_LOGIT)
    points = boxes.reshape(-1, 16)[hits].view(np.complex64)
    for anchor, logit, (centre, size, right_eye, left_eye, _, mouth, *_) in zip(
        anchors[hits].tolist(), logits[hits].tolist(), points.tolist(), strict=True
    ):
        # Eyes to mouth, not eye to eye: in profile the eyes coincide.
        across = (mouth - (right_eye + left_eye) / 2) * -1j + (left_eye - right_eye)
        if size.real > 0 and across:
            axis = across / abs(across) * size.real
            search = pixels.place(Pose(anchor + centre, axis * _SEARCH_MARGIN))
            found.append(Sighting(logit, pixels.place(Pose(anchor + mouth, axis)), search))
    return found


def _distinct(found: list[Sighting]) -> list[Sighting]:
    faces: list[Sighting] = []
    for face in sorted(found, key=lambda face: -face.logit):
        if all(separation(face.search, other.search) > 0.35 for other in faces):
            faces.append(face)
    return faces
