"""Choosing a device, and the interface that both devices offer."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vvad_ros.errors import VvadError
from vvad_ros.models.checkpoint import describe_checkpoint, fingerprint
from vvad_ros.runtime.engine import Crnn, Engine


class Runtime(ABC):
    """Loads each network once. Networks keep no state, so detectors on one thread can share it."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._crnn: tuple[str, Crnn] | None = None

    def crnn(self, checkpoint: Path) -> Crnn:
        """The last is kept, and known by its content, since a file may be trained again."""
        state_size = describe_checkpoint(checkpoint)["architecture"]["state_size"]
        content = fingerprint(checkpoint)
        if not (self._crnn and self._crnn[0] == content):
            self._crnn = content, Crnn(self._load_crnn(checkpoint), state_size)
        return self._crnn[1]

    @abstractmethod
    def engine(self) -> Engine:
        """A new one, for one camera."""

    @abstractmethod
    def _load_crnn(self, checkpoint: Path) -> Callable[..., Any]:
        """The checkpoint's `CrnnStep`."""


def resolve_device(device: str) -> str:
    """`cpu` or `cuda`. Torch takes seconds to import, so the driver is asked first."""
    if device == "cpu":
        return device
    if not _driver_has_gpu():
        cause = "no NVIDIA GPU is visible (check `nvidia-smi` and CUDA_VISIBLE_DEVICES)"
    else:
        import torch

        if torch.cuda.is_available():
            return "cuda"
        cause = f"torch {torch.__version__} cannot use this GPU (install a CUDA build made for it)"
    if device == "cuda":
        raise VvadError(f"device is cuda, but {cause}: set device to cpu or auto")
    return "cpu"


def open_runtime(device: str, threads: int = 1) -> Runtime:
    if resolve_device(device) == "cuda":
        from vvad_ros.runtime.torch_runtime import TorchRuntime

        return TorchRuntime("cuda")
    from vvad_ros.runtime.onnx_runtime import OnnxRuntime

    return OnnxRuntime(threads)


def _driver_has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return not failed and count.value > 0
