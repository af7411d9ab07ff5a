"""Saying who spoke when in recordings, and writing the outputs that were asked for."""

import dataclasses
import sys
import tempfile
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from tqdm import tqdm

from vvad_ros.core.files import (
    PICTURES,
    check_destinations,
    check_suffix,
    naming_full_disk,
    replacing,
)
from vvad_ros.core.log import log
from vvad_ros.core.names import printable
from vvad_ros.core.processes import map_in_processes
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.media.drawing import annotate
from vvad_ros.media.inputs import open_source, refuse_camera
from vvad_ros.media.video_writer import VideoWriter
from vvad_ros.offline.pipeline import Pipeline, model_files
from vvad_ros.offline.speech_log import SpeechLog
from vvad_ros.offline.timeline_plot import plot_speech
from vvad_ros.offline.writers.text import SEGMENT_WRITERS, json_record
from vvad_ros.settings import Setup

STDOUT = Path("-")


@dataclasses.dataclass(frozen=True)
class Outputs:
    """The files to write. With several recordings, each gets its own video, plot and bag."""

    records: Path | None = None  # JSON Lines; `-` is standard output
    segments: Path | None = None
    video: Path | None = None
    plot: Path | None = None
    bag: Path | None = None
    bag_inputs: bool = False  # put the images and the sound in the bag too


class RunResult(NamedTuple):
    speech_log: SpeechLog
    warnings: list[str]
    error: VvadError | None  # which cost the recording its remaining frames


class _Task(NamedTuple):
    name: str
    outputs: Outputs


def run(
    recordings: Sequence[str | Path],
    outputs: Outputs | None = None,
    setup: Setup | None = None,
    jobs: int = 1,
    progress: bool = False,
    on_result: Callable[[RunResult], None] = lambda result: None,
) -> list[RunResult]:
    """A bad recording costs only its own remaining frames. `on_result` hears of each in turn."""
    names, outputs, setup = list(map(str, recordings)), outputs or Outputs(), setup or Setup()
    tasks, jobs, results = _tasks(names, outputs, setup), min(jobs, len(names)), []
    for name in names if jobs > 1 else ():
        refuse_camera(Path(name), "leave out --jobs")
    pipeline = Pipeline(setup)
    with ExitStack() as files:
        records = _LazyFile(outputs.records, files)
        if jobs > 1:
            coming = files.enter_context(closing(_in_parallel(tasks, setup, jobs, records)))
        else:
            coming = (_run_one(pipeline, task, records, progress) for task in tasks)
        for result in coming:
            results.append(result)
            for warning in result.warnings:
                log.warning(warning)
            if result.error:
                log.error(result.error)
            on_result(result)
            if isinstance(result.error, GpuError):
                break
        logs = [result.speech_log for result in results if result.speech_log.frames]
        if outputs.segments and logs:
            write = SEGMENT_WRITERS[outputs.segments.suffix.lower()]
            write(_LazyFile(outputs.segments, files).open(), logs)
    return results


def _tasks(names: list[str], outputs: Outputs, setup: Setup) -> list[_Task]:
    """Checks every output before any work is done."""
    check_suffix("--segments", outputs.segments, list(SEGMENT_WRITERS))
    check_suffix("--video", outputs.video, (".mp4", ".mkv", ".mov"))
    check_suffix("--plot", outputs.plot, PICTURES)
    if outputs.bag_inputs and not outputs.bag:
        raise VvadError("--bag-inputs needs --bag: name the bag to write")
    tasks, paths = [], [None if outputs.records == STDOUT else outputs.records, outputs.segments]
    for number, name in enumerate(names, start=1):
        ending = f"-{number}-{_plain_stem(name)}" if len(names) > 1 else ""
        video, plot, bag = own = [
            path.with_stem(path.stem + ending) if path and ending else path
            for path in (outputs.video, outputs.plot, outputs.bag)
        ]
        paths += own
        tasks.append(_Task(name, dataclasses.replace(outputs, video=video, plot=plot, bag=bag)))
    check_destinations(paths, [*map(Path, names), *model_files(setup)])
    for bag in (task.outputs.bag for task in tasks):
        if bag and bag.exists() and not (bag.suffix == ".mcap" and bag.is_file()):
            raise VvadError(f"--bag {bag} exists: name a new folder, or a file ending in .mcap")
    return tasks


def _plain_stem(name: str) -> str:
    """A bag's metadata holds its name, as UTF-8."""
    return "".join(letter if letter == printable(letter) else "_" for letter in Path(name).stem)


class _LazyFile:
    """It is made at its first use, so that a run with no results replaces no older file."""

    def __init__(self, path: Path | None, files: ExitStack) -> None:
        self._path, self._files = path, files
        self._file: TextIO | None = sys.stdout if path == STDOUT else None

    def open(self) -> TextIO:
        if not self._file:
            assert self._path
            draft = self._files.enter_context(replacing(self._path))
            self._file = self._files.enter_context(draft.open("w", -1, "utf-8", "replace"))
        return self._file

    def write_line(self, line: str, flush: bool) -> None:
        with naming_full_disk(self._path or STDOUT):
            print(line, file=self.open(), flush=flush)


def _in_parallel(
    tasks: list[_Task], setup: Setup, jobs: int, records: _LazyFile
) -> Generator[RunResult, None, None]:
    """Records wait their turn in files, so that memory does not grow with a recording."""
    with tempfile.TemporaryDirectory(prefix="vvad-") as folder:
        work = [(task, Path(folder, str(number))) for number, task in enumerate(tasks)]
        with closing(map_in_processes(partial(_make_worker, setup), work, jobs)) as results:
            for (_, spool), result in zip(work, results, strict=True):
                if spool.exists():
                    with spool.open(encoding="utf-8") as lines:
                        records.open().writelines(lines)
                    spool.unlink()
                yield result


def _make_worker(setup: Setup) -> Callable[[tuple[_Task, Path]], RunResult]:
    pipeline = Pipeline(setup)

    def work(job: tuple[_Task, Path]) -> RunResult:
        with ExitStack() as files:
            return _run_one(pipeline, job[0], _LazyFile(job[1], files), progress=False)

    return work


def _run_one(pipeline: Pipeline, task: _Task, records: _LazyFile, progress: bool) -> RunResult:
    name, outputs = task
    speech_log, playback, error = SpeechLog(name, keep_probabilities=bool(outputs.plot)), None, None
    with ExitStack() as files:
        try:
            source, video, bag = open_source(name, pipeline.setup.inputs), None, None
            if outputs.bag:
                from vvad_ros.offline.writers.bag import writing_bag  # rosbags is slow to load

                files.enter_context(naming_full_disk(outputs.bag))
                bag = files.enter_context(writing_bag(outputs.bag, outputs.bag_inputs))
            playback = pipeline.play(source, bag.as_stored if bag else iter, outputs.bag_inputs)
            if bag:
                files.callback(lambda: bag.write_turns(playback.end_turns()))
            hidden = None if progress else True  # None shows it on a terminal only
            bar = tqdm(desc=printable(Path(name).name), unit="frame", leave=False, disable=hidden)
            files.enter_context(bar)
            for frame_result in playback:
                frame, result = frame_result.frame, frame_result.result
                speech_log.add(frame.time, result)
                if outputs.records:
                    records.write_line(json_record(name, frame, result), flush=source.live)
                if bag and outputs.bag:
                    with naming_full_disk(outputs.bag):
                        bag.write(frame_result)
                if outputs.video:
                    if not video:
                        draft = files.enter_context(replacing(outputs.video))
                        video = files.enter_context(closing(VideoWriter(draft)))
                    video.write(annotate(frame.image, result.faces), frame.time)
                bar.total = source.length
                bar.update()
        except VvadError as cause:
            kind = GpuError if isinstance(cause, GpuError) else VvadError
            error = kind(f"{name}: {str(cause).removeprefix(f'{name}: ')}")
        except KeyboardInterrupt:
            if not (playback and playback.source.live):  # for a camera, this is how a run ends
                raise
    if outputs.plot and speech_log.frames:
        plot_speech(speech_log, outputs.plot)
        speech_log.probabilities.clear()
    return RunResult(speech_log, list(playback.warnings()) if playback else [], error)
