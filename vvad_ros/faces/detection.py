"""Detecting faces with BlazeFace: when, where, and what its outputs mean."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vvad_ros.core.geometry import Pose, separation
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import Size
from vvad_ros.faces.views import ChangeFinder, View, views_of
from vvad_ros.models.face_models import anchors_of
from vvad_ros.runtime.engine import Engine
from vvad_ros.runtime.faults import check_finite

_PERIOD = 0.47  # seconds; the longest that a newcomer waits for a detection pass
_SMALLEST_SEEN = 10  # pixels of a view; the full-range detector misses many faces below this
_NEAR_SHARE = 0.15  # of the image; a face that needs the near view changes more than this
_MIN_LOGIT = -0.4  # a score of 0.4: low, because the mesh checks every find
_SURE_LOGIT = 1.0  # a score of 0.73
_SEARCH_MARGIN = 1.3  # from a detector's box to the square that the mesh likes


class Detection(NamedTuple):
    """A face as a detector saw it: too rough to cut a mouth from."""

    logit: float
    pose: Pose  # from the mouth, along the eyes, one face wide
    search: Pose  # where the mesh should look, in pixels

    @property
    def sure(self) -> bool:
        """Clear enough to be a face even if the mesh, which fails on profiles, says no."""
        return self.logit > _SURE_LOGIT


class FaceDetector:
    """Detection passes use the wide view and the fine one in turn. With a face in doubt they all
    use the fine one. In an empty room, where there is time to spare, they use the fine and the
    finest in turn. While every tracked face is beyond doubt, they cover only what has changed.

    It goes by stamps and pixels alone, so a replay searches the same places in the same frames.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._started_at = engine, -math.inf
        self._last_view: View | None = None
        self._changes: dict[View, ChangeFinder] = {}

    def is_due(self, next_image_at: float) -> bool:
        """Whether a pass cannot wait for the next image."""
        return next_image_at > self._started_at + _PERIOD

    def next_view(self, size: Size, sure: Sequence[bool], smallest: float) -> View:
        """`sure` has a flag for each tracked face. No face under `smallest` pixels is wanted."""
        _, wide, fine, finest = views_of(*size)
        if not sure:
            return finest if self._last_view == fine else fine
        fine_is_next = self._last_view == wide or not all(sure)
        return fine if fine_is_next and smallest < _SMALLEST_SEEN * wide.spacing else wide

    def start(
        self, view: View, picture: Picture, known: Sequence[Pose], time: float
    ) -> Callable[[], list[Detection]]:
        """Start a pass in the background. Call the result to wait for its detections.

        `known` are the squares around the tracked faces. Without any, it searches everywhere.
        """
        near, wide, *_ = views_of(*picture.size)
        self._started_at, self._last_view = time, view
        if known:
            changes = self._changes.setdefault(view, ChangeFinder())
            low, high, share = changes.update(picture, _SMALLEST_SEEN * view.spacing, known, time)
            views = [view.cropped_to(low, high)] if share else []
            if view != wide and share > _NEAR_SHARE:  # the wide view shows large faces itself
                views.insert(0, near)
        else:
            self._changes.clear()
            views = [near, view]
        jobs = {v: self._engine.run_network(v.detector, [v.place], v.size, True) for v in views}
        return lambda: _distinct([face for v, job in jobs.items() for face in _read(v, *job()[0])])


def _read(view: View, boxes: np.ndarray, logits: np.ndarray) -> list[Detection]:
    check_finite(view.detector, boxes, logits)
    anchors, pixels = anchors_of(view.detector, *view.size), Pose(view.place.origin, view.spacing)
    found: list[Detection] = []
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
            found.append(Detection(logit, pixels.place(Pose(anchor + mouth, axis)), search))
    return found


def _distinct(found: list[Detection]) -> list[Detection]:
    faces: list[Detection] = []
    for face in sorted(found, key=lambda face: -face.logit):
        if all(separation(face.search, other.search) > 0.5 for other in faces):
            faces.append(face)
    return faces
