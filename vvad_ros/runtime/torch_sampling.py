"""`faces.sampling` in torch: every face is cut in one call, each from its own level of detail."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from vvad_ros.faces.sampling import LONGEST_STEP, Size

_MOST_HALVINGS = 7


class Pyramid:
    """An image and its halvings in one tensor: the image, and under it a row of the others."""

    def __init__(self, planes: Tensor) -> None:
        """`planes` are channels, rows and columns."""
        channels, self._height, self._width = planes.shape
        self._last = min(_MOST_HALVINGS, min(self._height, self._width).bit_length() - 1)
        shape = (1, channels, self._height * 3 // 2 + 1, self._width + 1)
        self._sheet = torch.zeros(shape, device=planes.device)
        level = self._sheet[..., : self._height, : self._width].copy_(planes)
        for halvings in range(1, self._last + 1):
            level, left = F.avg_pool2d(level, 2), self._width - (self._width >> (halvings - 1))
            self._sheet[..., self._height :, left:][..., : level.shape[2], : level.shape[3]] = level

    def cut(self, places: Any, size: Size, black_outside: bool = False) -> Tensor:
        """From a `Pose` of tensors: channels, places, rows and columns. The edges repeat."""
        centre, step = (part.reshape(-1, 1, 1) for part in places)
        step = step / size[0]
        length = torch.hypot(step.real, step.imag)
        block = (length / LONGEST_STEP).log2().ceil().clamp(0, self._last).exp2()
        across, down = (torch.arange(n, device=step.device) - (n - 1) / 2 for n in size)
        points = centre + step * (across + down[:, None] * 1j)
        points = torch.view_as_real(points) / block[..., None] - 0.5
        last = torch.stack([self._width / block, self._height / block], dim=3).floor() - 1
        inside = torch.minimum(points.relu(), last)

        halved = block > 1
        left = (self._width - (2 * self._width / block).floor()) * halved
        x, y = inside[..., 0] + left, inside[..., 1] + self._height * halved
        rows, columns = self._sheet.shape[2:]
        grid = torch.stack([(2 * x + 1) / columns - 1, (2 * y + 1) / rows - 1], dim=3)
        cuts = F.grid_sample(self._sheet, grid.flatten(0, 1)[None], align_corners=False)
        cuts = cuts[0].unflatten(1, (-1, size[1]))
        if black_outside:
            fade = (1 - (points - inside).abs()).relu()
            cuts = cuts * fade[..., 0] * fade[..., 1]
        return cuts
