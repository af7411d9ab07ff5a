"""Lining sound up with images. The fusion node and the readers of files both do it here."""

import math
from collections import deque
from typing import Generic, NamedTuple, TypeVar

from vvad_ros.settings import MAX_AUDIO_OFFSET

T = TypeVar("T")

_SAMPLES = 25  # images
# All of these are in seconds.
_IN_STEP = 0.3  # drivers' usual delays differ by less
_LONGEST_DELAY = 1.0  # a greater difference is between the clocks
_AHEAD = 0.15  # nothing arrives this long before its stamp, if that is on our clock
_STEADY, _STEADY_FOR = 0.12, 0.4
_DRIFT = 0.05
_RECENT = 1.5


class Aligner(Generic[T]):
    """Holds each image back until all the sound from before it has been passed on.

    `audio_offset` is added to the sound's stamps, so with a negative one an image waits for sound
    that is stamped after it.
    """

    def __init__(self, audio_offset: float = 0.0) -> None:
        self.audio_offset = audio_offset
        self.next_sound = math.inf  #: the stamp of the next sound to come; infinite if none will
        self.waiting: deque[tuple[float, float, T]] = deque()

    def add(self, image: T, stamp: float, deadline: float = math.inf) -> None:
        self.waiting.append((stamp, deadline, image))

    def release(self, now: float = 0.0) -> list[T]:
        """Take out, in order, the images that the sound has reached or whose deadline has come."""
        released = []
        while self.waiting:
            stamp, deadline, _ = self.waiting[0]
            if self.next_sound + self.audio_offset < stamp and now < deadline:
                break
            released.append(self.waiting.popleft()[2])
        return released


class _Sample(NamedTuple):
    """By how much the sound's stamps lead one image's."""

    time: float
    least: float  # wherever in its last piece the sound was when the image arrived
    likely: float  # if that piece had just ended when it arrived
    one_is_ahead: bool  # of its arrival, so that its clock is wrong


class ClockMatch:
    """Finds out, from when they arrive, whether a microphone's stamps are on the camera's clock.

    A small difference may be one stream's delay, and then its stamps are right. So only a steady
    one that no delay explains is corrected. Any other leaves `doubt`.
    """

    def __init__(self, audio_offset: float = 0.0) -> None:
        self.audio_offset = audio_offset  #: if it is set, it stands for any difference in its range
        self.shift = 0.0  #: to add to the sound's stamps
        self.doubt = 0.0  #: the seconds by which the sound may still be out of step
        self.fault = ""
        self.settled = False  #: the two have kept a steady difference at some time
        self.rewind()

    def rewind(self) -> None:
        """Go back to the start of a recording, and keep the verdict until there is a new one."""
        self._sound = (0.0, 0.0, -math.inf)  # the last piece's start, end and arrival
        self._image = (0.0, -math.inf)  # the last one's time and arrival
        self._samples = deque[_Sample](maxlen=_SAMPLES)

    def hear(self, start: float, end: float, arrival: float) -> None:
        self._sound = start, end, arrival

    def is_astray(self, start: float, arrival: float) -> bool:
        """Whether a sound is far ahead of the images, as just after one of the clocks was set."""
        time, seen = self._image
        ahead = start + self.shift - (time + arrival - seen)
        return self.settled and arrival - seen < _RECENT and ahead > self._in_step + _LONGEST_DELAY

    def see(self, time: float, arrival: float) -> None:
        self._image, (start, end, heard) = (time, arrival), self._sound
        if arrival - heard > _RECENT:
            self._samples.clear()
            return
        likely = end + (arrival - heard) - time
        least = min(max(0, start - time), likely)
        one_is_ahead = (start - heard > _AHEAD) != (time - arrival > _AHEAD)
        self._samples.append(_Sample(time, least, likely, one_is_ahead))
        if not self.settled or self.fault or self.doubt or abs(least) > self._in_step:
            self._judge()

    @property
    def _in_step(self) -> float:
        return _IN_STEP + (MAX_AUDIO_OFFSET if self.audio_offset else 0)

    def _judge(self) -> None:
        times, least, likely, ahead = map(sorted, zip(*self._samples, strict=True))
        middle, tail = len(times) // 2, len(times) // 5
        steady = times[-1] - times[0] >= _STEADY_FOR and likely[-1 - tail] - likely[tail] < _STEADY
        if self.settled and times[-1] - times[0] < _STEADY_FOR:
            return
        self.settled |= steady
        difference = likely[middle]
        if abs(least[middle]) <= self._in_step / (2 if self.shift else 1):
            self.shift, self.doubt, self.fault = 0.0, 0.0, ""
        elif steady and (self.shift or ahead[middle] or abs(least[middle]) > _LONGEST_DELAY):
            if abs(difference + self.shift) > _DRIFT:
                self.shift = -difference
            self.doubt = 0.0
            self.fault = (
                f"the sound's clock is {-self.shift:+.2f} s from the camera's, so the two are "
                "lined up by when they arrived: stamp both from one clock"
            )
        elif abs(difference + self.shift) > _IN_STEP:
            self.doubt = min(abs(difference + self.shift), MAX_AUDIO_OFFSET)
            if steady:
                self.fault = (
                    f"the sound's stamps are {difference:+.2f} s from those of the images that "
                    "arrive with it, which may be a delay or another clock, so the fusion leans "
                    "on video: set audio_offset"
                )
        else:
            self.doubt = 0.0
