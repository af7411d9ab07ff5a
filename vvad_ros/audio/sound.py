"""A piece of sound, from any source, and recording one from a microphone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.errors import VvadError, first_line

MIN_RATE, MAX_RATE, MAX_CHANNELS = 4000, 384_000, 64


class Sound(NamedTuple):
    time: float  # of the first sample, in seconds
    rate: int
    samples: np.ndarray  # float32 from -1 to 1; a row for each instant, a column for each channel
    doubt: float = 0.0  # seconds by which it may be out of step with the images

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


class Microphone:
    """`name` is `default`, a device's number, or part of its name. `clock` stamps its sound."""

    def __init__(self, name: str, clock: Callable[[], float], channels: int = 1) -> None:
        try:
            import sounddevice
        except (ImportError, OSError) as error:
            raise VvadError(
                f"a microphone needs sounddevice ({first_line(error)}): "
                "run `pip install sounddevice` and `apt install libportaudio2`"
            ) from error
        self._name, self._clock, self._fault = name, clock, sounddevice.PortAudioError
        device = None if name == "default" else int(name) if name.isdecimal() else name
        try:
            self._stream = sounddevice.InputStream(device=device, channels=channels, latency=0.2)
            self._stream.start()
        except (self._fault, ValueError) as error:
            raise self._error(error) from error

    def read(self, at_least: float = 0.0) -> Sound:
        """What has been recorded, after waiting until that is `at_least` seconds."""
        stream = self._stream
        rate = round(stream.samplerate)
        try:
            samples, _ = stream.read(max(stream.read_available, round(at_least * rate)))
        except self._fault as error:
            raise self._error(error) from error
        return make_sound(self._clock() - len(samples) / rate, rate, stream.channels, samples)

    def close(self) -> None:
        self._stream.close()

    def _error(self, error: Exception) -> VvadError:
        return VvadError(
            f"cannot record from microphone {self._name} ({first_line(error)}): "
            "`python -m sounddevice` lists the devices"
        )
