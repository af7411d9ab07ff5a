"""Backgrounds for scenes, at a level relative to their speech."""

from collections.abc import Sequence

import numpy as np

from vvad_ros.audio.resampling import RATE
from vvad_ros.training.scenes import SPEECH_LEVEL

_BABBLERS = 6


def _at(noise: np.ndarray, snr: float) -> np.ndarray:
    return noise * (10 ** ((SPEECH_LEVEL - snr) / 20) / (noise.std() + 1e-9))


def hiss(samples: int, snr: float, random: np.random.Generator, slope: float = 1.0) -> np.ndarray:
    """Noise whose power falls as frequency to the `slope`: 1 is pink, like a room's."""
    size = 1 << (samples - 1).bit_length()
    shape = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 60) ** (-slope / 2)
    return _at(np.fft.irfft(np.fft.rfft(random.standard_normal(size)) * shape)[:samples], snr)


def engine(samples: int, snr: float, random: np.random.Generator) -> np.ndarray:
    """The harmonics of a wavering firing rate, over as much road roar."""
    firing = np.interp(np.arange(samples), np.linspace(0, samples, 4), random.uniform(35, 90, 4))
    phase = (2 * np.pi * np.cumsum(firing) / RATE).astype(np.float32)
    harmonics = np.sum([np.sin(k * phase) * random.uniform(0.3, 1) / k for k in range(1, 13)], 0)
    return _at(_at(harmonics, 0) + hiss(samples, 0, random, random.uniform(1, 1.6)), snr)


def babble(
    samples: int, snr: float, random: np.random.Generator, voices: Sequence[np.ndarray]
) -> np.ndarray:
    chosen = [voices[index] for index in random.integers(len(voices), size=_BABBLERS)]
    loops = [np.resize(np.roll(voice, random.integers(len(voice))), samples) for voice in chosen]
    return _at(np.sum(loops, axis=0), snr)
