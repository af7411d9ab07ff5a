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
        self._vad, self.fuser = VoiceDetector(audio), Fuser(fusion)
        self.voices: list[Voice] = []  #: what the audio VAD said in the last update

    def update(self, seen: Speaking, time: float, sounds: Iterable[Sound]) -> Fused:
        """Fuse an image's result with the sound that has come since the last."""
        self.voices = [voice for sound in sounds for voice in self._vad.update(sound)]
        for voice in self.voices:
            self.fuser.hear(voice)
        return self.fuser.see(seen, time)
