"""Who spoke when, and where each face was: ids differ between runs, and places do not."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vvad_ros.media.history import History
from vvad_ros.results import OFF_SCREEN, Speaking

Place = tuple[float, float]  # in shares of the image

_SAMPLED_EVERY = 0.1  # seconds
_NEAR = 0.5  # a face is taken to be where it was seen within this many seconds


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


class Account:
    def __init__(self, name: str) -> None:
        self.history = History(name)
        self._rows: list[tuple[float, ...]] = []  # time, id, centre, size
        self._table = np.zeros((0, 6))
        self._sampled, self._present = -math.inf, list[int]()

    def add(self, time: float, result: Speaking) -> None:
        self.history.add(time, result)
        present, (width, height) = [face.id for face in result.faces], result.image_size
        if present != self._present or abs(time - self._sampled) >= _SAMPLED_EVERY:
            self._sampled, self._present = time, present
            for face in result.faces:
                size = face.box.width / width, face.box.height / height
                self._rows.append((time, face.id, *face.box.centre(width, height), *size))

    def speech(self) -> Iterator[Speech]:
        for span in self.history.speech():
            speech, place = Speech(span.start, span.end, span.face), None
            if span.face != OFF_SCREEN:
                rows = self._around(speech.middle, span.duration + _NEAR)
                place = tuple(rows[rows[:, 1] == span.face][0, 2:4].tolist())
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
