"""Where a face is heading, so that it can be expected there when something hides it."""

import math

from vvad_ros.core.geometry import Pose

_LEARNING_TIME, _SLOWING_TIME = 0.25, 4.0  # seconds; to learn a face's speed, and to lose it unseen
_WALKING = 0.6  # face widths a second; a slower face is only swaying


class Course:
    def __init__(self) -> None:
        self._velocity = 0j  # in pixels a second, against the scene
        self._proven_velocity = 0j  # at the last fit; the flow's last steps may have been astray
        self.expected: Pose | None = None  #: while it passes another face: where it should be now

    def is_walking(self, pose: Pose) -> bool:
        return abs(self._velocity) > _WALKING * abs(pose.axis)

    def learn(self, pixels: complex, elapsed: float) -> None:
        if not self.expected:
            self._velocity += (pixels - self._velocity * elapsed) / _LEARNING_TIME

    def prove(self) -> None:
        """A fit has found the face where the flow put it."""
        self._proven_velocity = self._velocity

    def pass_by(self, pose: Pose, is_passing: bool, elapsed: float) -> None:
        """While another face may hide it, it learns nothing, and is expected to keep its course."""
        start = self.expected or pose
        self.expected = start.shifted(self._velocity * elapsed) if is_passing else None

    def shift(self, pixels: complex) -> None:
        if self.expected:
            self.expected = self.expected.shifted(pixels)

    def lose(self) -> Pose | None:
        """Returns where it should be, if the flow may have gone with another face."""
        expected, self.expected = self.expected, None
        if not expected:
            self._velocity = self._proven_velocity
        return expected

    def drift(self, pose: Pose, elapsed: float) -> complex:
        """Someone who was walking goes on doing so while they are hidden. Returns how far."""
        pixels = self._velocity * elapsed if self.is_walking(pose) else 0j
        self._velocity *= math.exp(-elapsed / _SLOWING_TIME)
        return pixels
