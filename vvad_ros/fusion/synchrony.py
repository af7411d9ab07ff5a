"""How well each face's lips keep step with the voice, and by how much the sound's stamps are off.

Both come from one table: the agreement of each face's cues with the voice's, at every lag.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from vvad_ros.audio.vad import PERIOD
from vvad_ros.models.architectures import CUE_CONTEXT, CUE_SIZE, CUE_STEPS
from vvad_ros.results import Face, Voice
from vvad_ros.runtime.fusion_model import CueModel

_REACH = 34  # steps either way: a second, and a little more so that a peak there shows as one
_LAGS = np.arange(-_REACH, _REACH + 1)  # by which the sound's stamps are late
_NEW_STEPS = _REACH + np.arange(CUE_STEPS)[:, None]
_LIP_STEPS, _VOICE_STEPS = _NEW_STEPS - _LAGS.clip(min=0), _NEW_STEPS + _LAGS.clip(max=0)
_CHANCE = 0.2  # an agreement that speaks neither for a face nor against it
# Seconds over which a face's agreement is summed. The longer sum counts only while the lips move,
# or a listener would have to make up for their silence when they begin to talk.
_MEMORIES = (0.45, 2.0)
_KEPT = np.exp(-CUE_STEPS * PERIOD / np.array(_MEMORIES, np.float32))[:, None]
_OFFSET_MEMORY = 15.0  # seconds of speech; clocks drift, and a driver may start again
_FOUND, _CLEARLY = 9.0, 4.0  # the least that a lag's sum must be, and be above any distant one's
# Where a face's lag is sought: the steps about the offset, and the share that is at any lag. Once
# the offset is found they allow for people, some of whose lips lead their voice more than others'.
_BEFORE, _AFTER = (2.5, 0.3), (1.5, 0.05)
_PEAK = 3  # steps either side of a lag that belong to its peak
_STEPS_BACK = PERIOD * np.arange(1 - CUE_CONTEXT - CUE_STEPS, 1)
_HISTORY = 80  # images; enough for sound that arrives a second late
_STALE = 0.8  # seconds without cues
_OTHER_MODEL = (
    "the audio VAD has another fusion_model, so lips are not matched to the voice: give both nodes "
    "the same one"
)


class _Mouth:
    def __init__(self) -> None:
        self.times, self.lips = deque[float](maxlen=_HISTORY), deque[np.ndarray](maxlen=_HISTORY)
        self.probability = 0.0
        #: Its last cues, and the camera's probability of speech at each.
        self.cues = np.zeros((_REACH + CUE_STEPS, CUE_SIZE + 1), np.float32)
        self.sums = np.zeros((len(_MEMORIES), len(_LAGS)), np.float32)
        self.scores = [0.0] * len(_MEMORIES)

    def lips_at(self, times: np.ndarray) -> np.ndarray:
        places = np.interp(times, self.times, np.arange(len(self.times)))
        before, lips = places.astype(int), np.array([*self.lips, self.lips[-1]])
        return lips[before] + (lips[before + 1] - lips[before]) * (places - before)[:, None]


class Synchrony:
    """Give it each voice with `hear`, and each image's faces with `see`."""

    def __init__(self, model: CueModel | None) -> None:
        self._model = model
        self._waiting = deque[Voice](maxlen=256)
        self.fault = ""  #: why the voice's cues are of no use, if some come
        self.reset()

    def reset(self) -> None:
        #: The seconds to add to the sound's stamps; `None` until enough speech has shown it.
        self.offset: float | None = None
        self._evidence, self._weights = np.zeros(len(_LAGS)), _around(0, *_BEFORE)
        self.forget_faces()

    def forget_faces(self) -> None:
        self._mouths: dict[int, _Mouth] = {}
        #: The voice's last cues, and whether there was a voice at each.
        self._voice = np.zeros((_REACH + CUE_STEPS, CUE_SIZE + 1), np.float32)
        self._heard_at = self._seen_at = -math.inf

    def assume(self, offset: float) -> None:
        """Take the offset as found, until speech shows another."""
        self.offset, self._weights = offset, _around(offset, *_AFTER)

    def scores(self, face: Face) -> list[float] | None:
        """Over each of two spans, the log odds that the voice is this face's, roughly. `None` if
        there are no cues to compare."""
        mouth = self._mouths.get(face.id)
        return mouth.scores if mouth and self._seen_at - self._heard_at < _STALE else None

    def see(self, faces: Sequence[Face], time: float) -> None:
        known, self._seen_at = self._mouths, time
        readable = [face for face in faces if face.lips] if self._model else []
        self._mouths = {face.id: known.get(face.id) or _Mouth() for face in readable}
        for face in readable:
            mouth = self._mouths[face.id]
            if not mouth.times or time > mouth.times[-1]:
                mouth.times.append(time)
                mouth.lips.append(np.array(face.lips, np.float32))
                mouth.probability = face.probability
        while self._waiting and self._waiting[0].time <= time:
            self._take(self._waiting.popleft())

    def hear(self, voice: Voice) -> None:
        if not (voice.cues and self._model):
            return
        self.fault = "" if voice.cues.model == self._model.name else _OTHER_MODEL
        if self._waiting and voice.time < self._waiting[-1].time:  # its clock was set back
            self._waiting.clear()
        if not self.fault:
            self._waiting.append(voice)

    def _take(self, voice: Voice) -> None:
        assert voice.cues
        if abs(voice.time - self._heard_at - CUE_STEPS * PERIOD) > PERIOD:  # some sound was lost
            for past in (self._voice, *(mouth.cues for mouth in self._mouths.values())):
                past[:] = 0
        self._heard_at = voice.time
        heard = voice.active and not voice.muted
        _push(self._voice, np.reshape(voice.cues.values, (CUE_STEPS, CUE_SIZE)), heard)
        if self._mouths and self._seen_at - voice.time < _STALE:
            self._compare(list(self._mouths.values()), voice.time + _STEPS_BACK)

    def _compare(self, mouths: list[_Mouth], times: np.ndarray) -> None:
        assert self._model
        (cues,) = self._model.run(np.array([m.lips_at(times) for m in mouths], np.float32))
        for mouth, own in zip(mouths, cues, strict=True):
            _push(mouth.cues, own, mouth.probability)
        lips, voice = np.array([mouth.cues for mouth in mouths]), self._voice
        # For each face, new step and lag. Each pair is compared once, when its later half comes.
        agreement = (lips[..., :-1] @ voice[:, :-1].T)[:, _LIP_STEPS, _VOICE_STEPS]
        mouthing = lips[:, _LIP_STEPS, -1]
        heard = voice[_VOICE_STEPS, -1] * (mouthing > 0)
        gains = (agreement - _CHANCE) * heard
        gains = np.stack([gains.sum(axis=1), (gains * mouthing).sum(axis=1)], axis=1)
        self._find_offset(gains[:, 1].sum(axis=0), mouthing * heard)
        for mouth, gain in zip(mouths, gains, strict=True):
            mouth.sums = _KEPT * mouth.sums + gain
            mouth.scores = np.log(np.exp(mouth.sums, dtype=float) @ self._weights).tolist()

    def _find_offset(self, gains: np.ndarray, speech: np.ndarray) -> None:
        """Lips that are not the voice's agree at no lag, so they leave the offset as it was."""
        seconds = PERIOD * float(speech.max(axis=0).sum(axis=0).mean())
        evidence = self._evidence * math.exp(-seconds / _OFFSET_MEMORY) + gains
        self._evidence = evidence = np.maximum(evidence, 0)
        best = int(evidence.argmax())
        near = abs(_LAGS - _LAGS[best]) <= _PEAK
        if evidence[best] < max(_FOUND, evidence[~near].max() + _CLEARLY):
            return
        weights = evidence[near] ** 4
        self.assume(-PERIOD * float(weights @ _LAGS[near] / weights.sum()))


def _around(offset: float, spread: float, odd_share: float) -> np.ndarray:
    """The probability of each lag."""
    bell = np.exp(-0.5 * ((_LAGS + offset / PERIOD) / spread) ** 2)
    return (1 - odd_share) * bell / bell.sum() + odd_share / len(_LAGS)


def _push(past: np.ndarray, cues: np.ndarray, weight: float) -> None:
    past[:-CUE_STEPS] = past[CUE_STEPS:]
    past[-CUE_STEPS:, :-1], past[-CUE_STEPS:, -1] = cues, weight
