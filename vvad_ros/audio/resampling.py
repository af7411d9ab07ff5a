"""Any sound as one channel at 16 kHz, piece by piece."""

from typing import Any

import av
import numpy as np

from vvad_ros.audio.channels import Mixer
from vvad_ros.audio.sound import Sound

RATE = 16_000


class Resampler:
    def __init__(self) -> None:
        self._rate, self._mixer = 0, Mixer()
        self._filter: Any = None

    def convert(self, sound: Sound, channel: int = -1) -> np.ndarray:
        """One channel, or with -1 the mean of all."""
        return self.resample(self._mixer.mix(sound, channel), sound.rate)

    def resample(self, mono: np.ndarray, rate: int) -> np.ndarray:
        if rate == RATE or not len(mono):
            return mono
        if rate != self._rate:
            self._rate, self._filter = rate, av.AudioResampler("flt", "mono", RATE)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(mono[None]), "flt", "mono")
        frame.sample_rate = rate
        return np.concatenate(
            [mono[:0], *(f.to_ndarray()[0] for f in self._filter.resample(frame))]
        )
