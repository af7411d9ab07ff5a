"""A piece of sound, from any source."""

from typing import Any, NamedTuple

import numpy as np

from vvad_ros.errors import VvadError

MIN_RATE, MAX_RATE, MAX_CHANNELS = 4000, 384_000, 64


class Sound(NamedTuple):
    time: float  # of the first sample, in seconds
    rate: int
    samples: np.ndarray  # float32 from -1 to 1; a row for each instant, a column for each channel

    @property
    def duration(self) -> float:
        return len(self.samples) / self.rate


def make_sound(time: float, rate: int, channels: int, interleaved: np.ndarray) -> Sound:
    """From samples of any integer or float type."""
    if not MIN_RATE <= rate <= MAX_RATE:
        raise VvadError(f"the audio's rate is {rate} Hz: set one from {MIN_RATE} to {MAX_RATE}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise VvadError(f"the audio has {channels} channels: set from 1 to {MAX_CHANNELS}")
    if interleaved.size % channels:
        raise VvadError(
            f"{interleaved.size} samples do not divide into {channels} channels: check the driver"
        )
    samples = interleaved.astype(np.float32).reshape(-1, channels)
    if interleaved.dtype.kind != "f":
        samples = samples / 2 ** (8 * interleaved.itemsize - 1) - (interleaved.dtype.kind == "u")
    return Sound(time, int(rate), samples.astype(np.float32, copy=False))


def sound_of_frame(time: float, frame: Any) -> Sound:
    """From PyAV's `AudioFrame`."""
    array = frame.to_ndarray()
    interleaved = array.T if frame.format.is_planar else array
    return make_sound(time, frame.sample_rate, len(frame.layout.channels), interleaved)
