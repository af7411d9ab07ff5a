"""The file from which a killed training carries on."""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from vvad_ros.errors import GpuError, VvadError, first_line
from vvad_ros.files import replacing


def step_bar(first: int, steps: int, hidden: bool = False) -> "tqdm[Any]":
    seldom = 0.1 if sys.stderr.isatty() else 60  # a log file gets a line a minute
    return tqdm(
        None, "Training", steps, initial=first, unit="step", mininterval=seldom, disable=hidden
    )


def diverged(step: int, device: str) -> VvadError:
    """The error for a loss that is not a number."""
    if device == "cuda":
        return GpuError(
            f"training diverged on the GPU by step {step}: check the GPU with `vvad doctor`, "
            "and try another --seed or --device cpu"
        )
    return VvadError(f"training diverged by step {step}: try another --seed")


class Progress:
    """`job` holds whatever decides the result. Progress is resumed only by the same job."""

    def __init__(self, path: Path, job: Mapping[str, Any]) -> None:
        self.path, self._job = path, dict(job)

    def save(self, step: int, states: list[dict[str, Any]]) -> None:
        with replacing(self.path) as draft, draft.open("wb") as file:
            torch.save({"job": self._job, "step": step, "states": states}, file)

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
