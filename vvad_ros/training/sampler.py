"""Drawing training sequences: who, when, and at what pace."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from vvad_ros.errors import VvadError
from vvad_ros.models.crnn import LIP_MEANS, LIP_SPREAD
from vvad_ros.training.chance import Chance
from vvad_ros.training.crops import CropSet

LENGTH = 64  # frames in a sequence

# Sequences start from speech, from a talker's pause, or from someone who never talks.
_SHARES = (0.52, 0.2, 0.28)
_PERSON_POWER = 0.4  # a person's share grows as this power of their footage
_FROZEN_SHARE = 0.2
_REVERSED_SHARE = 0.15
_PAUSE_WEIGHT = 2.0  # pauses are rare, and they are where the model errs
_EDGE_FRAMES, _EDGE_WEIGHT = 3, 0.25  # labels from audio are only this exact for lips


class Batch(NamedTuple):
    """Each is batch x time, and then its own axes."""

    crops: Tensor
    intervals: Tensor  # seconds since the frame before
    speaking: Tensor
    weights: Tensor
    lips: Tensor  # standardised; NaN where unknown


class Sampler:
    def __init__(self, data: CropSet, device: torch.device) -> None:
        if data.speaking.all() or not data.speaking.any():
            missing = "silence" if data.speaking.any() else "speech"
            raise VvadError(f"the training clips hold no {missing}: check speech.csv")
        lengths = np.bincount(data.run)
        firsts = np.cumsum(lengths) - lengths
        periods = (data.time[firsts + lengths - 1] - data.time[firsts]) / (lengths - 1)
        lips = (data.lips - np.array(LIP_MEANS, np.float32)) / LIP_SPREAD

        def upload(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        self._crops, self._speaking, self._lips = map(upload, (data.crops, data.speaking, lips))
        self._first, self._last = upload(firsts[data.run]), upload(lengths[data.run] - 1)
        self._period = upload(periods[data.run].astype(np.float32))
        pause = np.isin(data.person, data.person[data.speaking]) & ~data.speaking
        self._pause = upload(pause)
        self._cumulative = upload(np.cumsum(_frame_shares(data, pause)))

    def draw(self, chance: Chance) -> Batch:
        pick = torch.searchsorted(self._cumulative, chance.uniform(0, 1).double())
        pick = pick.clamp(max=len(self._crops) - 1)

        # Cameras run at 10 to 45 fps, drop frames and repeat them; people talk at their own pace.
        strides = 1.0 + chance.sometimes(0.15) + chance.sometimes(0.15)
        strides = strides * (1 + (chance.sometimes(0.1) & chance.some_frames(0.2)))
        intervals = strides * self._period[pick] * chance.ratio(0.7, 1.3)
        intervals = intervals * (chance.jitter() * chance.mostly_small(0.15)).exp()
        strides = strides * ~(chance.sometimes(0.08) & chance.some_frames(0.17))

        # A talker who is frozen or slowed to a crawl is silent, so no one's look gives them away.
        frame = torch.arange(chance.length, device=chance.device).view(1, -1, 1, 1)
        start = chance.uniform(-0.5, 0.8) * chance.length
        stop = start.clamp(min=0) + chance.uniform(0.2, 1) * chance.length
        frozen = chance.sometimes(_FROZEN_SHARE) & (start <= frame) & (frame < stop)
        crawl = chance.uniform(-0.08, 0.1).clamp(min=0)
        travel = torch.where(frozen, crawl, strides).cumsum(dim=1)
        before = (travel[:, -1:] * chance.uniform(0, 1)).round()
        travel = travel.where(frozen, travel.round()) - before
        travel = travel.where(chance.sometimes(1 - _REVERSED_SHARE), -travel)

        # A sequence that reaches the end of its run bounces back.
        first, last = self._first[pick], self._last[pick]
        place = last - ((pick - first + travel) % (2 * last) - last).abs()
        low = (first + place.floor().long()).flatten(1)
        high = (first + place.ceil().long()).flatten(1)
        blend = place.frac()
        speaking = (self._speaking[low] & ~frozen.flatten(1)).float()
        return Batch(
            crops=torch.lerp(self._crops[low].float(), self._crops[high].float(), blend),
            intervals=intervals.flatten(1),
            speaking=speaking,
            weights=edge_weights(speaking) * (1 + (_PAUSE_WEIGHT - 1) * self._pause[low]),
            lips=torch.lerp(self._lips[low], self._lips[high], blend[..., 0]),
        )


def _frame_shares(data: CropSet, pause: np.ndarray) -> np.ndarray:
    """How likely each frame is to be drawn."""
    kinds = (data.speaking, pause, ~data.speaking & ~pause)
    shares = np.zeros(len(data.person))
    for kind, share in zip(kinds, _SHARES, strict=True):
        weights = np.bincount(data.person[kind])[data.person[kind]] ** (_PERSON_POWER - 1)
        shares[kind] = share * weights / weights.sum()
    return shares / shares.sum()


def edge_weights(speaking: Tensor) -> Tensor:
    """Low beside a change of label, and at the start, where nothing has been seen yet."""
    window = (2 * _EDGE_FRAMES + 1, 1, _EDGE_FRAMES)
    unsure = F.max_pool1d(speaking, *window) + F.max_pool1d(-speaking, *window)
    unsure[:, :_EDGE_FRAMES] = 1
    return 1 - (1 - _EDGE_WEIGHT) * unsure
