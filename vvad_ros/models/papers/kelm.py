"""The kernel extreme learning machine, with the RBF chi-squared kernel on histograms."""

import numpy as np
from scipy import linalg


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
