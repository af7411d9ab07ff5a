"""Training the bag of words: K-means, the kernel ELM, and the search over K, c and alpha."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from tqdm import tqdm

from vvad_ros.core.files import replacing
from vvad_ros.errors import VvadError
from vvad_ros.models.architectures import ARCHITECTURES, STIP
from vvad_ros.papers.bag_of_words import (
    BagOfWords,
    chi_squared,
    kernel,
    nearest_words,
    normalised,
    solve,
)
from vvad_ros.papers.interest_points import DESCRIPTOR_LENGTH, REACH, find_and_describe
from vvad_ros.papers.settings import PaperSettings
from vvad_ros.papers.train import Frames, Parts, balanced_error, spread_out
from vvad_ros.settings import TrainingSettings
from vvad_ros.training.loop import ResumeFile

_WORDS = (50, 100, 200, 400, 800, 1600)  # tried in turn, until one is no better
_CS, _ALPHAS = 10.0 ** np.arange(-6, 7), np.arange(6) / 10
_CLUSTERED, _VALIDATED = 30_000, 3000  # descriptors; windows
_SLACK = 0.01  # of error that alpha may cost, for the sake of precision
_CHUNK = 64  # frames
_POINT = np.dtype([("frame", np.int64), ("descriptor", np.float16, DESCRIPTOR_LENGTH)])


class _Candidate(NamedTuple):
    error: float
    c: float
    model: BagOfWords


class WordsLearner:
    model: BagOfWords

    def __init__(self, settings: TrainingSettings, paper: PaperSettings) -> None:
        self._seed, self._paper = settings.seed, paper
        self._length = paper.length or ARCHITECTURES[STIP].length

    def prepare(self, frames: Frames, cache: Path) -> None:
        """Every frame's interest points, which stay on disk."""
        self._frames, path = frames, cache / "interest-points"
        if not path.exists():
            with replacing(path) as draft, draft.open("wb") as file:
                for run in tqdm(frames.store.runs, "Finding interest points", disable=None):
                    crops = frames.store.column("crops", run.first, run.length)
                    crops = np.pad(crops, ((REACH, REACH), (0, 0), (0, 0)), "edge")
                    for first in range(0, run.length, _CHUNK):
                        moments, described = find_and_describe(crops[first:][: _CHUNK + 2 * REACH])
                        points = np.empty(len(moments), _POINT)
                        points["frame"] = run.first + first + moments - REACH
                        points["descriptor"] = described
                        file.write(points.tobytes())
        if not path.stat().st_size:
            raise VvadError("no face moves enough to give an interest point: check the recordings")
        points = np.memmap(path, _POINT, "r")
        self._described, self._moments = points["descriptor"], np.array(points["frame"])
        self._starts = np.searchsorted(self._moments, np.arange(frames.store.frames + 1))

    def fit(self, parts: Parts, resume: ResumeFile) -> dict[str, Any]:
        """The kernel's memory is the square of the windows that are drawn, whatever the set."""
        start, random = time.process_time(), np.random.default_rng(self._seed)
        moving = parts.training[np.subtract(*self._ranges(parts.training)) < 0]
        chosen = np.sort(random.permutation(moving)[: self._paper.kernel_samples])
        labels = self._majority(chosen)
        if labels.all() or not labels.any():
            raise VvadError("the faces that move are all speaking, or none is: add the other kind")
        points = np.flatnonzero(np.isin(self._moments, parts.training))
        described = self._described[np.sort(random.permutation(points)[:_CLUSTERED])]
        validation = parts.validation if len(parts.validation) else parts.training
        validation, best = spread_out(validation, _VALIDATED), None
        for words in tqdm(_WORDS, "Searching", disable=None):
            means = KMeans(
                min(words, len(described)), n_init=1, max_iter=50, random_state=self._seed
            )
            codebook = means.fit(described.astype(np.float32)).cluster_centers_
            trial = self._search(codebook, chosen, labels, validation)
            if best and trial.error >= best.error:
                break
            best = trial
            if 0 < 60 * self._paper.minutes <= time.process_time() - start:
                break
        assert best
        self.model = best.model
        return {
            "words": len(self.model.codebook),
            "c": best.c,
            "alpha": self.model.alpha,
            "windows": len(chosen),
            "cpu_seconds": round(time.process_time() - start, 1),
        }

    def predict(self, frames: np.ndarray) -> np.ndarray:
        chunks = np.array_split(frames, math.ceil(len(frames) / _VALIDATED))
        counts = (self._counts(chunk, self.model.codebook) for chunk in chunks)
        return np.concatenate(list(map(self.model.probabilities, counts)))

    def _search(
        self, codebook: np.ndarray, chosen: np.ndarray, labels: np.ndarray, validation: np.ndarray
    ) -> _Candidate:
        """The c with the least error; then, of the alphas that come near it, the most precise."""
        samples = normalised(self._counts(chosen, codebook))
        counts = self._counts(validation, codebook)
        distances, moving = chi_squared(samples, samples), counts.any(1)
        spread, truth = max(float(distances.mean()), 1e-6), self._majority(validation)
        matrix = kernel(distances, spread)
        across = kernel(chi_squared(normalised(counts[moving]), samples), spread)
        trials, responses = [], np.full(len(validation), -np.inf)
        for c in _CS:
            weights = solve(matrix, 2.0 * labels - 1, c)
            responses[moving] = across @ weights
            flags = responses >= _ALPHAS[:, None]
            errors = np.array([balanced_error(row, truth) for row in flags])
            precision = (flags & truth).sum(1) / flags.sum(1).clip(1)
            alpha = _ALPHAS[np.where(errors <= errors.min() + _SLACK, precision, -1).argmax()]
            model = BagOfWords(self._length, codebook, samples, weights, spread, float(alpha))
            trials.append(_Candidate(errors.min(), float(c), model))
        return min(trials, key=lambda trial: trial.error)

    def _windows(self, frames: np.ndarray) -> np.ndarray:
        return self._frames.windows(frames, self._length, ahead=self._length // 2)

    def _majority(self, frames: np.ndarray) -> np.ndarray:
        return self._frames.speaking[self._windows(frames)].mean(1) > 0.5

    def _ranges(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each frame's window's points start and stop."""
        windows = self._windows(frames)
        return self._starts[windows[:, 0]], self._starts[windows[:, -1] + 1]

    def _counts(self, frames: np.ndarray, codebook: np.ndarray) -> np.ndarray:
        spans = zip(*self._ranges(frames), strict=True)
        found = (nearest_words(self._described[a:b].astype(np.float32), codebook) for a, b in spans)
        return np.array([np.bincount(words, minlength=len(codebook)) for words in found])
