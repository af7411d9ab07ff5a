"""The GPU path: the torch modules themselves, replayed as CUDA graphs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError

from vvad_ros.errors import first_line
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.models.face_network import FaceNetwork
from vvad_ros.runtime import cache
from vvad_ros.runtime.networks import Network, Runtime

Module = FaceNetwork | StreamingCrnn


class TorchRuntime(Runtime):
    """On `cpu` it runs the same modules eagerly, which lets tests compare them with ONNX."""

    def _load_face(self, name: str) -> Network:
        path = cache.require(f"{name}.safetensors")
        try:
            return self._open(FaceNetwork.load(path))
        except SafetensorError as error:
            raise cache.damaged(path, first_line(error)) from error

    def _load_crnn(self, checkpoint: Path) -> Network:
        return self._open(StreamingCrnn.load(checkpoint))

    def _open(self, module: Module) -> Network:
        module = module.to(self.device).eval().requires_grad_(False)
        if self.device == "cuda":
            return _Graphs(module)
        return lambda *arrays: [out.numpy() for out in module(*map(torch.from_numpy, arrays))]


class _Graphs:
    """Launching kernels is the whole cost of networks this small, and a graph is one launch.

    Batches are padded to a power of two, which bounds the number of graphs and their memory.
    """

    def __init__(self, module: Module) -> None:
        self._module = module
        self._graphs = {1: _Graph(module, 1)}  # captured now, to spare the first frame

    def __call__(self, *arrays: np.ndarray) -> Sequence[np.ndarray]:
        size = 1 << (len(arrays[0]) - 1).bit_length()
        if size not in self._graphs:
            self._graphs[size] = _Graph(self._module, size)
        return self._graphs[size].run(arrays)


class _Graph:
    """Upload from pinned memory, the network, and the read-back, for one batch size."""

    def __init__(self, module: Module, batch: int) -> None:
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()
        self._inputs = [example.pin_memory() for example in module.example(batch)]
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):  # cuDNN must pick its kernels before a capture
            warm = module(*(tensor.cuda() for tensor in self._inputs))
            self._outputs = [tensor.cpu().pin_memory() for tensor in warm]
        with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
            results = module(*(tensor.cuda(non_blocking=True) for tensor in self._inputs))
            for output, result in zip(self._outputs, results, strict=True):
                output.copy_(result, non_blocking=True)

    def run(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        count = len(arrays[0])
        for tensor, array in zip(self._inputs, arrays, strict=True):
            tensor.numpy()[:count] = array
        with torch.cuda.stream(self._stream):
            self._graph.replay()
        self._stream.synchronize()
        return [tensor.numpy()[:count].copy() for tensor in self._outputs]
