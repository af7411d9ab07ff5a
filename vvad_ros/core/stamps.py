"""Judging a stream's stamps as a whole, and going by the times of arrival when they are useless.

For a bag, a message's time of arrival is its time of recording. Arrival is only ever the second
choice, because a replay or a simulation may run at any speed.
"""

import math
from collections import Counter, deque

from vvad_ros.core.clock import DEFAULT_INTERVAL, MAX_INTERVAL, Tick, tick_between

WINDOW = 50  #: the images that are judged together
MAX_SLIP = 0.25  #: seconds; sound that is further than this from its count of samples has a break

_ZERO, _REPEATED, _DISORDERED = "are zero", "are constant or coarse", "are out of order"
_TOO_CLOSE, _OUT_OF_STEP = "are under 1 ms apart", "are wrongly scaled"
_FEWEST_FAULTS = 3
# The share of a window that makes the stamps useless. Jitter alone can put a few out of step.
_FAULTY_SHARE, _OUT_OF_STEP_SHARE = 0.2, 0.6
_CAMERA_INTERVALS = (1 / 130, 1 / 7.5)  # seconds; those of the cameras that lips are read from
_WRONG_SCALE = 2.5
_AT_ONCE = 0.004  # seconds; images that arrive faster than this were not sent at a camera's pace
_LONGEST_BURST = 130  # images
_CATCH_UP = 0.9  # of the usual interval; a burst is spread out, and time still keeps to arrival
_SLIP_WINDOW = 3.0  # seconds of sound


class ImageStamps:
    """Gives each image of one camera its time: its stamp, for as long as the stamps are sound.

    `interval` is assumed if the arrivals are useless too. Without `paced`, images may come at any
    speed, so stamps are never taken to be wrongly scaled.
    """

    def __init__(self, interval: float = DEFAULT_INTERVAL, paced: bool = True) -> None:
        self.fault = ""  #: what is wrong with the stamps, while the images go by arrival
        self._interval, self._paced = interval, paced
        self._count, self._faults = 0, deque[tuple[int, str]]()
        self._pace = 0.0  # the interval that the last burst of arrivals gave
        self._lead = 0.0  # from an arrival to its time
        self._first_lead: float | None = None
        self.rewind()

    @property
    def assumes_rate(self) -> bool:
        """The arrivals say nothing of the camera's pace."""
        return not self._pace or self._burst > _LONGEST_BURST

    def rewind(self) -> None:
        """Go back to the first image, knowing now what the stamps are like."""
        self._stamp, self._time = math.nan, -math.inf
        self._arrival = math.nan  # of the last image that was new
        self._burst = 0  # the images that have come at once, since the last pause
        self._shift, self._on_stamps = 0.0, True  # from a stamp to its time
        self._lead = 0.0 if self.fault else self._first_lead or 0.0

    def time_of(self, stamp: float, arrival: float, resent: bool = False) -> float | None:
        """`resent` means the last message again. That has no time until the camera seems frozen."""
        if resent and arrival - self._arrival <= MAX_INTERVAL:
            return None
        usable = not resent and self._judge(stamp, arrival)
        if usable and not self._on_stamps:
            jumps = tick_between(self._time, stamp) is Tick.JUMP
            self._shift = self._by_arrival(arrival) - stamp if jumps else 0.0
        if usable:
            self._time = stamp + self._shift
            self._lead = self._time - arrival
            self._first_lead = self._lead if self._first_lead is None else self._first_lead
        else:
            self._time = self._by_arrival(arrival)
        self._on_stamps = usable
        return self._time

    def _by_arrival(self, arrival: float) -> float:
        least = self._interval if self.assumes_rate else _CATCH_UP * self._pace
        return round(max(arrival + self._lead, self._time + least), 6)

    def _judge(self, stamp: float, arrival: float) -> bool:
        """Whether this stamp can be used."""
        step, gap = stamp - self._stamp, arrival - self._arrival
        self._stamp, self._arrival, self._count = stamp or self._stamp, arrival, self._count + 1
        self._burst += not math.isnan(gap)
        if gap > _AT_ONCE:
            self._pace, self._burst = min(gap / self._burst, _CAMERA_INTERVALS[1]), 0
        fault = self._fault_of(step, gap) if stamp else _ZERO
        if fault:
            self._faults.append((self._count, fault))
        if self._faults:
            self._weigh_faults()
        return not self.fault and fault not in (_ZERO, _REPEATED, _TOO_CLOSE)

    def _fault_of(self, step: float, gap: float) -> str:
        shortest, longest = _CAMERA_INTERVALS
        if shortest <= step <= longest or math.isnan(step):
            return ""
        if tick_between(0, step) is Tick.REPEAT:
            return _REPEATED if step == 0 else _TOO_CLOSE if step > 0 else _DISORDERED
        if self._paced and shortest <= gap <= longest:
            return "" if gap / _WRONG_SCALE < step < gap * _WRONG_SCALE else _OUT_OF_STEP
        return _OUT_OF_STEP if step < 0 else ""

    def _weigh_faults(self) -> None:
        """Stamps that were found useless are trusted again after a whole window without a fault."""
        if self._faults[0][0] <= self._count - WINDOW:
            self._faults.popleft()
        if not self._faults:
            self.fault = ""
        elif not self.fault:
            ((fault, count),) = Counter(fault for _, fault in self._faults).most_common(1)
            share = _OUT_OF_STEP_SHARE if fault == _OUT_OF_STEP else _FAULTY_SHARE
            if count >= max(_FEWEST_FAULTS, share * min(self._count, WINDOW)):
                self.fault = fault


class Slips:
    """Tells a break in a stream of sound from breaks that keep coming: `count` within seconds."""

    def __init__(self, count: int) -> None:
        self._at = deque([-math.inf] * count, maxlen=count)

    def add(self, position: float) -> None:
        """`position` is in seconds of sound since the stream began."""
        self._at.append(position)

    def frequent(self, position: float) -> bool:
        return position - self._at[-1] < _SLIP_WINDOW and self._at[-1] - self._at[0] < _SLIP_WINDOW


class SoundStamps:
    """Gives each piece of one microphone's sound its time. The samples are a clock of their own:
    stamps are useless if they keep parting from that, where the arrivals do not."""

    def __init__(self) -> None:
        self.useless = False  #: the sound goes by arrival
        self._position, self._slips = 0.0, Slips(3)
        self._anchor: tuple[float, float] | None = None  # the stamps' leads over both other clocks

    def time_of(self, stamp: float, arrival: float, duration: float) -> float:
        """Of the first sample. Sound with no stamp is taken to have ended at its arrival."""
        by_arrival = arrival - duration
        stamp = stamp or by_arrival
        leads = stamp - self._position, stamp - by_arrival
        anchor = self._anchor = self._anchor or leads
        if abs(leads[0] - anchor[0]) > MAX_SLIP:
            self._anchor = leads
            if abs(leads[1] - anchor[1]) > MAX_SLIP / 2:
                self._slips.add(self._position)
        self._position += duration
        self.useless = self._slips.frequent(self._position)
        return by_arrival if self.useless else stamp
