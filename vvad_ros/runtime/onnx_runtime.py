"""The CPU path: cached ONNX files on ONNX Runtime, without torch."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from vvad_ros.errors import first_line
from vvad_ros.models.architectures import Architecture, optional
from vvad_ros.models.checkpoint import architecture_of, fingerprint
from vvad_ros.runtime import cache
from vvad_ros.runtime.cpu_engine import CpuEngine
from vvad_ros.runtime.engine import FACE_NETWORKS
from vvad_ros.runtime.networks import Runtime

#: Arrays in and arrays out, each with the batch as its first axis.
Network = Callable[..., Sequence[np.ndarray]]

_EXPORT = 3  # raise it when the inputs or outputs of our own networks change


class OnnxRuntime(Runtime):
    def __init__(self, threads: int = 1) -> None:
        super().__init__("cpu", threads)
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
        return {n: self.open(cache.converted_face_network(n, ".onnx")) for n in FACE_NETWORKS}

    def engine(self) -> CpuEngine:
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


def converted_path(checkpoint: Path) -> Path:
    return cache.folder() / f"{fingerprint(checkpoint)}-{_EXPORT}.onnx"


def converted_model(checkpoint: Path) -> Path:
    return _converted(checkpoint, architecture_of(checkpoint).step)


def converted_fusion(checkpoint: Path) -> Path:
    return _converted(checkpoint, "vvad_ros.models.fusion_network:FusionNetwork")


def _converted(checkpoint: Path, network: str) -> Path:
    """The checkpoint's ONNX file. Only its first use pays for torch and the conversion."""
    path = converted_path(checkpoint)
    if not path.is_file():
        from vvad_ros.runtime.export import export_onnx

        try:
            export_onnx(optional(network).load(checkpoint), path)
        except OSError as error:
            raise cache.unwritable(error) from error
    return path
