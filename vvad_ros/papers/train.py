"""Training one of the papers' systems into a checkpoint."""

import os
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from vvad_ros.datasets.clip import Clip
from vvad_ros.errors import VvadError
from vvad_ros.evaluation.metrics import Summary, summarise
from vvad_ros.models.architectures import ARCHITECTURES, DEFAULT, STIP, optional
from vvad_ros.papers.frames import Frames, Parts, spread_out
from vvad_ros.papers.settings import PaperSettings
from vvad_ros.settings import TrainingSettings
from vvad_ros.training.job import FitModel, TrainingJob, TrainingResult, run_job
from vvad_ros.training.loop import ResumeFile

_SCORED = 3000  # frames


class Learner(Protocol):
    """Making one fails early for what it lacks. `prepare` comes before all else."""

    model: Any  # once fitted, with `save` and `count_parameters`

    def prepare(self, frames: Frames, cache: Path) -> None:
        """Work out what does not depend on the labels, unless the `cache` folder has it."""

    def fit(self, parts: Parts, resume: ResumeFile) -> dict[str, Any]:
        """Returns facts for the checkpoint, among them the `windows` learned from."""

    def predict(self, frames: np.ndarray) -> np.ndarray:
        """The probability of speech in each."""


def make_learner(settings: TrainingSettings, paper: PaperSettings) -> Learner:
    kind = "words_learner:WordsLearner" if settings.arch == STIP else "neural_learner:NeuralLearner"
    return optional(f"vvad_ros.papers.{kind}")(settings, paper)


def train_paper(
    data: Sequence[Path],
    output: Path | None,
    settings: TrainingSettings,
    paper: PaperSettings | None = None,
    save_crops: Path | None = None,
) -> TrainingResult:
    """As `train`, for the system that `settings.arch` names."""
    paper = paper or PaperSettings()
    if settings.arch == DEFAULT:
        raise VvadError("that option is for the papers' systems: name one with --arch")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise VvadError(f"torchrun is not for {settings.arch}: leave out --arch")
    if paper.length > 1 and ARCHITECTURES[settings.arch].length == 1:
        raise VvadError(f"{settings.arch} reads one picture: leave out --length")

    def make_fit(resolved: TrainingSettings) -> FitModel:
        return partial(_fit, make_learner(resolved, paper))

    facts = {"arch": settings.arch, **vars(paper)}
    return run_job(data, output, save_crops, settings, make_fit, facts)


def _fit(learner: Learner, job: TrainingJob) -> dict[str, Summary]:
    """What was held out also chooses its epoch or its parameters."""
    frames = Frames(job.store)
    parts = Parts(frames.of(job.holdout.training), frames.of(job.holdout.held))
    if len(set(frames.speaking[parts.training])) < 2:
        raise VvadError("training needs both speech and silence: label some of each")
    with tempfile.TemporaryDirectory(dir=job.output.resolve().parent, prefix=".vvad-") as cache:
        learner.prepare(frames, Path(cache))
        facts = job.facts | learner.fit(parts, job.resume)
        learner.model.save(job.output, facts)
        if not len(held := spread_out(frames.scorable(parts.validation), _SCORED)):
            return {}
        scored = frames.scored(held, learner.predict(held), lambda n: Clip(Path(), str(n)))
        return {"model": summarise(scored)}
