"""The GPU path: the torch modules themselves, in half precision."""

import functools
from pathlib import Path

import torch
from safetensors import SafetensorError

from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.architectures import Architecture
from vvad_ros.models.crnn import LiveCrnn
from vvad_ros.models.face_models import FACE_NETWORKS
from vvad_ros.models.face_network import FaceNetwork
from vvad_ros.runtime import cache
from vvad_ros.runtime.cpu import OnnxRuntime
from vvad_ros.runtime.cuda.engine import TorchEngine
from vvad_ros.runtime.engine import Engine, Runtime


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
        # An engine is slow to record, so it is used again. All are held for as long as this is.
        self._engines: list[Engine] = []
        self._idle: list[Engine] = []

    @functools.cached_property
    def cpu(self) -> Runtime:
        return OnnxRuntime(self._threads)

    @functools.cached_property
    def faces(self) -> dict[str, FaceNetwork]:
        return {name: _load_face(name).to(self._device, self._precision) for name in FACE_NETWORKS}

    def engine(self) -> Engine:
        if self._idle:
            return self._idle.pop()
        self._engines.append(TorchEngine(self.faces, self._device, self._graphs))
        return self._engines[-1]

    def release(self, engine: Engine) -> None:
        self._idle.append(engine)

    def _load(self, checkpoint: Path, architecture: Architecture) -> torch.nn.Module:
        if not architecture.network:
            raise VvadError(f"{checkpoint} runs only on the CPU: start with device set to cpu")
        network = architecture.load(checkpoint).to(self._device)
        if isinstance(network, LiveCrnn):
            network.trunk.to(self._precision)  # the state stays in full, so no error builds up
        return network


def _load_face(name: str) -> FaceNetwork:
    path = cache.require_face_network(name, ".safetensors")
    try:
        return FaceNetwork.load(path)
    except SafetensorError as error:
        raise cache.damaged(path, first_line(error)) from error
