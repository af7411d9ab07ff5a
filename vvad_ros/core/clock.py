"""What a stamp means. Drivers repeat stamps and send them out of order, and bags loop."""

import enum
import math

from vvad_ros.errors import VvadError

DEFAULT_INTERVAL = 0.04  # seconds between frames, until two stamps have said otherwise
MAX_INTERVAL = 0.26  # across a longer gap, the lips' motion cannot be read

_MIN_INTERVAL = 0.001
_MAX_GAP = 2.0
_MAX_REORDER = 0.5


class Tick(enum.Enum):
    ADVANCE = "the stamp has moved on as a camera's does"
    REPEAT = "the stamp is the last one again, or a little behind it"
    JUMP = "the stamp is so far from the last that nothing known before still holds"


def tick_between(before: float, after: float) -> Tick:
    seconds = round(after - before, 6)
    if _MIN_INTERVAL <= seconds <= _MAX_GAP:
        return Tick.ADVANCE
    return Tick.REPEAT if -_MAX_REORDER <= seconds < _MIN_INTERVAL else Tick.JUMP


class Clock:
    """Turns one stream's stamps into steady time, in which a repeat or a jump takes one frame."""

    def __init__(self) -> None:
        self.stamp = -math.inf  #: the last one
        self.interval = DEFAULT_INTERVAL  #: the seconds of the last advance
        self.seconds = -DEFAULT_INTERVAL  #: steady time, which is 0 at the first stamp

    def peek(self, stamp: float) -> tuple[Tick, float]:
        """What `advance` would return, and the interval that it would take."""
        if not math.isfinite(stamp):
            raise VvadError(f"an image's time must be a finite number of seconds, not {stamp}")
        tick = tick_between(self.stamp, stamp)
        # Rounded, so that a result does not depend on how far from zero the stamps are.
        return tick, round(stamp - self.stamp, 6) if tick is Tick.ADVANCE else self.interval

    def take(self, stamp: float, interval: float) -> None:
        """Advance by what `peek` gave."""
        self.stamp, self.interval, self.seconds = stamp, interval, self.seconds + interval

    def advance(self, stamp: float) -> Tick:
        """The first stamp is a jump."""
        tick, interval = self.peek(stamp)
        self.take(stamp, interval)
        return tick
