"""What the CRNN is asked to learn from a batch."""

import functools
import sys
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.training.crnn.augment.randomness import BatchRandom
from vvad_ros.training.crnn.augment.recipe import augment
from vvad_ros.training.crnn.sampler import Batch, edge_weights

_LIP_WEIGHT = 1.0
_LIP_MOTION_WEIGHT = 3.0
_COVER_WEIGHT = 0.5
_IN_VIEW, _COVERED = 0.3, 0.75  # shares of the lips hidden; between them, neither is asked for


def loss_on(crnn: StreamingCrnn, batch: Batch) -> Tensor:
    """Asking the trunk for the lips' shape and motion, which the mesh gives for every frame,
    teaches it more than one label a frame could."""
    device, (count, length) = batch.crops.device, batch.speaking.shape
    crops, hidden = augment(batch.crops, BatchRandom(count, length, device))
    with torch.autocast(device.type, torch.bfloat16, _has_bfloat16(device), cache_enabled=False):
        logits, lips, cover, _ = crnn.sequences(crops, batch.intervals[:, 1:])
    weights = batch.weights * edge_weights(batch.speaking) * (1 - hidden)
    true_lips = batch.lips.where(hidden[..., None] < _IN_VIEW, torch.nan)
    # No label says when a real hand hides a silent mouth, so the network may insist that one does.
    doubt = F.pad(cover.detach().sigmoid(), (1, 0)) * (1 - batch.speaking)
    cover_weights = (hidden > _COVERED) + (hidden < _IN_VIEW) * (1 - doubt)
    shape, motion = lips.chunk(2, dim=2)
    return (
        _cross_entropy(logits, batch.speaking, weights)
        + _LIP_WEIGHT * _error_where_known(shape, true_lips[:, 1:])
        + _LIP_MOTION_WEIGHT * _error_where_known(motion, 2 * true_lips.diff(dim=1))
        + _COVER_WEIGHT * _cross_entropy(cover, hidden > _COVERED, cover_weights)
    )


@functools.cache
def _has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than full precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return sys.platform == "linux" and "avx512_bf16" in Path("/proc/cpuinfo").read_text()


def _cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, truth[:, 1:].float(), weights[:, 1:].float())


def _error_where_known(guess: Tensor, truth: Tensor) -> Tensor:
    errors = F.smooth_l1_loss(guess, truth.nan_to_num(), reduction="none", beta=0.5)
    return (errors * truth.isfinite()).mean()
