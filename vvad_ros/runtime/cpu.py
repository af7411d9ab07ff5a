"""The CPU's runtime: OpenCV cuts and follows, and ONNX Runtime runs the networks, without torch."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vvad_ros.core.crops import PATCH_SIZE
from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture
from vvad_ros.core.sampling import Size, cut_colour, cut_grey
from vvad_ros.errors import first_line
from vvad_ros.models.architectures import Architecture
from vvad_ros.models.face_models import FACE_NETWORKS, MESH
from vvad_ros.runtime import cache
from vvad_ros.runtime.base import Runtime
from vvad_ros.runtime.engine import (
    FLOW_HALVINGS,
    FLOW_ITERATIONS,
    FLOW_WINDOW,
    SLOTS,
    Engine,
    Flow,
    FlowInput,
    Job,
    MouthInput,
    MouthModel,
)
from vvad_ros.runtime.setup.conversion import converted_model

_FLOW = (
    (FLOW_WINDOW, FLOW_WINDOW),
    FLOW_HALVINGS,
    (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, FLOW_ITERATIONS, 0.03),
    # It has the eigenvalues already, and would otherwise work out an error that no one reads.
    cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
)

#: Arrays in and arrays out, each with the batch as its first axis.
Network = Callable[..., Sequence[np.ndarray]]


class CpuEngine(Engine):
    def __init__(self, networks: Mapping[str, Network]) -> None:
        self._networks = networks
        self._helper = ThreadPoolExecutor(1, "vvad_scan")  # its thread ends with the engine
        self._patches = [np.zeros(PATCH_SIZE[::-1], np.uint8)] * SLOTS
        self._new_patches = self._patches.copy()
        self.crops: list[np.ndarray] = []

    def set_model(self, model: MouthModel) -> None:
        self.model, self._states = model, [np.zeros(model.state_size, np.float32)] * SLOTS
        if not self.crops or self.crops[0].shape != model.crop.size[::-1]:
            self.crops = [np.zeros(model.crop.size[::-1], np.uint8)] * SLOTS

    def set_image(self, picture: Picture | None) -> None:
        self._picture: Any = picture

    def run_network(
        self, network: str, places: Sequence[Pose], size: Size, background: bool
    ) -> Job:
        run, cuts = self._networks[network], [cut_colour(self._picture, p, size) for p in places]
        if network == MESH:
            for cut in cuts:
                cv2.normalize(cut, cut, 0, 255, cv2.NORM_MINMAX)

        def job() -> list[list[np.ndarray]]:
            # One at a time: a batch is no faster, as it overflows the cache, and takes more memory.
            return [[output[0] for output in run(cut[None])] for cut in cuts]

        return self._helper.submit(job).result if background else job

    def flow(self, faces: Sequence[FlowInput]) -> list[Flow]:
        flows: list[Flow] = []
        for slot, place, points, guesses in faces:
            patch = self._new_patches[slot] = cut_grey(self._picture, place, PATCH_SIZE, quick=True)
            both = np.array(points + guesses, np.complex64)
            pairs, count = both.view(np.float32).reshape(-1, 2), len(points)
            _, found, _ = cv2.calcOpticalFlowPyrLK(  # it writes over the guesses
                self._patches[slot], patch, pairs[:count], pairs[count:], None, None, *_FLOW
            )
            flows.append((both[count:].tolist(), found.view(bool).ravel().tolist()))
        return flows

    def read(self, faces: Sequence[MouthInput]) -> list[list[float]]:
        for face in faces:
            self._patches[face.slot] = self._new_patches[face.slot]
        if not self.model:
            return [[] for _ in faces]
        run, _, (place, size, _) = self.model
        pairs, intervals, states = [], [], []
        for slot, pose, interval in faces:
            pairs.append((self.crops[slot], cut_grey(self._picture, pose.place(place), size)))
            intervals.append((interval,))
            states.append(self._states[slot])
        readings, later = run(np.array(pairs), np.array(intervals, np.float32), np.array(states))
        for number, face in enumerate(faces):
            self.crops[face.slot], self._states[face.slot] = pairs[number][1], later[number]
        return readings.tolist()

    def clear_state(self, slot: int) -> None:
        if self.model:
            self._states[slot] = self._states[0]


class OnnxRuntime(Runtime):
    def __init__(self, threads: int = 1) -> None:
        super().__init__("cpu")
        # Its official builds report to their maker unless this is set before they load.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        self._session = onnxruntime.InferenceSession
        self._options = onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = threads
        # Errors only: an older torch's exports draw a harmless warning on every frame.
        self._options.log_severity_level = 3
        self._options.add_session_config_entry("session.intra_op.allow_spinning", "0")

    @functools.cached_property
    def faces(self) -> dict[str, Network]:
        return {n: self.open(cache.require(cache.face_network(n, ".onnx"))) for n in FACE_NETWORKS}

    def engine(self, owner: object = None) -> CpuEngine:
        return CpuEngine(self.faces)

    def _load(self, checkpoint: Path, architecture: Architecture) -> Network:
        if architecture.network:
            return self.open(converted_model(checkpoint))
        return architecture.load(checkpoint)

    def open(self, path: Path) -> Network:
        try:
            session = self._session(path, self._options, ["CPUExecutionProvider"])
        except Exception as error:  # its exceptions share no other base
            raise cache.damaged(path, first_line(error)) from error
        names = [argument.name for argument in session.get_inputs()]
        wanted = [result.name for result in session.get_outputs()]

        def run(*arrays: np.ndarray) -> Sequence[np.ndarray]:
            return session.run(wanted, dict(zip(names, arrays, strict=True)))

        return run


@functools.lru_cache(maxsize=4)
def shared_network(path: Path) -> Network:
    """For a file whose name stands for its content. Any thread may call the result."""
    return OnnxRuntime().open(path)
