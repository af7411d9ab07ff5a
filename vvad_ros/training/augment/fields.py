"""Coordinates, smooth fields and textures. Pictures are batch x time x rows x columns, 0 to 1."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vvad_ros.training.chance import Chance
from vvad_ros.training.crops import STORED_SIDE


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


def scenery(chance: Chance) -> Tensor:
    """One picture for each sequence, of blotches with soft or hard edges."""
    texture = F.interpolate(chance.pattern(12), STORED_SIDE, mode="bicubic")
    blotches = (texture * chance.ratio(0.5, 8)).tanh()
    return (chance.uniform(0, 1) + chance.mostly_small(0.4) * blotches).clamp(0, 1)


def background(chance: Chance) -> Tensor:
    """Scenery that slides, as it does behind a tracked head."""
    x, y = (chance.mostly_small(8) * chance.wander(10) for _ in "xy")
    return sliding(scenery(chance), x, y, chance.ratio(1.2, 5))
