"""`core.sampling` in torch: every face is cut in one call, each from its own level of detail."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vvad_ros.core.pictures import MAX_SIDE
from vvad_ros.core.sampling import MAX_SPACING, Size

_LEVELS = MAX_SIDE.bit_length()


class _Level(NamedTuple):
    start: int  # of its pixels in the pyramid's memory
    width: int
    height: int
    block: int  # the camera's pixels across one of its own


class Pyramid:
    """An image and its halvings, end to end in one block of the device's memory.

    `cut` reads their sizes from a table on the device, so a graph that has recorded it serves
    every later image of up to `capacity` pixels.
    """

    def __init__(self, channels: int, capacity: int, device: str) -> None:
        self.capacity, self._device = capacity, device
        pinned = device == "cuda"
        self._staging = torch.empty(capacity * channels, dtype=torch.uint8, pin_memory=pinned)
        self._memory = torch.zeros(capacity * 4 // 3, channels, dtype=torch.uint8, device=device)
        self._table = torch.ones(_LEVELS, len(_Level._fields), dtype=torch.long, device=device)
        # Common sizes fall exactly on a limit, and single precision must not push them over it.
        limits = [MAX_SPACING * (1 + 1e-6) * 2**halvings for halvings in range(_LEVELS - 1)]
        self._max_spacings = torch.tensor(limits, device=device)
        self._levels: list[_Level] = []
        self._in_table: list[_Level] = []

    def load(self, pixels: np.ndarray, halvings: int = 0) -> None:
        """`pixels` are the camera's, halved that often already. Grey ones fill every channel."""
        height, width = pixels.shape[:2]
        staged = self._staging[: pixels.size].view(height, width, -1)
        staged.numpy()[:] = pixels.reshape(height, width, -1)
        self._levels = [_Level(0, width, height, 1 << halvings)]
        self._pixels(self._levels[0]).copy_(staged.to(self._device, non_blocking=True))

    def halve_for(self, spacing: float) -> None:
        """Make the levels that `cut` needs for samples up to `spacing` camera pixels apart."""
        levels = self._levels
        while spacing > MAX_SPACING * levels[-1].block and min(levels[-1][1:3]) > 1:
            levels.append(self._halve(levels[-1]))
        if levels != self._in_table:
            rows = [
                next((level for level in levels if level.block >= 1 << halvings), levels[-1])
                for halvings in range(_LEVELS)
            ]
            self._table.copy_(torch.tensor(rows), non_blocking=True)
            self._in_table = list(levels)

    def cut(self, places: Any, size: Size, black_outside: bool = False) -> Tensor:
        """From a `Pose` of tensors: places, rows, columns and channels. The edges repeat."""
        centre, spacing = (part.reshape(-1, 1, 1) for part in places)
        spacing = spacing / size[0]
        halvings = (torch.hypot(spacing.real, spacing.imag) > self._max_spacings).sum(2)
        start, sides, block = self._table[halvings][:, None].split([1, 2, 1], dim=3)
        across, down = (torch.arange(n, device=spacing.device) - (n - 1) / 2 for n in size)
        points = torch.view_as_real(centre + spacing * (across + down[:, None] * 1j)) / block - 0.5

        # The last two axes are x and y, and the nearest pixel on either side.
        before = points.floor()
        nearest = torch.stack([before, before + 1], dim=4).long()
        weights = torch.stack([before + 1 - points, points - before], dim=4)
        inside = torch.minimum(nearest.clamp(min=0), sides[..., None] - 1)
        if black_outside:
            weights = weights * (inside == nearest)
        (columns, rows), (x_weights, y_weights) = inside.unbind(3), weights.unbind(3)
        corners = self._memory[(start + rows * sides[..., :1])[..., None] + columns[..., None, :]]
        shares = y_weights[..., None] * x_weights[..., None, :]
        return (corners * shares[..., None]).sum((3, 4)).round()

    def _halve(self, level: _Level) -> _Level:
        """Each pixel is the rounded mean of four, as OpenCV has it."""
        start, width, height, block = level
        half = _Level(start + width * height, width // 2, height // 2, block * 2)
        pixels = self._pixels(level)[: 2 * half.height, : 2 * half.width]
        pairs = pixels[0::2].short() + pixels[1::2]
        self._pixels(half).copy_((pairs[:, 0::2] + pairs[:, 1::2] + 2) >> 2)
        return half

    def _pixels(self, level: _Level) -> Tensor:
        start, width, height, _ = level
        return self._memory[start : start + width * height].view(height, width, -1)
