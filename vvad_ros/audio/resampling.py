"""Any sound as one channel at 16 kHz, piece by piece."""

from typing import Any

import av
import numpy as np

from vvad_ros.audio.sound import Sound
from vvad_ros.errors import VvadError

RATE = 16_000


class Resampler:
    def __init__(self) -> None:
        self._rate = 0
        self._filter: Any = None

    def convert(self, sound: Sound, channel: int = -1) -> np.ndarray:
        """One channel, or with -1 the mean of all."""
        count = sound.samples.shape[1]
        if channel >= count:
            raise VvadError(f"channel is {channel}, but the audio has {count}: count from 0")
        mono = sound.samples.mean(axis=1) if channel < 0 else sound.samples[:, channel]
        mono = np.fmax(np.fmin(mono, 1), -1)  # one NaN would stay in the VAD's state for ever
        if sound.rate == RATE or not len(mono):
            return mono
        if sound.rate != self._rate:
            self._rate, self._filter = sound.rate, av.AudioResampler("flt", "mono", RATE)
        frame = av.AudioFrame.from_ndarray(mono[None], "flt", "mono")
        frame.sample_rate = sound.rate
        return np.concatenate(
            [mono[:0], *(f.to_ndarray()[0] for f in self._filter.resample(frame))]
        )
