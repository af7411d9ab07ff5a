"""Which sequences get which change, and in what order."""

from collections.abc import Callable

import torch
from torch import Tensor

from vvad_ros.training.crnn.augment import camera, head, obstacles
from vvad_ros.training.crnn.augment.randomness import BatchRandom

_Change = Callable[[Tensor, BatchRandom], Tensor]

#: Each change to a stored crop, and the share of sequences that get it.
_SCENE: dict[_Change, float] = {
    head.smiling: 0.25,
    head.cut_out: 0.18,
    head.turned: 0.31,
    obstacles.crowded: 0.12,
}
_COVERED_SHARE = 0.12
_COMPRESSED_SHARE = 0.18


def augment(crops: Tensor, random: BatchRandom) -> tuple[Tensor, Tensor]:
    """Stored crops in. Out come live-sized ones, and the share of the lips hidden in each."""
    pictures = crops / 255
    for change, share in _SCENE.items():
        _change_some(pictures, change, share, random)

    rows, kept, theirs = random.some_sequences(_COVERED_SHARE)
    covered, shares = obstacles.covered(pictures[rows], theirs)
    pictures[rows] = covered.where(kept, pictures[rows])
    hidden = torch.zeros(crops.shape[:2], device=random.device)
    hidden[rows] = shares * kept[..., 0, 0]

    pictures = camera.recut(pictures, random)
    _change_some(pictures, camera.compressed, _COMPRESSED_SHARE, random)
    return camera.photographed(pictures, random), hidden


def _change_some(pictures: Tensor, change: _Change, share: float, random: BatchRandom) -> None:
    rows, kept, theirs = random.some_sequences(share)
    before = pictures.index_select(0, rows)
    pictures.index_copy_(0, rows, change(before, theirs).where(kept, before))
