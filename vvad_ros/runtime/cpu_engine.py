"""The CPU's engine: OpenCV cuts and follows, and ONNX Runtime runs the networks."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np

from vvad_ros.faces.geometry import Pose
from vvad_ros.faces.patch import PATCH_SIZE
from vvad_ros.faces.sampling import Size, cut_colour, cut_grey
from vvad_ros.faces.step import FLOW_HALVINGS, FLOW_ITERATIONS, FLOW_WINDOW, Orders, step
from vvad_ros.pictures import Picture
from vvad_ros.runtime.engine import MESH, SLOTS, Engine, Job, Reader

_FLOW = (
    (FLOW_WINDOW, FLOW_WINDOW),
    FLOW_HALVINGS,
    (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, FLOW_ITERATIONS, 0.03),
    # It has the eigenvalues already, and would otherwise work out an error that no one reads.
    cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
)


class CpuEngine(Engine):
    arrays: Any = np

    def __init__(self, networks: Mapping[str, Callable[..., Sequence[np.ndarray]]]) -> None:
        self._networks = networks
        self._helper = ThreadPoolExecutor(1, "vvad_scan")  # its thread ends with the engine
        self.patches = np.zeros((SLOTS, *PATCH_SIZE[::-1]), np.uint8)
        self.crops = np.zeros((SLOTS, 0, 0), np.uint8)
        self.states = np.zeros((SLOTS, 0), np.float32)
        self.reader: Any = None

    def use(self, reader: Reader) -> None:
        self.reader, self.states = reader, np.zeros((SLOTS, reader.state_size), np.float32)
        if self.crops.shape[:0:-1] != reader.crop.size:
            self.crops = np.zeros((SLOTS, *reader.crop.size[::-1]), np.uint8)

    def show(self, picture: Picture | None) -> None:
        self._picture: Any = picture

    def scan(self, network: str, places: Sequence[Pose], size: Size, beside: bool) -> Job:
        run, cuts = self._networks[network], [cut_colour(self._picture, p, size) for p in places]
        for cut in cuts if network == MESH else ():
            cv2.normalize(cut, cut, 0, 255, cv2.NORM_MINMAX)

        def job() -> list[list[np.ndarray]]:
            # One at a time: a batch is no faster, as it overflows the cache, and takes more memory.
            return [[output[0] for output in run(cut[None])] for cut in cuts]

        return self._helper.submit(job).result if beside else job

    def step(self, orders: Orders, follow: bool) -> np.ndarray:
        return step(self, orders, follow)

    def forget(self, slot: int) -> None:
        self.states[slot] = 0

    def cut(self, places: Any, size: Size) -> np.ndarray:
        each = map(Pose, places.origin.ravel().tolist(), places.axis.ravel().tolist())
        return np.array([cut_grey(self._picture, place, size) for place in each])

    def flow(
        self, before: np.ndarray, after: np.ndarray, points: np.ndarray, guesses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        both = np.array((points, guesses), np.complex64)
        starts, ends = both[..., None].view(np.float32)
        found = np.empty((*points.shape, 1), np.uint8)
        for face in zip(before, after, starts, ends, found, strict=True):
            cv2.calcOpticalFlowPyrLK(*face, None, *_FLOW)  # it writes to `ends` and `found`
        return both[1].astype(complex), found.view(bool)[..., 0]
