"""Choosing a device, and the interface that both devices offer."""

import ctypes
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.architectures import ARCHITECTURES, Architecture
from vvad_ros.models.checkpoint import architecture_of, describe_checkpoint, fingerprint, model_path
from vvad_ros.runtime.engine import Engine, Reader
from vvad_ros.runtime.faults import keep_alive
from vvad_ros.settings import Settings


class Runtime(ABC):
    """Loads each network once. Networks keep no state, so detectors on one thread can share it."""

    def __init__(self, device: str, threads: int = 1) -> None:
        self.device, self._threads = device, threads
        self.proven: Reader | None = None  #: the last model to pass the self-check on this device
        self.fault = ""  #: why this device is no longer used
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

    @functools.cached_property
    def cpu(self) -> "Runtime":
        """The runtime that a GPU is checked against, and that takes over if it fails."""
        return open_runtime("cpu", self._threads)

    def fail(self, cause: str) -> None:
        """Give this device up, for every detector that shares it."""
        if not self.fault:
            self.fault = cause
            keep_alive(self)

    @abstractmethod
    def engine(self) -> Engine:
        """For one camera alone, until it is released."""

    def release(self, engine: Engine) -> None:  # noqa: B027
        """Hear that an engine's camera is done with it."""

    @abstractmethod
    def _load(self, checkpoint: Path, architecture: Architecture) -> Callable[..., Any]:
        """The checkpoint's step."""


def resolve_device(device: str) -> str:
    """`cpu` or `cuda`."""
    if device == "cpu":
        return device
    if not (cause := why_no_gpu()):
        return "cuda"
    if device == "cuda":
        raise VvadError(f"device is cuda, but {cause}: set device to cpu or auto")
    return "cpu"


def why_no_gpu() -> str:
    """Empty if torch can use a GPU. Torch takes seconds to import, so the driver is asked first."""
    if not _driver_has_gpu():
        return "no NVIDIA GPU is visible (check `nvidia-smi` and CUDA_VISIBLE_DEVICES)"
    try:
        import torch
    except (ImportError, OSError) as error:  # a CUDA build that lacks one of NVIDIA's libraries
        return f"torch does not load ({first_line(error)})"
    if not torch.cuda.is_available():
        return f"torch {torch.__version__} cannot use this GPU (install a CUDA build made for it)"
    return ""


def open_runtime(device: str, threads: int = 1) -> Runtime:
    if resolve_device(device) == "cuda":
        from vvad_ros.runtime.torch_runtime import TorchRuntime

        return TorchRuntime("cuda", threads=threads)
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
