"""Deciding between nobody, one of the faces, and someone off screen."""

import dataclasses
import math
from dataclasses import dataclass, field

import numpy as np

from vvad_ros.core.clock import DEFAULT_INTERVAL, Tick, tick_between
from vvad_ros.core.hysteresis import Hysteresis
from vvad_ros.fusion.evidence import AudioFeatures, LipSync, update_evidence
from vvad_ros.fusion.turns import TurnTracker
from vvad_ros.models.architectures import FUSION_INPUTS
from vvad_ros.models.checkpoint import DEFAULT_FUSION, describe_checkpoint, model_path
from vvad_ros.results import OFF_SCREEN, Box, Face, Fused, Speaking, Turn, Voice
from vvad_ros.runtime.cpu import shared_network
from vvad_ros.runtime.setup.conversion import converted_fusion
from vvad_ros.settings import FusionSettings

_ON, _OFF, _HOLD = 0.65, 0.45, 0.03
_ECHO = 0.4  # seconds for the robot's voice to die away in the room and in the VAD
_UNCLAIMED = 0.3  # how long a voice waits for a face before it is someone else's
_CARRY_PAUSE = 1.0  # an unseen speaker keeps the voice across a pause this long,
_CARRY_LIMIT = 10.0  # and for this long in all
_WARM_UP = 1.0  # sound that comes back in mid-sentence has no noise floor or lip sync for so long
_BOX_LIFE = 0.5  # the box of a lost face stands still, and that of a face in view soon moves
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
        checkpoint = model_path(self.settings.fusion_model, DEFAULT_FUSION)
        description = describe_checkpoint(checkpoint, FUSION_INPUTS)
        self._blank = np.zeros(description["architecture"]["state_size"], np.float32)
        self._network = shared_network(converted_fusion(checkpoint))
        self._audio, self._turns = AudioFeatures(), TurnTracker()
        self.finish()

    @property
    def idle(self) -> bool:
        """No turn is open."""
        return self._turns.idle

    def hear(self, voice: Voice) -> None:
        self._audio.hear(voice._replace(time=voice.time + self.settings.audio_offset))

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
        return self._turns.finish(self.settings)

    def see(self, seen: Speaking, time: float) -> Fused:
        """Fuse one image's result. While there are no images, call it with `Speaking()`."""
        elapsed, ended = time - self._time, []
        if tick_between(self._time, time) is Tick.JUMP:
            elapsed, ended = DEFAULT_INTERVAL, self.finish()
        self._time, elapsed = time, min(max(elapsed, 0.01), 0.2)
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
        off_screen = time - self._claimed >= _UNCLAIMED + self.doubt

        began = self._audio.began if voice and voice.active else time
        speaking = dict.fromkeys([OFF_SCREEN] if off_screen else speakers, began)
        return Fused(
            faces=tuple(faces[key] for key in sorted(faces)),
            image_size=seen.image_size,
            off_screen=off_screen,
            uses_video=seen.observable,
            uses_audio=voice is not None,
            turns=(*ended, *self._turns.update(time, elapsed, speaking, self.settings)),
        )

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
            [(face, memory.lips) for face, memory in pairs], self._audio, elapsed
        )
        probabilities, states = self._network(
            np.array(rows, np.float32), np.array([memory.state for _, memory in pairs])
        )
        weighed = {}
        for (face, memory), probability, state in zip(
            pairs, probabilities.tolist(), states, strict=True
        ):
            memory.state = state
            speaking = memory.hysteresis.update(probability, self._time, _ON, _OFF, _HOLD)
            weighed[face.id] = dataclasses.replace(face, speaking=speaking, probability=probability)
        return weighed

    def _benefit_of_doubt(self, seen: Speaking, voice: Voice) -> dict[int, Face]:
        """Sound that is new, or may be out of step, silences a talker only by a long silence."""
        unheard = seen.speaking and not voice.active
        self._mouthing = min(self._mouthing, self._time) if unheard else math.inf
        trusted = not self.doubt and self._time - self._unaided > _WARM_UP
        if trusted or self._time - self._mouthing > self.doubt + _UNCLAIMED:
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
