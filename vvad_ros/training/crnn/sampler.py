"""Drawing training sequences: who, when, and at what pace."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, from_numpy
from torch.nn import functional as F
from torch.utils.data import Dataset

from vvad_ros.datasets.crop_store import CropStore, Run
from vvad_ros.errors import VvadError
from vvad_ros.models.crnn import LIP_MEANS, LIP_SPREAD

LENGTH = 65  # frames in a sequence; the first is only there to be compared with

_SPEECH, _PAUSE, _QUIET = range(3)  # quiet is the silence of someone who never talks
_SHARES = np.array([0.52, 0.2, 0.28])  # of the sequences that start from each
_PERSON_POWER = 0.4  # a person's share grows as this power of their footage
_FROZEN_SHARE = 0.22
_REVERSED_SHARE = 0.2
_MUMBLED_SHARE = 0.2
_PAUSE_WEIGHT = 2.0  # pauses are rare, and they are where the model errs
_EDGE_FRAMES, _EDGE_WEIGHT = 3, 0.25  # labels from audio are only this exact for lips


class Batch(NamedTuple):
    """Each is batch x time, and then its own axes."""

    crops: Tensor
    intervals: Tensor  # seconds since the frame before
    speaking: Tensor
    weights: Tensor
    lips: Tensor  # standardised; NaN where unknown


class Sampler(Dataset[Batch]):
    """Sequence `n` depends on the seed and `n` alone, whichever process draws it, and when."""

    def __init__(self, store: CropStore, runs: Sequence[Run], seed: int) -> None:
        self._store, self._runs, self._seed = store, runs, seed
        spans = []  # of one label
        for index, run in enumerate(runs):
            speaking = store.column("speaking", run.first, run.length)
            edges = [0, *(np.flatnonzero(np.diff(speaking)) + 1), run.length]
            for start, stop in itertools.pairwise(edges):
                spans.append((index, start, stop - start, run.person, speaking[start]))
        self._run, self._start, self._length, person, spoken = np.array(spans).T
        if spoken.all() or not spoken.any():
            missing = "silence" if spoken.any() else "speech"
            raise VvadError(f"the training clips hold no {missing}: check speech.csv")
        self._talker = np.isin(person, person[spoken == 1])
        kind = np.select([spoken == 1, self._talker], [_SPEECH, _PAUSE], _QUIET)
        footage = np.bincount(person * 3 + kind, self._length)[person * 3 + kind]
        weights = self._length * footage ** (_PERSON_POWER - 1)
        self._cumulative = np.cumsum(_SHARES[kind] * weights / np.bincount(kind, weights)[kind])

    def __getitem__(self, index: int) -> Batch:
        random = np.random.default_rng([self._seed, index])
        span = np.searchsorted(self._cumulative, random.uniform(0, self._cumulative[-1]))
        run = self._runs[self._run[span]]
        strides, paces = _camera(random)
        frozen, travel = _travel(strides, random)
        travel += self._start[span] + random.integers(self._length[span])

        last = run.length - 1
        place = last - np.abs(travel % (2 * last) - last)  # it bounces back at the run's ends
        first = int(place.min())
        footage = self._store.read(run.first + first, int(np.ceil(place.max())) - first + 1)
        low, high = place.astype(int) - first, np.ceil(place).astype(int) - first
        crops, blend, between = footage.crops[low], (place % 1)[:, None], low != high
        change = footage.crops[high[between]].astype(np.float32) - crops[between]
        crops[between] = (crops[between] + change * blend[between, None]).round()
        lips = footage.lips[low] + (footage.lips[high] - footage.lips[low]) * blend
        (start,), (end,) = (self._store.column("time", run.first + n, 1) for n in (0, last))
        pause = ~footage.speaking[low] & self._talker[span]
        numbers = (
            paces * (end - start) / last,
            footage.speaking[low] & ~frozen,
            np.where(pause, _PAUSE_WEIGHT, 1),
            (lips - LIP_MEANS) / LIP_SPREAD,
        )
        batch = Batch(from_numpy(crops), *(from_numpy(n.astype(np.float32)) for n in numbers))
        mumbles = random.random() < _MUMBLED_SHARE
        return _mumbled(batch, random.uniform(0.2, 0.65)) if mumbles else batch


def _mumbled(sequence: Batch, share: float) -> Batch:
    """With that share of its quick motion taken out, as when lips barely move."""
    frame = torch.arange(LENGTH)
    nearby = (-((frame - frame[:, None]) ** 2) / 32).clamp(min=-30).softmax(dim=1)
    blend = torch.eye(LENGTH).lerp(nearby, share)
    crops = (blend @ sequence.crops.flatten(1).float()).round().byte().view_as(sequence.crops)
    lips = (blend @ sequence.lips.nan_to_num()).where(
        blend @ sequence.lips.isnan().float() < 0.01, torch.nan
    )
    return sequence._replace(crops=crops, lips=lips)


def _camera(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Frames to move on by, and the intervals that are claimed, in the recording's own periods.

    Cameras run at 8 to 45 fps, drop frames and repeat them; people talk at their own pace.
    """
    strides = np.full(LENGTH, random.choice([1, 2, 3], p=[0.68, 0.2, 0.12]))
    if random.random() < 0.12:
        strides *= 1 + (random.random(LENGTH) < 0.2)
    jitter = random.normal(0, 0.15 * random.random() ** 2, LENGTH)
    paces = strides * np.exp(random.uniform(-0.35, 0.26) + jitter)
    if random.random() < 0.08:
        strides *= random.random(LENGTH) > 0.17
    return strides, paces


def _travel(strides: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Which frames are frozen, and how far each lies from the one that was picked.

    A talker who is frozen or slowed to a crawl is silent, so no one's look gives them away.
    """
    start = random.uniform(-0.5, 0.8)
    stop = max(start, 0) + random.uniform(0.2, 1.1)
    moment = np.arange(LENGTH) / LENGTH
    frozen = (random.random() < _FROZEN_SHARE) & (start <= moment) & (moment < stop)
    travel = np.where(frozen, max(random.uniform(-0.1, 0.1), 0), strides).cumsum()
    travel = np.where(frozen, travel, travel.round()) - round(travel[-1] * random.random())
    return frozen, -travel if random.random() < _REVERSED_SHARE else travel


def edge_weights(speaking: Tensor) -> Tensor:
    """Low beside a change of label, and at the start, where nothing has been seen yet."""
    window = (2 * _EDGE_FRAMES + 1, 1, _EDGE_FRAMES)
    unsure = F.max_pool1d(speaking, *window) + F.max_pool1d(-speaking, *window)
    unsure[:, :_EDGE_FRAMES] = 1
    return 1 - (1 - _EDGE_WEIGHT) * unsure
