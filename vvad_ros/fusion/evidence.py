"""What the fusion network is told. Training and the live fusion both compute it here."""

import math
from collections import deque
from collections.abc import Sequence

from vvad_ros.fusion.synchrony import Synchrony
from vvad_ros.results import Face, Voice

#: The feature that is 1 once the offset has been found, -1 before, and 0 without cues.
OFFSET_KNOWN = 12

_MAX_AGE = 0.5  # seconds; older audio counts as lost
_PROMPT = 0.1  # seconds
_GATED = 0.2  # seconds; so long, a muted microphone may be a noise gate between two words
_QUIETEST = -75.0  # dB
_CREEP = 4.0  # dB a second at which the noise floor rises and the peak falls
_TREND = 0.3  # seconds; what is faster than this in a level or an opening is syllables
_LAGS = (0, 2, 4)  # in steps of the VAD; cameras are rarely in step with their microphones
_UNSURE = 0.01  # keeps the correlation near 0 until both have moved
_SYNC = 2.0  # seconds over which the two are correlated
_SURE = (4.0, 10.0)  # scores of synchrony beyond which more adds little


def _logit(probability: float) -> float:
    return math.log((probability + 1e-3) / (1.001 - probability)) / 4


def _squashed(scores: list[float] | None) -> list[float]:
    return [math.tanh(score / scale) for score, scale in zip(scores or (0, 0), _SURE, strict=True)]


def _toward(old: float, new: float, elapsed: float, time_constant: float) -> float:
    return new + (old - new) * math.exp(-elapsed / time_constant)


class AudioFeatures:
    """The audio VAD's results, played out up to the time of each image."""

    def __init__(self) -> None:
        self.offset = 0.0  #: seconds to add to their stamps; no image waits for those that are late
        self.lateness = 0.0  #: how far the offset leaves `voice` behind the image
        self.voice: Voice | None = None  # the latest that is due; `None` without audio
        self.began = -math.inf  # when the voice last became active
        self.ripples = deque([0.0] * (_LAGS[-1] + 1), maxlen=_LAGS[-1] + 1)  # of the level
        self._waiting: deque[Voice] = deque(maxlen=1024)
        self._latched = False
        self._live_at = -math.inf  # when the microphone started, or last gave true sound
        self._floor = self._peak = self._trend = math.nan

    @property
    def muted(self) -> bool:
        """The microphone is dead, so its silence is no evidence."""
        voice = self.voice
        return voice is not None and voice.muted and not 0 <= voice.time - self._live_at <= _GATED

    def hear(self, voice: Voice) -> None:
        if self._latched or (self._waiting and voice.time < self._waiting[-1].time - _MAX_AGE):
            self._waiting.clear()
            self.voice, self._latched = None, False
        self._waiting.append(voice)

    def latch(self, active: bool | None, now: float) -> None:
        """A bare flag, which stands until the next. `None` when its source has gone."""
        self._waiting.clear()
        self._latched = active is not None
        if active is None:
            self.voice = None
        else:
            self._take(Voice(now - self.offset, active, float(active), math.nan))

    def advance(self, time: float) -> None:
        time -= self.offset
        while self._waiting and self._waiting[0].time <= time:
            self._take(self._waiting.popleft())
        age = time - self.voice.time if self.voice and not self._latched else 0.0
        if abs(age) > _MAX_AGE + abs(self.offset):
            self.voice = None
        self.lateness = age if self.offset < 0 and self.voice and age > _PROMPT else 0.0

    def features(self) -> list[float]:
        """How sure the VAD is, and how far the sound stands out of what noise."""
        assert self.voice
        sure = [_logit(self.voice.probability), self.voice.active - 0.5]
        if math.isnan(self._floor):
            return [*sure, 0, 0, 0, 0, 0]
        above, spread = max(self.voice.level, _QUIETEST) - self._floor, self._peak - self._floor
        return [*sure, 1, above / 20, spread / 20, (self._floor + 50) / 20, self.ripples[-1]]

    def _take(self, voice: Voice) -> None:
        last, self.voice = self.voice, voice
        if not voice.muted or self._live_at == -math.inf:
            self._live_at = voice.time
        if voice.active and not (last and last.active):
            self.began = voice.time + self.offset
        level = max(voice.level, _QUIETEST)  # stays NaN if the VAD gives no level
        if last is None or math.isnan(self._floor + level):
            self._floor = self._peak = self._trend = level
            self.ripples.extend([0.0] * len(self.ripples))
            return
        elapsed = max(voice.time - last.time, 0)
        self._floor = min(level, self._floor + _CREEP * elapsed)
        self._peak = max(level, self._peak - _CREEP * elapsed)
        self._trend = _toward(self._trend, level, elapsed, _TREND)
        self.ripples.append((level - self._trend) / 10)


class LipSync:
    """How one mouth moves, and how well that has followed the sound."""

    def __init__(self, face: Face) -> None:
        self._trend = face.mouth_opening
        self._power = self._sound_power = 0.0
        self._products = [0.0] * len(_LAGS)
        self.sync = 0.0  # the correlation at the best lag

    def follow(self, face: Face, audio: AudioFeatures, elapsed: float) -> None:
        self._trend = _toward(self._trend, face.mouth_opening, elapsed, _TREND)
        ripple = 40 * (face.mouth_opening - self._trend)
        heard = [audio.ripples[-1 - lag] for lag in _LAGS]
        self._power = _toward(self._power, ripple**2, elapsed, _SYNC)
        self._sound_power = _toward(self._sound_power, heard[1] ** 2, elapsed, _SYNC)
        self._products = [
            _toward(old, ripple * new, elapsed, _SYNC)
            for old, new in zip(self._products, heard, strict=True)
        ]
        self.sync = max(self._products) / math.sqrt(self._power * self._sound_power + _UNSURE)


def update_evidence(
    mouths: Sequence[tuple[Face, LipSync]],
    audio: AudioFeatures,
    synchrony: Synchrony,
    elapsed: float,
) -> list[list[float]]:
    """Advance each mouth by one image, and give its features. The first is the camera's logit."""
    for face, lips in mouths:
        lips.follow(face, audio, elapsed)
    rows, shared = [], [math.log(elapsed / 0.04), *audio.features()]
    scores = {face.id: synchrony.scores(face) for face, _ in mouths}
    in_step = {key: _squashed(own) for key, own in scores.items()}
    for face, own in mouths:
        others = ((other.probability, lips.sync) for other, lips in mouths if lips is not own)
        rival, sync = max(others, default=(0, 0))
        best = max((pair for key, pair in in_step.items() if key != face.id), default=(0, 0))
        general = [_logit(face.probability), rival, *shared]
        loudness = [own.sync, rival * (own.sync - sync)]
        known = 0 if scores[face.id] is None else -1 if synchrony.offset is None else 1
        rows.append([*general, *loudness, known, *in_step[face.id], *(max(n, 0) for n in best)])
    return rows
