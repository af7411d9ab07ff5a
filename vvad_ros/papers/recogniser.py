"""The neural recognisers: a trunk on each picture, and no, one or two GRUs over a window."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from vvad_ros.core.crops import MOUTH_BOX
from vvad_ros.models.architectures import ARCHITECTURES
from vvad_ros.models.stored import StoredNetwork
from vvad_ros.papers.trunks import Backbone, cnn3, three_layers, vgg9

_UNITS = 1024
_TRUNKS: dict[str, Callable[[], tuple[list[nn.Module], int]]] = {
    "cnn3": cnn3,
    "vgg9": vgg9,
    "crnn-encoder": lambda: three_layers(48),
    "crnn-encoder-stride2": lambda: three_layers(48, stride=2),
    "crnn-encoder-decoder": lambda: three_layers(48),
}


class Recogniser(StoredNetwork):
    preprocessing = MOUTH_BOX.preprocessing

    def __init__(self, name: str, length: int = 0, backbone: str = "", side: int = 0) -> None:
        """A `length` of 0 is the paper's best. A CNN-RNN needs a `backbone`, and its `side`."""
        self.length = length or ARCHITECTURES[name].length
        super().__init__(name, length=self.length)
        self.trunk: nn.Module
        if name.startswith("cnn-rnn"):
            self.trunk = Backbone(backbone, side)
            self.architecture |= {"backbone": backbone, "side": side}
            features = self.trunk.features
        else:
            layers, features = _TRUNKS[name]()
            self.trunk = nn.Sequential(*layers)
        self.decodes = name.endswith("decoder")
        sizes = [features] if "encoder" in name else []  # of each GRU's input
        if self.decodes:
            sizes.append(_UNITS)
        self.grus = nn.ModuleList(nn.GRU(size, _UNITS, batch_first=True) for size in sizes)
        self.norms = nn.ModuleList(
            nn.BatchNorm1d(_UNITS) if self.decodes else nn.Identity() for _ in sizes
        )
        self.head = nn.Linear(_UNITS, 2)
        # Whether the window has begun, and the features of all its pictures.
        self.state_size = self.architecture["state_size"] = 1 + self.length * features

    @classmethod
    def of(cls, architecture: Mapping[str, Any]) -> "Recogniser":
        return cls(**{key: value for key, value in architecture.items() if key != "state_size"})

    def count_parameters(self) -> int:
        """As Keras does, with the batch norms' running statistics."""
        statistics = (buffer for name, buffer in self.named_buffers() if ".running_" in name)
        return sum(weight.numel() for weight in (*self.parameters(), *statistics))

    def classify(self, features: Tensor) -> Tensor:
        """From windows of features to the logits of silence and speech in each of their frames."""
        for gru, norm in zip(self.grus, self.norms, strict=True):
            features = norm(gru(features)[0].transpose(1, 2)).transpose(1, 2)
        return self.head(features)

    def example(self, batch: int) -> tuple[Tensor, ...]:
        pairs = torch.zeros(batch, 2, *MOUTH_BOX.size[::-1], dtype=torch.uint8)
        return pairs, torch.zeros(batch, 1), torch.zeros(batch, self.state_size)

    def forward(self, pairs: Tensor, intervals: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The live step. The trunk runs once for each picture, and the GRUs on the whole window.

        A face's first picture fills its window.
        """
        newest, begun = self.trunk(pairs[:, 1])[:, None], state[:, :1]
        before = state[:, 1:].reshape(-1, self.length, (self.state_size - 1) // self.length)
        window = torch.cat([torch.where(begun[..., None] > 0, before, newest), newest], 1)[:, 1:]
        probability, nothing = self.classify(window)[:, -1].softmax(1)[:, 1:], intervals * 0
        state = torch.cat([nothing + 1, window.flatten(1)], 1)
        return torch.cat([probability, nothing, nothing], 1), state
