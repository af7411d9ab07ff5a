"""The causal CRNN: convolutions over each mouth crop, then a GRU over time."""

import torch
from torch import Tensor, nn

from vvad_ros.faces.crops import CROP_SIDE, MOUTH
from vvad_ros.models.stored import StoredNetwork

#: Typical values of the mesh's lip measurements, in face widths. The first is the inner gap.
LIP_MEANS = (0.034, 0.16, 0.372, 0.52)
LIP_SPREAD = 0.036

NOISE_FLOOR = 3.0  # grey levels; keeps the normalisation from blowing up a flat or dark crop
CHANGE_GAIN = 4.0  # brings the difference between frames to the size of the picture
USUAL_INTERVAL = 0.04
NEVER = -20.0  # the logit of a cover that a model cannot see


def _block(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]


class StreamingCrnn(StoredNetwork):
    """It trains on `sequences`. `CrnnStep` runs its layers live, a frame at a time."""

    preprocessing = MOUTH.preprocessing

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
