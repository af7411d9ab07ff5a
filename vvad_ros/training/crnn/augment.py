"""Making a few hundred frontal faces look like many more: turned, covered, far, dim and shaken."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from vvad_ros.core.crops import CROP_SIDE
from vvad_ros.datasets.crop_store import STORED_SIDE
from vvad_ros.training.crnn.randomness import (
    BatchRandom,
    axes,
    background,
    sample,
    scenery,
    sliding,
    spread,
)

_Change = Callable[[Tensor, BatchRandom], Tensor]

_COVERED_SHARE = 0.12
_COMPRESSED_SHARE = 0.18

_CELLS = 7  # a side, in the mesh that warps a crop
_BLOCK = 6  # pixels: a JPEG block on a face of the usual size
_DIM_SHARE = 0.15
_EDGE_SHARE = 0.12


def augment(crops: Tensor, random: BatchRandom) -> tuple[Tensor, Tensor]:
    """Stored crops in. Out come live-sized ones, and the share of the lips hidden in each."""
    pictures = crops / 255
    for change, share in ((smiling, 0.25), (cut_out, 0.18), (turned, 0.31), (crowded, 0.12)):
        _change_some(pictures, change, share, random)

    rows, kept, theirs = random.some_sequences(_COVERED_SHARE)
    changed, shares = covered(pictures[rows], theirs)
    pictures[rows] = changed.where(kept, pictures[rows])
    hidden = torch.zeros(crops.shape[:2], device=random.device)
    hidden[rows] = shares * kept[..., 0, 0]

    pictures = recut(pictures, random)
    _change_some(pictures, compressed, _COMPRESSED_SHARE, random)
    return photographed(pictures, random), hidden


def _change_some(pictures: Tensor, change: _Change, share: float, random: BatchRandom) -> None:
    """`share` is of the sequences."""
    rows, kept, theirs = random.some_sequences(share)
    before = pictures.index_select(0, rows)
    pictures.index_copy_(0, rows, change(before, theirs).where(kept, before))


def smiling(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Pull the corners of the mouth up and out or, less often, down and in."""
    x, y = axes(STORED_SIDE, random.device)
    smile = random.uniform(-0.3, 1) * (0.7 + 0.3 * random.wander(20))
    pull = smile * (-((x / 22) ** 2) - (y / 14) ** 2).exp()
    places = torch.stack([x * (1 - 0.3 * pull), y + 7 * pull * (x / 14) ** 2], dim=2)
    return sample(pictures, places / (STORED_SIDE / 2))


def turned(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Lay the face on a model of a head, and turn it by up to 80 degrees."""
    x, _ = axes(STORED_SIDE, random.device)
    yaw = (random.uniform(0, 1.3) + random.mostly_small(0.3) * random.wander(12)).clamp(0, 1.4)
    # Along a row from the near cheek, a point is hidden if an earlier one reaches further.
    seen = (x * yaw.cos() + _depth(pictures, random) * yaw.sin()).cummax(dim=-1).values
    after = torch.searchsorted(seen, x.expand_as(seen).contiguous()).clamp(1, STORED_SIDE - 1)
    left, right = seen.gather(-1, after - 1), seen.gather(-1, after)
    share = ((x - left) / (right - left + 1e-4)).clamp(0, 1)
    face = torch.lerp(pictures.gather(-1, after - 1), pictures.gather(-1, after), share)
    return torch.lerp(face, background(random), (x - seen[..., -1:]).clamp(0, 1))


def _depth(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Pixels in front of the mouth: cheeks, a nose, a chin, and lips with a dark hollow between."""
    x, y = axes(STORED_SIDE, random.device)
    radius = random.uniform(32, 40) * (1 - (y.clamp(min=0) / 55) ** 2)
    cheeks = random.uniform(28, 42) * ((1 - (x / radius) ** 2).clamp(min=0).sqrt() - 1)
    ridge = (y + 14) / torch.where(y < -14, 16, 5)
    nose = random.uniform(8, 14) * (-((x / 6) ** 2) - ridge**2).exp()
    chin = random.uniform(0, 0.35) * (y - 8).relu() + 2 * (y - random.uniform(24, 32)).relu()
    mouth = (-((x / 14) ** 4) - ((y - 3) / 8) ** 4).exp()
    skin = pictures[..., 20:44, 16:48].mean(dim=(2, 3), keepdim=True) + 0.004
    hollow = random.uniform(4, 16) * mouth * (1 - pictures / skin).relu()
    return cheeks + nose - chin + 2.5 * mouth - hollow


def cut_out(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Black, or other scenery, outside the jaw."""
    x, y = axes(STORED_SIDE, random.device)
    reach = torch.hypot(x / random.uniform(28, 40), (y + 24) / random.uniform(42, 54))
    outside = ((reach - 1) * 30).clamp(0, 1)
    return torch.lerp(pictures, background(random) * random.sometimes(0.4), outside)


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
