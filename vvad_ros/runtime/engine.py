"""A device's engine, and the step that it takes in every frame for every face: follow the head,
cut the mouth, and run the CRNN.

The step is written once, on batches, for NumPy and for torch. So that CUDA can replay it as one
graph, it never branches on a value or reads one back. Complex `abs` and negation are avoided, since
torch compiles their CUDA kernels at first use.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.core.crops import PATCH_ORIGIN, PATCH_PLACE, PATCH_SIZE, PIXELS_PER_FACE, Crop
from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import Size
from vvad_ros.settings import MOST_FACES

Array = Any

#: Lucas-Kanade's window in pixels, the halvings of its pyramid, and its iterations on each level.
FLOW_WINDOW, FLOW_HALVINGS, FLOW_ITERATIONS = 16, 1, 10

_NOISE = 0.0044  # face widths; a point this near the fit has half its full weight
_MAX_SCATTER = 0.028  # points that agree no better than this are not on one face
_MAX_DEFORMATION = 0.25  # change of scale and angle between two frames
SLOTS = MOST_FACES + 1
#: Call it once, before the next image is shown, for a network's outputs for each picture.
Job = Callable[[], Sequence[Sequence[np.ndarray]]]


class StepInputs(NamedTuple):
    """A row for each face."""

    slots: Array
    poses: Array  # complex pairs: its pose; that pose as its last patch has it; the pull on it
    rigid: Array  # complex: points that only the head moves, in the frame of the pose
    intervals: Array  # seconds since its last crop


class MouthModel(NamedTuple):
    """A model, loaded on a device."""

    run: Callable[..., Any]  # as `Architecture` describes it, on the device's own arrays
    state_size: int
    crop: Crop


class Engine(ABC):
    """Holds the current image, and each face's last patch, crop and CRNN state, on the device.

    Each face has a slot in those three. Slot 0 takes what is to be thrown away.
    """

    arrays: Any  # the `numpy` or `torch` module
    patches: Array
    crops: Array
    states: Array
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
    def cut(self, places: Pose, size: Size) -> Array:
        """Grey rectangles of the current image. `places` holds two columns."""

    @abstractmethod
    def flow(self, before: Array, after: Array, points: Array, guesses: Array) -> tuple[Array, ...]:
        """Where each patch's points went, sought from `guesses`, and whether each was found."""

    def step(self, inputs: StepInputs, follow: bool) -> np.ndarray:
        return step(self, inputs, follow)

    def clear_state(self, slot: int) -> None:
        self.states[slot] = 0


def step(engine: Engine, inputs: StepInputs, follow: bool) -> Array:
    """With `follow`, move each face with its head and by its pull. Then read its mouth.

    Returns a row for each: the new pose's four numbers, whether it was followed, and the CRNN's
    readings. A face that could not be followed keeps its memory as it was, and its row is void.
    """
    join, (slots, poses, rigid, intervals) = engine.arrays.concatenate, inputs
    origin, axis, shift, turn, *pull = poses.T[..., None]  # columns, which broadcast over points
    pose = Pose(origin, axis)
    patches, followed = engine.cut(pose.place(PATCH_PLACE), PATCH_SIZE), slots[:, None] > 0
    if follow:
        points, guesses = _in_patch(shift + turn * rigid), _in_patch(rigid)
        moved, found = engine.flow(engine.patches[slots], patches, points, guesses)
        motion, followed = _head_motion(rigid, (moved - PATCH_ORIGIN) / PIXELS_PER_FACE, found)
        pose = pose.place(motion).place(Pose(*pull))
    kept = slots * followed[:, 0]
    engine.patches[kept] = patches
    report = [pose.origin.real, pose.origin.imag, pose.axis.real, pose.axis.imag, followed]
    if model := engine.model:
        crops = engine.cut(pose.place(model.crop.place), model.crop.size)
        pairs = join([engine.crops[slots][:, None], crops[:, None]], 1)
        readings, engine.states[kept] = model.run(pairs, intervals, engine.states[slots])
        engine.crops[kept] = crops
        report.append(readings)
    return join(report, 1)


def coarsest_cut(inputs: StepInputs, crop: Crop) -> float:
    """A bound on the image's pixels for each pixel that `step` cuts, known before it runs."""
    axes, pulls = abs(inputs.poses[:, 1]), abs(inputs.poses[:, 5])
    patch = abs(PATCH_PLACE.axis) / PATCH_SIZE[0]
    mouth = abs(crop.place.axis) / crop.size[0] * (1 + _MAX_DEFORMATION)
    return float(max(patch * axes.max(), mouth * (axes * pulls).max()))


def _in_patch(points: Array) -> Array:
    return points * PIXELS_PER_FACE + PATCH_ORIGIN


def _head_motion(source: Array, target: Array, found: Array) -> tuple[Pose, Array]:
    """The shift, turn and scaling that carry `source` to `target`, and whether they do."""
    weights = present = found + (1e-9 + 0j)
    for _ in range(2):  # reweighting drops the points on a blinking eye or a passing hand
        weights = weights / _total(weights)
        centre, arrival = _total(weights * source), _total(weights * target)
        spread = source - centre
        leverage = weights * spread.conj()
        axis = _total(leverage * target) / (_total(leverage * spread) + 1e-9)
        misses = target - arrival - axis * spread
        errors = misses * misses.conj()
        weights = present / (errors + _NOISE**2)
    count, agreeing = _total(found), _total(found & (errors.real < _MAX_SCATTER**2))
    change = axis - 1
    followed = (count >= source.shape[1] // 2) & (2 * agreeing >= count)
    followed &= (change * change.conj()).real < _MAX_DEFORMATION**2
    return Pose((arrival - axis * centre) * followed, change * followed + 1), followed


def _total(values: Array) -> Array:
    return values.sum(1, keepdims=True)
