"""What the runtimes of both devices share: they load networks, and hand out engines."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vvad_ros.models.architectures import ARCHITECTURES, Architecture
from vvad_ros.models.checkpoint import describe_checkpoint, fingerprint
from vvad_ros.runtime.engine import Engine, MouthModel
from vvad_ros.runtime.faults import keep_alive


class Runtime(ABC):
    """Loads each network once. Networks keep no state, so detectors on one thread can share it."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.proven: MouthModel | None = None  #: the last model to pass the self-check
        self.fault = ""  #: why this device is no longer used
        self._last_model: tuple[str, MouthModel] | None = None

    def load_model(self, checkpoint: Path) -> MouthModel:
        """The last is kept, and known by its content, since a file may be trained again."""
        sizes = describe_checkpoint(checkpoint)["architecture"]
        architecture = ARCHITECTURES[sizes["name"]]
        content = fingerprint(checkpoint)
        if not (self._last_model and self._last_model[0] == content):
            run = self._load(checkpoint, architecture)
            self._last_model = content, MouthModel(run, sizes["state_size"], architecture.crop)
        return self._last_model[1]

    @property
    def cpu(self) -> "Runtime":
        """The runtime that a GPU is checked against, and that takes over if it fails."""
        return self

    def fail(self, cause: str) -> None:
        """Give this device up, for every detector that shares it."""
        if not self.fault:
            self.fault = cause
            keep_alive(self)

    @abstractmethod
    def engine(self, owner: object = None) -> Engine:
        """For one camera alone. Once its `owner` is gone, it may be handed out again."""

    @abstractmethod
    def _load(self, checkpoint: Path, architecture: Architecture) -> Callable[..., Any]:
        """The checkpoint's live network."""
