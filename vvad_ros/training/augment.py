"""Making a few hundred frontal faces look like many more, turned, far, dim and shaken."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vvad_ros.faces.patch import CROP_SIDE
from vvad_ros.training.chance import Chance
from vvad_ros.training.crops import STORED_SIDE

_TURNED_SHARE = 0.4
_CUT_OUT_SHARE = 0.2
_COVERED_SHARE = 0.15


def augment(crops: Tensor, chance: Chance) -> Tensor:
    """Stored crops in, live-sized crops out; both batch x time x rows x columns, 0 to 255."""
    steps = torch.arange(CROP_SIDE, device=crops.device) - (CROP_SIDE - 1) / 2
    x, y = _misplace(steps.view(1, 1, 1, -1), steps.view(1, 1, -1, 1), chance)
    source_x, beyond = _turn(x, y, chance)
    source_x = source_x * (1 - 2 * chance.sometimes(0.5)) + _bend(chance)
    pictures = _sample(crops, source_x, y + _bend(chance), "bicubic") / 255

    cut_out = chance.sometimes(_CUT_OUT_SHARE)
    outside = torch.maximum(beyond, cut_out * _outside_jaw(x, y, chance))
    scenery = _scenery(x, y, chance) * ~(cut_out & chance.sometimes(0.6))
    pictures = torch.lerp(pictures, scenery, outside)
    pictures = torch.lerp(pictures, _scenery(x, y, chance), _obstacle(x, y, chance))
    return _photograph(_light(pictures, chance) * 255, steps, chance)


def _sample(pictures: Tensor, x: Tensor, y: Tensor, mode: str) -> Tensor:
    grid = torch.stack(torch.broadcast_tensors(x, y), dim=-1).flatten(0, 1) / (STORED_SIDE / 2)
    sampled = F.grid_sample(pictures.flatten(0, 1)[:, None], grid, mode, "border", False)
    return sampled.view(*pictures.shape[:2], CROP_SIDE, CROP_SIDE)


def _spread(cells: Tensor) -> Tensor:
    """A few values a side, smoothed over the whole crop."""
    count, device = cells.shape[-1], cells.device
    places = torch.linspace(0, count - 1, CROP_SIDE, device=device)
    tents = (1 - (places[:, None] - torch.arange(count, device=device)).abs()).clamp(min=0)
    return tents @ cells @ tents.T  # F.interpolate is slow on so many small pictures


def _misplace(x: Tensor, y: Tensor, chance: Chance) -> tuple[Tensor, Tensor]:
    """The tracker's errors: a fixed offset, drift, jitter and the odd jump."""
    drift, jitter = chance.mostly_small(2), chance.mostly_small(0.4)
    jumps = chance.sometimes(0.2) & chance.some_frames(0.02)

    def motion() -> Tensor:
        jumped = (3 * jumps * chance.jitter()).cumsum(dim=1)
        return drift * chance.wander(8) + jitter * chance.jitter() + jumped

    scale = chance.ratio(0.8, 1.22) * (0.012 * motion()).exp()
    angle = chance.uniform(-0.2, 0.2) + 0.015 * motion()
    cos, sin = scale * angle.cos(), scale * angle.sin()
    return (
        (cos * x - sin * y) * chance.ratio(0.9, 1.1) + chance.uniform(-4, 4) + motion(),
        sin * x + cos * y + chance.uniform(-4, 4) + motion(),
    )


def _turn(x: Tensor, y: Tensor, chance: Chance) -> tuple[Tensor, Tensor]:
    """Wrap the face on a cylinder and turn it. Returns the source column, and the background."""
    turned = chance.sometimes(_TURNED_SHARE)
    yaw = chance.uniform(-1, 1) + chance.mostly_small(0.3) * chance.wander(12)
    yaw = yaw.clamp(-1.2, 1.2)
    radius = chance.uniform(24, 38) * (1 - (y.clamp(min=0) / 50) ** 2).clamp(min=0.3)
    across = (x + _bend(chance)) / radius + yaw.sin()
    source = radius * (across.clamp(-1, 1).asin() - yaw)
    beyond = ((across * yaw.sign() - 0.97) * radius).clamp(0, 1) * (yaw.abs() * 5).clamp(max=1)
    near_side = (across.abs() - 1).clamp(min=0) * across.sign() * radius
    return torch.where(turned, source + near_side, x), turned * beyond


def _bend(chance: Chance) -> Tensor:
    """Another face's proportions, and the parallax of a head that moves."""
    moving = chance.mostly_small(1.2) * chance.wander(10, cells=3)
    return _spread(chance.mostly_small(2.5) * chance.pattern(4)) + _spread(moving)


def _outside_jaw(x: Tensor, y: Tensor, chance: Chance) -> Tensor:
    wide, deep = chance.uniform(28, 40), chance.uniform(42, 54)
    return ((torch.hypot(x / wide, (y + 24) / deep) - 1) * 30).clamp(0, 1)


def _scenery(x: Tensor, y: Tensor, chance: Chance) -> Tensor:
    """Blotches with soft or hard edges, which slide as a background does behind a tracked head."""
    texture = chance.pattern(12).expand(-1, chance.length, -1, -1)
    slide, zoom = chance.mostly_small(8), chance.uniform(0.2, 0.8)
    x, y = x + slide * chance.wander(10), y + slide * chance.wander(10)
    blotches = (_sample(texture, x * zoom, y * zoom, "bilinear") * chance.ratio(0.5, 8)).tanh()
    return (chance.uniform(0, 1) + chance.mostly_small(0.4) * blotches).clamp(0, 1)


def _obstacle(x: Tensor, y: Tensor, chance: Chance) -> Tensor:
    """A microphone or a finger beside the mouth."""
    angle, sway = chance.uniform(-0.6, 3.7), chance.mostly_small(5)
    x = x - 24 * angle.cos() - sway * chance.wander(6)
    y = y - 22 * angle.sin() - sway * chance.wander(6)
    reach = torch.hypot(x / chance.uniform(6, 18), y / chance.uniform(6, 18))
    return chance.sometimes(_COVERED_SHARE) * ((1 - reach) * 8).clamp(0, 1)


def _light(pictures: Tensor, chance: Chance) -> Tensor:
    shade = chance.mostly_small(0.5) * chance.pattern(3)
    shade = shade + chance.mostly_small(0.08) * chance.wander(8, cells=3)
    flicker = chance.mostly_small(0.03) * chance.jitter()
    gain = (_spread(shade) + flicker).exp() * chance.ratio(0.4, 1.3)
    return (pictures.clamp(min=0) ** chance.ratio(0.6, 1.6) * gain).clamp(max=1)


def _photograph(pictures: Tensor, steps: Tensor, chance: Chance) -> Tensor:
    """A far face, motion blur that comes and goes, and a sensor's noise."""
    softness = 0.25 + chance.mostly_small(1.6)
    distances = (steps[:, None] - steps) ** 2

    def kernel() -> Tensor:
        smear = (chance.mostly_small(0.8) * chance.wander(3)).clamp(min=0)
        return (-distances / (2 * (softness**2 + smear**2))).softmax(dim=-1)

    grain = chance.mostly_small(8) * softness.clamp(min=0.5) * chance.jitter(CROP_SIDE)
    pictures = kernel() @ (pictures + grain * chance.sometimes(0.6)) @ kernel().mT
    noise = chance.mostly_small(3) * chance.sometimes(0.5) * chance.jitter(CROP_SIDE)
    return (pictures + noise).clamp(0, 255).round()
