"""One face over time: optical flow moves it, and the mesh pulls it gently back into place."""

import math
from typing import NamedTuple

from vvad_ros.core.geometry import IDENTITY, Pose, separation
from vvad_ros.faces.detection import Detection
from vvad_ros.faces.mesh import MeshFit
from vvad_ros.results import Box

_FIT_PERIOD = 0.2  # the fewest seconds between mesh fits while they are new or unsure,
_SETTLING_FITS, _SETTLED_PERIOD = 4, 0.33  # and after this many in a row that needed no jump
_STILL_PERIOD = 0.6  # a head that keeps still is fitted this often,
_MAX_TRAVEL = 0.04  # and one that moves, after this many face widths: flow drifts as a head turns
_RETRY_PERIOD = 0.07  # just after the mesh has lost a face
_PULL_TIME = 0.25  # the mesh jitters; applied at once, its corrections would look like speech
_JUMP = 0.2  # a correction larger than this, in face widths, is applied at once all the same
_DETECTED_SIZE = 0.76 + 0.9j  # of a face, in a detection's search square


class MouthReading(NamedTuple):
    """What the CRNN says of one mouth in one image."""

    probability: float
    opening: float
    covered: float


class Move(NamedTuple):
    """A track's part in one frame's step. All but `start` are in the frame of `start`."""

    start: Pose  # where its patch is cut
    last_motion: Pose  # how it has moved since its last patch was cut
    pull: Pose  # the share of the mesh's correction to apply after the flow
    correction: Pose  # all of that correction
    rigid: list[complex]  # the points for the flow to follow


class Track:
    """Without a `fit` the face is hidden or turned away: the track waits where it was last seen."""

    def __init__(self, face_id: int, detection: Detection, time: float) -> None:
        self.id = face_id
        self.slot = 0  # in the engine's memory; 0 until it has one
        self.fit: MeshFit | None = None
        self.reading: MouthReading | None = None
        self.cut_at = -math.inf  # when its patch was last cut
        self._fitted_at = self._tried_at = -math.inf
        self._steady, self._steady_fits, self._travel = False, 0, 0.0
        self._last_motion = IDENTITY
        self.apply_detection(detection, time)

    @property
    def sure(self) -> bool:
        return self.fit is not None and self.fit.sure

    @property
    def target(self) -> Pose:
        """Where the mesh last put it, carried along by the flow."""
        return self.pose.place(self._correction)

    @property
    def search(self) -> Pose:
        """The square in which the mesh should look."""
        return self.target.place(self._search)

    def urgency(self, time: float) -> float:
        """How much it needs the mesh. A fit is due from 1."""
        age = time - self._tried_at + 1e-3
        if not self.fit:
            just_lost = self._tried_at - self._fitted_at < 3 * _FIT_PERIOD
            return age / (_RETRY_PERIOD if just_lost else _FIT_PERIOD)
        if self._steady_fits == 1:  # a first fit rests on a detector's rough square
            return age / _RETRY_PERIOD
        settled = self.fit.sure and self._steady_fits > _SETTLING_FITS
        period = _SETTLED_PERIOD if settled else _FIT_PERIOD
        if age < period or not self.fit.sure:
            return age / period
        return age / _STILL_PERIOD + self._travel / _MAX_TRAVEL

    def apply_detection(self, detection: Detection, time: float) -> None:
        """Move a track that has no fit to where a detector sees its face."""
        self.seen_at, self.pose, self._correction = time, detection.pose, IDENTITY
        self._search = detection.pose.locate(detection.search)
        self._size = _DETECTED_SIZE * abs(self._search.axis)

    def apply_mesh_fit(self, fit: MeshFit | None, time: float) -> None:
        """`fit` is of the image of `time`, which is the one that `pose` belongs to."""
        self._steady = bool(self.fit and fit and separation(self.pose, fit.pose) < _JUMP)
        if self._steady:
            self._steady_fits += 1
        else:  # after a jump, the square came from a fit, so the next one is not urgent
            self._steady_fits = 2 if self.fit else 1
        self.fit, self._tried_at, self._travel = fit, time, 0.0
        if fit:
            self._correction = self.pose.locate(fit.pose)
            self._search, self._size, self._fitted_at = fit.search, fit.size, time

    def next_move(self, elapsed: float, follow: bool) -> Move:
        assert self.fit
        share = 1 - math.exp(-elapsed / _PULL_TIME) if self._steady else 1
        start, correction = self.pose, self._correction
        pull = IDENTITY.toward(correction, share)
        if not follow:  # the patch need not match the last, so it is cut where the face is
            start, correction, pull = start.place(pull), pull.locate(correction), IDENTITY
        origin, axis = correction
        rigid = [origin + axis * point for point in self.fit.rigid]
        return Move(start, self._last_motion, pull, correction, rigid)

    def apply_move(self, move: Move, pose: Pose, time: float) -> None:
        """The step has carried out `move`, which put the face at `pose`."""
        shift, turn = self._last_motion = move.start.locate(pose)
        self._travel += abs(shift) + abs(turn - 1) / 3
        self.pose, self._correction = pose, move.pull.locate(move.correction)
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
