"""What is expected of a recording, from a CSV file or a bag, and where a replay differs from it."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vvad_ros.core.csv_files import Row
from vvad_ros.core.names import printable
from vvad_ros.core.spans import Span, stretches, within
from vvad_ros.core.tables import counted
from vvad_ros.errors import VvadError
from vvad_ros.media.bag import Bag
from vvad_ros.media.inputs import bag_paths
from vvad_ros.messages.convert import FUSED_TYPE, SPEAKING_TYPE
from vvad_ros.offline.checking.own_rows import rows_about
from vvad_ros.offline.speech_log import FaceLog, Speech, speaker_name
from vvad_ros.results import OFF_SCREEN
from vvad_ros.settings import InputSettings

_ID = re.compile(r"(?:face\s*)?(\d{1,10})(?:[.,]0+)?")
_NAMES = {"": None, "anyone": None, "off screen": OFF_SCREEN, "offscreen": OFF_SCREEN}

ANYONE = "anyone"

_ROUNDING = 0.0011  # seconds; files give times to the millisecond


class Expectation(NamedTuple):
    speech: list[Speech]
    covers: tuple[float, float] = (-math.inf, math.inf)  # it says nothing of other times
    #: Where a bag's times count from. A file's count from the first frame.
    first_stamp: float | None = None


def read_expectation(path: Path, recording: str, fused: bool, topic: str) -> Expectation:
    if not path.exists():
        raise VvadError(f"{path} does not exist: check the path, or write it with --update")
    if paths := bag_paths(path):
        return _recorded(Bag(str(path), paths, InputSettings()), fused, topic)
    rows = rows_about(Path(recording).expanduser(), path)
    return Expectation([_speech(row) for row in rows if row.label() != "silent"])


def _recorded(bag: Bag, fused: bool, topic: str) -> Expectation:
    face_log, first = FaceLog(bag.name), None
    for stamp, result in bag.answers(FUSED_TYPE if fused else SPEAKING_TYPE, topic):
        if all(result.image_size):  # and not the notice that images have stopped
            first = stamp if first is None else first
            face_log.add(round(stamp - first, 6), result)
    if first is None or bag.skipped:
        raise bag.error(bag.first_fault or "it holds no answer to an image: record it again")
    speech = list(face_log.speech())
    earliest = min([0, *(span.start for span in speech)])
    return Expectation(speech, (earliest, face_log.speech_log.duration), first)


def _speech(row: Row) -> Speech:
    name, place = (row.cells.get("face") or row.cells.get("speaker", "")).lower(), row.place()
    if found := _ID.fullmatch(name):
        face: int | None = int(found[1])
    elif name in _NAMES or place:
        face = _NAMES.get(name)
    else:
        raise row.error(
            f"face is {name!r}: write its id, leave it empty for anyone, or add x and y"
        )
    return Speech(*row.span(signed=True), face, place, row.label() == "unsure")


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
        return "\n  ".join([printable(head), *map(str, self.differences)])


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
