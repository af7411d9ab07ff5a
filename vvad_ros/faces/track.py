"""One face over time: optical flow moves it, and the mesh pulls it gently back into place."""

import dataclasses
import math
from typing import NamedTuple

from vvad_ros.core.crops import FACE_IN_PATCH, PATCH_PLACE
from vvad_ros.core.geometry import IDENTITY, Pose, separation, size_ratio
from vvad_ros.faces.appearance import Appearance, Look
from vvad_ros.faces.course import Course
from vvad_ros.faces.head_motion import head_motion
from vvad_ros.faces.mesh import MeshFit
from vvad_ros.faces.schedule import FitSchedule
from vvad_ros.results import Box
from vvad_ros.runtime.engine import Flow, FlowInput

_PULL_TIME = 0.25  # the mesh jitters; applied at once, its corrections would look like speech
_JUMP = 0.2  # a correction larger than this, in face widths, is applied at once all the same
_UNCONFIRMED = 1.0  # seconds that the flow may follow a face that neither network has seen
# A detector's mouth is rougher than any smaller error of the flow: in place, and in size and angle.
_ASTRAY, _TWISTED = 0.1, 0.25
_WRONG_SIZE = 1.5
_BLURRING = 20.0  # face widths a second; an exposure of 1/60 s then smears a third of the face
_SPEED_TIME = 0.25  # seconds; cuts that are further apart give no speed


class MouthReading(NamedTuple):
    """What the CRNN says of one mouth in one image."""

    probability: float
    opening: float
    covered: float
    lips: tuple[float, ...] = ()


class Track:
    """Without a `fit` the face is hidden or out of view: the track waits where it is expected."""

    def __init__(self, face_id: int, fit: MeshFit, time: float) -> None:
        self.id = face_id
        self.slot = 0  # in the engine's memory; 0 until it has one
        self.fit: MeshFit | None = None
        self.reading: MouthReading | None = None
        self.course, self.appearance, self._schedule = Course(), Appearance(), FitSchedule()
        self.unlikeness = 0.0  #: how far its last look was from those before
        self.obscured = False  #: the flow may be following something in front of the face
        self.blurred = False  #: it crosses the image so fast that its lips are smeared
        self.cut_at = -math.inf  # when its patch was last cut
        self._cut_from = fit.pose.origin  # where it was when its patch was last cut
        self._steady, self._last_motion = False, IDENTITY
        self.move_to(fit, time)

    @property
    def sure(self) -> bool:
        return self.fit is not None and self.fit.sure

    @property
    def confirmed(self) -> bool:
        """Its last fit found a face beyond doubt, by the mesh or by a close-up."""
        return self.fit is not None and self.fit.confirmed

    @property
    def target(self) -> Pose:
        """Where the mesh last put it, carried along by the flow."""
        return self.pose.place(self._correction)

    @property
    def search(self) -> Pose:
        """The square in which the mesh should look. The flow's scale is not trusted for it."""
        centre, side = self.target.place(self._search)
        return Pose(centre, side / abs(self._schedule.reshaping))

    @property
    def awaited_at(self) -> float:
        """When it was last seen, or may have been."""
        return max(self.seen_at, self._doubted_at)

    @property
    def in_doubt(self) -> bool:
        """It is lost, and the face in its place may be someone else's."""
        return not self.fit and self._doubted_since < math.inf

    @property
    def speed(self) -> float:
        """How far the flow and the mesh last moved it, in face widths."""
        return abs(self._last_motion.origin)

    def needs_look(self, time: float) -> bool:
        """Whether a routine fit should also check and remember what the face looks like."""
        return self.appearance.is_due(time) or self.course.expected is not None

    def urgency(self, time: float) -> float:
        """How much it needs the mesh. A fit is due from 1."""
        return self._schedule.urgency(self.fit, time)

    def cannot_wait(self, time: float) -> bool:
        return self._schedule.cannot_wait(self.fit, time)

    def move_to(self, fit: MeshFit, time: float) -> None:
        """Put a track that is not being followed where its face has been found."""
        self.seen_at, self.pose, self._correction = time, fit.pose, IDENTITY
        self._doubted_since, self._doubted_at = math.inf, -math.inf
        self._search, self._size = fit.search, fit.size

    def detected_in(self, square: Pose, time: float) -> None:
        """A detection pass has seen the face that the flow follows. Unlike a fit, it owes nothing
        to where the track is, so it can free one that has settled on the wrong size."""
        self.seen_at = time
        if not self.sure and size_ratio(square, self.search) > _WRONG_SIZE:
            self._search = self.target.locate(square)
            self._schedule.hurry()

    def apply_mesh_fit(self, fit: MeshFit, time: float, look: Look | None) -> None:
        """`fit` is of the image of `time`, which is the one that `pose` belongs to."""
        if fit.rough and self.fit:
            fit = self._steadied(fit, self.fit)
        if fit.confirmed:
            self.seen_at = time
        self._steady = bool(self.fit and separation(self.pose, fit.pose) < _JUMP)
        self._schedule.fitted(time, self.fit is not None, self._steady)
        self.course.prove()
        self.fit, self.obscured, self._doubted_since = fit, False, math.inf
        self._correction = self.pose.locate(fit.pose)
        self._search, self._size = fit.search, fit.size
        if look is not None:
            self.unlikeness = self.appearance.distance(look)
            if not self.course.expected:
                self.appearance.add(look, time)

    def _steadied(self, rough: MeshFit, last: MeshFit) -> MeshFit:
        """A detector places a face less exactly than the flow, until that has gone astray."""
        (origin, axis), error = self.target, self.target.locate(rough.pose)
        pose = Pose(
            rough.pose.origin if abs(error.origin) > _ASTRAY else origin,
            rough.pose.axis if abs(error.axis - 1) > _TWISTED else axis,
        )
        search = pose.locate(rough.square)
        return dataclasses.replace(rough, pose=pose, search=search, rigid=last.rigid)

    def miss(self, time: float) -> None:
        """No network has found a face here."""
        if self.fit and time - self.seen_at <= _UNCONFIRMED:
            # A face that turns away gets weak fits first. One that is hidden fails at once.
            self.obscured |= self.fit.sure
            self.fit = dataclasses.replace(self.fit, sure=False, confirmed=False)
            self._schedule.tried(time)
        else:
            self.lose(time)

    def doubt(self, time: float) -> float:
        """A face that does not look like it is in its place. Returns for how long that has been."""
        self._doubted_since, self._doubted_at = min(self._doubted_since, time), time
        return time - self._doubted_since

    def lose(self, time: float) -> None:
        if self.fit and (expected := self.course.lose()):
            self.pose, self._correction = expected, IDENTITY
        self.fit, self._search = None, self.target.locate(self.search)
        self._schedule.tried(time)

    def shift(self, pixels: complex) -> None:
        self.pose = self.pose.shifted(pixels)
        self.course.shift(pixels)

    def restart(self) -> None:
        """Its last patch is of no use, so the next is cut where the face is."""
        if not self._steady:
            self.pose, self._correction = self.target, IDENTITY

    def flow_input(self) -> FlowInput:
        assert self.fit
        rigid = self.fit.rigid
        origin, axis = FACE_IN_PATCH.place(self._correction)
        guesses = [origin + axis * point for point in rigid]
        origin, axis = FACE_IN_PATCH.place(self._last_motion).place(self._correction)
        points = [origin + axis * point for point in rigid]
        return FlowInput(self.slot, self.pose.place(PATCH_PLACE), points, guesses)

    def motion_in(self, asked: FlowInput, flow: Flow) -> Pose | None:
        """How the face has moved, in its own frame; `None` if the flow has lost it."""
        motion = head_motion(asked.guesses, *flow)
        return motion and FACE_IN_PATCH.locate(motion.place(FACE_IN_PATCH))

    def move(self, motion: Pose, time: float, elapsed: float, scene_speed: float) -> None:
        """By the flow's `motion`, and by a share of the mesh's correction. A face that has only
        just been found is taken to move at `scene_speed`, in pixels a second."""
        share = 1 - math.exp(-elapsed / _PULL_TIME) if self._steady else 1
        pull = IDENTITY.toward(self._correction, share)
        self._last_motion, self._correction = motion.place(pull), pull.locate(self._correction)
        start, pose = self.pose, self.pose.place(self._last_motion)
        self._schedule.moved(motion)
        if 0 < (interval := time - self.cut_at) < _SPEED_TIME:
            self.course.learn(pose.origin - start.origin, interval)
            scene_speed = min(scene_speed, abs(pose.origin - self._cut_from) / interval)
        self.blurred = scene_speed > _BLURRING * abs(pose.axis)
        self.pose, self._cut_from, self.cut_at, self._steady = pose, pose.origin, time, True
        if self.fit and self.fit.sure:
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
