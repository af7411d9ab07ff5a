"""The one pipeline over a recording: frames and sound in, and a result for each frame out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vvad_ros.audio.sound import Sound
from vvad_ros.detector import FROZEN, SpeakingDetector
from vvad_ros.fusion.listening import Listener
from vvad_ros.media.source import Frame, Source
from vvad_ros.models.checkpoint import DEFAULT_FUSION, model_path
from vvad_ros.results import Speaking, Turn, Voice
from vvad_ros.runtime.device import runtime_for
from vvad_ros.settings import Setup

#: Changes, drops or checks a recording's frames before the detector sees them.
FrameFilter = Callable[[Iterable[Frame]], Iterable[Frame]]


class FrameResult(NamedTuple):
    frame: Frame
    sounds: list[Sound]  # since the last frame,
    voices: list[Voice]  # and what the audio VAD made of them
    seen: Speaking  # by the camera alone
    result: Speaking  # the same or, with audio, a `Fused`


@dataclass
class Playback:
    """One pass over one recording. Iterate over it once."""

    source: Source
    frames: Iterator[tuple[Frame, list[Sound]]]
    detector: SpeakingDetector
    listener: Listener | None
    _had_frames = _had_sound = False

    def __iter__(self) -> Iterator[FrameResult]:
        for frame, sounds in self.frames:
            self._had_frames, self._had_sound = True, self._had_sound or bool(sounds)
            seen = self.detector.update(frame.picture, frame.time)
            if self.detector.frozen:
                self.source.note(f"it is can't tell at {frame.time:.1f} s, as {FROZEN}")
            if self.listener:
                fused = self.listener.update(seen, frame.time, sounds)
                if fault := self.listener.fault:
                    self.source.note(f"it rests on video at {frame.time:.1f} s, as {fault}")
                yield FrameResult(frame, sounds, self.listener.voices, seen, fused)
            else:
                yield FrameResult(frame, sounds, [], seen, seen)

    def end_turns(self) -> list[Turn]:
        return self.listener.fuser.finish() if self.listener else []

    def warnings(self) -> Iterator[str]:
        source, name = self.source, self.source.name
        yield from (f"{name}: {note}" for note in source.notes)
        if self._had_frames and self.listener and not self._had_sound:
            yield f"{name} has no sound to use: it rests on video"
        if self._had_frames and source.skipped:
            yield f"{name}: skipped {source.skipped} broken, the first because {source.first_fault}"


def model_files(setup: Setup) -> list[Path]:
    return [model_path(setup.detector.model), model_path(setup.fusion.fusion_model, DEFAULT_FUSION)]


class Pipeline:
    """Making one loads the models, so that a bad one is not taken for a recording's fault."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._runtime = setup, runtime_for(setup.detector)
        self._new_stages()

    @property
    def gpu_fault(self) -> str:
        return self._runtime.fault

    def play(
        self, source: Source, frame_filter: FrameFilter = iter, read_sound: bool = False
    ) -> Playback:
        """Each recording starts afresh. `read_sound` gives its sound even if that is not fused."""
        wanted, offset = read_sound or self.setup.audio, self.setup.fusion.audio_offset
        frames = source.with_sound(wanted, offset, frame_filter(source))
        return Playback(source, frames, *self._new_stages())

    def _new_stages(self) -> tuple[SpeakingDetector, Listener | None]:
        listener = Listener(self.setup.voice, self.setup.fusion) if self.setup.audio else None
        return SpeakingDetector(self.setup.detector, self._runtime), listener
