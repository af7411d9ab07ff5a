"""A microphone, through the optional `sounddevice`."""

from collections.abc import Callable

from vvad_ros.audio.sound import Sound, make_sound
from vvad_ros.errors import VvadError, first_line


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
