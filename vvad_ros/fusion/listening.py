"""The audio VAD and the fusion in one, for sound and images that come in order."""

from collections.abc import Iterable

from vvad_ros.audio.sound import Sound
from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.results import Fused, Speaking, Voice
from vvad_ros.settings import AudioSettings, FusionSettings


class Listener:
    def __init__(
        self, audio: AudioSettings | None = None, fusion: FusionSettings | None = None
    ) -> None:
        self.fuser = Fuser(fusion)
        self._vad = VoiceDetector(audio, self.fuser.settings.fusion_model)
        self.voices: list[Voice] = []  #: what the audio VAD said in the last update

    @property
    def fault(self) -> str:
        """Why the sound is of no use now, if it comes but is not."""
        return self._vad.fault

    def update(self, seen: Speaking, time: float, sounds: Iterable[Sound]) -> Fused:
        """Fuse an image's result with the sound that has come since the last."""
        self.voices = []
        for sound in sounds:
            self.voices += self._vad.update(sound)
            self.fuser.doubt = sound.doubt
        for voice in self.voices:
            self.fuser.hear(voice)
        return self.fuser.see(seen, time)
