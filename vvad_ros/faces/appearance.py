"""A rough look of a face, which tells it from its neighbours for a few seconds, and no longer."""

import math
from collections import deque

import cv2
import numpy as np

from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import cut_colour

_PLACE, _SIZE = Pose(-0.35j, 0.8), (16, 28)  # hair to chin, in the frame of the face's pose
_KEPT, _PERIOD = 6, 0.7  # looks and the seconds between them, which span a head's recent turns
# Each part is scaled so that nine looks in ten of one person, a second apart, differ by under 1.
_EDGES, _PROFILE, _COLOUR = 0.66, 0.44, 0.074
# Of each part. Without colour the others count for more, so that strangers seem as far as with it.
_WEIGHTS, _GREY_WEIGHTS = (0.5, 0.25, 0.25), (0.77, 0.38, 0)
_FLAT = 0.3  # of the mean strength of edges; the direction of fainter ones is mostly noise

#: Rows of equal length: the directions of its edges, its brightness from top to bottom, and bands
#: of colour.
Look = np.ndarray


def look_of(picture: Picture, pose: Pose) -> Look:
    cut = cut_colour(picture, pose.place(_PLACE), _SIZE, quick=True)
    pixels = cv2.cvtColor(cut, cv2.COLOR_BGR2YCrCb).astype(np.float32)
    bands = cv2.resize(pixels, (1, _SIZE[1] // 2), interpolation=cv2.INTER_AREA)[:, 0]
    edges = _edge_directions(pixels[..., 0]).ravel()
    look = np.zeros((3, edges.size), np.float32)
    look[0] = _normalised(edges) / _EDGES
    look[1, : len(bands)] = _normalised(np.log(bands[:, 0] + 12)) / _PROFILE
    colour = (bands[::2, 1:] - 128) / (bands[2:-1, 0].mean() + 12)
    look[2, : colour.size] = colour.ravel() / _COLOUR
    return look


def _edge_directions(grey: np.ndarray) -> np.ndarray:
    """For each cell of 4x4 pixels, the shares of its edges that face right, left, down and up."""
    across, down = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
    edges = np.maximum(cv2.merge([across, -across, down, -down]), 0)
    cells = cv2.resize(edges, None, None, 0.25, 0.25, cv2.INTER_AREA)
    strengths = cells.sum(axis=2, keepdims=True)
    return np.sqrt(cells / (strengths + _FLAT * strengths.mean() + 1e-3))


def _normalised(values: np.ndarray) -> np.ndarray:
    values = values - values.mean()
    return values / (np.sqrt(values @ values) + 1e-3)


class Appearance:
    """One track's last few looks. It is only ever in memory, and goes with the track."""

    def __init__(self) -> None:
        self._looks, self._added_at = deque[Look](maxlen=_KEPT), -math.inf

    def is_due(self, time: float) -> bool:
        return time - self._added_at > _PERIOD

    def add(self, look: Look, time: float) -> None:
        """Looks that come sooner are dropped, or a moment's cover would push out all the others."""
        if self.is_due(time):
            self._looks.append(look)
            self._added_at = time

    def distance(self, look: Look) -> float:
        """From the nearest of its looks. It is under 1 for most looks of the same person."""
        gaps = np.array(self._looks) - look
        weights = _WEIGHTS if look[2].any() else _GREY_WEIGHTS
        return float((np.sqrt((gaps * gaps).sum(axis=2)) @ weights).min())
