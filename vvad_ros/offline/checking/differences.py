"""Where each speaker's expected and found speech disagree for longer than a tolerance."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vvad_ros.core.spans import Span, stretches, within
from vvad_ros.core.tables import counted
from vvad_ros.offline.checking.expectation import Expectation
from vvad_ros.offline.speech_log import FaceLog, Speech, speaker_name
from vvad_ros.results import OFF_SCREEN

ANYONE = "anyone"

_ROUNDING = 0.0011  # seconds; files give times to the millisecond


class Difference(NamedTuple):
    start: float
    end: float
    speaker: str
    missing: bool  # or else it is speech that was not expected

    def __str__(self) -> str:
        what = "should speak, and does not" if self.missing else "speaks, and should not"
        return f"{self.start:.2f}-{self.end:.2f} s: {self.speaker} {what}"


@dataclass
class CheckResult:
    """Speakers are named as in the replay."""

    name: str
    tolerance: float
    covers: Span
    expected: dict[str, list[Span]]
    found: dict[str, list[Span]]
    differences: list[Difference]
    warnings: list[str] = field(default_factory=list)  # about the recording itself

    def __str__(self) -> str:
        count, (start, end) = len(self.differences), self.covers
        verdict = counted(count, "difference") if count else "as expected"
        head = (
            f"{self.name}: {verdict}, from {start:.1f} to {end:.1f} s, within {self.tolerance:g} s"
        )
        return "\n  ".join([head, *map(str, self.differences)])


def find_differences(expectation: Expectation, face_log: FaceLog, tolerance: float) -> CheckResult:
    expected, unsure, found = (defaultdict[str, list[Span]](list) for _ in range(3))
    for speech in expectation.speech:
        (unsure if speech.unsure else expected)[_speaker(speech, face_log)].append(speech[:2])
    for span in face_log.speech_log.speech():
        found[speaker_name(span.face)].append((span.start, span.end))

    spans = [span for kind in (expected, unsure, found) for each in kind.values() for span in each]
    edges = np.unique(np.clip([(0, face_log.speech_log.duration), *spans], *expectation.covers))
    moments = (edges[1:] + edges[:-1]) / 2

    def during(kind: dict[str, list[Span]], *speakers: str) -> np.ndarray:
        return within([span for name in speakers for span in kind.get(name, ())], moments)

    differences, faces = [], found.keys() - {speaker_name(OFF_SCREEN)}
    for name in expected.keys() | found.keys():
        judged = ~during(unsure, name, ANYONE)
        missing = during(expected, name) & ~during(found, *(faces if name == ANYONE else [name]))
        allowed = during(expected, name, ANYONE) if name in faces else during(expected, name)
        extra = during(found, name) & ~allowed
        for wrong, is_missing in ((missing, True), (extra, False)):
            for first, last in stretches(wrong & judged):
                if edges[last] - edges[first] > tolerance + _ROUNDING:
                    differences.append(Difference(edges[first], edges[last], name, is_missing))
    covers = (edges[0], edges[-1])
    return CheckResult(
        face_log.speech_log.name,
        tolerance,
        covers,
        dict(expected),
        dict(found),
        sorted(differences),
    )


def _speaker(speech: Speech, face_log: FaceLog) -> str:
    if not speech.place:
        return ANYONE if speech.face is None else speaker_name(speech.face)
    if (face := face_log.face_at(speech.place, speech.middle)) is None:
        return "a face at {:.0%} across and {:.0%} down, where none is found,".format(*speech.place)
    return speaker_name(face)
