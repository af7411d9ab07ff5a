"""Looking for faces with BlazeFace: when, at what scale, and what its answers mean."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vvad_ros.faces.change import Change
from vvad_ros.faces.geometry import Pose, separation
from vvad_ros.faces.sampling import Size
from vvad_ros.pictures import Picture
from vvad_ros.runtime.engine import Engine

_PERIOD = 0.47  # seconds; the longest that a newcomer waits for a look
_NEAR_SIDE, _NEAR_MARGIN = 80, 16  # the short-range detector misses a face that touches the edges
_WIDE_WIDTH, _WIDE_LONGEST = 160, 288  # a tenth of the width becomes 16 pixels, which is ample
_FINE_SCALE, _FINE_LONGEST = 0.35, 352  # 28 pixels, the narrowest face worth judging, become 10
_FINER = 1.3
_SMALLEST_SEEN = 10  # pixels of a view; the full-range detector misses many faces below this
_NEAR_SHARE = 0.15  # of the image; a face that needs the near view changes more than this
_CONTEXT = 16  # pixels of a view, shown beside what has changed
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
    """The image, or a part of it, as one detector is shown it."""

    detector: str
    size: Size
    place: Pose

    @property
    def step(self) -> float:
        """The image's pixels for each of the view's."""
        return abs(self.place.axis) / self.size[0]

    def around(self, low: complex, high: complex) -> "View":
        """Cut down to hold these corners, in thirds: a GPU records a graph for each size."""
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


class FaceFinder:
    """Looks are wide and fine in turn. With a face in doubt they are all fine, and in an empty
    room, where there is time to spare, fine and finest in turn. While every tracked face is beyond
    doubt, they cover only what has changed.

    It goes by stamps and pixels alone, so a replay looks at the same places in the same frames.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._looked_at = -math.inf
        self._last: View | None = None
        self._changes: dict[View, Change] = {}

    def plan(
        self, size: Size, time: float, interval: float, faces: Sequence[bool], smallest: float
    ) -> View | None:
        """The view that cannot wait for the next image, which is expected after `interval`.

        `faces` says of each that is tracked whether it is sure. None under `smallest` is wanted.
        """
        if time + interval <= self._looked_at + _PERIOD:
            return None
        _, wide, fine, finest = _views(*size)
        if not faces:
            return finest if self._last == fine else fine
        due = self._last == wide or not all(faces)
        return fine if due and smallest < _SMALLEST_SEEN * wide.step else wide

    def start(
        self, engine: Engine, view: View, picture: Picture, known: Sequence[Pose], time: float
    ) -> Callable[[], list[Sighting]]:
        """Look, beside the caller, who calls the result to wait for what was seen.

        `known` are the squares around the tracked faces. Without any, it looks everywhere.
        """
        near, wide, *_ = _views(*picture.size)
        self._looked_at, self._last, views = time, view, [near, view]
        if known:
            change = self._changes.setdefault(view, Change())
            low, high, share = change.find(picture, _SMALLEST_SEEN * view.step, known, time)
            large = view != wide and share > _NEAR_SHARE  # the wide view shows those itself
            views = [near] * large + [view.around(low, high)] * (share > 0)
        else:
            self._changes.clear()
        jobs = [(v, engine.scan(v.detector, [v.place], v.size, True)) for v in views]
        return lambda: _distinct([face for v, job in jobs for face in _read(v, *job()[0])])


@functools.lru_cache(maxsize=8)
def _views(width: int, height: int) -> Views:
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


@functools.lru_cache(maxsize=64)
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
        if all(separation(face.search, other.search) > 0.5 for other in faces):
            faces.append(face)
    return faces
