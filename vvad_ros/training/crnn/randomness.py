"""Random numbers, smooth fields and textures for a batch, made on its device.

Pictures are batch x time x rows x columns, from 0 to 1.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from vvad_ros.datasets.crop_store import STORED_SIDE


class BatchRandom:
    """Every result is batch x time x rows x columns, with axes of 1 where it does not vary."""

    def __init__(self, batch: int, length: int, device: torch.device) -> None:
        self.batch, self.length, self.device = batch, length, device

    @property
    def frames(self) -> Tensor:
        """Each frame's number."""
        return torch.arange(self.length, device=self.device).view(1, -1, 1, 1)

    def uniform(self, low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(self.batch, 1, 1, 1, device=self.device)

    def ratio(self, low: float, high: float) -> Tensor:
        """Uniform in its logarithm."""
        return self.uniform(math.log(low), math.log(high)).exp()

    def sometimes(self, share: float) -> Tensor:
        return self.uniform(0, 1) < share

    def some_sequences(self, share: float) -> tuple[Tensor, Tensor, "BatchRandom"]:
        """Rows to work on, which of them to keep the work for, and random numbers for them.

        The count is fixed, as a CUDA graph needs, and a rare effect costs only its share.
        """
        count = math.ceil(share * self.batch)
        rows = torch.rand(self.batch, device=self.device).argsort()[:count]
        theirs = BatchRandom(count, self.length, self.device)
        return rows, theirs.sometimes(share * self.batch / count), theirs

    def mostly_small(self, largest: float) -> Tensor:
        return largest * self.uniform(0, 1) ** 2

    def some_frames(self, share: float) -> Tensor:
        return torch.rand(self.batch, self.length, 1, 1, device=self.device) < share

    def jitter(self, side: int = 1) -> Tensor:
        """Normal, and new in every frame."""
        return torch.randn(self.batch, self.length, side, side, device=self.device)

    def wander(self, frames: int, cells: int = 1) -> Tensor:
        """About normal, and drifting smoothly to a new value in that many frames."""
        knots = torch.randn(self.batch, 1, self.length // frames + 3, cells**2, device=self.device)
        path = F.interpolate(knots, (self.length, cells**2), mode="bicubic")
        return path.view(self.batch, self.length, cells, cells)

    def pattern(self, cells: int) -> Tensor:
        """Normal, and the same in every frame."""
        return torch.randn(self.batch, 1, cells, cells, device=self.device)


def axes(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each column's x and each row's y, in pixels from the upper lip."""
    steps = torch.arange(side, device=device) - (side - 1) / 2
    return steps.view(1, 1, 1, -1), steps.view(1, 1, -1, 1)


def spread(cells: Tensor, side: int) -> Tensor:
    """A few values a side, interpolated over a picture; F.interpolate is slow on so many."""
    count, device = cells.shape[-1], cells.device
    places = torch.linspace(0, count - 1, side, device=device)
    tents = (1 - (places[:, None] - torch.arange(count, device=device)).abs()).clamp(min=0)
    return tents @ (cells @ tents.T)


def sample(pictures: Tensor, places: Tensor) -> Tensor:
    """`places` has x and then y on its third axis, from -1 to 1 across a picture."""
    grid = places.flatten(0, 1).permute(0, 2, 3, 1)
    sampled = F.grid_sample(pictures.flatten(0, 1)[:, None], grid, "bilinear", "border", False)
    return sampled.view(*pictures.shape[:2], *places.shape[-2:])


def sliding(texture: Tensor, x: Tensor, y: Tensor, zoom: Tensor) -> Tensor:
    """A still texture, magnified, and moved by x and y pixels in each frame."""
    across, down = axes(2, x.device)
    corners = torch.broadcast_tensors(
        2 * across - 2 * x / STORED_SIDE, 2 * down - 2 * y / STORED_SIDE
    )
    places = spread(torch.stack(corners, dim=2) / zoom[..., None], STORED_SIDE)
    return sample(texture.expand(-1, x.shape[1], -1, -1), places)


def scenery(random: BatchRandom) -> Tensor:
    """One picture for each sequence, of blotches with soft or hard edges."""
    texture = F.interpolate(random.pattern(12), STORED_SIDE, mode="bicubic")
    blotches = (texture * random.ratio(0.5, 8)).tanh()
    return (random.uniform(0, 1) + random.mostly_small(0.4) * blotches).clamp(0, 1)


def background(random: BatchRandom) -> Tensor:
    """Scenery that slides, as it does behind a tracked head."""
    x, y = (random.mostly_small(8) * random.wander(10) for _ in "xy")
    return sliding(scenery(random), x, y, random.ratio(1.2, 5))
