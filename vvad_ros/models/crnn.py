"""The causal CRNN: convolutions over each mouth crop, then a GRU over time."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from vvad_ros.core.crops import CROP_SIDE, MOUTH
from vvad_ros.models.stored import StoredNetwork

#: Typical values of the mesh's lip measurements, in face widths. The first is the inner gap.
LIP_MEANS = (0.034, 0.16, 0.372, 0.52)
LIP_SPREAD = 0.036

NOISE_FLOOR = 3.0  # grey levels; keeps the normalisation from blowing up a flat or dark crop
CHANGE_GAIN = 4.0  # brings the difference between frames to the size of the picture
USUAL_INTERVAL = 0.04
NEVER = -20.0  # the logit of a cover that a model cannot see

_HEADROOM = 10  # deviations above a channel's mean that it all but never passes


def _block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]


class StreamingCrnn(StoredNetwork):
    """It trains on `sequences`. `LiveCrnn` runs its layers live, a frame at a time."""

    preprocessing = MOUTH.preprocessing

    def __init__(
        self, width: int = 16, state_size: int = 96, sees_cover: int = 0, slim: int = 0
    ) -> None:
        """Without `sees_cover`, it takes every mouth to be in plain view. A `slim` one lacks the
        costliest convolution. The defaults are for checkpoints that name neither."""
        super().__init__(
            "crnn", width=width, state_size=state_size, sees_cover=sees_cover, slim=slim
        )
        self.trunk = nn.Sequential(
            *_block(2, width, size=5, stride=2),
            *_block(width, 2 * width, stride=2),
            *([] if slim else _block(2 * width, 2 * width)),
            *_block(2 * width, 4 * width, stride=2),
            *_block(4 * width, 4 * width),
            *_block(4 * width, 4 * width, stride=2),
            nn.Flatten(),
            nn.Dropout(0.1),
            nn.Linear(4 * width * (CROP_SIDE // 16) ** 2, state_size),
            nn.ReLU(),
        )
        self.gru = nn.GRU(state_size + 1, state_size, batch_first=True)
        self.head = nn.Linear(state_size, 1)
        self.lips = nn.Linear(state_size, 2 * len(LIP_MEANS))  # their shape, then their motion
        self.cover = nn.Linear(state_size, 1) if sees_cover else None

    def sequences(
        self, crops: Tensor, intervals: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For each crop after the first: the logit of speech, the standardised lips and the logit
        of their being covered. Then the last state."""
        crops = crops.float()
        crops = crops - crops.mean(dim=(2, 3), keepdim=True)
        crops = crops / ((crops * crops).mean(dim=(2, 3), keepdim=True) + NOISE_FLOOR**2).sqrt()
        now, change = crops[:, 1:], (crops[:, 1:] - crops[:, :-1]) * CHANGE_GAIN
        # Channels last is the layout in which convolutions train fastest.
        features = self.trunk(torch.stack([now, change], dim=4).flatten(0, 1).permute(0, 3, 1, 2))
        features = features.float().unflatten(0, (-1, intervals.shape[1]))
        pace = (intervals / USUAL_INTERVAL).log()
        with torch.autocast(crops.device.type, enabled=False):
            outputs, last = self.gru(torch.cat([features, pace[..., None]], dim=2), state)
            logits = self.head(outputs)[..., 0]
            cover = self.cover(features)[..., 0] if self.cover else torch.full_like(logits, NEVER)
            return logits, self.lips(features), cover, last


class LiveCrnn(nn.Module):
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
        self.lips = model.lips
        self.requires_grad_(False).eval()
        self.shape.weight[0] = model.lips.weight[0] * LIP_SPREAD
        self.shape.bias[0] = model.lips.bias[0] * LIP_SPREAD + LIP_MEANS[0]
        self.shape.weight[1] = model.cover.weight[0] if model.cover else 0
        self.shape.bias[1] = model.cover.bias[0] if model.cover else NEVER

    @classmethod
    def load(cls, path: Path) -> "LiveCrnn":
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
        the probability that they are covered, and its standardised lips. Then its next state.
        """
        pairs = F.layer_norm(pairs.float(), (CROP_SIDE, CROP_SIDE), eps=NOISE_FLOOR**2)
        features = self.trunk(pairs.to(next(self.trunk.parameters()).dtype)).float()
        state = self.cell(torch.cat([features, (intervals / USUAL_INTERVAL).log()], dim=1), state)
        gap, cover = self.shape(features).split(1, dim=1)
        readings = [self.head(state).sigmoid(), gap.relu(), cover.sigmoid(), self.lips(features)]
        return torch.cat(readings, dim=1), state
