"""One face over time: optical flow moves it, and the mesh pulls it gently back into place."""

import math
from typing import NamedTuple

from vvad_ros.faces.finder import Sighting
from vvad_ros.faces.geometry import IDENTITY, Pose, separation
from vvad_ros.faces.mesh import Fit
from vvad_ros.results import Box

_FIT_PERIOD = 0.2  # the fewest seconds between mesh fits while they are new or unsure,
_SETTLING_FITS, _SETTLED_PERIOD = 4, 0.33  # and after this many in a row that needed no jump
_STILL_PERIOD = 0.6  # a head that keeps still is fitted this often,
_WEAR = 0.04  # and one that moves, after this many face widths: flow drifts as the head turns
_RETRY_PERIOD = 0.07  # just after the mesh has lost a face
_PULL_TIME = 0.25  # the mesh jitters; applied at once, its corrections would look like speech
_JUMP = 0.2  # a correction larger than this, in face widths, is applied at once all the same
_SIGHTED_SIZE = 0.76 + 0.9j  # of a face, in a sighting's search square


class Reading(NamedTuple):
    """What the CRNN says of one mouth in one image."""

    probability: float
    opening: float
    covered: float


class Track:
    """Without a `fit` the face is hidden or turned away: the track waits where it was last seen."""

    def __init__(self, face_id: int, sighting: Sighting, time: float) -> None:
        self.id = face_id
        self.slot = 0  # in the engine's memory; 0 until it has one
        self.fit: Fit | None = None
        self.reading: Reading | None = None
        self.cut_at = -math.inf  # when its patch was last cut
        self._fitted_at = self._tried_at = -math.inf
        self._steady, self._fits, self._travel = False, 0, 0.0
        self._pull = self._moved = IDENTITY
        self.sight(sighting, time)

    @property
    def sure(self) -> bool:
        return self.fit is not None and self.fit.sure

    @property
    def target(self) -> Pose:
        """Where the mesh last put it, carried along by the flow."""
        return self.pose.place(self._offset)

    @property
    def search(self) -> Pose:
        """The square in which the mesh should look."""
        return self.target.place(self._search)

    def urgency(self, time: float) -> float:
        """How much it needs the mesh. It is due from 1."""
        age = time - self._tried_at + 1e-3
        if not self.fit:
            just_lost = self._tried_at - self._fitted_at < 3 * _FIT_PERIOD
            return age / (_RETRY_PERIOD if just_lost else _FIT_PERIOD)
        if self._fits == 1:  # a first fit rests on a detector's rough square
            return age / _RETRY_PERIOD
        period = _SETTLED_PERIOD if self.fit.sure and self._fits > _SETTLING_FITS else _FIT_PERIOD
        if age < period or not self.fit.sure:
            return age / period
        return age / _STILL_PERIOD + self._travel / _WEAR

    def sight(self, sighting: Sighting, time: float) -> None:
        """Move a track that has no fit to where a detector sees its face."""
        self.seen_at, self.pose, self._offset = time, sighting.pose, IDENTITY
        self._search = sighting.pose.locate(sighting.search)
        self._size = _SIGHTED_SIZE * abs(self._search.axis)

    def anchor(self, fit: Fit | None, time: float) -> None:
        """Take the mesh's word on the image of `time`, the one that `pose` belongs to."""
        self._steady = bool(self.fit and fit and separation(self.pose, fit.pose) < _JUMP)
        self._fits = self._fits + 1 if self._steady else 1 + bool(self.fit)
        self.fit, self._tried_at, self._travel = fit, time, 0.0
        if fit:
            self._offset = self.pose.locate(fit.pose)
            self._search, self._size, self._fitted_at = fit.search, fit.size, time

    def order(self, elapsed: float, follow: bool) -> tuple[list[complex], list[complex]]:
        """Its rows of `Orders.poses` and `Orders.rigid`."""
        assert self.fit
        share = 1 - math.exp(-elapsed / _PULL_TIME) if self._steady else 1
        self._pull = IDENTITY.toward(self._offset, share)
        if not follow:  # the patch need not match the last, so it is cut where the face is
            self.pose, self._offset = self.pose.place(self._pull), self._pull.locate(self._offset)
            self._pull = IDENTITY
        origin, axis = self._offset
        rigid = [origin + axis * point for point in self.fit.rigid]
        return [*self.pose, *self._moved, *self._pull], rigid

    def arrive(self, pose: Pose, time: float) -> None:
        """Its last order was carried out, and put it at `pose`."""
        origin, axis = self._moved = self.pose.locate(pose)
        self._travel += abs(origin) + abs(axis - 1) / 3
        self.pose, self._offset = pose, self._pull.locate(self._offset)
        self.cut_at, self._steady = time, True
        if self.sure:
            self.seen_at = time

    def box(self, width: int, height: int) -> Box:
        """The face's upright box, cut to an image of that size."""
        origin, axis = self.pose
        centre, cos, sin = origin + axis * self._search.origin, abs(axis.real), abs(axis.imag)
        wide, tall = self._size.real / 2, self._size.imag / 2
        across, down = max(wide * cos, tall * sin), max(wide * sin, tall * cos)
        left = min(max(round(centre.real - across), 0), width)
        right = min(max(round(centre.real + across), 0), width)
        top = min(max(round(centre.imag - down), 0), height)
        bottom = min(max(round(centre.imag + down), 0), height)
        return Box(left, top, right - left, bottom - top)
