"""Other heads and poses, made from a stored crop."""

import torch
from torch import Tensor

from vvad_ros.datasets.crop_store import STORED_SIDE
from vvad_ros.training.crnn.augment.randomness import BatchRandom, axes, background, sample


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
