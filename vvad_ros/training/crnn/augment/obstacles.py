"""Things in front of a face."""

import math

import torch
from torch import Tensor

from vvad_ros.datasets.crop_store import STORED_SIDE
from vvad_ros.training.crnn.augment.randomness import BatchRandom, axes, scenery, sliding, spread


def crowded(pictures: Tensor, random: BatchRandom) -> Tensor:
    """A microphone or a finger beside the mouth."""
    x, y = axes(STORED_SIDE, random.device)
    angle, sway = random.uniform(-0.6, 3.7), random.mostly_small(5)
    x = x - 24 * angle.cos() - sway * random.wander(6)
    y = y - 22 * angle.sin() - sway * random.wander(6)
    reach = torch.hypot(x / random.uniform(6, 18), y / random.uniform(6, 18))
    return torch.lerp(pictures, scenery(random), ((1 - reach) * 8).clamp(0, 1))


def covered(pictures: Tensor, random: BatchRandom) -> tuple[Tensor, Tensor]:
    """A hand, a mask or a cup that comes and goes. Also the share of the lips that it hides."""
    x, y = axes(STORED_SIDE, random.device)
    frame = torch.arange(random.length, device=random.device).view(1, -1, 1, 1)
    start = random.uniform(-0.8, 0.8) * random.length
    stop = start.relu() + random.uniform(0.2, 1.2) * random.length
    away = ((start - frame).relu() + (frame - stop).relu()) * random.uniform(6, 30)
    angle, sway = random.uniform(-0.3, 3.4), random.mostly_small(3)
    right = random.uniform(-8, 8) + away * angle.cos() + sway * random.wander(6)
    down = random.uniform(0, 12) + away * angle.sin() + sway * random.wander(6)

    across = (x - right) / random.uniform(18, 45)
    along = (y - down + x * random.uniform(-0.4, 0.4)) / random.uniform(11, 32)
    boxy = torch.maximum(across.abs(), along.abs())
    reach = torch.lerp(torch.hypot(across, along), boxy, random.uniform(0, 1))
    opacity = ((1 - reach) * random.ratio(6, 30)).clamp(0, 1)
    thing = sliding(_material(pictures[:, :1], random), right, down, random.uniform(1, 1.5))
    lips = (-((x / 11) ** 2) - ((y - 2) / 5) ** 2).exp()
    return torch.lerp(pictures, thing, opacity), (opacity * lips).sum(dim=(2, 3)) / lips.sum()


def _material(face: Tensor, random: BatchRandom) -> Tensor:
    """Skin or cloth, with the grooves of fingers or pleats, and marks."""
    x, y = axes(STORED_SIDE, random.device)
    angle = random.uniform(-1, 1) * torch.where(random.sometimes(0.5), 0.4, 1.6)
    bend = spread(random.mostly_small(5) * random.pattern(4), STORED_SIDE)
    phase = (x * angle.sin() + y * angle.cos() + bend) / random.uniform(6, 14) + random.uniform(
        0, 1
    )
    grooves = (phase * math.pi).cos().abs() ** random.ratio(2, 20)
    skin = face.mean(dim=(2, 3), keepdim=True) * random.ratio(0.8, 1.4)
    tone = torch.where(random.sometimes(0.5), skin, random.uniform(0, 1))
    real = face[..., :16, :]  # the nose and the eyes' rims: real detail that is no mouth
    real = torch.cat([real, real.flip(2)] * 2, dim=2)
    real = torch.where(random.sometimes(0.5), real, real.mT) - real.mean(dim=(2, 3), keepdim=True)
    weave = spread(random.pattern(32), STORED_SIDE) * random.mostly_small(0.15)
    marks = (
        real * random.mostly_small(1.2) + (scenery(random) - 0.5) * random.mostly_small(1) + weave
    )
    plain = tone * (1 - random.mostly_small(0.8) * grooves)
    return (plain + marks * random.sometimes(0.8)).clamp(0, 1)
