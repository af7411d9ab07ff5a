"""Choosing a device, and the interface that both devices offer."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vvad_ros.errors import VvadError
from vvad_ros.models.architectures import ARCHITECTURES, Architecture
from vvad_ros.models.checkpoint import architecture_of, describe_checkpoint, fingerprint, model_path
from vvad_ros.runtime.engine import Engine, Reader
from vvad_ros.settings import Settings


class Runtime(ABC):
    """Loads each network once. Networks keep no state, so detectors on one thread can share it."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._reader: tuple[str, Reader] | None = None

    def reader(self, checkpoint: Path) -> Reader:
        """The last is kept, and known by its content, since a file may be trained again."""
        sizes = describe_checkpoint(checkpoint)["architecture"]
        architecture = ARCHITECTURES[sizes["name"]]
        content = fingerprint(checkpoint)
        if not (self._reader and self._reader[0] == content):
            step = self._load(checkpoint, architecture)
            self._reader = content, Reader(step, sizes["state_size"], architecture.crop)
        return self._reader[1]

    @abstractmethod
    def engine(self) -> Engine:
        """A new one, for one camera."""

    @abstractmethod
    def _load(self, checkpoint: Path, architecture: Architecture) -> Callable[..., Any]:
        """The checkpoint's step."""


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


def runtime_for(settings: Settings) -> Runtime:
    """A bad model fails here, before a GPU starts. `auto` spares it for one that cannot use it."""
    wanted = architecture_of(model_path(settings.model)).network or settings.device != "auto"
    return open_runtime(settings.device if wanted else "cpu", settings.threads)


def _driver_has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return not failed and count.value > 0
