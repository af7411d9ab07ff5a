"""The one training loop. It runs in one process or under `torchrun`, and resumes after a kill."""

import io
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, distributed
from tqdm import tqdm

from vvad_ros.core.files import write_bytes
from vvad_ros.core.log import say
from vvad_ros.errors import GpuError, VvadError, first_line

T = TypeVar("T")

_FIRST_SAVE, _SAVE_PERIOD = 2, 20  # seconds
_GPU_CHECK_STEPS = 10  # reading the loss makes the CPU wait for a GPU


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


class ResumeFile:
    """`job` holds whatever decides the result. Only the same job may resume from it."""

    def __init__(self, path: Path, job: Mapping[str, Any]) -> None:
        self.path, self._job = path, dict(job)

    def save(self, step: int, states: list[dict[str, Any]]) -> None:
        content = io.BytesIO()  # torch hides a full disk behind an error of its own
        torch.save({"job": self._job, "step": step, "states": states}, content)
        write_bytes(self.path, content.getvalue())

    def load(self) -> tuple[int, list[dict[str, Any]]]:
        """Step 0 and no states, if there is nothing to resume."""
        if not self.path.exists():
            return 0, []
        try:
            saved = torch.load(self.path, "cpu", weights_only=True)
            others = [key for key, value in self._job.items() if saved["job"].get(key) != value]
        except (pickle.UnpicklingError, RuntimeError, OSError, EOFError, LookupError) as error:
            message = f"cannot resume from {self.path} ({first_line(error)}): delete it"
            raise VvadError(message) from error
        if others:
            raise VvadError(
                f"{self.path} is an unfinished training with other {', '.join(others)}: repeat "
                "that command to finish it, or delete the file, or choose another --output"
            )
        return saved["step"], saved["states"]


class StepLoop:
    """Making one restores `parts`, which have torch's `state_dict` and `load_state_dict`.

    Each step's random numbers follow from its number, so resuming changes nothing.
    """

    def __init__(
        self, steps: int, seed: int, parts: Sequence[Any], resume: ResumeFile, group: ProcessGroup
    ) -> None:
        self._steps, self._seed, self._parts = steps, seed, parts
        self._resume, self._group = resume, group
        self.done, states = group.from_first(resume.load)  #: how many steps have been taken
        for part, state in zip(parts, states, strict=False):
            part.load_state_dict(state)
        if self.done and not group.rank:
            say(f"Resuming at step {self.done}, from {resume.path}", sys.stderr)

    def run(
        self, train_step: Callable[[int], torch.Tensor], stop: Callable[[], bool] = lambda: False
    ) -> None:
        """`train_step` takes the step's number and returns its loss."""
        rank, on_gpu = self._group.rank, self._group.device.type == "cuda"
        save_at = time.monotonic() + _FIRST_SAVE
        redraw = 0.1 if sys.stderr.isatty() else 60  # a log file gets a line a minute
        options: dict[str, Any] = {"unit": "step", "mininterval": redraw, "disable": rank > 0}
        with tqdm(None, "Training", self._steps, initial=self.done, **options) as bar:
            while self.done < self._steps and not stop():
                seeds = np.random.SeedSequence([self._seed, self.done, rank])
                torch.manual_seed(seeds.generate_state(1)[0])
                loss = train_step(self.done)
                self.done += 1
                bar.update()
                if on_gpu and (self._steps - self.done) % _GPU_CHECK_STEPS and not stop():
                    continue
                self._check(loss)
                bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
                if not rank and time.monotonic() > save_at:
                    self._resume.save(self.done, [part.state_dict() for part in self._parts])
                    save_at = time.monotonic() + _SAVE_PERIOD

    def _check(self, loss: torch.Tensor) -> None:
        if loss.isfinite():
            return
        if self._group.device.type == "cuda":
            raise GpuError(
                f"training diverged on the GPU by step {self.done}: check the GPU with "
                "`vvad doctor`, and try another --seed or --device cpu"
            )
        raise VvadError(f"training diverged by step {self.done}: try another --seed")
