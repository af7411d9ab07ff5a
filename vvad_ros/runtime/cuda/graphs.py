"""Running a torch function on NumPy arrays: eagerly, or on CUDA as one recorded launch."""

import contextlib
import gc
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from vvad_ros.runtime.faults import keep_alive

T = TypeVar("T")
Function = Callable[..., Sequence[Tensor]]
#: Call it to wait for the outputs.
Pending = Callable[[], list[np.ndarray]]

_WARM_UP_RUNS = 3
_ONE_AT_A_TIME = threading.Lock()  # torch allows a process one capture at a time


class Eager:
    def __init__(self, function: Function, device: str) -> None:
        self._function, self._device = function, device

    def start(self, arrays: Sequence[np.ndarray]) -> Pending:
        outputs = self._function(*(torch.from_numpy(array).to(self._device) for array in arrays))
        return lambda: [output.cpu().numpy() for output in outputs]


class Graph:
    """A function, recorded for inputs like `examples`. Launching kernels is most of the cost of
    work this small, and a CUDA graph is one launch.

    Record and start it on one stream, which is not the default one. Graphs of that stream may
    share a memory `pool`. It does not keep the function, so it forms no cycle with its owner.
    """

    def __init__(
        self, function: Function, examples: Sequence[np.ndarray], device: str, pool: Any
    ) -> None:
        self._inputs = [torch.tensor(example, device=device) for example in examples]
        self._graph, self._outputs = capture(lambda: function(*self._inputs), pool)
        self._done = torch.cuda.Event(blocking=True)  # it sleeps, where a stream's wait would spin

    def start(self, arrays: Sequence[np.ndarray]) -> Pending:
        for place, array in zip(self._inputs, arrays, strict=True):
            place.copy_(torch.from_numpy(array), non_blocking=True)
        self._graph.replay()
        # The next replay of any graph in the pool may write over the originals.
        outputs = [output.clone() for output in self._outputs]
        self._done.record()

        def finish() -> list[np.ndarray]:
            self._done.synchronize()
            return [output.cpu().numpy() for output in outputs]

        return finish


def capture(work: Callable[[], T], pool: Any = None) -> tuple[torch.cuda.CUDAGraph, T]:
    """Record `work` on the current stream. Each replay then fills the result's tensors.

    It first runs for real a few times, which is when libraries load and choose their kernels.
    `torch.cuda.graph` is not used, since older torch collects all garbage there, for 250 ms.
    """
    for _ in range(_WARM_UP_RUNS):
        work()
    torch.cuda.current_stream().synchronize()
    graph = torch.cuda.CUDAGraph()
    with _ONE_AT_A_TIME, _no_garbage_collection():
        try:
            graph.capture_begin(pool=pool, capture_error_mode="thread_local")
            result = work()
            graph.capture_end()
        except BaseException:
            keep_alive(graph)
            with contextlib.suppress(RuntimeError):  # it would hide the first cause
                graph.capture_end()
            raise
    return graph, result


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """A collection could destroy an old graph, and CUDA would then void the capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
