"""Turning stamps, which may repeat, go back or jump, into steady time."""

import math

from vvad_ros.errors import VvadError

MAX_GAP = 2.0  # seconds; after a longer one, the scene is a new one
_MAX_REORDER = 0.1  # a stamp this little behind the last is jitter, not a loop


class Timeline:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.now = 0.0  # seconds since the last break; always increases
        self._stamp = -math.inf
        self._interval = 1 / 30

    def advance(self, stamp: float) -> bool:
        """Move `now` on. False if time broke, and nothing known before still holds."""
        if not math.isfinite(stamp):
            raise VvadError(f"an image's time must be a finite number of seconds, not {stamp}")
        # Rounded, so that a result does not depend on how far from zero the stamps are.
        step = round(round(stamp - self._stamp, 6), 5)
        self._stamp = stamp
        if not -_MAX_REORDER <= step <= MAX_GAP:
            self.now = 0.0
            return False
        if step > 0:
            self._interval = step
        self.now = round(self.now + self._interval, 5)  # a repeat counts as one more frame
        return True
