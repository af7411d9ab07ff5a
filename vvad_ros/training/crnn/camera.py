"""What light, a moving camera and the tracker do to a sequence of mouth crops."""

import math

import torch
from torch import Tensor

from vvad_ros.core.crops import CROP_SIDE
from vvad_ros.datasets.crop_store import STORED_SIDE
from vvad_ros.training.crnn.randomness import BatchRandom, axes, sample, spread

_CELLS = 7  # a side, in the mesh that warps a crop
_LIGHT_CELLS = 16  # the same, in a field of light
_BLOCK = 6  # pixels: a JPEG block on a face of the usual size
_DIM_SHARE = 0.15
_EDGE_SHARE = 0.12
_WOBBLE_SHARE = 0.1
_LONGEST_SMEAR = 20  # pixels; the tracker says can't tell from about there


def shaded(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Light that moves over the face: the shadows of posts or of leaves, or bands of flicker."""
    x, y = (n * (STORED_SIDE - 1) / (_LIGHT_CELLS - 1) for n in axes(_LIGHT_CELLS, random.device))

    def wave() -> Tensor:
        angle = random.uniform(0, 2 * math.pi)
        cycles = (x * angle.cos() + y * angle.sin()) / random.ratio(50, 300)
        cycles = cycles + random.ratio(0.02, 0.4) * random.frames + random.uniform(0, 1)
        return (2 * math.pi * cycles).sin()

    field = wave() + random.sometimes(0.4) * (wave() + wave())
    shadow = (0.5 + spread(field * random.ratio(0.4, 4), STORED_SIDE)).clamp(0, 1)
    return pictures * (1 - random.uniform(0.1, 0.65) * shadow)


def smeared(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Motion blur along a line that changes in every frame, as on a robot that vibrates, walks and
    pans. The flow follows a smeared face less exactly, so it is also displaced along that line."""
    quick = random.uniform(0, 1).sqrt()

    def vibration() -> Tensor:
        return quick * random.jitter() + (1 - quick**2).sqrt() * random.wander(2)

    pan = random.sometimes(0.3) * 14 * (random.wander(5) - 0.7).relu()
    strength = random.uniform(0.5, 7)
    across = strength * random.uniform(0.2, 1) * vibration() + pan
    down = strength * random.uniform(0.4, 1) * vibration()
    across, down = (length.clamp(-_LONGEST_SMEAR, _LONGEST_SMEAR) for length in (across, down))

    # In the spectrum, a line of any length and angle is one product. What wraps around the
    # picture's edges falls mostly in the margin, which `recut` drops.
    columns = torch.fft.rfftfreq(STORED_SIDE, device=random.device)
    rows = torch.fft.fftfreq(STORED_SIDE, device=random.device)[:, None]
    angle = math.pi * (across * columns + down * rows) + 1e-6
    gain, phase = angle.sin() / angle, 2 * angle * random.mostly_small(0.15) * random.jitter()
    line = torch.view_as_complex(torch.stack([gain * phase.cos(), gain * phase.sin()], dim=-1))
    return torch.fft.irfft2(torch.fft.rfft2(pictures) * line).clamp(0, 1)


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
    """The tracker's errors: a fixed offset, drift, jitter, wobble and the odd jump."""
    drift, jitter = random.mostly_small(2), random.mostly_small(0.4)
    jumps = random.sometimes(0.2) & random.some_frames(0.02)

    def motion() -> Tensor:
        jumped = (3 * jumps * random.jitter()).cumsum(dim=1)
        return drift * random.wander(8) + jitter * random.jitter() + jumped

    tilting = random.sometimes(0.25) * random.uniform(0, 0.07)  # a head, or a photograph
    x = x * (random.ratio(0.9, 1.1) + tilting * random.wander(6))
    y = y * (1 + tilting * (random.wander(6) + y / 40 * random.wander(6)))
    # Under a rolling shutter, vibration moves the mouth's rows against those of the eyes.
    wobble, rows = random.sometimes(_WOBBLE_SHARE) * random.uniform(0.2, 1.3), 1 + y / 28
    x, y = x + 0.5 * wobble * rows * random.jitter(), y + wobble * rows * random.jitter()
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
