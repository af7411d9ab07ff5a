"""When a replay sends each frame: jumps in time are closed up, and a loop carries on in time."""

from collections.abc import Iterator
from typing import NamedTuple

from vvad_ros.audio.sound import Sound
from vvad_ros.core.clock import Clock
from vvad_ros.media.source import Frame, Source
from vvad_ros.settings import ReplaySettings


class ScheduledFrame(NamedTuple):
    due: float  # seconds from the start, at the recording's own pace
    stamp: float  # the recording's own, jumps and all, moved on by each loop
    frame: Frame
    sounds: list[Sound]  # timed from the frame


def schedule(source: Source, settings: ReplaySettings) -> Iterator[ScheduledFrame]:
    clock, shift = Clock(), 0.0
    while True:
        first_stamp = None
        for frame, sounds in source.with_sound(settings.audio):
            first_stamp = frame.stamp if first_stamp is None else first_stamp
            clock.advance(frame.stamp + shift)
            sounds = [sound._replace(time=sound.time - frame.time) for sound in sounds]
            yield ScheduledFrame(clock.seconds, clock.stamp, frame, sounds)
        for _ in range(round(settings.hold / clock.interval)):
            clock.advance(clock.stamp + clock.interval)
            yield ScheduledFrame(clock.seconds, clock.stamp, frame, [])
        if not settings.loop or first_stamp is None:
            return
        shift = clock.stamp + clock.interval - first_stamp
