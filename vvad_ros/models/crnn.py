"""The causal CRNN: convolutions over each mouth crop, then a GRU over time."""

import torch
from torch import Tensor, nn

from vvad_ros.faces.patch import CROP_SIDE, PREPROCESSING
from vvad_ros.models.stored import StoredNetwork

#: Typical values of the mesh's lip measurements, in face widths. The first is the inner gap.
LIP_MEANS = (0.034, 0.16, 0.372, 0.52)
LIP_SPREAD = 0.036

_NOISE_FLOOR = 3.0  # grey levels; keeps the normalisation from blowing up a flat or dark crop
_CHANGE_GAIN = 4.0  # brings the difference between frames to the size of the picture
_USUAL_INTERVAL = 0.04


def _block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]


class StreamingCrnn(StoredNetwork):
    """`forward` takes one step for a batch of faces; `sequences` runs the same layers to train."""

    preprocessing = PREPROCESSING

    def __init__(self, width: int = 16, state_size: int = 96, sees_cover: int = 0) -> None:
        """Without `sees_cover`, it takes every mouth to be in plain view."""
        super().__init__("crnn", width=width, state_size=state_size, sees_cover=sees_cover)
        self.trunk = nn.Sequential(
            *_block(2, width, size=5, stride=2),
            *_block(width, 2 * width, stride=2),
            *_block(2 * width, 2 * width),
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

    def example(self, batch: int) -> tuple[Tensor, ...]:
        return (
            torch.zeros(batch, 2, CROP_SIDE, CROP_SIDE, dtype=torch.uint8),
            torch.full((batch,), _USUAL_INTERVAL),
            torch.zeros(batch, self.gru.hidden_size),
        )

    def forward(self, pairs: Tensor, intervals: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        """Each face's previous and current crop, the seconds between them, and its state.

        Returns each face's probability of speaking, the gap between its lips, the probability that
        they are covered, and its next state.
        """
        logits, lips, cover, state = self.sequences(pairs, intervals[:, None], state[None])
        opening = (lips[:, 0, 0] * LIP_SPREAD + LIP_MEANS[0]).clamp(min=0)
        return logits[:, 0].sigmoid(), opening, cover[:, 0].sigmoid(), state[0]

    def sequences(
        self, crops: Tensor, intervals: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For each crop after the first: the logit of speech, the standardised lips and the logit
        of their being covered. Then the last state."""
        crops = crops.float()
        crops = crops - crops.mean(dim=(2, 3), keepdim=True)
        crops = crops / ((crops * crops).mean(dim=(2, 3), keepdim=True) + _NOISE_FLOOR**2).sqrt()
        now, change = crops[:, 1:], (crops[:, 1:] - crops[:, :-1]) * _CHANGE_GAIN
        # Channels last is the layout in which convolutions train fastest.
        features = self.trunk(torch.stack([now, change], dim=4).flatten(0, 1).permute(0, 3, 1, 2))
        features = features.float().unflatten(0, (-1, intervals.shape[1]))
        pace = (intervals / _USUAL_INTERVAL).log()
        with torch.autocast(crops.device.type, enabled=False):
            outputs, last = self.gru(torch.cat([features, pace[..., None]], dim=2), state)
            logits = self.head(outputs)[..., 0]
            cover = self.cover(features)[..., 0] if self.cover else torch.full_like(logits, -20)
            return logits, self.lips(features), cover, last
