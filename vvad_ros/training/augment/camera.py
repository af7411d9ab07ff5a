"""What the tracker and a camera do to a face."""

import math

import torch
from torch import Tensor

from vvad_ros.faces.crops import CROP_SIDE
from vvad_ros.training.augment.fields import axes, sample, spread
from vvad_ros.training.chance import Chance
from vvad_ros.training.crops import STORED_SIDE

_CELLS = 7  # a side, in the mesh that warps a crop
_BLOCK = 6  # pixels: a JPEG block on a face of the usual size
_DIM_SHARE = 0.15
_EDGE_SHARE = 0.12


def recut(pictures: Tensor, chance: Chance) -> Tensor:
    """Stored crops in, live-sized crops out: mirrored, misplaced and bent."""
    x, y = (steps * (CROP_SIDE - 1) / (_CELLS - 1) for steps in axes(_CELLS, chance.device))
    x, y = _misplace(x, y, chance)
    x, y = x * (1 - 2 * chance.sometimes(0.5)) + _bend(chance), y + _bend(chance)
    places = spread(torch.stack([x, y], dim=2) / (STORED_SIDE / 2), CROP_SIDE)
    # Past the image's lower edge, the tracker repeats the last row.
    edge = (chance.uniform(12, 24) + chance.uniform(0, 5) * chance.wander(6)).clamp(min=9)
    edge = torch.where(chance.sometimes(_EDGE_SHARE), edge, STORED_SIDE)
    places[:, :, 1].clamp_(max=edge / (STORED_SIDE / 2))
    return sample(pictures, places)


def _misplace(x: Tensor, y: Tensor, chance: Chance) -> tuple[Tensor, Tensor]:
    """The tracker's errors: a fixed offset, drift, jitter and the odd jump."""
    drift, jitter = chance.mostly_small(2), chance.mostly_small(0.4)
    jumps = chance.sometimes(0.2) & chance.some_frames(0.02)

    def motion() -> Tensor:
        jumped = (3 * jumps * chance.jitter()).cumsum(dim=1)
        return drift * chance.wander(8) + jitter * chance.jitter() + jumped

    tilting = chance.sometimes(0.25) * chance.uniform(0, 0.07)  # a head, or a photograph
    x = x * (chance.ratio(0.9, 1.1) + tilting * chance.wander(6))
    y = y * (1 + tilting * (chance.wander(6) + y / 40 * chance.wander(6)))
    scale = chance.ratio(0.82, 1.2) * (0.012 * motion()).exp()
    angle = chance.uniform(-0.2, 0.2) + 0.015 * motion()
    cos, sin = scale * angle.cos(), scale * angle.sin()
    return (
        cos * x - sin * y + chance.uniform(-3.5, 3.5) + motion(),
        sin * x + cos * y + chance.uniform(-3.5, 3.5) + motion(),
    )


def _bend(chance: Chance) -> Tensor:
    """Another face's proportions, and the parallax of a head that moves."""
    moving = chance.mostly_small(1.2) * chance.wander(10, cells=3)
    return spread(chance.mostly_small(2.2) * chance.pattern(4), _CELLS) + spread(moving, _CELLS)


def compressed(pictures: Tensor, chance: Chance) -> Tensor:
    """Round the cosine transform of each block, as JPEG does."""
    order = torch.arange(CROP_SIDE, device=chance.device)
    block, wave = order // _BLOCK, order % _BLOCK
    basis = (math.pi * (wave + 0.5) * wave[:, None] / _BLOCK).cos() * (block == block[:, None])
    basis = basis / basis.norm(dim=1, keepdim=True)
    step = chance.uniform(2, 14) / 255 * (1 + 0.4 * (wave + wave[:, None]))
    return basis.T @ ((basis @ (pictures @ basis.T) / step).round() * step @ basis)


def photographed(pictures: Tensor, chance: Chance) -> Tensor:
    """Other light, a far face, motion blur that comes and goes, and noise. Returns 0 to 255."""
    dim = chance.sometimes(_DIM_SHARE)
    shade = (
        chance.mostly_small(0.5) * chance.pattern(3) + chance.mostly_small(0.03) * chance.jitter()
    )
    shade = shade + chance.mostly_small(0.08) * chance.wander(8, cells=3)
    gain = 255 * torch.where(dim, chance.ratio(0.25, 0.6), chance.ratio(0.5, 1.15))
    pictures = torch.addcmul(pictures, pictures * (1 - pictures), chance.uniform(-0.7, 0.9))
    pictures = pictures.mul_(spread(shade.exp() * gain, CROP_SIDE)).clamp_(max=255)

    softness = 0.25 + chance.mostly_small(1.4)
    grain = torch.where(dim, chance.uniform(1, 5), chance.mostly_small(7) * chance.sometimes(0.6))
    pictures.addcmul_(chance.jitter(CROP_SIDE), grain * softness.clamp(min=0.7))
    x, y = axes(CROP_SIDE, chance.device)
    # A little blur, taken the other way, sharpens: resampling has softened the stored crop.
    sharpen = torch.where(chance.sometimes(0.35), chance.uniform(1, 1.8), 0)
    softness = torch.where(sharpen > 0, 0.6, softness)

    def kernel() -> Tensor:
        smear = (chance.mostly_small(0.8) * chance.wander(3)).relu()
        blur = ((x - y) ** 2 / (-2 * (softness**2 + smear**2))).clamp_(min=-30).softmax(dim=-1)
        return blur.lerp_((x == y).float(), sharpen)

    return (kernel() @ pictures @ kernel().mT).clamp_(0, 255).round_()
