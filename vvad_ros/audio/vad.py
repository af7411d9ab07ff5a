"""Silero VAD on a stream of sound."""

import math

import numpy as np

from vvad_ros.audio.channels import DeadSoundFinder, Mixer
from vvad_ros.audio.cues import WINDOW, CueMaker, spectrum_of
from vvad_ros.audio.resampling import RATE, Resampler
from vvad_ros.audio.sound import Sound
from vvad_ros.core.hysteresis import Hysteresis
from vvad_ros.core.stamps import MAX_SLIP, Slips
from vvad_ros.results import MUTED, Voice
from vvad_ros.runtime import cache
from vvad_ros.runtime.cpu import shared_network
from vvad_ros.runtime.fusion_model import load_cues
from vvad_ros.settings import AudioSettings

_CONTEXT = 64  # samples; the model wants the end of the last window too
PERIOD = WINDOW / RATE  # seconds from one `Voice` to the next
OFF_SHARE = 0.7  # a voice ends below this share of the threshold that starts it
_RATE_INPUT = np.array(RATE, np.int64)
_HOLD = 0.2  # seconds of low probability that end a voice, so that the flag spans words
_DEAD_FOR = 1.0  # seconds; a shorter silence may be a noise gate's
_DEAD = "the microphone is muted or stuck, or its samples are not numbers: check it"
_BROKEN_UP = "the sound does not keep step with its stamps: check its sample rate, and for drops"
_BAND = slice(300 * WINDOW // RATE, 3400 * WINDOW // RATE)  # speech, but no engine's rumble


class VoiceDetector:
    """Use one for each microphone. `settings` may be replaced at any time.

    `fusion_model` makes the voice's cues, so it must be that of the `Fuser` that hears them.
    """

    def __init__(
        self, settings: AudioSettings | None = None, fusion_model: str = "default"
    ) -> None:
        self.cue_model = load_cues(fusion_model, "voice")
        self.settings = settings or AudioSettings()
        self._silero = shared_network(cache.require(cache.SILERO))
        self.reset()

    def reset(self) -> None:
        self.fault = ""  #: why the sound says nothing of the room, once that has lasted a while
        self._mixer, self._dead_sound = Mixer(), DeadSoundFinder()
        self._slips = Slips(5)  # more than it takes to find that stamps are useless, and mend them
        self._position = self._dead_for = 0.0  # in seconds of sound
        self._start_over(math.nan)

    def update(self, sound: Sound) -> list[Voice]:
        """One `Voice` for each 32 ms that this sound completes, stamped with its end.

        It is `muted` where the microphone is dead, or the sound is too broken up to judge.
        """
        mono = self._mixer.mix(sound, self.settings.channel)
        slip = sound.time - self._end
        if not abs(slip) <= MAX_SLIP:
            self._slips.add(self._position)
            self._start_over(sound.time)
            slip = 0.0
        # Counting samples smooths out jittery stamps; following the stamps slowly stops drift.
        self._end += sound.duration + slip * min(sound.duration, 1)
        self._position += sound.duration
        broken_up = self._slips.frequent(self._position)
        parts = max(1, round(sound.duration / PERIOD))  # equal ones: a scrap would cost as much
        voices, size = [], max(1, math.ceil(len(mono) / parts))
        for start in range(0, len(mono), size):
            part, left = mono[start : start + size], max(len(mono) - start - size, 0) / sound.rate
            dead = self._dead_sound.is_dead(part, sound.rate)
            self._dead_for = self._dead_for + len(part) / sound.rate if dead else 0.0
            for voice in self._take(self._resampler.resample(part, sound.rate), self._end - left):
                voices.append(voice._replace(level=MUTED) if dead or broken_up else voice)
        self.fault = _DEAD if self._dead_for > _DEAD_FOR else _BROKEN_UP if broken_up else ""
        return voices

    def _start_over(self, time: float) -> None:
        self._resampler, self._hysteresis = Resampler(), Hysteresis()
        self._state = np.zeros((2, 1, 128), np.float32)
        self._buffer = np.zeros(_CONTEXT, np.float32)
        self._cues = CueMaker(self.cue_model) if self.cue_model else None
        self._end = time  # the time at which the buffer ends

    def _take(self, samples: np.ndarray, end: float) -> list[Voice]:
        self._buffer, voices = np.concatenate([self._buffer, samples]), []
        while len(self._buffer) >= _CONTEXT + WINDOW:
            window, self._buffer = self._buffer[: _CONTEXT + WINDOW], self._buffer[WINDOW:]
            voices.append(self._judge(window, end - (len(self._buffer) - _CONTEXT) / RATE))
        return voices

    def _judge(self, window: np.ndarray, time: float) -> Voice:
        output, self._state = self._silero(window[None], self._state, _RATE_INPUT)
        probability, threshold = float(output[0, 0]), self.settings.voice_threshold
        active = self._hysteresis.update(probability, time, threshold, OFF_SHARE * threshold, _HOLD)
        spectrum = spectrum_of(window[_CONTEXT:])
        level = 10 * math.log10(spectrum[_BAND].sum() + 1e-10)
        cues = self._cues.update(spectrum) if self._cues else None
        return Voice(time, active, probability, level, cues)
