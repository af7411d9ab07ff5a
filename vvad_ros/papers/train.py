"""Training one of the papers' systems: the frames that they learn from, and the one call."""

import itertools
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.crop_store import CropStore, Run
from vvad_ros.errors import VvadError
from vvad_ros.evaluation.metrics import Summary, summarise
from vvad_ros.evaluation.scoring import WARM_UP, Answers, Scored, outside_collars
from vvad_ros.models.architectures import ARCHITECTURES, DEFAULT, STIP, optional
from vvad_ros.papers.settings import PaperSettings
from vvad_ros.settings import TrainingSettings
from vvad_ros.training.job import FitModel, TrainingJob, TrainingResult, run_job
from vvad_ros.training.loop import ResumeFile

_SCORED = 3000  # frames


class Parts(NamedTuple):
    """Frames' numbers."""

    training: np.ndarray
    validation: np.ndarray


class Frames:
    def __init__(self, store: CropStore) -> None:
        self.store = store
        firsts, lengths, people = np.array(store.runs).T
        self._first, self._last = (np.repeat(n, lengths) for n in (firsts, firsts + lengths - 1))
        self.person = np.repeat(people, lengths)
        self.speaking = store.column("speaking", 0, store.frames)
        self.time = store.column("time", 0, store.frames)

    @staticmethod
    def of(runs: Sequence[Run]) -> np.ndarray:
        return np.concatenate([np.zeros(0, int), *(r.first + np.arange(r.length) for r in runs)])

    def windows(self, frames: np.ndarray, length: int, ahead: int = 0) -> np.ndarray:
        """A row for each frame, that ends `ahead` after it. A run's ends are repeated."""
        numbers = frames[:, None] + np.arange(1 - length, 1) + ahead
        return numbers.clip(self._first[frames, None], self._last[frames, None])

    def crops(self, frames: np.ndarray) -> np.ndarray:
        return np.concatenate([self.store.column("crops", frame, 1) for frame in frames.tolist()])

    def scorable(self, frames: np.ndarray) -> np.ndarray:
        """As in `vvad eval`: those not at a start, nor near a change of label."""
        scorable = np.zeros(len(self.time), bool)
        for first, length, _ in self.store.runs:
            run = slice(first, first + length)
            times = self.time[run] - self.time[first]
            changes = ((times[1:] + times[:-1]) / 2)[np.diff(self.speaking[run])]
            scorable[run] = (times >= WARM_UP) & outside_collars(times, changes)
        return frames[scorable[frames]]

    def scored(
        self, frames: np.ndarray, probabilities: np.ndarray, clip: Callable[[int], Clip]
    ) -> list[Scored]:
        """Each frame alone, at a threshold of one half. `clip` stands for a stored person."""
        results = []
        for person, group in itertools.groupby(range(len(frames)), self.person[frames].__getitem__):
            rows = list(group)
            chosen, found, every = frames[rows], probabilities[rows], np.ones(len(rows), bool)
            answers = Answers(self.time[chosen], found >= 0.5, found, every)
            unknown = np.full(len(rows), np.nan)
            truth = self.speaking[chosen]
            results.append(
                Scored(clip(person), answers, truth, every, ~every, ~every, unknown, unknown)
            )
        return results


def spread_out(frames: np.ndarray, most: int) -> np.ndarray:
    """At most that many, at even steps."""
    return frames[np.linspace(0, len(frames) - 1, min(most, len(frames))).astype(int)]


def balanced_error(flags: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean([(flags != truth)[truth == label].mean() for label in np.unique(truth)]))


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
