"""One recording and its labels. Times are seconds from its first frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vvad_ros.core.clock import Tick, tick_between
from vvad_ros.core.spans import Span, within
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source
from vvad_ros.media.source import Frame, Source
from vvad_ros.offline.pipeline import Pipeline, Playback
from vvad_ros.settings import InputSettings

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
        return self._checked(self.open())

    def play(self, pipeline: Pipeline, read_sound: bool = False) -> Playback:
        return pipeline.play(self.open(), self._checked, read_sound)

    def _checked(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Refuses stamps that a span could not point into, and speech beyond the last."""
        latest = 0.0
        for frame in frames:
            goes_back = frame.time < latest and tick_between(latest, frame.time) is Tick.JUMP
            if goes_back or frame.time - latest >= _LONGEST_GAP:
                raise VvadError(
                    f"{self.path}: its stamps jump from {latest:.1f} to {frame.time:.1f} s: "
                    "split it there"
                )
            latest = max(latest, frame.time)
            yield frame
        if (last := max(self.speech, default=(0, 0))[0]) > latest + 1:
            raise VvadError(
                f"{self.path}: it ends at {latest:.1f} s, but has speech labelled at {last:g} s: "
                "check that the labels are its own, and in seconds"
            )

    def speaking_at(self, times: np.ndarray) -> np.ndarray:
        return within(self.speech, times)
