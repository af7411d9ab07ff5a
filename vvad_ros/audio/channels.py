"""Making one channel of a microphone's several, and noticing when that one is dead."""

import numpy as np

from vvad_ros.audio.sound import Sound
from vvad_ros.errors import VvadError

_MEMORY = 0.5  # seconds over which the channels are compared
_OPPOSED = -0.5  # a channel that correlates less than this with the loudest is wired in reverse
_FLAT = 2.5 / 2**15  # a muted input may still dither by one step of 16 bits
_STRETCH = 0.03  # seconds; no live microphone keeps still this long, or repeats itself for it
_LONGEST_LOOP = 0.6  # seconds; of a buffer that a stuck driver sends again and again
_CHECKED_EVERY = 0.06  # seconds, while the sound is alive


class Mixer:
    """Channels in opposite phase are turned round, and those that are not numbers are left out."""

    def __init__(self) -> None:
        self._products = np.zeros((0, 0))

    def mix(self, sound: Sound, channel: int = -1) -> np.ndarray:
        """One channel, or with -1 the mean of all."""
        count = sound.samples.shape[1]
        if channel >= count:
            raise VvadError(f"channel is {channel}, but the audio has {count}: count from 0")
        samples = sound.samples if channel < 0 else sound.samples[:, channel, None]
        # One NaN would stay in the VAD's state for ever.
        if not np.abs(samples).max(initial=0) <= 1:
            samples = np.where(np.isfinite(samples), samples, 0).clip(-1, 1)
        if samples.shape[1] == 1 or not len(samples):
            return samples[:, 0]
        if len(self._products) != count:
            self._products = np.zeros((count, count))
        varying = samples - samples.mean(axis=0)
        self._products = self._products * np.exp(-sound.duration / _MEMORY) + varying.T @ varying
        powers = self._products.diagonal()
        loudest = powers.argmax()
        opposed = self._products[loudest] < _OPPOSED * np.sqrt(powers * powers[loudest])
        weights = np.where(opposed, -1, 1) * (powers > 0) / count  # none for one that is stuck
        return samples @ weights.astype(np.float32)


class DeadSoundFinder:
    """Even the quietest room gives a working microphone some noise, which never repeats."""

    def __init__(self) -> None:
        self._pieces, self._unchecked, self._dead = list[np.ndarray](), 0, False

    def is_dead(self, samples: np.ndarray, rate: int) -> bool:
        """Whether the stream is muted or stuck at the end of these samples."""
        self._pieces.append(samples.copy())
        self._unchecked += len(samples)
        if self._dead or self._unchecked >= _CHECKED_EVERY * rate:
            length = round(_STRETCH * rate)
            recent = np.concatenate(self._pieces)[-round(_LONGEST_LOOP * rate) - length :]
            self._pieces, self._unchecked, self._dead = [recent], 0, _ends_dead(recent, length)
        return self._dead


def _ends_dead(recent: np.ndarray, length: int) -> bool:
    """Whether the last `length` samples are flat, or have come before."""
    stretch = recent[-length:]
    peak = int(stretch.argmax())  # a rare value, to look for first
    if stretch[peak] - stretch.min() <= _FLAT:
        return True
    starts = np.flatnonzero(recent[peak : peak - length] == stretch[peak])
    starts = starts[recent[starts] == stretch[0]]
    return any(np.array_equal(recent[start : start + length], stretch) for start in starts[-32:])
