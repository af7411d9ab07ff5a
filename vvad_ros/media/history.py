"""Who spoke when: one input's results, gathered into spans."""

from collections import defaultdict
from dataclasses import dataclass

from vvad_ros.results import OFF_SCREEN, SPEAKING, Fused, Speaking
from vvad_ros.timeline import MAX_GAP


def speaker_name(face: int) -> str:
    return "off screen" if face == OFF_SCREEN else f"face {face}"


@dataclass
class Span:
    face: int
    state: str
    start: float
    end: float

    @property
    def duration(self) -> float:
        return self.end - self.start


class History:
    """A frame's state holds until the next frame, and the last for as long as the one before."""

    def __init__(self, name: str, keep_probabilities: bool = False) -> None:
        self.name = name
        self.frames = 0
        self.duration = 0.0
        self.spans: list[Span] = []
        #: For each face, (time, probability), with NaN for can't tell.
        self.probabilities: dict[int, list[tuple[float, float]]] = defaultdict(list)
        self._keep_probabilities = keep_probabilities
        self._open: dict[int, Span] = {}
        self._time, self._interval = 0.0, 0.04

    def add(self, time: float, result: Speaking) -> None:
        if 0 < time - self._time <= MAX_GAP:
            self._interval = time - self._time
            for previous in self._open.values():
                previous.end = time
        before, self._open = self._open, {}
        states = {face.id: face.state for face in result.faces}
        if isinstance(result, Fused) and result.off_screen:
            states[OFF_SCREEN] = SPEAKING
        for key, state in states.items():
            span = before.get(key)
            if span is None or span.state != state:
                span = Span(key, state, time, time)
                self.spans.append(span)
            span.end = time + self._interval
            self._open[key] = span
        if self._keep_probabilities:
            for face in result.faces:
                probability = face.probability if face.observable else float("nan")
                self.probabilities[face.id].append((time, probability))
        self._time, self.duration = time, max(self.duration, time + self._interval)
        self.frames += 1

    def by_face(self) -> dict[int, list[Span]]:
        faces = defaultdict(list)
        for span in self.spans:
            faces[span.face].append(span)
        return dict(sorted(faces.items()))

    def speech(self) -> list[Span]:
        return [span for span in self.spans if span.state == SPEAKING]
