"""Silero VAD on a stream of sound."""

import math

import numpy as np

from vvad_ros.audio.resampling import RATE, Resampler
from vvad_ros.audio.sound import Sound
from vvad_ros.core.hysteresis import Hysteresis
from vvad_ros.results import Voice
from vvad_ros.runtime import cache
from vvad_ros.runtime.cpu import shared_network
from vvad_ros.settings import AudioSettings

_WINDOW, _CONTEXT = 512, 64  # samples; the model wants the end of the last window too
PERIOD = _WINDOW / RATE  # seconds from one `Voice` to the next
OFF_SHARE = 0.7  # a voice ends below this share of the threshold that starts it
_RATE_INPUT = np.array(RATE, np.int64)
_HOLD = 0.2  # seconds of low probability that end a voice, so that the flag spans words
_MAX_SLIP = 0.25  # stamps further than this from the count of samples mean lost or restarted sound
_TAPER = np.hanning(_WINDOW).astype(np.float32)
_BAND = slice(300 * _WINDOW // RATE, 3400 * _WINDOW // RATE)  # speech, but no engine's rumble
_BAND_SCALE = 2 / (_WINDOW * float(_TAPER @ _TAPER))


class VoiceDetector:
    """Use one for each microphone. `settings` may be replaced at any time."""

    def __init__(self, settings: AudioSettings | None = None) -> None:
        self.settings = settings or AudioSettings()
        self._silero = shared_network(cache.require(cache.SILERO))
        self.reset()

    def reset(self) -> None:
        self._resampler, self._hysteresis = Resampler(), Hysteresis()
        self._state = np.zeros((2, 1, 128), np.float32)
        self._buffer = np.zeros(_CONTEXT, np.float32)
        self._end = -math.inf  # the time at which the buffer ends

    def update(self, sound: Sound) -> list[Voice]:
        """One `Voice` for each 32 ms that this sound completes, stamped with its end."""
        slip = sound.time - self._end
        if not abs(slip) <= _MAX_SLIP:
            self.reset()
            self._end, slip = sound.time, 0.0
        samples = self._resampler.convert(sound, self.settings.channel)
        # Counting samples smooths out jittery stamps; following the stamps slowly stops drift.
        self._end += sound.duration + slip * min(sound.duration, 1)
        self._buffer = np.concatenate([self._buffer, samples])
        voices = []
        while len(self._buffer) >= _CONTEXT + _WINDOW:
            window, self._buffer = self._buffer[: _CONTEXT + _WINDOW], self._buffer[_WINDOW:]
            voices.append(self._judge(window, self._end - (len(self._buffer) - _CONTEXT) / RATE))
        return voices

    def _judge(self, window: np.ndarray, time: float) -> Voice:
        output, self._state = self._silero(window[None], self._state, _RATE_INPUT)
        probability, threshold = float(output[0, 0]), self.settings.voice_threshold
        active = self._hysteresis.update(probability, time, threshold, OFF_SHARE * threshold, _HOLD)
        band = np.fft.rfft(window[_CONTEXT:] * _TAPER)[_BAND]
        level = 10 * math.log10(_BAND_SCALE * np.vdot(band, band).real + 1e-10)
        return Voice(time, active, probability, level)
