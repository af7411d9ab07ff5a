"""One step of a trained CRNN, in as few operations as it takes: each has a fixed cost."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from vvad_ros.faces.crops import CROP_SIDE
from vvad_ros.models.crnn import (
    CHANGE_GAIN,
    LIP_MEANS,
    LIP_SPREAD,
    NEVER,
    NOISE_FLOOR,
    USUAL_INTERVAL,
    StreamingCrnn,
)

_HEADROOM = 10  # deviations above a channel's mean that it all but never passes


class CrnnStep(nn.Module):
    """All that is linear is folded into a neighbouring layer. `trunk` may be in any precision."""

    def __init__(self, model: StreamingCrnn) -> None:
        super().__init__()
        layers: list[Any] = list(model.eval().requires_grad_(False).trunk)
        blocks = [(layers[n - 1], m) for n, m in enumerate(layers) if isinstance(m, nn.BatchNorm2d)]
        convolutions = [fuse_conv_bn_eval(*block) for block in blocks]
        now, change = convolutions[0].weight.unbind(1)
        change = change * CHANGE_GAIN
        convolutions[0].weight.copy_(torch.stack([-change, now + change], dim=1))
        hidden = (layer for convolution in convolutions for layer in (convolution, nn.ReLU()))
        self.trunk = nn.Sequential(*hidden, *layers[3 * len(blocks) :])
        self.convolutions = convolutions
        #: The highest output of each convolution, as its batch norm learned it.
        self.ceilings = [float((n.bias + _HEADROOM * n.weight.abs()).max()) for _, n in blocks]

        size = model.gru.hidden_size
        self.cell = nn.GRUCell(size + 1, size)
        self.cell.load_state_dict({k[:-3]: v for k, v in model.gru.state_dict().items()})
        self.head, self.shape = model.head, nn.Linear(size, 2)  # the lips' gap, and their cover
        self.requires_grad_(False).eval()
        self.shape.weight[0] = model.lips.weight[0] * LIP_SPREAD
        self.shape.bias[0] = model.lips.bias[0] * LIP_SPREAD + LIP_MEANS[0]
        self.shape.weight[1] = model.cover.weight[0] if model.cover else 0
        self.shape.bias[1] = model.cover.bias[0] if model.cover else NEVER

    @classmethod
    def load(cls, path: Path) -> "CrnnStep":
        return cls(StreamingCrnn.load(path))

    def example(self, batch: int) -> tuple[Tensor, ...]:
        return (
            torch.zeros(batch, 2, CROP_SIDE, CROP_SIDE, dtype=torch.uint8),
            torch.full((batch, 1), USUAL_INTERVAL),
            torch.zeros(batch, self.cell.hidden_size),
        )

    def forward(self, pairs: Tensor, intervals: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Each face's previous and current crop, the seconds between them, and its state.

        Returns a row for each face, of its probability of speaking, the gap between its lips and
        the probability that they are covered. Then its next state.
        """
        pairs = F.layer_norm(pairs.float(), (CROP_SIDE, CROP_SIDE), eps=NOISE_FLOOR**2)
        features = self.trunk(pairs.to(next(self.trunk.parameters()).dtype)).float()
        state = self.cell(torch.cat([features, (intervals / USUAL_INTERVAL).log()], dim=1), state)
        gap, cover = self.shape(features).split(1, dim=1)
        return torch.cat([self.head(state).sigmoid(), gap.relu(), cover.sigmoid()], dim=1), state
