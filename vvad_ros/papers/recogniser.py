"""The neural recognisers: a trunk on each picture, and no, one or two GRUs over a window."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vvad_ros.core.crops import MOUTH_BOX
from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.architectures import ARCHITECTURES, optional
from vvad_ros.models.crnn import NOISE_FLOOR
from vvad_ros.models.stored import StoredNetwork

_POOL = 0
_VGG = (64, _POOL, 128, _POOL, 256, 256, _POOL, 512, 512, _POOL)
_CONTRAST = 0.2  # of a picture for a backbone, on its scale from 0 to 1


class Prepare(nn.Module):
    """Grey crops to squares, of even brightness and contrast."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, crops: Tensor) -> Tensor:
        pictures = F.interpolate(crops[:, None].float(), self.side, mode="bilinear")
        return F.layer_norm(pictures, (self.side, self.side), eps=NOISE_FLOOR**2)


def three_layers(side: int, stride: int = 1) -> tuple[list[nn.Module], int]:
    """Its layers, and how many features they give. `stride` is the first convolution's."""
    layers: list[nn.Module] = [Prepare(side)]
    for inputs, outputs, step in ((1, 32, stride), (32, 64, 1), (64, 128, 1)):
        layers += [nn.Conv2d(inputs, outputs, 3, step, 1), nn.MaxPool2d(2), nn.ReLU()]
    return [*layers, nn.Dropout(0.25), nn.Flatten()], 128 * (side // 8 // stride) ** 2


def cnn3() -> tuple[list[nn.Module], int]:
    layers, features = three_layers(96)
    return [*layers, nn.Linear(features, 1024), nn.ReLU(), nn.Dropout(0.5)], 1024


def vgg9() -> tuple[list[nn.Module], int]:
    layers: list[nn.Module] = [Prepare(96)]
    inputs = 1
    for outputs in _VGG:
        if outputs == _POOL:
            layers += [nn.MaxPool2d(2), nn.Dropout(0.2)]
        else:
            convolution = nn.Conv2d(inputs, outputs, 3, 2 if inputs == 1 else 1, 1)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
            inputs = outputs
    layers.append(nn.Flatten())
    for features in (512 * 3 * 3, 1024):
        layers += [nn.Linear(features, 1024), nn.BatchNorm1d(1024), nn.ReLU(), nn.Dropout(0.5)]
    return layers, 1024


class Backbone(nn.Module):
    """One of timm's image models, frozen. A checkpoint holds its weights."""

    def __init__(self, architecture: str, side: int) -> None:
        super().__init__()
        timm = optional("timm")
        if not timm.is_model(architecture) or ":" in architecture:  # which it would download
            raise ValueError(f"timm has no model {architecture}")
        self.prepare = Prepare(side)
        self.model = timm.create_model(architecture, num_classes=0).requires_grad_(False)
        self.features: int = getattr(self.model, "head_hidden_size", self.model.num_features)
        self.mean, self.deviation = nn.Buffer(torch.zeros(3, 1, 1)), nn.Buffer(torch.ones(3, 1, 1))

    def take(self, pretrained: Any) -> None:
        self.model.load_state_dict(pretrained.state_dict())
        self.mean[:, 0, 0] = torch.tensor(pretrained.pretrained_cfg["mean"])
        self.deviation[:, 0, 0] = torch.tensor(pretrained.pretrained_cfg["std"])

    def train(self, mode: bool = True) -> "Backbone":
        return super().train(False)

    def forward(self, crops: Tensor) -> Tensor:
        return self.model((self.prepare(crops) * _CONTRAST + 0.5 - self.mean) / self.deviation)


def download_backbone(name: str) -> Any:
    """By one of timm's names, or by a repository's on the Hugging Face hub."""
    timm = optional("timm")
    try:
        return timm.create_model(f"hf-hub:{name}" if "/" in name else name, True, num_classes=0)
    except Exception as error:  # of timm, the hub's client or urllib
        raise VvadError(
            f"cannot get the backbone {name} ({first_line(error)}): check the network, or name "
            "another with --backbone, such as timm/resnet18.a1_in1k"
        ) from error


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
