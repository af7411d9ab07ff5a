"""What a device does for one camera."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.faces.crops import Crop
from vvad_ros.faces.geometry import Pose
from vvad_ros.faces.sampling import Size
from vvad_ros.faces.step import Orders
from vvad_ros.pictures import Picture
from vvad_ros.settings import MOST_FACES

#: Its pictures are stretched to full contrast, which keeps dim faces. The detectors do worse so.
MESH = "mesh"
FACE_NETWORKS = ("short_range", "full_range", MESH)
SLOTS = MOST_FACES + 1

#: Call it once, before the next image is shown, for a network's outputs for each picture.
Job = Callable[[], Sequence[Sequence[np.ndarray]]]


class Reader(NamedTuple):
    """A model, loaded on a device."""

    step: Callable[..., Any]  # as `Architecture` describes it, on the device's own arrays
    state_size: int
    crop: Crop


class Engine(ABC):
    """Holds the current image, and each face's last patch, crop and CRNN state, on the device."""

    @abstractmethod
    def use(self, reader: Reader) -> None:
        """Read mouths with this model from now on, from blank states."""

    @abstractmethod
    def show(self, picture: Picture | None) -> None:
        """Make it the current image. `None` lets go of it, even while a job runs."""

    @abstractmethod
    def scan(self, network: str, places: Sequence[Pose], size: Size, beside: bool) -> Job:
        """Run a face network on rectangles of the image.

        With `beside`, the caller has other work to do before it waits for the result.
        """

    @abstractmethod
    def step(self, orders: Orders, follow: bool) -> np.ndarray:
        """`faces.step.step` on the image."""

    @abstractmethod
    def forget(self, slot: int) -> None:
        """Blank a slot's CRNN state."""
