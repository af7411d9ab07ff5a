"""Looking for faces with BlazeFace, one view of the image at a time."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vvad_ros.faces.geometry import Pose, separation
from vvad_ros.faces.sampling import cut_colour
from vvad_ros.runtime.networks import Network

_WHOLE_PERIOD = 0.4  # seconds between looks at the whole image, with each detector
_TILE_PERIOD = 0.9  # and at each tile
_TILE_SHARE = 0.56  # a tile's side, of the image's longer side
_TILE_FROM = 800  # in a smaller image, the whole view already shows every face worth judging
_NEAR_MARGIN = 1.2  # the short-range detector misses a face that touches the edges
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


@dataclass(frozen=True)
class _Detector:
    network: Network
    side: int
    anchors: np.ndarray  # complex, from the centre of the view, in sides


@dataclass
class _View:
    detector: _Detector
    square: Pose
    period: float
    due: float = -math.inf


def _anchors(*grids: tuple[int, int]) -> np.ndarray:
    """Anchor centres for grids given as (cells a side, anchors a cell)."""
    parts = []
    for cells, copies in grids:
        centres = (np.arange(cells) + 0.5) / cells - 0.5
        parts.append(np.repeat((centres[None, :] + 1j * centres[:, None]).ravel(), copies))
    return np.concatenate(parts)


class FaceFinder:
    """Takes turns over a near view, a far view and zoomed tiles, so that no frame pays for all.

    The schedule depends on stamps alone, so a replay looks at the same places in the same frames.
    """

    def __init__(self, short_range: Network, full_range: Network) -> None:
        self._near = _Detector(short_range, 128, _anchors((16, 2), (8, 6)))
        self._far = _Detector(full_range, 192, _anchors((48, 1)))
        self._views: list[_View] = []

    def reset(self) -> None:
        self._views = []

    def update(self, image: np.ndarray, time: float) -> list[Sighting]:
        """Faces in the view whose turn it is, if any; on the first image, in all views."""
        if self._views:
            view = min(self._views, key=lambda view: view.due)
            views = [view] if view.due <= time else []
        else:
            views = self._views = self._plan(image.shape[1], image.shape[0])
        for index, view in enumerate(views):
            view.due = time + view.period * (index + 1) / len(views)
        return _distinct([found for view in views for found in _look(image, view)])

    def _plan(self, width: int, height: int) -> list[_View]:
        longer, centre = max(width, height), complex(width, height) / 2
        views = [
            _View(self._near, Pose(centre, longer * _NEAR_MARGIN), _WHOLE_PERIOD),
            _View(self._far, Pose(centre, longer), _WHOLE_PERIOD),
        ]
        if longer >= _TILE_FROM:
            side = longer * _TILE_SHARE
            views += [
                _View(self._far, Pose(complex(x, y), side), _TILE_PERIOD)
                for y in _tile_centres(height, side)
                for x in _tile_centres(width, side)
            ]
        return views


def _tile_centres(length: int, side: float) -> list[float]:
    return [length / 2] if length <= side * 1.02 else [side / 2, length - side / 2]


def _look(image: np.ndarray, view: _View) -> list[Sighting]:
    detector = view.detector
    boxes, logits = detector.network(cut_colour(image, view.square, detector.side)[None])
    found = []
    for index in np.flatnonzero(logits[0] > _MIN_LOGIT):
        values = boxes.reshape(-1, 16)[index] / detector.side
        centre, size, right_eye, left_eye, _, mouth = values.view(np.complex64)[:6].tolist()
        # Eyes to mouth, not eye to eye: in profile the eyes coincide.
        across = (mouth - (right_eye + left_eye) / 2) * -1j + (left_eye - right_eye)
        if size.real > 0 and across:
            anchor, axis = complex(detector.anchors[index]), across / abs(across) * size.real
            pose = view.square.place(Pose(anchor + mouth, axis))
            search = view.square.place(Pose(anchor + centre, axis * _SEARCH_MARGIN))
            found.append(Sighting(float(logits[0, index]), pose, search))
    return found


def _distinct(found: list[Sighting]) -> list[Sighting]:
    faces: list[Sighting] = []
    for face in sorted(found, key=lambda face: -face.logit):
        if all(separation(face.search, other.search) > 0.35 for other in faces):
            faces.append(face)
    return faces
