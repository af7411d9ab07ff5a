"""Setting one recording's answers beside its labels, moment by moment."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vvad_ros.core.spans import joined, within
from vvad_ros.datasets.clip import Clip

SAMPLE_PERIOD = 0.04  # seconds between the moments that are scored, whatever the frame rate
WARM_UP = 0.3  # not scored at the start
COLLAR = 0.2  # nor on either side of a change of label
_MAX_AGE = 0.25  # an older answer counts as silent
_HOLD_STEPS = 5  # a delay ends when the flag is right for this long
_UTTERANCE_PAUSE = 1.0  # a shorter pause has no onset or release of its own
_RELEASE_ROOM = 0.5  # the silence that a release needs after it


class Answers(NamedTuple):
    """One entry a frame."""

    time: np.ndarray
    speaking: np.ndarray
    probability: np.ndarray
    observable: np.ndarray

    @classmethod
    def of(cls, rows: list[tuple[float, bool, float, bool]]) -> "Answers":
        time, speaking, probability, observable = np.array(sorted(rows)).reshape(-1, 4).T
        return cls(time, speaking > 0, probability, observable > 0)

    @property
    def seconds(self) -> float:
        """The last frame lasts as long as most."""
        period = np.median(np.diff(self.time)) if len(self.time) > 1 else SAMPLE_PERIOD
        return round(float(self.time[-1] + period), 3)


class Scored(NamedTuple):
    """The arrays have one entry a `SAMPLE_PERIOD`."""

    clip: Clip
    answers: Answers
    truth: np.ndarray
    counted: np.ndarray
    flips: np.ndarray  # of the flag
    changes: np.ndarray  # of the label
    onsets: np.ndarray  # the delay in seconds, at the moment that speech starts; NaN elsewhere
    releases: np.ndarray

    @property
    def wrong(self) -> np.ndarray:
        return self.counted & (self.answers.speaking != self.truth)


def score(clip: Clip, frames: Answers, seconds: float) -> Scored:
    time = np.arange(int(seconds / SAMPLE_PERIOD)) * SAMPLE_PERIOD
    newest = np.searchsorted(frames.time, time + 1e-3, "right") - 1
    # One more entry, which says nothing, stands for a missing or stale answer.
    newest[time - np.append(frames.time, 0)[newest] > _MAX_AGE] = -1
    answers = Answers(time, *(np.append(column, False)[newest] for column in frames[1:]))

    edges = np.ravel(joined(clip.speech, 0))
    edges = edges[(edges > SAMPLE_PERIOD) & (edges < seconds - SAMPLE_PERIOD)]
    doubtful = [(start - COLLAR, end + COLLAR) for start, end in clip.unsure]
    judged = (time >= WARM_UP) & ~within(doubtful, time)
    clear = outside_collars(time, edges)

    changes = np.zeros(len(time))
    real = edges[(edges >= WARM_UP) & ~within(doubtful, edges)]
    np.add.at(changes, (real / SAMPLE_PERIOD).astype(int), 1)
    delays = np.full((2, len(time)), np.nan)
    for kind, moment, delay in _delays(clip, answers.speaking, seconds):
        delays[kind, min(int(moment / SAMPLE_PERIOD), len(time) - 1)] = delay
    flips = judged & np.diff(answers.speaking, append=answers.speaking[-1:])
    return Scored(clip, answers, clip.speaking_at(time), judged & clear, flips, changes, *delays)


def outside_collars(times: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Whether each time is far enough from every change of label, given in order, to be scored."""
    around = np.concatenate([[-math.inf], changes, [math.inf]])
    after = np.searchsorted(around, times)
    return np.minimum(around[after] - times, times - around[after - 1]) > COLLAR


def _delays(clip: Clip, flags: np.ndarray, seconds: float) -> Iterator[tuple[int, float, float]]:
    """0 for an onset or 1 for a release, when it is due, and how late it comes."""
    last = (len(flags) - 1) * SAMPLE_PERIOD
    utterances = [span for span in joined(clip.speech, _UTTERANCE_PAUSE) if span[0] <= last]
    doubtful = [(start - _UTTERANCE_PAUSE, end + _UTTERANCE_PAUSE) for start, end in clip.unsure]
    limits = [start for start, _ in utterances[1:]] + [seconds]

    def held(value: bool, since: float, limit: float) -> float:
        steps = range(math.ceil(since / SAMPLE_PERIOD), int(limit / SAMPLE_PERIOD))
        holds = (n for n in steps if (flags[n : n + _HOLD_STEPS] == value).all())
        return SAMPLE_PERIOD * next(holds, steps.stop)

    for (start, end), limit in zip(utterances, limits, strict=False):
        unsure_start, unsure_end = within(doubtful, np.array([start, end]))
        onset = held(True, start, limit)
        if start >= WARM_UP and not unsure_start:
            yield 0, start, onset - start
        if limit - end >= _RELEASE_ROOM and not unsure_end:
            yield 1, end, (held(False, end, limit) if onset < end else limit) - end
