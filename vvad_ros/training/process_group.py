"""The processes that `torchrun` started, or this one alone."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from vvad_ros.errors import VvadError

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0  # the first does all the writing
    size: int = 1

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, in one exchange."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors]) / self.size
            distributed.all_reduce(flat)
            for tensor, mean in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(mean.view(tensor.shape))

    def from_first(self, work: Callable[[], T]) -> T:
        """What `work` gives in the first process, which may be on a machine of its own."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.rank == 0:
            try:
                outcome = [work()]
            except VvadError as error:
                outcome = [error]
        distributed.broadcast_object_list(outcome)
        if isinstance(outcome[0], VvadError):
            raise outcome[0]
        return outcome[0]


@contextmanager
def join_group(device: str) -> Iterator[ProcessGroup]:
    if "MASTER_ADDR" not in os.environ or "LOCAL_RANK" not in os.environ:
        yield ProcessGroup(torch.device(device))
        return
    if device == "cuda":
        if (gpu := int(os.environ["LOCAL_RANK"])) >= torch.cuda.device_count():
            raise VvadError("there are more processes than GPUs: use --nproc-per-node gpu")
        torch.cuda.set_device(gpu)
    distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    yield ProcessGroup(torch.device(device), distributed.get_rank(), distributed.get_world_size())
    # Gloo's threads need the GIL to free the last exchange, and torch 2.6 holds it to join them.
    time.sleep(0.5)
    distributed.destroy_process_group()
