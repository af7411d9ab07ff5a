"""What our own networks share: they load from and save to checkpoints."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from safetensors.torch import load
from torch import nn

from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.checkpoint import check_weights, write_checkpoint

T = TypeVar("T", bound="StoredNetwork")


class StoredNetwork(nn.Module):
    preprocessing: ClassVar[Mapping[str, Any]]

    def __init__(self, name: str, **sizes: Any) -> None:
        """`sizes` are the subclass's own arguments."""
        super().__init__()
        self.architecture: dict[str, Any] = {"name": name, **sizes}

    @classmethod
    def of(cls: type[T], architecture: Mapping[str, Any]) -> T:
        return cls(**{key: size for key, size in architecture.items() if key != "name"})

    @classmethod
    def load(cls: type[T], path: Path) -> T:
        architecture = check_weights(path, cls.preprocessing)["architecture"]
        weights = load(path.read_bytes())
        try:
            with torch.device("meta"):  # allocates nothing, whatever sizes the header claims
                model = cls.of(architecture)
            if model.architecture["state_size"] != architecture["state_size"]:
                raise ValueError("its state has another size")
            model.load_state_dict(weights, assign=True)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            message = f"the weights in {path} do not fit its header ({first_line(error)}): retrain"
            raise VvadError(message) from error
        return model.float().eval()

    def save(self, path: Path, training: Mapping[str, Any]) -> None:
        """Matrices are stored in half precision, which halves the file."""
        weights = {
            name: (weight.half() if weight.ndim > 1 else weight).cpu().contiguous().numpy()
            for name, weight in self.state_dict().items()
        }
        write_checkpoint(path, weights, self.architecture, self.preprocessing, training)
