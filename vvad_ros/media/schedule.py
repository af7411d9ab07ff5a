"""When a replay sends each frame: jumps in time are closed up, and a loop carries on in time."""

from collections.abc import Iterator
from typing import NamedTuple

from vvad_ros.audio.sound import Sound
from vvad_ros.media.source import Frame, Source
from vvad_ros.settings import ReplaySettings
from vvad_ros.timeline import MAX_GAP


class Cue(NamedTuple):
    due: float  # seconds from the start, at the recording's own pace
    stamp: float  # the recording's own, jumps and all, moved on by each loop
    frame: Frame
    sounds: list[Sound]  # timed from the frame


def schedule(source: Source, settings: ReplaySettings) -> Iterator[Cue]:
    interval, due, stamp = 1 / 30, -1 / 30, None
    while True:
        last, shift = -MAX_GAP * 2, None
        for frame, sounds in source.with_sound(settings.audio):
            interval = frame.time - last if 0 < frame.time - last <= MAX_GAP else interval
            if shift is None:
                shift = 0.0 if stamp is None else stamp + interval - frame.stamp
            last, due, stamp = frame.time, due + interval, frame.stamp + shift
            yield Cue(due, stamp, frame, [s._replace(time=s.time - frame.time) for s in sounds])
        assert stamp is not None
        for _ in range(round(settings.hold / interval)):
            due, stamp = due + interval, stamp + interval
            yield Cue(due, stamp, frame, [])
        if not settings.loop:
            return
