"""One recording and its labels. Times are seconds from its first frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vvad_ros.audio.sound import Sound
from vvad_ros.media.inputs import open_source
from vvad_ros.media.source import Frame, Source
from vvad_ros.settings import InputSettings

Span = tuple[float, float]

TRAIN = "train"  # the split
SHORTEST_PAUSE = 0.3  # a shorter one is part of the speech
_LONGEST_GAP = 3600  # between two frames


@dataclass(frozen=True)
class Clip:
    path: Path
    person: str
    speech: list[Span] = field(default_factory=list)
    unsure: list[Span] = field(default_factory=list)  # neither trained on nor scored
    #: For spans of speech: where the speaker's face is half-way through, in shares of the image.
    places: dict[Span, tuple[float, float]] = field(default_factory=dict)
    group: str = ""
    split: str = ""
    inputs: InputSettings = field(default_factory=InputSettings)

    def open(self) -> Source:
        return open_source(str(self.path), self.inputs)

    def frames(self) -> Iterator[Frame]:
        return (frame for frame, _ in self.with_sound(False))

    def with_sound(self, wanted: bool = True) -> Iterator[tuple[Frame, list[Sound]]]:
        """Refuses stamps that a span could not point into, and speech beyond the last."""
        source, latest = self.open(), 0.0
        for frame, sounds in source.with_sound(wanted):
            if not -SHORTEST_PAUSE < frame.time - latest < _LONGEST_GAP:
                raise source.error(
                    f"its stamps jump from {latest:.1f} to {frame.time:.1f} s: split it there"
                )
            latest = max(latest, frame.time)
            yield frame, sounds
        if (last := max(self.speech, default=(0, 0))[0]) > latest + 1:
            raise source.error(
                f"it ends at {latest:.1f} s, but has speech labelled at {last:g} s: "
                "check that the labels are its own, and in seconds"
            )

    def speaking_at(self, times: np.ndarray) -> np.ndarray:
        return within(self.speech, times)


def within(spans: Iterable[Span], times: np.ndarray) -> np.ndarray:
    """Whether each time lies in some span."""
    starts, ends = np.array(joined(spans, 0)).reshape(-1, 2).T
    return np.searchsorted(starts, times, "right") > np.searchsorted(ends, times, "right")


def joined(spans: Iterable[Span], pause: float) -> list[Span]:
    """In order, with those that overlap or lie within `pause` of each other made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start - result[-1][1] <= pause:
            result[-1] = (result[-1][0], max(result[-1][1], end))
        else:
            result.append((start, end))
    return result


def stretches(flags: np.ndarray) -> list[tuple[int, int]]:
    """The first index of each stretch of true flags, and the one after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def spans_of(flags: np.ndarray, times: np.ndarray, period: float) -> list[Span]:
    """Where the flags are true, if each holds for `period` from its time."""
    return [(float(times[a]), float(times[b - 1]) + period) for a, b in stretches(flags)]
