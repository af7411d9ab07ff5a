"""Pyramidal Lucas-Kanade in torch, as OpenCV does it, but for a fixed number of iterations."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vvad_ros.runtime.engine import FLOW_HALVINGS, FLOW_ITERATIONS, FLOW_WINDOW

_LEAST_TEXTURE = 0.1024  # OpenCV's least eigenvalue, in squared grey levels a pixel


class LucasKanade(nn.Module):
    blur: Tensor
    slopes: Tensor
    window: Tensor

    def __init__(self) -> None:
        super().__init__()
        bell = torch.tensor([1.0, 4, 6, 4, 1]) / 16
        same, smooth, slope = torch.tensor([[0.0, 1, 0], [3 / 16, 10 / 16, 3 / 16], [-0.5, 0, 0.5]])
        kernels = [same.outer(same), smooth.outer(slope), slope.outer(smooth)]
        offsets = torch.arange(FLOW_WINDOW) - (FLOW_WINDOW - 1) / 2
        self.register_buffer("blur", bell.outer(bell)[None, None])
        self.register_buffer("slopes", torch.stack(kernels)[:, None])
        self.register_buffer("window", torch.cartesian_prod(offsets, offsets))

    def forward(
        self, before: Tensor, after: Tensor, points: Tensor, guesses: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Where each patch's points went, sought from `guesses`, and whether each was found."""
        # Whole grey levels around zero are exact in any precision that a GPU may convolve in.
        levels = [torch.stack([before, after]).flatten(0, 1)[:, None] - 128.0]
        for _ in range(FLOW_HALVINGS):
            levels.append(F.conv2d(F.pad(levels[-1], (2,) * 4, "reflect"), self.blur, stride=2))
        starts, ends = torch.view_as_real(points), torch.view_as_real(guesses)
        for halvings, level in reversed(list(enumerate(levels))):
            scale = 1 << halvings
            first, second = level.chunk(2)
            ends, textured = self._refine(first, second, starts / scale, ends / scale)
            ends = ends * scale
        return torch.view_as_complex(ends), textured

    def _refine(
        self, before: Tensor, after: Tensor, starts: Tensor, ends: Tensor
    ) -> tuple[Tensor, Tensor]:
        rows, columns = before.shape[2:]

        def to_grid(pixels: Tensor) -> Tensor:  # a length, from pixels to `grid_sample`'s units
            return (
                torch.stack([pixels[..., 0] / (columns - 1), pixels[..., 1] / (rows - 1)], -1) * 2
            )

        def sample(planes: Tensor, grid: Tensor, outside: str) -> Tensor:
            return F.grid_sample(planes, grid, padding_mode=outside, align_corners=True)

        window = to_grid(self.window) - 1
        planes = F.conv2d(F.pad(before, (1,) * 4, "reflect"), self.slopes)
        grid = to_grid(starts)[:, :, None] + window
        template = sample(planes[:, :1], grid, "reflection")
        dx, dy = sample(planes[:, 1:], grid, "zeros").unbind(1)
        xx, xy, yy = torch.stack([dx * dx, dx * dy, dy * dy]).sum(3, keepdim=True)
        least = (xx + yy) / 2 - torch.hypot((xx - yy) / 2, xy)
        textured = least > _LEAST_TEXTURE * FLOW_WINDOW**2
        # Each pixel's difference moves its point by this much.
        gains = torch.stack([yy * dx - xy * dy, xx * dy - xy * dx], dim=3)
        gains = gains * (textured / (xx * yy - xy * xy).clamp(min=1))[..., None]

        grid, grid_gains = to_grid(ends)[:, :, None] + window, to_grid(gains)
        total = torch.zeros_like(template)
        for _ in range(FLOW_ITERATIONS):
            difference = template - sample(after, grid, "reflection")
            grid = grid + difference.transpose(1, 2) @ grid_gains
            total += difference
        return ends + (total.transpose(1, 2) @ gains)[:, :, 0], textured[..., 0]
