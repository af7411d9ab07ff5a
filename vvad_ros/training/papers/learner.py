"""What training is for each of the papers' systems."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np

from vvad_ros.models.architectures import STIP, optional
from vvad_ros.settings import PaperSettings, TrainingSettings
from vvad_ros.training.papers.frames import Frames, Parts
from vvad_ros.training.progress import Progress


class Learner(Protocol):
    """Making one fails early for what it lacks. `prepare` comes before all else."""

    model: Any  # once fitted, with `save` and `count_parameters`

    def prepare(self, frames: Frames, cache: Path) -> None:
        """Work out what does not depend on the labels, unless the `cache` folder has it."""

    def fit(self, parts: Parts, progress: Progress) -> dict[str, Any]:
        """Returns facts for the checkpoint, among them the `windows` learned from."""

    def predict(self, frames: np.ndarray) -> np.ndarray:
        """The probability of speech in each."""


def make_learner(settings: TrainingSettings, paper: PaperSettings) -> Learner:
    kind = "words:WordsLearner" if settings.arch == STIP else "neural:NeuralLearner"
    return optional(f"vvad_ros.training.papers.{kind}")(settings, paper)
