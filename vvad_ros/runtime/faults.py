"""Telling a device's faults from bad input and from our own bugs. It does not import torch."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from vvad_ros.errors import GpuError, VvadError, first_line

# Older torch raises all of these as a plain RuntimeError, so only the message tells them apart.
_CUDA_MESSAGE = re.compile(
    r"CUDA (\w+ )?(error|out of memory|unknown error|initialization failed)"
    r"|cuDNN (\w+ )?error|CU(DNN|BLAS)_STATUS_|CUDACachingAllocator|NVML_|nvrtc|NCCL error"
    r"|unable to find (an engine|a valid cuDNN algorithm)",
    re.IGNORECASE,
)


class NotFinite(VvadError):
    """A NaN compares as false with every threshold, so it would pass for a silent mouth."""

    def __init__(self, network: str) -> None:
        self.cause = f"the {network} network gave values that are not numbers"
        super().__init__(f"{self.cause}: check the model, and run `vvad doctor`")


def check_finite(network: str, *outputs: np.ndarray) -> None:
    for output in outputs:
        if not np.isfinite(output).all():
            raise NotFinite(network)


def device_fault(error: BaseException) -> str:
    """The cause, if `error` came from CUDA or from a network's output. Otherwise it is empty."""
    if isinstance(error, NotFinite):
        return error.cause
    from_cuda = isinstance(error, RuntimeError) and _CUDA_MESSAGE.search(first_line(error))
    return first_line(error) if from_cuda else ""


@contextmanager
def reporting_gpu_faults() -> Iterator[None]:
    """For training, which would take days if the CPU took over unasked."""
    try:
        yield
    except RuntimeError as error:
        if not (cause := device_fault(error)):
            raise
        keep_alive(error)  # its traceback holds the graph
        raise GpuError(
            f"the GPU failed ({cause}): check it with `vvad doctor`, then repeat the command "
            "to resume, with --device cpu if need be"
        ) from error


def keep_alive(holder: object) -> None:
    """Never free it, even when Python exits and clears its modules.

    After most CUDA errors every later call fails too. Freeing pinned memory or a half-recorded
    graph makes such a call inside a C++ destructor, which aborts the process.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(holder))
