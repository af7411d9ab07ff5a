"""Detecting faces with BlazeFace: when, in which view of the image, and what its outputs mean."""

import functools
import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vvad_ros.core.geometry import Pose, separation, upright_axis
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import Size
from vvad_ros.models.face_models import anchors_of
from vvad_ros.runtime.engine import Engine
from vvad_ros.runtime.faults import check_finite

_NEAR_SIDE, _NEAR_MARGIN = 80, 16  # the short-range detector misses a face that touches the edges
_WIDE_WIDTH, _WIDE_LONGEST = 160, 288  # a tenth of the width becomes 16 pixels, which is ample
_FINE_SCALE, _FINE_LONGEST = 0.35, 352  # 28 pixels, the narrowest face worth judging, become 10
_FINER = 1.3  # the finest view, over the fine one
_CONTEXT = 16  # pixels of a view, shown beside what has changed
_STRIDES = {"short_range": 16, "full_range": 32}

_TRUSTED_FOR = 2.5  # seconds; then all is looked at again, for a face that was there and was missed
_NOISE = 10  # grey levels, as a mean of nine samples
_SAMPLES = 4  # across the smallest face

_PERIOD = 0.47  # seconds; the longest that a newcomer waits for a detection pass
_TURNED = 0.1  # of the image
_SMALLEST_SEEN = 10  # pixels of a view; the full-range detector misses many faces below this
_NEAR_SHARE = 0.15  # of the image; a face that needs the near view changes more than this
_CLOSE_SIDE, _CLOSE_MARGIN = 80, 1.7  # pixels, and over the mesh's square; profiles score best so
_CLOSE_LOGIT = 0.6  # a score of 0.65
_CLOSE_REACH = 0.5  # of that square; a face that is further from its centre is another one
_MIN_LOGIT = -1.0  # a score of 0.27: low, because every find is checked
_REJECTED_FOR = 4.0  # seconds for which a weak find that was no face is not checked again
_SEARCH_MARGIN = 1.3  # from a detector's box to the square that the mesh likes


class View(NamedTuple):
    """The image, or a part of it, as one detector is shown it."""

    detector: str
    size: Size
    place: Pose

    @property
    def spacing(self) -> float:
        """The image's pixels for each of the view's."""
        return abs(self.place.axis) / self.size[0]

    def cropped_to(self, low: complex, high: complex) -> "View":
        """Cut down to hold these corners, in thirds: ONNX Runtime plans anew for each size."""
        stride, centre, sides, shifts = _STRIDES[self.detector], self.place.origin, [], []
        pixel = self.place.axis / self.size[0]
        spans, offsets = (high - low) / pixel, ((high + low) / 2 - centre) / pixel
        for whole, span, offset in zip(
            self.size, (spans.real, spans.imag), (offsets.real, offsets.imag), strict=True
        ):
            sizes = (stride * math.ceil(whole * thirds / 3 / stride) for thirds in (1, 2))
            sides.append(next((side for side in sizes if side >= abs(span) + _CONTEXT), whole))
            slack = (whole - sides[-1]) // 2
            shifts.append(min(max(round(offset), -slack), slack))
        place = Pose(centre + pixel * complex(*shifts), pixel * sides[0])
        return View(self.detector, (sides[0], sides[1]), place)


class Views(NamedTuple):
    near: View  # for faces that fill the image
    wide: View
    fine: View  # costs more, and shows small faces too
    finest: View


@functools.lru_cache(maxsize=8)
def views_of(width: int, height: int, rotate: int = 0) -> Views:
    """Of an image that is upright once it is turned clockwise by `rotate` degrees."""
    centre, across = complex(width, height) / 2, upright_axis(rotate)
    if across.imag:
        width, height = height, width

    def view(detector: str, scale: float, margin: int = 0) -> View:
        stride = _STRIDES[detector]
        # A side that only just spills over a stride is squeezed in.
        wide, tall = (
            stride * max(1, math.ceil((side * scale + margin) / stride - 0.25))
            for side in (width, height)
        )
        scale = min(scale, wide / width, tall / height)
        return View(detector, (wide, tall), Pose(centre, across * wide / scale))

    longer = max(width, height)
    wide = min(_WIDE_WIDTH / width, _WIDE_LONGEST / longer)
    fine = max(wide, min(_FINE_SCALE, _FINE_LONGEST / longer))
    near = view("short_range", _NEAR_SIDE / longer, _NEAR_MARGIN)
    return Views(near, *(view("full_range", scale) for scale in (wide, fine, _FINER * fine)))


class ChangeFinder:
    """Finds where a scene has changed since the last detection pass. A newcomer can be nowhere
    else. It keeps a sketch of the scene, made of pixels far apart."""

    def __init__(self) -> None:
        self._sketch = np.zeros((0, 0), np.uint8)
        self._whole_at = -math.inf

    def update(
        self, picture: Picture, smallest: float, known: Sequence[Pose], time: float
    ) -> tuple[complex, complex, float]:
        """The corners of all that changed outside the `known` squares, and its share of the image.

        The caller must look there, for faces from `smallest` pixels wide.
        """
        spacing = max(1, round(smallest / _SAMPLES) >> picture.halvings)
        width, height = (side >> picture.halvings for side in picture.size)
        sketch = picture.samples(slice(0, height, spacing), slice(0, width, spacing))
        spacing <<= picture.halvings
        if sketch.shape != self._sketch.shape or time - self._whole_at > _TRUSTED_FOR:
            self._sketch, self._whole_at = sketch, time
            return 0j, complex(*picture.size), 1
        changed = (cv2.blur(cv2.absdiff(sketch, self._sketch), (3, 3)) > _NOISE).view(np.uint8)
        for centre, side in known:
            reach = abs(side) * (0.5 + 0.5j)
            low, high = (centre - reach) / spacing, (centre + reach) / spacing
            changed[
                max(0, round(low.imag)) : max(0, round(high.imag)),
                max(0, round(low.real)) : max(0, round(high.real)),
            ] = 0
        x, y, wide, tall = cv2.boundingRect(changed)
        # The rest keeps its old look, so that a slow change adds up.
        self._sketch[y : y + tall, x : x + wide] = sketch[y : y + tall, x : x + wide]
        share = cv2.countNonZero(changed) / changed.size
        return spacing * complex(x, y), spacing * complex(x + wide, y + tall), share


class Detection(NamedTuple):
    """A face as a detector saw it: too rough to cut a mouth from."""

    logit: float
    pose: Pose  # from the mouth, along the eyes, one face wide
    search: Pose  # where the mesh should look, in pixels

    def shifted(self, pixels: complex) -> "Detection":
        return Detection(self.logit, self.pose.shifted(pixels), self.search.shifted(pixels))


class FaceDetector:
    """Detection passes use the wide view and the fine one in turn. With a face in doubt they all
    use the fine one. In an empty room, where there is time to spare, they use the fine and the
    finest in turn. While every tracked face is beyond doubt, they cover only what has changed.

    It goes by stamps and pixels alone, so a replay searches the same places in the same frames.
    """

    def __init__(self, engine: Engine, rotate: int = 0) -> None:
        self._engine, self._rotate, self._started_at = engine, rotate, -math.inf
        self._travel = 0j  # of the scene since the last pass, in shares of the image
        self._last_view: View | None = None
        self._changes: dict[View, ChangeFinder] = {}
        self._rejected = deque[tuple[Pose, float]](maxlen=8)

    def follow(self, share: complex) -> None:
        """The scene has shifted by that share of the image."""
        self._travel += share

    def reject(self, detection: Detection, time: float) -> None:
        """It was checked, and is no face. A lamp or a coat would be found in every pass."""
        self._rejected.append((detection.search, time))

    def is_due(self, next_image_at: float, is_turning: bool, is_full: bool) -> bool:
        """Whether a pass cannot wait for the next image. What a turn brings into view is looked at
        as it comes, and again as soon as the turn is over. With no room for another face, it is
        only for a larger one, which can wait twice as long."""
        enough = _TURNED if is_turning else _TURNED / 3
        period = 2 * _PERIOD if is_full else _PERIOD
        return next_image_at > self._started_at + period or abs(self._travel) > enough

    def next_view(self, size: Size, sure: Sequence[bool], smallest: float) -> View:
        """`sure` has a flag for each tracked face. No face under `smallest` pixels is wanted."""
        _, wide, fine, finest = views_of(*size, self._rotate)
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
        near, wide, *_ = views_of(*picture.size, self._rotate)
        self._started_at, self._last_view, self._travel = time, view, 0j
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
        rejected = [place for place, at in self._rejected if known and time - at < _REJECTED_FOR]

        def finish() -> list[Detection]:
            faces = _distinct([face for v, job in jobs.items() for face in _read(v, *job()[0])])
            return [face for face in faces if face.logit > 0 or not _is_among(face, rejected)]

        return finish


def start_close_up(
    engine: Engine, square: Pose, background: bool
) -> Callable[[], Detection | None]:
    """Look for one face, at the size and angle that the short-range detector knows best. It finds
    profiles there that a pass over the whole image misses. Call the result to wait for it."""
    size = _CLOSE_SIDE, _CLOSE_SIDE
    view = View("short_range", size, Pose(square.origin, square.axis * _CLOSE_MARGIN))
    job = engine.run_network(view.detector, [view.place], size, background)

    def finish() -> Detection | None:
        faces = _distinct(_read(view, *job()[0]))
        near = (face for face in faces if separation(face.search, square) < _CLOSE_REACH)
        return next((face for face in near if face.logit > _CLOSE_LOGIT), None)

    return finish


def _read(view: View, boxes: np.ndarray, logits: np.ndarray) -> list[Detection]:
    check_finite(view.detector, boxes, logits)
    anchors, pixels = (
        anchors_of(view.detector, *view.size),
        Pose(view.place.origin, view.place.axis / view.size[0]),
    )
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
        if not _is_among(face, [other.search for other in faces]):
            faces.append(face)
    return faces


def _is_among(face: Detection, squares: Sequence[Pose]) -> bool:
    return any(separation(face.search, square) <= 0.5 for square in squares)
