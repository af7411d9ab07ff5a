"""A rough look of a face, which tells it from its neighbours for a few seconds, and no longer."""

from collections import deque

import cv2
import numpy as np

from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import cut_colour

_PLACE, _SIZE = Pose(-0.35j, 0.8), (16, 28)  # hair to chin, in the frame of the face's pose
_KEPT = 6  # looks, which span a head's recent turns
# Each part is scaled so that nine looks in ten of one person, a second apart, differ by under 1.
_SHADING, _PROFILE, _COLOUR = 0.89, 0.71, 0.128

#: Rows of equal length: the shading, its profile from top to bottom, and bands of colour.
Look = np.ndarray


def look_of(picture: Picture, pose: Pose) -> Look:
    cut = cv2.cvtColor(cut_colour(picture, pose.place(_PLACE), _SIZE), cv2.COLOR_BGR2YCrCb)
    cells = cv2.resize(cut, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32)
    bands = cells.mean(axis=1)
    look = np.zeros((3, cells[..., 0].size), np.float32)
    look[0] = _normalised(cells[..., 0].ravel()) / _SHADING
    look[1, : len(bands)] = _normalised(np.log(bands[:, 0] + 12)) / _PROFILE
    colour = (bands[::2, 1:] - 128) / (bands[2:-1, 0].mean() + 12)
    look[2, : colour.size] = colour.ravel() / _COLOUR
    return look


def _normalised(values: np.ndarray) -> np.ndarray:
    values = values - values.mean()
    return values / (np.sqrt(values @ values) + 1e-3)


class Appearance:
    """One track's last few looks. It is only ever in memory, and goes with the track."""

    def __init__(self) -> None:
        self._looks = deque[Look](maxlen=_KEPT)

    def add(self, look: Look) -> None:
        self._looks.append(look)

    def distance(self, look: Look) -> float:
        """From the nearest of its looks. It is under 1 for most looks of the same person."""
        parts = 3 if look[2].any() else 2  # a grey image has no colour
        gaps = np.array(self._looks) - look
        return float(np.sqrt((gaps * gaps).sum(axis=2)).sum(axis=1).min()) / parts
