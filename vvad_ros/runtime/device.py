"""Choosing a device."""

import ctypes

from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.checkpoint import architecture_of, model_path
from vvad_ros.runtime.base import Runtime
from vvad_ros.runtime.cpu import OnnxRuntime
from vvad_ros.settings import Settings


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
        from vvad_ros.runtime.cuda.engine import TorchRuntime

        return TorchRuntime("cuda", threads=threads)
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
