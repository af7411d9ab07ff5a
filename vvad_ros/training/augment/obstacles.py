"""Things in front of a face."""

import math

import torch
from torch import Tensor

from vvad_ros.training.augment.fields import axes, scenery, sliding, spread
from vvad_ros.training.chance import Chance
from vvad_ros.training.crops import STORED_SIDE


def crowded(pictures: Tensor, chance: Chance) -> Tensor:
    """A microphone or a finger beside the mouth."""
    x, y = axes(STORED_SIDE, chance.device)
    angle, sway = chance.uniform(-0.6, 3.7), chance.mostly_small(5)
    x = x - 24 * angle.cos() - sway * chance.wander(6)
    y = y - 22 * angle.sin() - sway * chance.wander(6)
    reach = torch.hypot(x / chance.uniform(6, 18), y / chance.uniform(6, 18))
    return torch.lerp(pictures, scenery(chance), ((1 - reach) * 8).clamp(0, 1))


def covered(pictures: Tensor, chance: Chance) -> tuple[Tensor, Tensor]:
    """A hand, a mask or a cup that comes and goes. Also the share of the lips that it hides."""
    x, y = axes(STORED_SIDE, chance.device)
    frame = torch.arange(chance.length, device=chance.device).view(1, -1, 1, 1)
    start = chance.uniform(-0.8, 0.8) * chance.length
    stop = start.relu() + chance.uniform(0.2, 1.2) * chance.length
    away = ((start - frame).relu() + (frame - stop).relu()) * chance.uniform(6, 30)
    angle, sway = chance.uniform(-0.3, 3.4), chance.mostly_small(3)
    right = chance.uniform(-8, 8) + away * angle.cos() + sway * chance.wander(6)
    down = chance.uniform(0, 12) + away * angle.sin() + sway * chance.wander(6)

    across = (x - right) / chance.uniform(18, 45)
    along = (y - down + x * chance.uniform(-0.4, 0.4)) / chance.uniform(11, 32)
    boxy = torch.maximum(across.abs(), along.abs())
    reach = torch.lerp(torch.hypot(across, along), boxy, chance.uniform(0, 1))
    opacity = ((1 - reach) * chance.ratio(6, 30)).clamp(0, 1)
    thing = sliding(_material(pictures[:, :1], chance), right, down, chance.uniform(1, 1.5))
    lips = (-((x / 11) ** 2) - ((y - 2) / 5) ** 2).exp()
    return torch.lerp(pictures, thing, opacity), (opacity * lips).sum(dim=(2, 3)) / lips.sum()


def _material(face: Tensor, chance: Chance) -> Tensor:
    """Skin or cloth, with the grooves of fingers or pleats, and marks."""
    x, y = axes(STORED_SIDE, chance.device)
    angle = chance.uniform(-1, 1) * torch.where(chance.sometimes(0.5), 0.4, 1.6)
    bend = spread(chance.mostly_small(5) * chance.pattern(4), STORED_SIDE)
    phase = (x * angle.sin() + y * angle.cos() + bend) / chance.uniform(6, 14) + chance.uniform(
        0, 1
    )
    grooves = (phase * math.pi).cos().abs() ** chance.ratio(2, 20)
    skin = face.mean(dim=(2, 3), keepdim=True) * chance.ratio(0.8, 1.4)
    tone = torch.where(chance.sometimes(0.5), skin, chance.uniform(0, 1))
    real = face[..., :16, :]  # the nose and the eyes' rims: real detail that is no mouth
    real = torch.cat([real, real.flip(2)] * 2, dim=2)
    real = torch.where(chance.sometimes(0.5), real, real.mT) - real.mean(dim=(2, 3), keepdim=True)
    weave = spread(chance.pattern(32), STORED_SIDE) * chance.mostly_small(0.15)
    marks = (
        real * chance.mostly_small(1.2) + (scenery(chance) - 0.5) * chance.mostly_small(1) + weave
    )
    plain = tone * (1 - chance.mostly_small(0.8) * grooves)
    return (plain + marks * chance.sometimes(0.8)).clamp(0, 1)
