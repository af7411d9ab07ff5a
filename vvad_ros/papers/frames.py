"""A store's frames by number, as the papers' systems learn from them and are scored on them."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.crop_store import CropStore, Run
from vvad_ros.evaluation.scoring import WARM_UP, Answers, Scored, outside_collars


class Parts(NamedTuple):
    """Frames' numbers."""

    training: np.ndarray
    validation: np.ndarray


class Frames:
    def __init__(self, store: CropStore) -> None:
        self.store = store
        firsts, lengths, people = np.array(store.runs).T
        self._first, self._last = (np.repeat(n, lengths) for n in (firsts, firsts + lengths - 1))
        self.person = np.repeat(people, lengths)
        self.speaking = store.column("speaking", 0, store.frames)
        self.time = store.column("time", 0, store.frames)

    @staticmethod
    def of(runs: Sequence[Run]) -> np.ndarray:
        return np.concatenate([np.zeros(0, int), *(r.first + np.arange(r.length) for r in runs)])

    def windows(self, frames: np.ndarray, length: int, ahead: int = 0) -> np.ndarray:
        """A row for each frame, that ends `ahead` after it. A run's ends are repeated."""
        numbers = frames[:, None] + np.arange(1 - length, 1) + ahead
        return numbers.clip(self._first[frames, None], self._last[frames, None])

    def crops(self, frames: np.ndarray) -> np.ndarray:
        return np.concatenate([self.store.column("crops", frame, 1) for frame in frames.tolist()])

    def scorable(self, frames: np.ndarray) -> np.ndarray:
        """As in `vvad eval`: those not at a start, nor near a change of label."""
        scorable = np.zeros(len(self.time), bool)
        for first, length, _ in self.store.runs:
            run = slice(first, first + length)
            times = self.time[run] - self.time[first]
            changes = ((times[1:] + times[:-1]) / 2)[np.diff(self.speaking[run])]
            scorable[run] = (times >= WARM_UP) & outside_collars(times, changes)
        return frames[scorable[frames]]

    def scored(
        self, frames: np.ndarray, probabilities: np.ndarray, clip: Callable[[int], Clip]
    ) -> list[Scored]:
        """Each frame alone, at a threshold of one half. `clip` stands for a stored person."""
        results = []
        for person, group in itertools.groupby(range(len(frames)), self.person[frames].__getitem__):
            rows = list(group)
            chosen, found, every = frames[rows], probabilities[rows], np.ones(len(rows), bool)
            answers = Answers(self.time[chosen], found >= 0.5, found, every)
            unknown = np.full(len(rows), np.nan)
            truth = self.speaking[chosen]
            results.append(
                Scored(clip(person), answers, truth, every, ~every, ~every, unknown, unknown)
            )
        return results


def spread_out(frames: np.ndarray, most: int) -> np.ndarray:
    """At most that many, at even steps."""
    return frames[np.linspace(0, len(frames) - 1, min(most, len(frames))).astype(int)]


def balanced_error(flags: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean([(flags != truth)[truth == label].mean() for label in np.unique(truth)]))
