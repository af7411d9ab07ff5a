"""What the tracker and a camera do to a face."""

import math

import torch
from torch import Tensor

from vvad_ros.core.crops import CROP_SIDE
from vvad_ros.datasets.crop_store import STORED_SIDE
from vvad_ros.training.crnn.augment.randomness import BatchRandom, axes, sample, spread

_CELLS = 7  # a side, in the mesh that warps a crop
_BLOCK = 6  # pixels: a JPEG block on a face of the usual size
_DIM_SHARE = 0.15
_EDGE_SHARE = 0.12


def recut(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Stored crops in, live-sized crops out: mirrored, misplaced and bent."""
    x, y = (steps * (CROP_SIDE - 1) / (_CELLS - 1) for steps in axes(_CELLS, random.device))
    x, y = _misplace(x, y, random)
    x, y = x * (1 - 2 * random.sometimes(0.5)) + _bend(random), y + _bend(random)
    places = spread(torch.stack([x, y], dim=2) / (STORED_SIDE / 2), CROP_SIDE)
    # Past the image's lower edge, the tracker repeats the last row.
    edge = (random.uniform(12, 24) + random.uniform(0, 5) * random.wander(6)).clamp(min=9)
    edge = torch.where(random.sometimes(_EDGE_SHARE), edge, STORED_SIDE)
    places[:, :, 1].clamp_(max=edge / (STORED_SIDE / 2))
    return sample(pictures, places)


def _misplace(x: Tensor, y: Tensor, random: BatchRandom) -> tuple[Tensor, Tensor]:
    """The tracker's errors: a fixed offset, drift, jitter and the odd jump."""
    drift, jitter = random.mostly_small(2), random.mostly_small(0.4)
    jumps = random.sometimes(0.2) & random.some_frames(0.02)

    def motion() -> Tensor:
        jumped = (3 * jumps * random.jitter()).cumsum(dim=1)
        return drift * random.wander(8) + jitter * random.jitter() + jumped

    tilting = random.sometimes(0.25) * random.uniform(0, 0.07)  # a head, or a photograph
    x = x * (random.ratio(0.9, 1.1) + tilting * random.wander(6))
    y = y * (1 + tilting * (random.wander(6) + y / 40 * random.wander(6)))
    scale = random.ratio(0.82, 1.2) * (0.012 * motion()).exp()
    angle = random.uniform(-0.2, 0.2) + 0.015 * motion()
    cos, sin = scale * angle.cos(), scale * angle.sin()
    return (
        cos * x - sin * y + random.uniform(-3.5, 3.5) + motion(),
        sin * x + cos * y + random.uniform(-3.5, 3.5) + motion(),
    )


def _bend(random: BatchRandom) -> Tensor:
    """Another face's proportions, and the parallax of a head that moves."""
    moving = random.mostly_small(1.2) * random.wander(10, cells=3)
    return spread(random.mostly_small(2.2) * random.pattern(4), _CELLS) + spread(moving, _CELLS)


def compressed(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Round the cosine transform of each block, as JPEG does."""
    order = torch.arange(CROP_SIDE, device=random.device)
    block, wave = order // _BLOCK, order % _BLOCK
    basis = (math.pi * (wave + 0.5) * wave[:, None] / _BLOCK).cos() * (block == block[:, None])
    basis = basis / basis.norm(dim=1, keepdim=True)
    step = random.uniform(2, 14) / 255 * (1 + 0.4 * (wave + wave[:, None]))
    return basis.T @ ((basis @ (pictures @ basis.T) / step).round() * step @ basis)


def photographed(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Other light, a far face, motion blur that comes and goes, and noise. Returns 0 to 255."""
    dim = random.sometimes(_DIM_SHARE)
    shade = (
        random.mostly_small(0.5) * random.pattern(3) + random.mostly_small(0.03) * random.jitter()
    )
    shade = shade + random.mostly_small(0.08) * random.wander(8, cells=3)
    gain = 255 * torch.where(dim, random.ratio(0.25, 0.6), random.ratio(0.5, 1.15))
    pictures = torch.addcmul(pictures, pictures * (1 - pictures), random.uniform(-0.7, 0.9))
    pictures = pictures.mul_(spread(shade.exp() * gain, CROP_SIDE)).clamp_(max=255)

    softness = 0.25 + random.mostly_small(1.4)
    grain = torch.where(dim, random.uniform(1, 5), random.mostly_small(7) * random.sometimes(0.6))
    pictures.addcmul_(random.jitter(CROP_SIDE), grain * softness.clamp(min=0.7))
    x, y = axes(CROP_SIDE, random.device)
    # A little blur, taken the other way, sharpens: resampling has softened the stored crop.
    sharpen = torch.where(random.sometimes(0.35), random.uniform(1, 1.8), 0)
    softness = torch.where(sharpen > 0, 0.6, softness)

    def kernel() -> Tensor:
        smear = (random.mostly_small(0.8) * random.wander(3)).relu()
        blur = ((x - y) ** 2 / (-2 * (softness**2 + smear**2))).clamp_(min=-30).softmax(dim=-1)
        return blur.lerp_((x == y).float(), sharpen)

    return (kernel() @ pictures @ kernel().mT).clamp_(0, 255).round_()
