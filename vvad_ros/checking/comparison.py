"""Where each speaker's expected and found speech disagree for longer than a tolerance."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vvad_ros.checking.account import Account, Speech
from vvad_ros.checking.expectation import Expectation
from vvad_ros.labels.clip import Span, stretches, within
from vvad_ros.media.history import speaker_name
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
class Comparison:
    """Speakers are named as in the replay."""

    name: str
    tolerance: float
    covers: Span
    expected: dict[str, list[Span]]
    found: dict[str, list[Span]]
    differences: list[Difference]

    def __str__(self) -> str:
        count, (start, end) = len(self.differences), self.covers
        verdict = f"{count} difference{'s' * (count > 1)}" if count else "as expected"
        head = (
            f"{self.name}: {verdict}, from {start:.1f} to {end:.1f} s, within {self.tolerance:g} s"
        )
        return "\n  ".join([head, *map(str, self.differences)])


def compare(expectation: Expectation, account: Account, tolerance: float) -> Comparison:
    expected, unsure, found = (defaultdict[str, list[Span]](list) for _ in range(3))
    for speech in expectation.speech:
        (unsure if speech.unsure else expected)[_speaker(speech, account)].append(speech[:2])
    for span in account.history.speech():
        found[speaker_name(span.face)].append((span.start, span.end))

    spans = [span for kind in (expected, unsure, found) for each in kind.values() for span in each]
    edges = np.unique(np.clip([(0, account.history.duration), *spans], *expectation.covers))
    moments = (edges[1:] + edges[:-1]) / 2

    def during(kind: dict[str, list[Span]], *speakers: str) -> np.ndarray:
        return within([span for name in speakers for span in kind.get(name, ())], moments)

    differences, faces = [], found.keys() - {speaker_name(OFF_SCREEN)}
    for name in expected.keys() | found.keys():
        judged = ~during(unsure, name, ANYONE)
        missing = during(expected, name) & ~during(found, *(faces if name == ANYONE else [name]))
        extra = during(found, name) & ~during(expected, name, *[ANYONE] * (name in faces))
        for wrong, is_missing in ((missing, True), (extra, False)):
            for first, last in stretches(wrong & judged):
                if edges[last] - edges[first] > tolerance + _ROUNDING:
                    differences.append(Difference(edges[first], edges[last], name, is_missing))
    covers = (edges[0], edges[-1])
    return Comparison(
        account.history.name, tolerance, covers, dict(expected), dict(found), sorted(differences)
    )


def _speaker(speech: Speech, account: Account) -> str:
    if not speech.place:
        return ANYONE if speech.face is None else speaker_name(speech.face)
    if (face := account.face_at(speech.place, speech.middle)) is None:
        return "a face at {:.0%} across and {:.0%} down, where none is found,".format(*speech.place)
    return speaker_name(face)
