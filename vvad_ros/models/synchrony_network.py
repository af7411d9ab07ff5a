"""The two networks that turn lips and a voice into cues, which agree when the two are in step."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vvad_ros.models.architectures import BANDS, CUE_CONTEXT, CUE_SIZE, CUE_STEPS, LIP_FEATURES

_WIDTH = 48
_REACH = 8  # earlier steps that the convolutions read
_TREND = CUE_CONTEXT - _REACH + 1  # steps in the mean that each input is compared with
_FLOOR = 0.003  # of the mean band's power; anything fainter is the room's


class CueNetwork(nn.Module):
    """From batch x steps x features to a unit vector for each step after the first `CUE_CONTEXT`.

    It reads only changes, so neither a face's shape nor a microphone's gain and tone count.
    """

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features
        self.layers = nn.Sequential(
            nn.Conv1d(features, _WIDTH, 3),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Conv1d(_WIDTH, _WIDTH, 3),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, _WIDTH, 3, dilation=2),
            nn.ReLU(),
            nn.Conv1d(_WIDTH, CUE_SIZE, 1),
        )

    def example(self, batch: int) -> tuple[Tensor, ...]:
        return (torch.ones(batch, CUE_CONTEXT + CUE_STEPS, self.features),)

    def forward(self, steps: Tensor) -> Tensor:
        steps = steps.transpose(1, 2)
        changes = self.changes(steps[..., _TREND - 1 :], F.avg_pool1d(steps, _TREND, 1))
        return F.normalize(self.layers(changes), dim=1).transpose(1, 2)

    def changes(self, values: Tensor, trend: Tensor) -> Tensor:
        raise NotImplementedError


class LipCues(CueNetwork):
    def __init__(self) -> None:
        super().__init__(LIP_FEATURES)

    def changes(self, values: Tensor, trend: Tensor) -> Tensor:
        return values - trend


class VoiceCues(CueNetwork):
    def __init__(self) -> None:
        super().__init__(BANDS)

    def changes(self, values: Tensor, trend: Tensor) -> Tensor:
        floor = (_FLOOR * trend.mean(dim=1, keepdim=True)).clamp(min=1e-10)
        return ((values + floor) / (trend + floor)).log() / 2
