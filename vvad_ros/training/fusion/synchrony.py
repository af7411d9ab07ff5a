"""Learning which lips go with which sound. It needs no labels: a talker's own sound, at the right
moment, must agree with their lips better than at any other moment, and than anyone else's."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from vvad_ros.audio.cues import WINDOW, bands_of, spectrum_of
from vvad_ros.audio.vad import PERIOD
from vvad_ros.errors import VvadError
from vvad_ros.models.architectures import BANDS, CUE_CONTEXT, LIP_FEATURES
from vvad_ros.training.fusion.scenes import WatchedClip

_LENGTH, _BATCH = 64 + CUE_CONTEXT, 32
_SHORTEST = 48  # steps
_SPAN, _SHARPNESS = 8, 2.0  # steps over which the agreement is summed, and the weight of each
_REALIGNED_AT = (0.2, 0.4, 0.6)  # shares of the training
_MOST_LAG, _LAG_COST = 9, 0.1  # steps; and the agreement that a lag must gain, over its square
_PERSON_POWER = 0.4  # a person's share grows as this power of their footage
_BABBLERS = 4


class _Pair(NamedTuple):
    """A talker's lips and sound, at the same steps."""

    lips: np.ndarray
    bands: np.ndarray


def fit_cues(
    networks: nn.ModuleDict, talkers: Sequence[WatchedClip], steps: int, seed: int
) -> list[WatchedClip]:
    """Returns the talkers, each with its sound moved into step.

    Many recordings are a little out of step, which would blur what is learned. So each one's lag is
    found by the networks themselves, again as they get better.
    """
    usable = {n: pair for n, talker in enumerate(talkers) if (pair := _pair_of(talker))}
    if not usable:
        raise VvadError("no talker's lips can be read for 2 s: add longer clips, with sound")
    pairs, random = list(usable.values()), np.random.default_rng(seed)
    people, footage = [talkers[n].clip.person for n in usable], Counter[str]()
    for person, pair in zip(people, pairs, strict=True):
        footage[person] += len(pair.lips)
    shares = np.array([len(pair.lips) for pair in pairs], float)
    shares *= np.array([footage[person] for person in people]) ** (_PERSON_POWER - 1)

    optimiser = torch.optim.AdamW(networks.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    lags = [0] * len(pairs)
    for step in tqdm(range(steps), "Learning synchrony", unit="step", disable=None):
        if step in (round(share * steps) for share in _REALIGNED_AT):
            lags = [_lag_of(pair, networks.eval()) for pair in pairs]
        chosen = random.choice(len(pairs), _BATCH, p=shares / shares.sum())
        excerpts = zip(*(_excerpt(pairs[n], lags[n], random) for n in chosen), strict=True)
        lips, bands = (torch.from_numpy(np.array(part)) for part in excerpts)
        networks.train().zero_grad()
        _loss(networks["lips"](_misread(lips)), networks["voice"](_in_a_room(bands))).backward()
        optimiser.step()
        schedule.step()
    networks.eval()
    found = {n: _lag_of(pair, networks) for n, pair in usable.items()}
    return [
        dataclasses.replace(talker, voice=np.roll(talker.voice, -WINDOW * found.get(n, 0)))
        for n, talker in enumerate(talkers)
    ]


def _pair_of(talker: WatchedClip) -> _Pair | None:
    count = min(len(talker.voice) // WINDOW, int(talker.duration / PERIOD))
    read = [n for n, face in enumerate(talker.faces) if face.lips]
    if count < _SHORTEST or len(read) < len(talker.faces) / 2:
        return None
    times, columns = (
        PERIOD * np.arange(1, count + 1),
        np.array([talker.faces[n].lips for n in read]).T,
    )
    lips = np.column_stack([np.interp(times, talker.times[read], column) for column in columns])
    bands = bands_of(spectrum_of(talker.voice[: count * WINDOW].reshape(count, WINDOW)))
    return _Pair(lips.astype(np.float32), bands / (bands.sum(axis=1).mean() + np.float32(1e-12)))


def _excerpt(pair: _Pair, lag: int, random: np.random.Generator) -> _Pair:
    """One that is too short goes back and forth."""
    last = len(pair.lips) - abs(lag) - 1
    steps = np.arange(_LENGTH) + random.integers(max(1, last + 2 - _LENGTH))
    steps = last - abs(steps % (2 * last) - last)
    return _Pair(pair.lips[steps + max(-lag, 0)], pair.bands[steps + max(lag, 0)])


@torch.no_grad()
def _lag_of(pair: _Pair, networks: nn.ModuleDict) -> int:
    """The steps by which its sound is late."""
    lips = networks["lips"](torch.from_numpy(pair.lips)[None])[0]
    agreement = lips @ networks["voice"](torch.from_numpy(pair.bands)[None])[0].T
    return max(
        range(-_MOST_LAG, _MOST_LAG + 1),
        key=lambda lag: agreement.diagonal(lag).sum() - _LAG_COST * lag**2,
    )


def _misread(lips: Tensor) -> Tensor:
    """As a stranger's, whom the CRNN reads less exactly."""
    gains = 0.4 * torch.randn(_BATCH, 1, 1) + 0.2 * torch.randn(_BATCH, 1, LIP_FEATURES)
    return lips * gains.exp() + 0.15 * torch.rand(_BATCH, 1, 1) * torch.randn_like(lips)


def _in_a_room(bands: Tensor) -> Tensor:
    """With echo and, in half of them, babble or steady noise at -3 to 22 dB. Powers add up."""

    def chance() -> Tensor:
        return torch.rand(_BATCH, 1, 1)

    babble = torch.stack([bands.roll(n + 2, 0) for n in range(_BABBLERS)]).mean(dim=0)
    steady = (-0.3 * chance() * torch.arange(BANDS)).softmax(dim=2)
    noise = babble.where(chance() < 0.5, steady * (0.5 * torch.randn_like(bands)).exp())
    ago = torch.arange(_LENGTH)[:, None] - torch.arange(_LENGTH)
    echo = (0.25 * 0.75 ** ago.abs()).tril() @ bands
    return bands + echo * chance() ** 3 + noise * 10 ** (0.3 - 2.5 * chance()) * (chance() < 0.5)


def _loss(lips: Tensor, voice: Tensor) -> Tensor:
    agreement = lips @ torch.cat([voice, voice.roll(1, 0)], dim=1).mT
    rows, columns = (length - _SPAN + 1 for length in agreement.shape[1:])
    spans = torch.stack([agreement[:, n : n + rows, n : n + columns] for n in range(_SPAN)]).sum(0)
    return -(_SHARPNESS * spans).log_softmax(dim=2).diagonal(dim1=1, dim2=2).mean()
