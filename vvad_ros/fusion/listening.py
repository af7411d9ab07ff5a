"""The audio VAD and the fusion in one, for sound and images that come in order."""

from collections.abc import Iterable

from vvad_ros.audio.sound import Sound
from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.results import Fused, Speaking
from vvad_ros.settings import AudioSettings, FusionSettings


class Listener:
    def __init__(
        self, audio: AudioSettings | None = None, fusion: FusionSettings | None = None
    ) -> None:
        self._voices, self.fuser = VoiceDetector(audio), Fuser(fusion)

    def update(self, seen: Speaking, time: float, sounds: Iterable[Sound]) -> Fused:
        """Fuse an image's result with the sound that has come since the last."""
        for sound in sounds:
            for voice in self._voices.update(sound):
                self.fuser.hear(voice)
        return self.fuser.see(seen, time)
