"""A voice's cues: a few numbers that say how the lips that make it should be moving."""

import math
from collections import deque

import numpy as np

from vvad_ros.audio.resampling import RATE
from vvad_ros.models.architectures import BANDS, CUE_CONTEXT, CUE_STEPS
from vvad_ros.results import Cues
from vvad_ros.runtime.fusion_model import CueModel

WINDOW = 512  # samples in a step

_MEL_RANGE = math.log1p(100 / 700), math.log1p(7600 / 700)  # from those frequencies, in Hz
_TAPER = np.hanning(WINDOW).astype(np.float32)
_SCALE = 2 / (WINDOW * float(_TAPER @ _TAPER))


def _mel_filters() -> np.ndarray:
    mels = np.log1p(np.fft.rfftfreq(WINDOW, 1 / RATE) / 700)
    centres, spacing = np.linspace(*_MEL_RANGE, BANDS + 2, retstep=True)
    return np.maximum(1 - abs(mels[:, None] - centres[1:-1]) / spacing, 0).astype(np.float32)


_FILTERS = _mel_filters()


def spectrum_of(windows: np.ndarray) -> np.ndarray:
    """Each frequency's share of the mean square, along the last axis."""
    return _SCALE * np.abs(np.fft.rfft(windows * _TAPER)) ** 2


def bands_of(spectra: np.ndarray) -> np.ndarray:
    return spectra.astype(np.float32) @ _FILTERS


class CueMaker:
    """For one unbroken stream of sound. It works on `CUE_STEPS` steps at once, to save calls."""

    def __init__(self, model: CueModel) -> None:
        self._model, self._steps = model, 0
        self._bands = deque[np.ndarray](maxlen=CUE_CONTEXT + CUE_STEPS)

    def update(self, spectrum: np.ndarray) -> Cues | None:
        copies = 1 if self._bands else 1 + CUE_CONTEXT
        self._bands.extend([bands_of(spectrum)] * copies)
        self._steps += 1
        if self._steps % CUE_STEPS:
            return None
        (cues,) = self._model.run(np.array(self._bands)[None])
        return Cues(self._model.name, tuple(cues.ravel().tolist()))
