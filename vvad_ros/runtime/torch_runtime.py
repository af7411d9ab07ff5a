"""The GPU path: the torch modules themselves, in half precision."""

import functools
from pathlib import Path

import torch
from safetensors import SafetensorError

from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.architectures import Architecture
from vvad_ros.models.crnn_step import CrnnStep
from vvad_ros.models.face_network import FaceNetwork
from vvad_ros.runtime import cache
from vvad_ros.runtime.engine import FACE_NETWORKS
from vvad_ros.runtime.networks import Runtime
from vvad_ros.runtime.torch_engine import TorchEngine


class TorchRuntime(Runtime):
    """On `cpu` it runs the same code without graphs, which lets tests compare it with ONNX."""

    def __init__(
        self, device: str, precision: torch.dtype = torch.float16, graphs: bool = True
    ) -> None:
        super().__init__(device)
        self._precision, self._graphs = precision, graphs and device == "cuda"

    @functools.cached_property
    def faces(self) -> dict[str, FaceNetwork]:
        return {name: _load_face(name).to(self.device, self._precision) for name in FACE_NETWORKS}

    def engine(self) -> TorchEngine:
        return TorchEngine(self.faces, self.device, self._graphs)

    def _load(self, checkpoint: Path, architecture: Architecture) -> torch.nn.Module:
        if not architecture.network:
            raise VvadError(f"{checkpoint} runs only on the CPU: start with device set to cpu")
        network = architecture.load(checkpoint).to(self.device)
        if isinstance(network, CrnnStep):
            network.trunk.to(self._precision)  # the state stays in full, so no error builds up
        return network


def _load_face(name: str) -> FaceNetwork:
    path = cache.converted_face_network(name, ".safetensors")
    try:
        return FaceNetwork.load(path)
    except SafetensorError as error:
        raise cache.damaged(path, first_line(error)) from error
