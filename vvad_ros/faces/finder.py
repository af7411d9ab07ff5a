"""Looking for faces with BlazeFace: when, where, and what its answers mean."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vvad_ros.faces.change import Change
from vvad_ros.faces.geometry import Pose, separation
from vvad_ros.faces.sampling import Size
from vvad_ros.faces.views import View, anchors_of, views_of
from vvad_ros.pictures import Picture
from vvad_ros.runtime.engine import Engine
from vvad_ros.runtime.faults import check_finite

_PERIOD = 0.47  # seconds; the longest that a newcomer waits for a look
_SMALLEST_SEEN = 10  # pixels of a view; the full-range detector misses many faces below this
_NEAR_SHARE = 0.15  # of the image; a face that needs the near view changes more than this
_MIN_LOGIT = -0.4  # a score of 0.4: low, because the mesh checks every find
_SURE_LOGIT = 1.0  # a score of 0.73
_SEARCH_MARGIN = 1.3  # from a detector's box to the square that the mesh likes


class Sighting(NamedTuple):
    """A face as a detector saw it: too rough to cut a mouth from."""

    logit: float
    pose: Pose  # from the mouth, along the eyes, one face wide
    search: Pose  # where the mesh should look, in pixels

    @property
    def sure(self) -> bool:
        """Clear enough to be a face even if the mesh, which fails on profiles, says no."""
        return self.logit > _SURE_LOGIT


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
        _, wide, fine, finest = views_of(*size)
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
        near, wide, *_ = views_of(*picture.size)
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


def _read(view: View, boxes: np.ndarray, logits: np.ndarray) -> list[Sighting]:
    check_finite(view.detector, boxes, logits)
    anchors, pixels = anchors_of(view.detector, *view.size), Pose(view.place.origin, view.step)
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
