"""A device's engine: all that touches a frame's pixels. It decides nothing, so the tracker's logic
is the same on every device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.core.crops import Crop
from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import Size
from vvad_ros.settings import MOST_FACES

#: Lucas-Kanade's window in pixels, the halvings of its pyramid, and its iterations on each level.
FLOW_WINDOW, FLOW_HALVINGS, FLOW_ITERATIONS = 8, 1, 10

SLOTS = MOST_FACES + 1
#: Call it once, before the next image is shown, for a network's outputs for each picture.
Job = Callable[[], Sequence[Sequence[np.ndarray]]]
#: Where a face's points went, in the pixels of its new patch, and whether each was found.
Flow = tuple[list[complex], list[bool]]


class FlowInput(NamedTuple):
    slot: int
    place: Pose  # where to cut the face's new patch
    points: list[complex]  # in the pixels of its last patch
    guesses: list[complex]  # where to seek them in the new one


class MouthInput(NamedTuple):
    slot: int
    pose: Pose
    interval: float  # seconds since its last crop


class MouthModel(NamedTuple):
    """A model, loaded on a device."""

    run: Callable[..., Any]  # as `Architecture` describes it, on the device's own arrays
    state_size: int
    crop: Crop


class Engine(ABC):
    """Holds the current image, and each face's last patch, crop and CRNN state, on the device.

    Each face has a slot in those three. Slot 0 is no face's.
    """

    model: MouthModel | None = None  # without one, it only tracks

    @abstractmethod
    def set_model(self, model: MouthModel) -> None:
        """Read mouths with this model from now on. A new one starts from blank states."""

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
    def flow(self, faces: Sequence[FlowInput]) -> list[Flow]:
        """Cut each face's new patch, and follow its points into it. This may be tried again."""

    @abstractmethod
    def read(self, faces: Sequence[MouthInput]) -> list[list[float]]:
        """Keep each face's new patch as its last, cut its mouth, and take one step of the model.

        Returns the model's readings, or an empty row if there is no model.
        """

    @abstractmethod
    def clear_state(self, slot: int) -> None: ...
