"""Making a few hundred frontal faces look like many more: turned, covered, far, dim and shaken."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from vvad_ros.datasets.crop_store import STORED_SIDE
from vvad_ros.training.crnn.acting import chewing, laughing, smiling, yawning
from vvad_ros.training.crnn.camera import compressed, photographed, recut, shaded, smeared
from vvad_ros.training.crnn.randomness import (
    BatchRandom,
    axes,
    background,
    scenery,
    sliding,
    spread,
)

_Change = Callable[[Tensor, BatchRandom], Tensor]

_ACTED_SHARES = {chewing: 0.08, laughing: 0.04, yawning: 0.06}
_COVERED_SHARE = 0.12
_SHADED_SHARE = 0.16
_SMEARED_SHARE = 0.33
_COMPRESSED_SHARE = 0.18


def augment(crops: Tensor, random: BatchRandom) -> tuple[Tensor, Tensor, Tensor]:
    """Stored crops in. Out come live-sized ones, the share of the lips hidden in each, and which
    sequences' lips no longer move as the mesh measured them."""
    pictures = crops / 255
    acted = torch.zeros(len(crops), dtype=torch.bool, device=random.device)
    for act, share in _ACTED_SHARES.items():
        acted |= _change_some(pictures, act, share, random)
    for change, share in ((smiling, 0.25), (cut_out, 0.18), (turned, 0.31), (crowded, 0.12)):
        _change_some(pictures, change, share, random)

    rows, kept, theirs = random.some_sequences(_COVERED_SHARE)
    changed, shares = covered(pictures[rows], theirs)
    pictures[rows] = changed.where(kept, pictures[rows])
    hidden = torch.zeros(crops.shape[:2], device=random.device)
    hidden[rows] = shares * kept[..., 0, 0]

    _change_some(pictures, shaded, _SHADED_SHARE, random)
    _change_some(pictures, smeared, _SMEARED_SHARE, random)
    pictures = recut(pictures, random)
    _change_some(pictures, compressed, _COMPRESSED_SHARE, random)
    return photographed(pictures, random), hidden, acted


def _change_some(pictures: Tensor, change: _Change, share: float, random: BatchRandom) -> Tensor:
    """`share` is of the sequences. Returns whether each was changed."""
    rows, kept, theirs = random.some_sequences(share)
    before = pictures.index_select(0, rows)
    pictures.index_copy_(0, rows, change(before, theirs).where(kept, before))
    return kept.new_zeros(len(pictures)).index_copy_(0, rows, kept.flatten())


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
    start = random.uniform(-0.8, 0.8) * random.length
    stop = start.relu() + random.uniform(0.2, 1.2) * random.length
    away = ((start - random.frames).relu() + (random.frames - stop).relu()) * random.uniform(6, 30)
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
