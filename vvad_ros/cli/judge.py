"""What `vvad run` does with one input, in its own process or in a job's."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from vvad_ros.audio.sound import Sound
from vvad_ros.cli.arguments import settings_from
from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import VvadError
from vvad_ros.files import replacing
from vvad_ros.fusion.listening import Listener
from vvad_ros.media import reports
from vvad_ros.media.drawing import annotate
from vvad_ros.media.history import History
from vvad_ros.media.inputs import open_source
from vvad_ros.media.source import Frame, Source
from vvad_ros.media.video_writer import VideoWriter
from vvad_ros.runtime.networks import open_runtime
from vvad_ros.settings import AudioSettings, FusionSettings, InputSettings, Settings


class Task(NamedTuple):
    name: str
    video: Path | None
    plot: Path | None


class Outcome(NamedTuple):
    history: History
    warnings: list[str]
    fault: str  # which cost the input its remaining frames


#: Takes a frame's record, and whether it is from a camera.
Recorder = Callable[[str, bool], None]


class Judge:
    """Making one loads the models, so a bad one is no input's fault."""

    def __init__(self, arguments: argparse.Namespace, progress: bool) -> None:
        self._settings = settings_from(arguments, Settings)
        self._inputs = settings_from(arguments, InputSettings)
        self._hearing = (
            settings_from(arguments, AudioSettings),
            settings_from(arguments, FusionSettings),
        )
        self._audio, self._progress = arguments.audio, progress
        self._runtime = open_runtime(self._settings.device, self._settings.threads)
        self._fresh_pipeline()

    def judge(self, task: Task, record: Recorder | None) -> Outcome:
        history, fault = History(task.name, keep_probabilities=task.plot is not None), ""
        warnings: list[str] = []
        detector, listener = self._fresh_pipeline()
        with ExitStack() as files:
            writer, source = None, None
            try:
                source = open_source(task.name, self._inputs)
                for frame, sounds in self._frames(source, warnings):
                    result = detector.update(frame.picture, frame.time)
                    if listener:
                        result = listener.update(result, frame.time, sounds)
                    history.add(frame.time, result)
                    if record:
                        record(reports.record(task.name, frame, result), source.live)
                    if task.video:
                        writer = writer or files.enter_context(
                            closing(VideoWriter(files.enter_context(replacing(task.video))))
                        )
                        writer.write(annotate(frame.image, result.faces), frame.time)
            except VvadError as error:
                fault = f"{task.name}: {str(error).removeprefix(f'{task.name}: ')}"
            except KeyboardInterrupt:
                if not (source and source.live):  # for a camera, this is how a run ends
                    raise
        if task.plot and history.frames:
            _plot(history, task.plot)
        return Outcome(history, warnings, fault)

    def _fresh_pipeline(self) -> tuple[SpeakingDetector, Listener | None]:
        listener = Listener(*self._hearing) if self._audio else None
        return SpeakingDetector(self._settings, self._runtime), listener

    def _frames(self, source: Source, warnings: list[str]) -> Iterator[tuple[Frame, list[Sound]]]:
        """Each frame with its sound, under a progress bar."""
        name, heard = source.name, False
        hidden = None if self._progress else True  # None: shown on a terminal only
        with tqdm(desc=Path(name).name, unit="frame", leave=False, disable=hidden) as progress:
            for frame, sounds in source.with_sound(self._audio):
                heard |= bool(sounds)
                progress.total = source.length
                progress.update()
                yield frame, sounds
        if self._audio and not heard:
            warnings.append(f"{name} has no sound: it rests on video")
        if source.skipped:
            cause = source.first_fault
            warnings.append(f"{name}: skipped {source.skipped} broken, the first because {cause}")


def _plot(history: History, path: Path) -> None:
    from vvad_ros.media.plot import plot_timeline  # matplotlib takes longer to load than a clip

    with replacing(path) as draft:
        plot_timeline(history, draft)
    history.probabilities.clear()
