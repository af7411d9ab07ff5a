"""Running a torch function on NumPy arrays: eagerly, or on CUDA as one recorded launch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

Function = Callable[..., Sequence[Tensor]]
#: Call it for the outputs, before the function is started again.
Pending = Callable[[], list[np.ndarray]]


class Eager:
    def __init__(self, function: Function, device: str) -> None:
        self._function, self._device = function, device

    def start(self, arrays: Sequence[np.ndarray]) -> Pending:
        outputs = self._function(*(torch.from_numpy(array).to(self._device) for array in arrays))
        return lambda: [output.cpu().numpy() for output in outputs]


class Graph:
    """For inputs of one shape: their upload from pinned memory, the function, and the read-back.

    Launching kernels is most of the cost of work this small, and a CUDA graph is one launch.
    Graphs that run on one stream may share a memory `pool`.
    """

    def __init__(self, function: Function, pool: "torch.cuda._POOL_HANDLE") -> None:
        self._function, self._pool = function, pool
        self._graph: torch.cuda.CUDAGraph | None = None
        self._done = torch.cuda.Event(blocking=True)  # it sleeps, where a stream's wait would spin

    def start(self, arrays: Sequence[np.ndarray]) -> Pending:
        """On the current stream, which must not be the default one."""
        if self._graph:
            for pinned, array in zip(self._inputs, arrays, strict=True):
                pinned.numpy()[:] = array
            self._graph.replay()
        else:
            self._record(arrays)
        self._done.record()
        return self._finish

    def _record(self, arrays: Sequence[np.ndarray]) -> None:
        # Libraries choose their kernels in a first run. Recording runs nothing, so that run counts.
        self._inputs: list[Tensor] = [torch.from_numpy(array).pin_memory() for array in arrays]
        self._outputs = [output.cpu().pin_memory() for output in self._run()]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, torch.cuda.current_stream(), "thread_local"):
            for pinned, output in zip(self._outputs, self._run(), strict=True):
                pinned.copy_(output, non_blocking=True)
        self._graph = graph

    def _run(self) -> Sequence[Tensor]:
        return self._function(*(pinned.cuda(non_blocking=True) for pinned in self._inputs))

    def _finish(self) -> list[np.ndarray]:
        self._done.synchronize()
        return [pinned.numpy().copy() for pinned in self._outputs]
