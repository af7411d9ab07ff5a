"""Deciding between nobody, one of the faces, and someone off screen."""

import dataclasses
import math
from dataclasses import dataclass, field

import numpy as np

from vvad_ros.core.clock import DEFAULT_INTERVAL, Tick, tick_between
from vvad_ros.core.hysteresis import Hysteresis
from vvad_ros.fusion.evidence import AudioFeatures, LipSync, update_evidence
from vvad_ros.fusion.synchrony import Synchrony
from vvad_ros.fusion.turns import TurnTracker
from vvad_ros.results import OFF_SCREEN, Box, Face, Fused, Speaking, Turn, Voice
from vvad_ros.runtime.fusion_model import load_cues, load_fusion
from vvad_ros.settings import FusionSettings

# Where a face starts and stops speaking, while the camera says that it speaks, and otherwise.
# The network knows only mixed scenes, so it must be sure to overrule the camera.
_IF_SEEN, _IF_UNSEEN, _HOLD = (0.4, 0.2), (0.98, 0.93), 0.03
_ECHO = 0.4  # seconds for the robot's voice to die away in the room and in the VAD
_UNCLAIMED = 0.3  # how long a voice waits for a face before it is someone else's
_CARRY_PAUSE = 1.0  # an unseen speaker keeps the voice across a pause this long,
_CARRY_LIMIT = 10.0  # and for this long in all
_WARM_UP = 1.0  # sound that comes back in mid-sentence has no noise floor or lip sync for so long
_BOX_LIFE = 0.5  # the box of a lost face stands still, and that of a face in view soon moves
_NEGLIGIBLE = 0.15  # seconds of offset
_NOWHERE = Box(0, 0, 0, 0)


@dataclass
class _FaceMemory:
    """The network's memory of one face."""

    lips: LipSync
    state: np.ndarray
    hysteresis: Hysteresis = field(default_factory=Hysteresis)


@dataclass
class _Speaker:
    """Who was last seen to hold the voice."""

    face: Face
    seen: float
    heard: float
    moved: float  # when its box last did


class Fuser:
    """Feed it an audio VAD with `hear` or `latch`, and each image's result with `see`.

    An answer rests only on audio stamped no later than its image. `settings` may be replaced.
    """

    def __init__(self, settings: FusionSettings | None = None) -> None:
        self.settings = settings or FusionSettings()
        self.robot_speaking = False  #: while true, what is heard is the robot's own
        self.doubt = 0.0  #: the seconds by which the sound may be out of step with the images
        self._network, state_size = load_fusion(self.settings.fusion_model)
        self._blank = np.zeros(state_size, np.float32)
        self._synchrony = Synchrony(load_cues(self.settings.fusion_model, "lips"))
        self._audio, self._turns = AudioFeatures(), TurnTracker()
        self.finish()

    @property
    def idle(self) -> bool:
        """No turn is open."""
        return self._turns.idle

    @property
    def correction(self) -> float:
        """The seconds that it adds to the sound's stamps by itself. That is the offset which it has
        found, unless the user has set one, or it is too small for a VAD to show."""
        found = self._found_offset or 0.0
        return 0.0 if self.settings.audio_offset or abs(found) < _NEGLIGIBLE else found

    @property
    def fault(self) -> str:
        return self._synchrony.fault

    def hear(self, voice: Voice) -> None:
        voice = voice._replace(time=voice.time + self.settings.audio_offset)
        self._audio.hear(voice)
        if not self.robot_speaking:
            self._synchrony.hear(voice)

    def latch(self, active: bool | None) -> None:
        """A VAD's bare flag, which stands until it changes. `None`: that VAD has gone."""
        self._audio.latch(active, self._time)

    def finish(self) -> list[Turn]:
        """Forget the faces, and end every open turn."""
        self._time = self._robot_spoke = -math.inf
        self._unaided = -math.inf  # when a face last spoke with no sound to go by
        self._claimed = math.inf  # when the voice was last silent, or a face's
        self._mouthing = math.inf  # since when lips have moved with no voice
        self._memories: dict[int, _FaceMemory] = {}
        self._speaker: _Speaker | None = None
        self._synchrony.forget_faces()
        return self._turns.finish(self.settings)

    def see(self, seen: Speaking, time: float) -> Fused:
        """Fuse one image's result. While there are no images, call it with `Speaking()`."""
        elapsed, ended = time - self._time, []
        if tick_between(self._time, time) is Tick.JUMP:
            elapsed, ended = DEFAULT_INTERVAL, self.finish()
        self._time, elapsed = time, min(max(elapsed, 0.01), 0.2)
        self._synchrony.see(seen.faces, time)
        offset = self._audio.offset = self.correction
        self._audio.advance(time)
        if self.robot_speaking:
            self._robot_spoke = time
        deaf = self._audio.muted or time - self._robot_spoke <= _ECHO
        voice = None if deaf else self._audio.voice

        faces = {face.id: face for face in seen.faces}
        if voice:
            faces |= self._weigh(seen, elapsed) | self._benefit_of_doubt(seen, voice)
        else:
            self._memories = {}
            self._unaided = time if seen.speaking else self._unaided
        faces |= self._carry(faces, voice)
        speakers = [face.id for face in faces.values() if face.speaking]
        self._claimed = (
            time if speakers or not (voice and voice.active) else min(self._claimed, time)
        )
        off_screen = time - self._claimed >= _UNCLAIMED + self._doubt + self._audio.lateness

        began = self._audio.began if voice and voice.active else time
        speaking = dict.fromkeys([OFF_SCREEN] if off_screen else speakers, began)
        return Fused(
            faces=tuple(faces[key] for key in sorted(faces)),
            image_size=seen.image_size,
            off_screen=off_screen,
            uses_video=seen.observable,
            uses_audio=voice is not None,
            turns=(*ended, *self._turns.update(time, elapsed, speaking, self.settings, offset)),
            audio_offset=self.settings.audio_offset or self._found_offset,
        )

    @property
    def _found_offset(self) -> float | None:
        found = self._synchrony.offset
        return round(found, 3) if found is not None and self.settings.find_offset else None

    @property
    def _doubt(self) -> float:
        return 0.0 if self.correction else self.doubt

    def _weigh(self, seen: Speaking, elapsed: float) -> dict[int, Face]:
        """One step of the network for each face that can be seen."""
        faces = [face for face in seen.faces if face.observable]
        self._memories = {
            face.id: self._memories.get(face.id) or _FaceMemory(LipSync(face), self._blank)
            for face in faces
        }
        if not faces:
            return {}
        pairs = [(face, self._memories[face.id]) for face in faces]
        rows = update_evidence(
            [(face, memory.lips) for face, memory in pairs], self._audio, self._synchrony, elapsed
        )
        probabilities, states = self._network(
            np.array(rows, np.float32), np.array([memory.state for _, memory in pairs])
        )
        weighed = {}
        for (face, memory), probability, state in zip(
            pairs, probabilities.tolist(), states, strict=True
        ):
            memory.state = state
            on, off = _IF_SEEN if face.speaking else _IF_UNSEEN
            speaking = memory.hysteresis.update(probability, self._time, on, off, _HOLD)
            weighed[face.id] = dataclasses.replace(face, speaking=speaking, probability=probability)
        return weighed

    def _benefit_of_doubt(self, seen: Speaking, voice: Voice) -> dict[int, Face]:
        """Sound that is new, or may be out of step, silences a talker only by a long silence."""
        unheard = seen.speaking and not voice.active
        self._mouthing = min(self._mouthing, self._time) if unheard else math.inf
        wait = self._doubt + (self._audio.lateness if unheard else 0)
        trusted = not wait and self._time - self._unaided > _WARM_UP
        if trusted or self._time - self._mouthing > wait + _UNCLAIMED:
            return {}
        return {face.id: face for face in seen.faces if face.speaking}

    def _carry(self, faces: dict[int, Face], voice: Voice | None) -> dict[int, Face]:
        """A speaker who goes out of sight in mid-turn keeps the voice. No other unseen face can."""
        now, speaker = self._time, self._speaker
        if speaking := [face for face in faces.values() if face.speaking]:
            self._speaker = _Speaker(max(speaking, key=lambda f: f.probability), now, now, now)
            return {}
        if not speaker or now - speaker.heard > _CARRY_PAUSE or now - speaker.seen > _CARRY_LIMIT:
            self._speaker = None
            return {}
        face = faces.get(speaker.face.id)
        if face and face.box != speaker.face.box:
            speaker.face, speaker.moved = face, now
        if not (voice and voice.active) or (face and face.observable):
            return {}
        speaker.heard = now
        box = face.box if face and now - speaker.moved <= _BOX_LIFE else _NOWHERE
        heard = Face(speaker.face.id, True, voice.probability, True, box, 0.0, speaker.face.region)
        return {heard.id: heard}
