"""Judging a recording, frame by frame, as `vvad run` and `vvad check` do."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from vvad_ros.audio.sound import Sound
from vvad_ros.detector import SpeakingDetector
from vvad_ros.fusion.listening import Listener
from vvad_ros.media.inputs import open_source
from vvad_ros.media.source import Frame, Source
from vvad_ros.results import Speaking, Turn, Voice
from vvad_ros.runtime.networks import runtime_for
from vvad_ros.settings import AudioSettings, FusionSettings, InputSettings, Settings


@dataclass(frozen=True)
class Setup:
    """All that decides a recording's answers."""

    detector: Settings = field(default_factory=Settings)
    inputs: InputSettings = field(default_factory=InputSettings)
    audio: bool = False  # fuse the recording's sound
    voice: AudioSettings = field(default_factory=AudioSettings)
    fusion: FusionSettings = field(default_factory=FusionSettings)


class Moment(NamedTuple):
    frame: Frame
    sounds: list[Sound]  # since the last frame,
    voices: list[Voice]  # and what the audio VAD made of them
    seen: Speaking
    result: Speaking  # with audio, a `Fused`


class Player:
    """Making one loads the models, so a bad one is no recording's fault."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._runtime = runtime_for(setup.detector)
        self._fresh_pipeline()

    def open(self, name: str) -> "Playback":
        return Playback(open_source(name, self.setup.inputs), *self._fresh_pipeline())

    def _fresh_pipeline(self) -> tuple[SpeakingDetector, Listener | None]:
        listener = Listener(self.setup.voice, self.setup.fusion) if self.setup.audio else None
        return SpeakingDetector(self.setup.detector, self._runtime), listener


class Playback:
    """One recording. Give each of its `frames` to `judge`."""

    def __init__(
        self, source: Source, detector: SpeakingDetector, listener: Listener | None
    ) -> None:
        self.source, self._detector, self._listener = source, detector, listener
        self._heard: bool | None = None

    def frames(self, with_sound: bool = False) -> Iterator[tuple[Frame, list[Sound]]]:
        """`with_sound` reads the sound even if it is not fused."""
        return self.source.with_sound(with_sound or bool(self._listener))

    def judge(self, frame: Frame, sounds: list[Sound]) -> Moment:
        self._heard = self._heard or bool(sounds)
        seen, listener = self._detector.update(frame.picture, frame.time), self._listener
        result = listener.update(seen, frame.time, sounds) if listener else seen
        return Moment(frame, sounds, listener.voices if listener else [], seen, result)

    def end_turns(self) -> list[Turn]:
        return self._listener.fuser.finish() if self._listener else []

    def warnings(self) -> Iterator[str]:
        source, name = self.source, self.source.name
        if self._listener and self._heard is False:
            yield f"{name} has no sound: it rests on video"
        if source.skipped and self._heard is not None:
            yield f"{name}: skipped {source.skipped} broken, the first because {source.first_fault}"
