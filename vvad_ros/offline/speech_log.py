"""Who spoke when, and where each face was: one recording's results, gathered into spans."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vvad_ros.core.clock import Clock, Tick
from vvad_ros.results import OFF_SCREEN, SPEAKING, Fused, Speaking

Place = tuple[float, float]  # in shares of the image

_SAMPLED_EVERY = 0.1  # seconds
_NEAR = 0.5  # a face is taken to be where it was seen within this many seconds


def speaker_name(face: int) -> str:
    return "off screen" if face == OFF_SCREEN else f"face {face}"


@dataclass
class StateSpan:
    face: int
    state: str
    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start


class SpeechLog:
    """A frame's state holds until the next frame, and the last for as long as the one before."""

    def __init__(self, name: str, keep_probabilities: bool = False) -> None:
        self.name = name
        self.frames = 0
        self.duration = 0.0
        self.spans: list[StateSpan] = []
        #: For each face, (time, probability), with NaN for can't tell.
        self.probabilities: dict[int, list[tuple[float, float]]] = defaultdict(list)
        self._keep_probabilities = keep_probabilities
        self._open: dict[int, StateSpan] = {}
        self._clock = Clock()

    def add(self, time: float, result: Speaking) -> None:
        if self._clock.advance(time) is Tick.ADVANCE:
            for previous in self._open.values():
                previous.end = time if time > previous.start else previous.end
        before, self._open = self._open, {}
        states = {face.id: face.state for face in result.faces}
        if isinstance(result, Fused) and result.off_screen:
            states[OFF_SCREEN] = SPEAKING
        for key, state in states.items():
            span = before.get(key)
            if span is None or span.state != state:
                span = StateSpan(key, state, time, time)
                self.spans.append(span)
            span.end = max(span.end, time + self._clock.interval)
            self._open[key] = span
        if self._keep_probabilities:
            for face in result.faces:
                probability = face.probability if face.observable else float("nan")
                self.probabilities[face.id].append((time, probability))
        self.duration = max(self.duration, time + self._clock.interval)
        self.frames += 1

    def by_face(self) -> dict[int, list[StateSpan]]:
        faces = defaultdict(list)
        for span in self.spans:
            faces[span.face].append(span)
        return dict(sorted(faces.items()))

    def speech(self) -> list[StateSpan]:
        return [span for span in self.spans if span.state == SPEAKING]


class Speech(NamedTuple):
    """It is by the face at `place`, or else by `face`, or else by any face."""

    start: float
    end: float
    face: int | None = None
    place: Place | None = None  # half-way through
    unsure: bool = False  # either answer is right

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


class FaceLog:
    def __init__(self, name: str) -> None:
        self.speech_log = SpeechLog(name)
        self._rows: list[tuple[float, ...]] = []  # time, id, centre, size
        self._table = np.zeros((0, 6))
        self._sampled, self._present = -math.inf, list[int]()

    def add(self, time: float, result: Speaking) -> None:
        self.speech_log.add(time, result)
        present, (width, height) = [face.id for face in result.faces], result.image_size
        if present != self._present or abs(time - self._sampled) >= _SAMPLED_EVERY:
            self._sampled, self._present = time, present
            for face in (face for face in result.faces if face.box.width):
                size = face.box.width / width, face.box.height / height
                self._rows.append((time, face.id, *face.box.centre(width, height), *size))

    def speech(self) -> Iterator[Speech]:
        for span in self.speech_log.speech():
            speech, place = Speech(span.start, span.end, span.face), None
            rows = self._around(speech.middle, _NEAR)
            if len(own := rows[rows[:, 1] == span.face]):  # and not while it is out of view
                place = tuple(own[0, 2:4].tolist())
            yield speech._replace(place=place)

    def face_at(self, place: Place, time: float) -> int | None:
        rows = self._around(time, _NEAR)
        _, newest = np.unique(rows[:, 1], return_index=True)
        rows = rows[newest]
        gaps = np.hypot(*((rows[:, 2:4] - place) / np.maximum(rows[:, 4:], 1e-6)).T)
        return int(rows[gaps.argmin(), 1]) if (gaps < 1).any() else None

    def _around(self, time: float, reach: float) -> np.ndarray:
        """The nearest in time first."""
        if len(self._table) < len(self._rows):
            self._table = np.array(self._rows)
        gaps = np.abs(self._table[:, 0] - time)
        near = np.flatnonzero(gaps <= reach)
        return self._table[near[np.argsort(gaps[near], kind="stable")]]
