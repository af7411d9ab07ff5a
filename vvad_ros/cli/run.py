"""`vvad run`."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TextIO

import cv2
from tqdm import tqdm

from vvad_ros.audio.sound import Sound
from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import check_destinations, check_suffix
from vvad_ros.cli.main import report, warn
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
from vvad_ros.models.checkpoint import DEFAULT_FUSION, model_path
from vvad_ros.runtime.networks import open_runtime
from vvad_ros.settings import AudioSettings, FusionSettings, InputSettings, Settings

_SEGMENT_WRITERS = {".csv": reports.write_csv, ".rttm": reports.write_rttm}


def main(arguments: argparse.Namespace) -> int:
    cv2.setNumThreads(0)  # on pictures this small, its pool costs more than it saves
    return _Run(arguments).everything()


class _Run:
    """One bad input costs only its own remaining frames. A file is made at its first record."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._settings = settings_from(arguments, Settings)
        self._input_settings = settings_from(arguments, InputSettings)
        self._listening = (
            settings_from(arguments, AudioSettings),
            settings_from(arguments, FusionSettings),
        )
        self._to_stdout = arguments.output == Path("-")
        self._records: TextIO | None = sys.stdout if self._to_stdout else None
        self._files = ExitStack()
        self._failed = False

        check_suffix("--segments", arguments.segments, list(_SEGMENT_WRITERS))
        check_suffix("--video", arguments.video, (".mp4", ".mkv", ".mov"))
        check_suffix("--plot", arguments.plot, (".png", ".svg", ".pdf"))
        self._videos = _one_each(arguments.video, arguments.inputs)
        self._plots = _one_each(arguments.plot, arguments.inputs)
        records = None if self._to_stdout else arguments.output
        models = [model_path(arguments.model), model_path(arguments.fusion_model, DEFAULT_FUSION)]
        check_destinations(
            [records, arguments.segments, *self._videos, *self._plots],
            [*map(Path, arguments.inputs), *models],
        )
        self._runtime = open_runtime(self._settings.device, self._settings.threads)

    def everything(self) -> int:
        arguments, histories = self._arguments, []
        with self._files:
            for name, video, plot in zip(arguments.inputs, self._videos, self._plots, strict=True):
                history = History(name, keep_probabilities=plot is not None)
                self._judge(history, video)
                if not history.frames:
                    continue
                histories.append(history)
                if not arguments.quiet:
                    print(reports.summary(history), file=sys.stderr if self._to_stdout else None)
                if plot:
                    _plot(history, plot)
            if arguments.segments and histories:
                write = _SEGMENT_WRITERS[arguments.segments.suffix.lower()]
                write(self._create(arguments.segments), histories)
        return int(self._failed)

    def _judge(self, history: History, video: Path | None) -> None:
        detector = SpeakingDetector(self._settings, self._runtime)  # a new one: ids start at 1
        listener = Listener(*self._listening) if self._arguments.audio else None
        with ExitStack() as files:
            writer, source = None, None
            try:
                source = open_source(history.name, self._input_settings)
                for frame, sounds in self._frames(source):
                    result = detector.update(frame.image, frame.time)
                    if listener:
                        result = listener.update(result, frame.time, sounds)
                    history.add(frame.time, result)
                    if self._arguments.output:
                        self._records = self._records or self._create(self._arguments.output)
                        record = reports.record(history.name, frame, result)
                        print(record, file=self._records, flush=source.live)
                    if video:
                        writer = writer or files.enter_context(
                            closing(VideoWriter(files.enter_context(replacing(video))))
                        )
                        writer.write(annotate(frame.image, result.faces), frame.time)
            except VvadError as error:
                self._failed = True
                report(f"{history.name}: {str(error).removeprefix(f'{history.name}: ')}")
            except KeyboardInterrupt:
                if not (source and source.live):  # for a camera, this is how a run ends
                    raise

    def _frames(self, source: Source) -> Iterator[tuple[Frame, list[Sound]]]:
        """Each frame with its sound, under a progress bar, and then any warnings."""
        name, heard = source.name, False
        hidden = self._arguments.quiet or None  # None: shown on a terminal only
        with tqdm(desc=Path(name).name, unit="frame", leave=False, disable=hidden) as progress:
            for frame, sounds in source.with_sound(self._arguments.audio):
                heard |= bool(sounds)
                progress.total = source.length
                progress.update()
                yield frame, sounds
        if self._arguments.audio and not heard:
            warn(f"{name} has no sound: it rests on video")
        if source.skipped:
            warn(f"{name}: skipped {source.skipped} broken, the first because {source.first_fault}")

    def _create(self, path: Path) -> TextIO:
        draft = self._files.enter_context(replacing(path))
        return self._files.enter_context(draft.open("w", encoding="utf-8", errors="replace"))


def _one_each(path: Path | None, inputs: list[str]) -> list[Path | None]:
    """With several inputs, `out.mp4` becomes `out-1-first.mp4`, `out-2-second.mp4`."""
    if path is None or len(inputs) == 1:
        return [path] * len(inputs)
    return [
        path.with_stem(f"{path.stem}-{number}-{Path(name).stem}")
        for number, name in enumerate(inputs, start=1)
    ]


def _plot(history: History, path: Path) -> None:
    from vvad_ros.media.plot import plot_timeline  # matplotlib takes longer to load than a clip

    with replacing(path) as draft:
        plot_timeline(history, draft)
