"""The interface of both devices: a runtime loads networks, and an engine serves one camera."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.core.crops import Crop
from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import Size
from vvad_ros.models.architectures import ARCHITECTURES, Architecture
from vvad_ros.models.checkpoint import describe_checkpoint, fingerprint
from vvad_ros.runtime.faults import keep_alive
from vvad_ros.runtime.step import StepInputs
from vvad_ros.settings import MOST_FACES

SLOTS = MOST_FACES + 1

#: Call it once, before the next image is shown, for a network's outputs for each picture.
Job = Callable[[], Sequence[Sequence[np.ndarray]]]


class MouthModel(NamedTuple):
    """A model, loaded on a device."""

    run: Callable[..., Any]  # as `Architecture` describes it, on the device's own arrays
    state_size: int
    crop: Crop


class Engine(ABC):
    """Holds the current image, and each face's last patch, crop and CRNN state, on the device."""

    @abstractmethod
    def set_model(self, model: MouthModel) -> None:
        """Read mouths with this model from now on, from blank states."""

    @abstractmethod
    def set_image(self, picture: Picture | None) -> None:
        """Make it the current image. `None` lets go of it, even while a job runs."""

    @abstractmethod
    def run_network(
        self, network: str, places: Sequence[Pose], size: Size, background: bool
    ) -> Job:
        """Run a face network on rectangles of the image.

        With `background`, the caller has other work to do before it waits for the result.
        """

    @abstractmethod
    def step(self, inputs: StepInputs, follow: bool) -> np.ndarray:
        """`runtime.step.step` on the image."""

    @abstractmethod
    def clear_state(self, slot: int) -> None:
        """Blank a slot's CRNN state."""


class Runtime(ABC):
    """Loads each network once. Networks keep no state, so detectors on one thread can share it."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.proven: MouthModel | None = (
            None  #: the last model to pass the self-check on this device
        )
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
    def engine(self) -> Engine:
        """For one camera alone, until it is released."""

    def release(self, engine: Engine) -> None:  # noqa: B027
        """Hear that an engine's camera is done with it."""

    @abstractmethod
    def _load(self, checkpoint: Path, architecture: Architecture) -> Callable[..., Any]:
        """The checkpoint's live network."""
