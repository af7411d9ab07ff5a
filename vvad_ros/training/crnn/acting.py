"""What mouths do besides talk, drawn on real ones: they smile, chew, laugh and yawn.

Each is drawn on talkers too, and leaves the labels as they were. So the model cannot learn that a
drawn mouth is silent, only that this motion is not speech.
"""

import math

import torch
from torch import Tensor

from vvad_ros.datasets.crop_store import STORED_SIDE
from vvad_ros.training.crnn.randomness import BatchRandom, axes, sample

_HALF_MOUTH = 13  # pixels from the middle of the lips to a corner


def smiling(pictures: Tensor, random: BatchRandom) -> Tensor:
    """The corners of the mouth go up and out or, less often, down and in."""
    return _pulled(pictures, random.uniform(-0.3, 1) * (0.7 + 0.3 * random.wander(20)))


def chewing(pictures: Tensor, random: BatchRandom) -> Tensor:
    """The jaw works once or twice a second, a little to one side, and drags the closed lips."""
    x, y = axes(STORED_SIDE, pictures.device)
    phase = _phase(random, 0.035, 0.1)
    effort = (1 + 0.25 * random.wander(16)) * random.uniform(0.3, 1)
    drop = 3.5 * effort * -phase.cos()
    aside = effort * random.uniform(-2, 2) * (phase + random.uniform(1, 2)).cos()
    purse = effort * random.uniform(-0.05, 0.14) * (phase + random.uniform(-1, 1)).cos()
    jaw = ((y - random.uniform(-2, 7)) / random.uniform(4, 8)).sigmoid() * _bell(x, 38)
    lips = _bell(x, 20) * _bell(y, 10)
    across = x * (1 + purse * lips) - aside * jaw
    down = y * (1 - random.uniform(-1, 2) * purse * lips) - drop * jaw
    return _warped(pictures, across, down)


def laughing(pictures: Tensor, random: BatchRandom) -> Tensor:
    """An open smile comes and is held, while the jaw and the head shake."""
    x, y = axes(STORED_SIDE, pictures.device)
    held = _swell(random, 6, 16)
    shake = held * random.uniform(0.2, 1) * _phase(random, 0.14, 0.26).sin()
    shake = shake * (1 + 0.4 * random.wander(10))
    gap = (held * random.uniform(2, 7) + 0.6 * shake).relu()
    opened = _opened(pictures, gap, random.uniform(1, 1.15), random.uniform(2, 5), random)
    smile = _pulled(opened, held * random.uniform(0.5, 1.1))
    return _warped(smile, x, y + random.uniform(0, 0.8) * shake)


def yawning(pictures: Tensor, random: BatchRandom) -> Tensor:
    """The mouth opens wide over about a second, is held, and closes."""
    gap = _swell(random, 8, 35) * random.uniform(7, 22) * (1 + 0.07 * random.wander(12))
    return _opened(pictures, gap, random.uniform(0.8, 1.05), random.mostly_small(4), random)


def _pulled(pictures: Tensor, smile: Tensor) -> Tensor:
    x, y = axes(STORED_SIDE, pictures.device)
    pull = smile * _bell(x, 22) * _bell(y, 14)
    return _warped(pictures, x * (1 - 0.3 * pull), y + 7 * pull * (x / 14) ** 2)


def _opened(
    pictures: Tensor, gap: Tensor, width: Tensor, teeth: Tensor, random: BatchRandom
) -> Tensor:
    """Lower the jaw by `gap` pixels, and paint what shows: `teeth` pixels of them, and a tongue."""
    x, y = axes(STORED_SIDE, pictures.device)
    y = y - 0.5  # from where the lips meet
    hole = gap * (1 - (x / (_HALF_MOUTH * width)) ** 2).relu() ** random.uniform(0.4, 0.8)
    top, bottom = -0.2 * hole, 0.8 * hole
    jaw = 0.8 * gap * _bell(x, 42)
    lower = torch.lerp(bottom, jaw, ((y - bottom) / 14).clamp(0, 1))
    moved = torch.where(y > 0, lower.minimum(y), (top * _bell(y, 12)).maximum(y))
    face = _warped(pictures, x, y + 0.5 - moved)

    skin = pictures[:, :1, 20:44, 16:48].mean(dim=(2, 3), keepdim=True)
    tongue = random.mostly_small(0.6) * _bell(x, 8) * _bell(y - 0.8 * bottom, 4)
    enamel = (top + teeth - y).clamp(0, 1) * _bell(x, 11) * (1 + 0.06 * (x * 2).cos())
    inside = skin * torch.lerp(random.uniform(0.1, 0.5) + tongue, random.uniform(0.9, 1.4), enamel)
    showing = (torch.minimum(y - top, bottom - y) + 0.5).clamp(0, 1) * hole.clamp(max=1)
    return torch.lerp(face, inside.clamp(0, 1), showing)


def _warped(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Each pixel is taken from that place."""
    x, y = x.expand_as(pictures), y.expand_as(pictures)
    return sample(pictures, torch.stack([x, y], dim=2) / (STORED_SIDE / 2))


def _bell(pixels: Tensor, reach: float) -> Tensor:
    return (-((pixels / reach) ** 2)).exp()


def _phase(random: BatchRandom, slowest: float, fastest: float) -> Tensor:
    """Of a nearly regular rhythm, whose rate is between those cycles a frame."""
    rate = random.ratio(slowest, fastest) * (1 + 0.12 * random.wander(10))
    return 2 * math.pi * (rate.cumsum(dim=1) + random.uniform(0, 1))


def _swell(random: BatchRandom, quickest: float, slowest: float) -> Tensor:
    """It rises from 0 to 1 in between those numbers of frames, is held, and falls."""
    start = random.uniform(-0.5, 0.5) * random.length
    rise, fall = random.ratio(quickest, slowest), random.ratio(quickest, slowest)
    end = start + rise + random.uniform(0.15, 1) * random.length + fall
    share = torch.minimum((random.frames - start) / rise, (end - random.frames) / fall).clamp(0, 1)
    return share * share * (3 - 2 * share)
