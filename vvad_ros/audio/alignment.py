"""Lining sound up with images. The fusion node and the readers of files both do it here."""

import math
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")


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
