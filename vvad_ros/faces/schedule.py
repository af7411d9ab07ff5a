"""When a track next needs a mesh fit."""

import cmath
import math

from vvad_ros.core.geometry import Pose
from vvad_ros.faces.mesh import MeshFit

_RETRY_PERIOD = 0.07  # seconds, when something has just gone wrong
_NEW_PERIOD = 0.2  # the fewest seconds between fits while they are new or in doubt,
_SETTLING_FITS, _SETTLED_PERIOD = 4, 0.4  # and after this many in a row that needed no jump
_STILL_PERIOD = 1.2  # a head that keeps still is fitted this often,
_MAX_TRAVEL = 0.05  # and one that moves, after this many face widths: flow drifts as a head turns
# Changes of size, and of angle in radians, which suggest that a turn or a hand has misled the flow.
_RESIZED, _ROLLED = 0.15, 0.3
_JUST_LOST = 0.6  # seconds


class FitSchedule:
    def __init__(self) -> None:
        self._fitted_at = self._tried_at = -math.inf
        self._steady_fits, self._travel = 0, 0.0
        self.reshaping = 1 + 0j  #: how the flow has scaled and turned the face since the last try

    def moved(self, motion: Pose) -> None:
        """By the flow, in the frame of the face."""
        self._travel += abs(motion.origin) + abs(motion.axis - 1) / 3
        self.reshaping *= motion.axis

    def fitted(self, time: float, was_followed: bool, is_steady: bool) -> None:
        if is_steady:
            self._steady_fits += 1
        else:  # after a jump, the square came from a fit, so the next one is not urgent
            self._steady_fits = 2 if was_followed else 1
        self.tried(time)
        self._fitted_at, self._travel = time, 0.0

    def tried(self, time: float) -> None:
        self._tried_at, self.reshaping = time, 1 + 0j

    def hurry(self) -> None:
        self._steady_fits = 1

    def cannot_wait(self, fit: MeshFit | None, time: float) -> bool:
        """Whether it needs a fit at once, whatever the other faces need."""
        if not fit:
            return self.urgency(fit, time) >= 1
        size, angle = cmath.polar(self.reshaping)
        is_misled = abs(size - 1) > _RESIZED or abs(angle) > _ROLLED
        return is_misled and time - self._tried_at > _RETRY_PERIOD

    def urgency(self, fit: MeshFit | None, time: float) -> float:
        """A fit is due from 1. `fit` is the track's last, if it is being followed."""
        age, since_fit = time - self._tried_at + 1e-3, self._tried_at - self._fitted_at
        if not fit or since_fit:
            return age / (_RETRY_PERIOD if since_fit < _JUST_LOST else _NEW_PERIOD)
        if self._steady_fits == 1:  # a first fit rests on a detector's rough square
            return age / _RETRY_PERIOD
        is_safe = fit.sure or (fit.confirmed and self._travel < _MAX_TRAVEL)
        is_settled = is_safe and self._steady_fits > _SETTLING_FITS
        period = _SETTLED_PERIOD if is_settled else _NEW_PERIOD
        if age < period or not fit.sure:
            return age / period
        return age / _STILL_PERIOD + self._travel / _MAX_TRAVEL
