"""One face over time: optical flow moves it, and the mesh pulls it gently back into place."""

import dataclasses
import math
from typing import NamedTuple

from vvad_ros.core.geometry import IDENTITY, Pose, separation
from vvad_ros.faces.appearance import Appearance, Look
from vvad_ros.faces.detection import DETECTED_SIZE, Detection
from vvad_ros.faces.mesh import MeshFit
from vvad_ros.results import Box

_FIT_PERIOD = 0.2  # the fewest seconds between mesh fits while they are new or unsure,
_SETTLING_FITS, _SETTLED_PERIOD = 4, 0.33  # and after this many in a row that needed no jump
_STILL_PERIOD = 1.0  # a head that keeps still is fitted this often,
_MAX_TRAVEL = 0.04  # and one that moves, after this many face widths: flow drifts as a head turns
_RETRY_PERIOD = 0.07  # just after the mesh has lost a face
_PULL_TIME = 0.25  # the mesh jitters; applied at once, its corrections would look like speech
_JUMP = 0.2  # a correction larger than this, in face widths, is applied at once all the same
_UNCONFIRMED = 1.0  # seconds that the flow may follow a face that neither network has seen
_LOOK_PERIOD = 0.7  # seconds
_ASTRAY = 0.1  # face widths; a detector's mouth is rougher than any smaller drift of the flow
_SPEED_TIME, _SLOWING_TIME = 0.25, 4.0  # seconds; to learn a face's speed, and to lose it unseen
_BLURRING = 20.0  # face widths a second; an exposure of 1/60 s then smears a third of the face
_WALKING = 0.6  # face widths a second; a slower face is only swaying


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
    """Without a `fit` the face is hidden or out of view: the track waits where it is expected.

    The mesh fails on a profile. The flow then goes on alone, for as long as a detector agrees.
    """

    def __init__(self, face_id: int, detection: Detection, time: float) -> None:
        self.id = face_id
        self.slot = 0  # in the engine's memory; 0 until it has one
        self.fit: MeshFit | None = None
        self.reading: MouthReading | None = None
        self.cut_at = -math.inf  # when its patch was last cut
        self._fitted_at = self._tried_at = self._looked_at = -math.inf
        self._steady, self._steady_fits, self._travel = False, 0, 0.0
        self._last_motion, self._velocity = IDENTITY, 0j  # in pixels a second, against the scene
        self.meshless = False  #: the mesh's last try failed
        self.confirmed = True  #: what the flow follows is known to be the face
        self._proven_velocity = 0j  # at the last fit; the flow's last steps may have been astray
        self._course: Pose | None = None  # while it passes another face: where it should be now
        self.blurred = False  #: it crosses the image so fast that its lips are smeared
        self._cut_from = detection.pose.origin  # where it was when its patch was last cut
        self.appearance = Appearance()
        self.unlikeness = 0.0  #: how far its last look was from those before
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

    @property
    def awaited_at(self) -> float:
        """When it was last seen, or may have been."""
        return max(self.seen_at, self._doubted_at)

    @property
    def in_doubt(self) -> bool:
        """It is lost, and the face in its place may be someone else's."""
        return not self.fit and self._doubted_since < math.inf

    @property
    def is_walking(self) -> bool:
        return abs(self._velocity) > _WALKING * abs(self.pose.axis)

    @property
    def speed(self) -> float:
        """How far the flow and the mesh last moved it, in face widths."""
        return abs(self._last_motion.origin)

    def needs_look(self, time: float) -> bool:
        """Whether a routine fit should also check and remember what the face looks like."""
        return time - self._looked_at > _LOOK_PERIOD or self._course is not None

    def urgency(self, time: float) -> float:
        """How much it needs the mesh. A fit is due from 1."""
        age = time - self._tried_at + 1e-3
        if not self.fit:
            just_lost = self._tried_at - self._fitted_at < 3 * _FIT_PERIOD
            return age / (_RETRY_PERIOD if just_lost else _FIT_PERIOD)
        if self.meshless:
            return age / (_SETTLED_PERIOD if self.confirmed else _RETRY_PERIOD)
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
        self._doubted_since, self._doubted_at = math.inf, -math.inf
        self._search = detection.pose.locate(detection.search)
        self._size = DETECTED_SIZE * abs(self._search.axis)

    def confirm(self, detection: Detection, time: float) -> None:
        """A detector has seen the face that the flow follows."""
        self.seen_at, self.confirmed = time, True
        offset = self.pose.locate(detection.pose).origin
        if self.meshless and abs(offset) > _ASTRAY:
            self._correction = Pose(offset, self._correction.axis)

    def resume(self, detection: Detection, time: float) -> None:
        """Follow a face that only a detector sees."""
        self._tried_at = time
        if detection.sure:
            self.fit = MeshFit.guessed_from(detection)
            self.meshless, self.confirmed, self._steady = True, True, False

    def apply_mesh_fit(self, fit: MeshFit, time: float, look: Look | None) -> None:
        """`fit` is of the image of `time`, which is the one that `pose` belongs to."""
        self._steady = bool(self.fit and separation(self.pose, fit.pose) < _JUMP)
        if self._steady:
            self._steady_fits += 1
        else:  # after a jump, the square came from a fit, so the next one is not urgent
            self._steady_fits = 2 if self.fit else 1
        self.fit, self._doubted_since = fit, math.inf
        self._tried_at = self._fitted_at = time
        self._proven_velocity = self._velocity
        self._travel, self.meshless, self.confirmed = 0.0, False, True
        self._correction, self._search, self._size = (
            self.pose.locate(fit.pose),
            fit.search,
            fit.size,
        )
        if look is not None:
            self.unlikeness, self._looked_at = self.appearance.distance(look), time
            if not self._course:
                self.appearance.add(look)

    def miss(self, time: float) -> None:
        """The mesh has found no face here."""
        self._tried_at = time
        if self.fit and time - self.seen_at <= _UNCONFIRMED:
            # A face that turns away gets weak fits first. One that is hidden fails at once.
            self.confirmed &= not self.fit.sure
            self.fit, self.meshless = dataclasses.replace(self.fit, sure=False), True
        else:
            self.lose(time)

    def doubt(self, time: float) -> float:
        """A face that does not look like it is in its place. Returns for how long that has been."""
        self._doubted_since, self._doubted_at = min(self._doubted_since, time), time
        return time - self._doubted_since

    def lose(self, time: float) -> None:
        if self._course:  # the flow may have gone with the other face
            self.pose, self._correction = self._course, IDENTITY
        elif self.fit:
            self._velocity = self._proven_velocity
        self.fit, self._tried_at, self._course = None, time, None

    def pass_by(self, is_passing: bool, elapsed: float) -> None:
        """While another face may hide it, it learns nothing, and is expected to keep its course."""
        course = self._course or self.pose
        self._course = course.shifted(self._velocity * elapsed) if is_passing else None

    def shift(self, pixels: complex) -> None:
        self.pose = self.pose.shifted(pixels)
        if self._course:
            self._course = self._course.shifted(pixels)

    def drift(self, elapsed: float) -> None:
        """Someone who was walking goes on doing so while they are hidden."""
        if self.is_walking:
            self.shift(self._velocity * elapsed)
        self._velocity *= math.exp(-elapsed / _SLOWING_TIME)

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

    def apply_move(self, move: Move, pose: Pose, time: float, scene_speed: float) -> None:
        """The step has carried out `move`, which put the face at `pose`. A face that has only just
        been found is taken to move at `scene_speed`, in pixels a second."""
        shift, turn = self._last_motion = move.start.locate(pose)
        if 0 < (elapsed := time - self.cut_at) < _SPEED_TIME:
            step = (pose.origin - move.start.origin) / elapsed - self._velocity
            self._velocity += 0 if self._course else step * elapsed / _SPEED_TIME
            scene_speed = min(scene_speed, abs(pose.origin - self._cut_from) / elapsed)
        self.blurred, self._cut_from = scene_speed > _BLURRING * abs(pose.axis), pose.origin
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
