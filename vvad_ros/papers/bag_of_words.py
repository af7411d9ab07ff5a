"""The bag of words: a window's interest points, counted by nearest word, before a kernel ELM."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from scipy import linalg
from scipy.special import expit

from vvad_ros.core.crops import WHOLE_FACE
from vvad_ros.errors import VvadError
from vvad_ros.models.architectures import STIP
from vvad_ros.models.checkpoint import check_weights, write_checkpoint
from vvad_ros.papers.interest_points import DESCRIPTOR_LENGTH, REACH, find_and_describe

_FRAMES = 2 * REACH + 1  # that the points of one need
_SHAPE = WHOLE_FACE.size[::-1]
_GAIN = 6  # from the response, which is trained toward -1 and 1, to a logit


def nearest_words(described: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    return (described @ codebook.T - (codebook * codebook).sum(1) / 2).argmax(1)


def normalised(counts: np.ndarray) -> np.ndarray:
    return (counts / counts.sum(1, keepdims=True)).astype(np.float32)


@dataclass
class BagOfWords:
    length: int
    codebook: np.ndarray
    samples: np.ndarray  # the training histograms, which are the hidden layer
    weights: np.ndarray
    spread: float
    alpha: float  # a window speaks from this response

    @classmethod
    def load(cls, path: Path) -> "BagOfWords":
        header = check_weights(path, WHOLE_FACE.preprocessing)["architecture"]
        arrays = load_file(path)
        try:
            matrices = arrays["codebook"], arrays["samples"], arrays["weights"]
            model = cls(
                header["length"], *matrices, arrays["spread"].item(), arrays["alpha"].item()
            )
            count, words = model.samples.shape
            shapes = model.codebook.shape, model.weights.shape, model.architecture
            if shapes != ((words, DESCRIPTOR_LENGTH), (count,), header) or model.spread <= 0:
                raise ValueError
        except (KeyError, TypeError, ValueError) as error:
            raise VvadError(f"the weights in {path} do not fit its header: retrain") from error
        model.samples = np.asfortranarray(model.samples)  # as `chi_squared` reads them
        return model

    def save(self, path: Path, training: Mapping[str, Any]) -> None:
        arrays = {k: np.ascontiguousarray(v) for k, v in vars(self).items() if k != "length"}
        write_checkpoint(path, arrays, self.architecture, WHOLE_FACE.preprocessing, training)

    @property
    def architecture(self) -> dict[str, Any]:
        """The state says whether it has begun, and holds the last crops and the last counts."""
        state_size = 1 + _FRAMES * _SHAPE[0] * _SHAPE[1] + self.length * len(self.codebook)
        return {"name": STIP, "length": self.length, "state_size": state_size}

    def count_parameters(self) -> int:
        return self.codebook.size + self.samples.size + self.weights.size

    def probabilities(self, counts: np.ndarray) -> np.ndarray:
        """For windows' counts of each word; 0.5 at `alpha`, and 0 without any interest point."""
        moving, result = counts.any(1), np.zeros(len(counts), np.float32)
        distances = chi_squared(normalised(counts[moving]), self.samples)
        result[moving] = expit(_GAIN * (kernel(distances, self.spread) @ self.weights - self.alpha))
        return result

    def __call__(
        self, pairs: np.ndarray, intervals: np.ndarray, state: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The live step. It speaks of the frame `REACH` and half a window ago."""
        state, words = state.copy(), len(self.codebook)
        counts = state[:, -self.length * words :].reshape(len(state), self.length, words)
        for crop, memory, window in zip(pairs[:, 1], state, counts, strict=True):
            crops = memory[1 : 1 + _FRAMES * crop.size].reshape(_FRAMES, *_SHAPE)
            crops[:-1], crops[-1], memory[0] = crops[1:] if memory[0] else crop, crop, 1
            found = nearest_words(find_and_describe(crops)[1], self.codebook)
            window[:-1], window[-1] = window[1:], np.bincount(found, minlength=words)
        return np.pad(self.probabilities(counts.sum(1))[:, None], ((0, 0), (0, 2))), state


def chi_squared(histograms: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The sum of (x - y)^2 / (x + y) for each pair. All sum to 1, so that only a histogram's few
    filled bins need be visited."""
    bins = np.ascontiguousarray(samples.T)
    distances = np.empty((len(histograms), len(samples)), np.float32)
    for row, histogram in zip(distances, histograms, strict=True):
        filled = np.flatnonzero(histogram)
        x, y = histogram[filled, None], bins[filled]
        row[:] = 2 - 4 * (x * y / (x + y)).sum(0)
    return distances.clip(0, out=distances)


def kernel(distances: np.ndarray, spread: float) -> np.ndarray:
    """`spread` is the mean distance between the training samples."""
    return np.exp(distances * (-0.5 / spread))


def solve(matrix: np.ndarray, targets: np.ndarray, c: float) -> np.ndarray:
    """The output weights, (K + I / c)^-1 t."""
    system = matrix.astype(float)
    system.flat[:: len(system) + 1] += 1 / c
    # Rounding can leave it just short of positive definite, which rules out Cholesky.
    return linalg.lu_solve(linalg.lu_factor(system, overwrite_a=True), targets)
