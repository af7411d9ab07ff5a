"""The GPU's runtime and engine: an image goes up, and all that reads it runs on the device."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from vvad_ros.core.crops import PATCH_SIZE
from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import Size
from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.architectures import Architecture
from vvad_ros.models.crnn import LiveCrnn
from vvad_ros.models.face_models import LARGEST_INPUTS, MESH, RIGID_POINTS, anchors_of
from vvad_ros.models.face_network import FaceNetwork
from vvad_ros.runtime import cache
from vvad_ros.runtime.base import Runtime
from vvad_ros.runtime.cpu import OnnxRuntime
from vvad_ros.runtime.cuda.flow import LucasKanade
from vvad_ros.runtime.cuda.graphs import Eager, Function, Graph, Pending
from vvad_ros.runtime.cuda.sampling import Pyramid
from vvad_ros.runtime.engine import SLOTS, Engine, Flow, FlowInput, Job, MouthInput, MouthModel

#: One function's programs, by the number of rows that each takes, from the fewest.
_Programs = dict[int, Eager | Graph]

_BATCHES = (1, 8)  # fewer faces are padded to the next of these, and more take several launches
_FIRST_CAPACITY = 3840 * 2160  # pixels; for a larger image, the graphs are recorded once more
_SINGLE = {"c": np.complex64, "f": np.float32, "i": np.int64}


class TorchEngine(Engine):
    """All its graphs are recorded in `set_model`. None depends on the image's size, a view's size
    or the number of faces, so no frame waits for a recording.

    What is recorded never branches on a value or reads one back. It avoids complex `abs` and
    negation, since torch compiles their CUDA kernels at first use.
    """

    def __init__(self, networks: Mapping[str, nn.Module], device: str, graphs: bool) -> None:
        self._networks, self._device = networks, device
        self._stream = torch.cuda.Stream() if graphs else None
        self._pool = torch.cuda.graph_pool_handle() if graphs else None
        self._network_programs: dict[str, _Programs] = {}
        self._flow_programs: _Programs = {}
        self._read_programs: _Programs = {}
        self.set_image(None)
        with self._on_stream():
            self._lucas_kanade = LucasKanade().to(device)
            self._patches = torch.zeros(SLOTS, *PATCH_SIZE[::-1], device=device)
            self._new_patches = self._patches.clone()
            self.crops = torch.zeros(SLOTS, 0, 0, device=device)
            self._allocate(_FIRST_CAPACITY)

    def set_model(self, model: MouthModel) -> None:
        if model is self.model:  # the engine is being used again
            return
        if self._stream:
            self._stream.wait_stream(torch.cuda.current_stream())  # which brings the weights
        with self._on_stream():
            self.model = model
            self._states = torch.zeros(SLOTS, model.state_size, device=self._device)
            if self.crops.shape[1:] != model.crop.size[::-1]:
                self.crops = torch.zeros(SLOTS, *model.crop.size[::-1], device=self._device)
            self._record()

    def set_image(self, picture: Picture | None) -> None:
        self._picture: Any = picture
        self._loaded: set[Pyramid] = set()  # most images of an empty room are never read
        if picture and (pixels := picture.size[0] * picture.size[1]) > self._grey.capacity:
            with self._on_stream():
                self._allocate(pixels)
                self._record()

    def run_network(
        self, network: str, places: Sequence[Pose], size: Size, background: bool
    ) -> Job:
        """A detector's view is put in the top left corner of a canvas of one size."""
        canvas, sizes = LARGEST_INPUTS[network], np.tile(size, (len(places), 1))
        whole = Pose((complex(*canvas) - complex(*size)) / (2 * size[0]), canvas[0] / size[0])
        rectangles = np.array([place.place(whole) for place in places], complex)
        with self._on_stream():
            self._load(self._colour, self._picture.colour)
            self._colour.halve_for(abs(rectangles[:, 1]).max() / canvas[0])
            pending = _start(self._network_programs[network], [rectangles, sizes])

        def job() -> list[Sequence[np.ndarray]]:
            outputs = pending() if size == canvas else _within(size, network, pending())
            return list(zip(*outputs, strict=True))

        return job

    def flow(self, faces: Sequence[FlowInput]) -> list[Flow]:
        slots, places, points, guesses = map(np.array, zip(*faces, strict=True))
        with self._on_stream():
            self._load_grey(places, PATCH_SIZE)
            ends, found = _start(self._flow_programs, [slots, places, points, guesses])()
        return list(zip(ends.tolist(), found.tolist(), strict=True))

    def read(self, faces: Sequence[MouthInput]) -> list[list[float]]:
        assert self.model
        slots, poses, intervals = zip(*faces, strict=True)
        places = np.array([pose.place(self.model.crop.place) for pose in poses])
        inputs = [np.array(slots), places, np.array(intervals, float)[:, None]]
        with self._on_stream():
            self._load_grey(places, self.model.crop.size)
            (readings,) = _start(self._read_programs, inputs)()
        return readings.tolist()

    def clear_state(self, slot: int) -> None:
        with self._on_stream():
            self._states[slot] = 0

    def _load_grey(self, places: np.ndarray, size: Size) -> None:
        self._load(self._grey, self._picture.grey)
        self._grey.halve_for(abs(places[:, 1]).max() / size[0])

    def _load(self, pyramid: Pyramid, read: Callable[[], np.ndarray]) -> None:
        if pyramid not in self._loaded:
            halvings = self._picture.halvings
            width, height = (max(1, side >> halvings) for side in self._picture.size)
            pyramid.load(read()[:height, :width], halvings)
            self._loaded.add(pyramid)

    def _allocate(self, pixels: int) -> None:
        self._wait()
        self._grey, self._colour = (Pyramid(n, pixels, self._device) for n in (1, 3))
        for pyramid in (self._grey, self._colour):  # CUDA loads each kernel at its first use
            pyramid.load(np.zeros((64, 64), np.uint8))
            pyramid.halve_for(4)

    def _record(self) -> None:
        """A graph holds the addresses of the image, the weights and the states.

        The examples are for slot 0, so the faces' memory stays as it is. The old graphs go last,
        since torch cannot record into a pool that has lost all its graphs.
        """
        self._wait()
        scans = {}
        for network, canvas in LARGEST_INPUTS.items():
            example = [np.ones((1, 2), complex), np.array([canvas])]
            batches = _BATCHES if network == MESH else (1,)
            scans[network] = self._programs(partial(self._run_network, network), example, batches)
        slots, places = np.zeros(1, int), np.ones((1, 2), complex)
        points = np.ones((1, RIGID_POINTS), complex)
        flows = self._programs(self._flow, [slots, places, points, points], _BATCHES)
        reads = self._programs(self._read, [slots, places, np.ones((1, 1))], _BATCHES)
        self._network_programs, self._flow_programs, self._read_programs = scans, flows, reads

    def _programs(
        self, function: Function, example: Sequence[np.ndarray], batches: Sequence[int]
    ) -> _Programs:
        if not self._stream:
            return dict.fromkeys(batches, Eager(function, self._device))
        return {n: Graph(function, _padded(example, n), self._device, self._pool) for n in batches}

    def _flow(
        self, slots: Tensor, places: Tensor, points: Tensor, guesses: Tensor
    ) -> Sequence[Tensor]:
        patches = self._new_patches[slots] = self._grey.cut(places.unbind(1), PATCH_SIZE)[..., 0]
        return self._lucas_kanade(self._patches[slots], patches, points, guesses)

    def _read(self, slots: Tensor, places: Tensor, intervals: Tensor) -> Sequence[Tensor]:
        assert self.model
        self._patches[slots] = self._new_patches[slots]
        crops = self._grey.cut(places.unbind(1), self.model.crop.size)[..., 0]
        pairs = torch.stack([self.crops[slots], crops], 1)
        readings, self._states[slots] = self.model.run(pairs, intervals, self._states[slots])
        self.crops[slots] = crops
        return [readings]

    def _run_network(self, network: str, rectangles: Tensor, sizes: Tensor) -> Sequence[Tensor]:
        canvas = LARGEST_INPUTS[network]
        cuts = self._colour.cut(rectangles.unbind(1), canvas, black_outside=True)
        if network == MESH:
            cuts = cuts - cuts.amin((1, 2, 3), keepdim=True)
            cuts = cuts * (255 / cuts.amax((1, 2, 3), keepdim=True).clamp(min=1))
            return self._networks[network](cuts)
        columns, rows = (torch.arange(n, device=self._device) for n in canvas)
        used = (columns < sizes[0, 0]) & (rows[:, None] < sizes[0, 1])
        return self._networks[network](cuts, used)

    def _wait(self) -> None:
        """Until nothing runs that reads memory which is about to be freed."""
        if self._stream:
            self._stream.synchronize()

    @contextlib.contextmanager
    def _on_stream(self) -> Iterator[None]:
        stream = torch.cuda.stream(self._stream) if self._stream else contextlib.nullcontext()
        with stream, torch.no_grad():
            yield


def _start(programs: _Programs, arrays: Sequence[np.ndarray]) -> Pending:
    """Run any number of rows, in as few launches as the programs' batches allow."""
    count, most, launches = len(arrays[0]), max(programs), []
    for first in range(0, count, most):
        rows = [array[first : first + most] for array in arrays]
        batch = next(batch for batch in programs if batch >= len(rows[0]))
        launches.append(programs[batch].start(_padded(rows, batch)))

    def finish() -> list[np.ndarray]:
        results = [pending() for pending in launches]
        return [np.concatenate(parts)[:count] for parts in zip(*results, strict=True)]

    return finish


def _padded(arrays: Sequence[np.ndarray], batch: int) -> list[np.ndarray]:
    """The last row is repeated, so whatever it writes is written again and no more."""
    rows = np.minimum(np.arange(batch), len(arrays[0]) - 1)
    return [array[rows].astype(_SINGLE[array.dtype.kind]) for array in arrays]


def _within(size: Size, detector: str, outputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Of a detector's answers for its whole canvas, those for the view in the corner."""
    canvas = LARGEST_INPUTS[detector]
    anchors = anchors_of(detector, *canvas) + complex(*canvas) / 2
    inside = (anchors.real < size[0]) & (anchors.imag < size[1])
    by_anchor = (output.reshape(len(output), len(anchors), -1) for output in outputs)
    return [output[:, inside].reshape(len(output), -1) for output in by_anchor]


class TorchRuntime(Runtime):
    """On `cpu` it runs the same code without graphs, which lets tests compare it with ONNX."""

    def __init__(
        self,
        device: str,
        precision: torch.dtype = torch.float16,
        graphs: bool | None = None,
        threads: int = 1,
    ) -> None:
        """`threads` are for the CPU's runtime, should it take over."""
        super().__init__(device)
        self._device, self._precision, self._threads = device, precision, threads
        self._graphs = device == "cuda" if graphs is None else graphs
        # An engine is slow to record, so it is used again. Each has a weak reference to its owner.
        self._engines: dict[Engine, Callable[[], object]] = {}

    @functools.cached_property
    def cpu(self) -> Runtime:
        return OnnxRuntime(self._threads)

    @functools.cached_property
    def faces(self) -> dict[str, FaceNetwork]:
        return {name: _load_face(name).to(self._device, self._precision) for name in LARGEST_INPUTS}

    def engine(self, owner: object = None) -> Engine:
        idle = (engine for engine, user in self._engines.items() if user() is None)
        engine = next(idle, None) or TorchEngine(self.faces, self._device, self._graphs)
        self._engines[engine] = weakref.ref(owner or self)
        return engine

    def _load(self, checkpoint: Path, architecture: Architecture) -> torch.nn.Module:
        if not architecture.network:
            raise VvadError(f"{checkpoint} runs only on the CPU: start with device set to cpu")
        network = architecture.load(checkpoint).to(self._device)
        if isinstance(network, LiveCrnn):
            network.trunk.to(self._precision)  # the state stays in full, so no error builds up
        return network


def _load_face(name: str) -> FaceNetwork:
    path = cache.require(cache.face_network(name, ".safetensors"))
    try:
        return FaceNetwork.load(path)
    except SafetensorError as error:
        raise cache.damaged(path, first_line(error)) from error
