"""Random numbers for a batch of sequences, made on its device without waiting for it."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


class Chance:
    """Every result is batch x time x rows x columns, with axes of 1 where it does not vary."""

    def __init__(self, batch: int, length: int, device: torch.device) -> None:
        self.batch, self.length, self.device = batch, length, device

    def uniform(self, low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(self.batch, 1, 1, 1, device=self.device)

    def ratio(self, low: float, high: float) -> Tensor:
        """Uniform in its logarithm."""
        return self.uniform(math.log(low), math.log(high)).exp()

    def sometimes(self, share: float) -> Tensor:
        return self.uniform(0, 1) < share

    def some_sequences(self, share: float) -> tuple[Tensor, Tensor, "Chance"]:
        """Rows to work on, which of them to keep the work for, and random numbers for them.

        The count is fixed, as a CUDA graph needs, and a rare effect costs only its share.
        """
        count = math.ceil(share * self.batch)
        rows = torch.rand(self.batch, device=self.device).argsort()[:count]
        theirs = Chance(count, self.length, self.device)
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
