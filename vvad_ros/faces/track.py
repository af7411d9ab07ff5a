"""One face over time: optical flow moves it, and the mesh pulls it gently back into place."""

import math

import numpy as np

from vvad_ros.faces.finder import Sighting
from vvad_ros.faces.geometry import IDENTITY, Pose, enclose, separation
from vvad_ros.faces.mesh import Fit
from vvad_ros.faces.patch import cut_patch, head_motion
from vvad_ros.results import Box

_FIT_PERIOD = 0.2  # seconds between mesh fits
_RETRY_PERIOD = 0.07  # and just after the mesh has lost a face
_PULL_TIME = 0.25  # the mesh jitters; applied at once, its corrections would look like speech
_JUMP = 0.2  # a correction larger than this, in face widths, is applied at once all the same
_SIGHTED_CORNERS = np.array([-0.45j, 0.38, 0.45j, -0.38])  # in a sighting's search square


class Track:
    """Each frame calls `follow`, then `anchor` if the track is `due`, then `settle`.

    Without a `fit` the face is hidden or turned away: the track waits where it was last seen.
    """

    def __init__(self, face_id: int, sighting: Sighting, time: float) -> None:
        self.id = face_id
        self.fit: Fit | None = None
        self.patch = np.empty((0, 0), np.uint8)  # current only while there is a fit
        self.steady = False  # `patch` continues from the one before, without a jump
        self._fit_at = self._fitted_at = -math.inf
        self.sight(sighting, time)

    @property
    def search(self) -> Pose:
        """The square in which the mesh should look."""
        return self._target.place(self._search)

    def stale(self, time: float, forget_after: float) -> bool:
        return not (self.fit and self.fit.sure) and time - self.seen_at > forget_after

    def due(self, time: float) -> bool:
        return time >= self._fit_at or (self.fit is not None and not self.steady)

    def sight(self, sighting: Sighting, time: float) -> None:
        """Move a track that has no fit to where a detector sees its face."""
        self.seen_at = time
        self.pose = self._target = sighting.pose  # the target is carried along by the flow
        self._search = sighting.pose.locate(sighting.search)
        self._corners = self._search.origin + self._search.axis * _SIGHTED_CORNERS

    def follow(self, image: np.ndarray) -> None:
        if self.fit:
            offset = self.pose.locate(self._target)
            rigid = offset.origin + offset.axis * self.fit.rigid
            motion = head_motion(self.patch, cut_patch(image, self.pose), rigid)
            self.steady = motion is not None
            self.pose = self.pose.place(motion or IDENTITY)
            self._target = self.pose.place(offset)

    def anchor(self, fit: Fit | None, time: float) -> None:
        self.steady = bool(self.fit and fit and separation(self.pose, fit.pose) < _JUMP)
        self.fit = fit
        if fit:
            self._target, self._search, self._corners = fit.pose, fit.search, fit.corners
            self._fitted_at = time
            if fit.sure:
                self.seen_at = time
        just_lost = not fit and time - self._fitted_at < 3 * _FIT_PERIOD
        self._fit_at = time + (_RETRY_PERIOD if just_lost else _FIT_PERIOD)

    def settle(self, image: np.ndarray, elapsed: float) -> None:
        if self.fit:
            share = 1 - math.exp(-elapsed / _PULL_TIME) if self.steady else 1
            self.pose = self.pose.toward(self._target, share)
            self.patch = cut_patch(image, self.pose)

    def box(self, width: int, height: int) -> Box:
        """The face's upright box, cut to an image of that size."""
        low, high = enclose(self.pose.origin + self.pose.axis * self._corners)
        left, right = (min(max(round(x), 0), width) for x in (low.real, high.real))
        top, bottom = (min(max(round(y), 0), height) for y in (low.imag, high.imag))
        return Box(left, top, right - left, bottom - top)
