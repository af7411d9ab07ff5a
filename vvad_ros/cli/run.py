"""`vvad run`: checking its outputs, handing out its inputs, and gathering results in order."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TextIO

from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import PICTURES, check_destinations, check_suffix
from vvad_ros.cli.judge import Judge, Outcome, Task, models_of, setup_from
from vvad_ros.cli.main import report, warn
from vvad_ros.cli.workers import spread
from vvad_ros.errors import VvadError
from vvad_ros.files import replacing
from vvad_ros.media import reports
from vvad_ros.media.inputs import refuse_camera
from vvad_ros.process import tune_process
from vvad_ros.settings import RunSettings

_SEGMENT_WRITERS = {".csv": reports.write_csv, ".rttm": reports.write_rttm}


def main(arguments: argparse.Namespace) -> int:
    tune_process()
    return _Run(arguments).everything()


class _Run:
    """One bad input costs only its own remaining frames. A file is made at its first record."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._jobs = min(settings_from(arguments, RunSettings).jobs, len(arguments.inputs))
        self._to_stdout = arguments.output == Path("-")
        self._records: TextIO | None = sys.stdout if self._to_stdout else None
        self._files = ExitStack()

        check_suffix("--segments", arguments.segments, list(_SEGMENT_WRITERS))
        check_suffix("--video", arguments.video, (".mp4", ".mkv", ".mov"))
        check_suffix("--plot", arguments.plot, PICTURES)
        videos = _one_each(arguments.video, arguments.inputs)
        plots = _one_each(arguments.plot, arguments.inputs)
        records = None if self._to_stdout else arguments.output
        bags = _one_each(arguments.bag, arguments.inputs)
        inputs = [*map(Path, arguments.inputs), *models_of(setup_from(arguments))]
        check_destinations([records, arguments.segments, *videos, *plots, *bags], inputs)
        if arguments.bag_inputs and not arguments.bag:
            raise VvadError("--bag-inputs needs --bag: name the bag to write")
        for bag in filter(None, bags):
            if bag.exists() and not (bag.suffix == ".mcap" and bag.is_file()):
                raise VvadError(f"--bag {bag} exists: name a new folder, or a file ending in .mcap")
        for name in arguments.inputs if self._jobs > 1 else ():
            refuse_camera(Path(name), "leave out --jobs")
        self._tasks = list(map(Task, arguments.inputs, videos, plots, bags))
        self._judge = Judge(arguments, progress=not arguments.quiet)

    def everything(self) -> int:
        arguments, histories, failed = self._arguments, [], False
        outcomes = self._together() if self._jobs > 1 else self._in_turn()
        with self._files, closing(outcomes):
            for history, warnings, fault, fatal in outcomes:
                for warning in warnings:
                    warn(warning)
                if fault:
                    failed = True
                    report(fault)
                if history.frames and arguments.segments:
                    histories.append(history)
                if history.frames and not arguments.quiet:
                    print(reports.summary(history), file=sys.stderr if self._to_stdout else None)
                if fatal:
                    break
            if histories:
                write = _SEGMENT_WRITERS[arguments.segments.suffix.lower()]
                write(self._create(arguments.segments), histories)
        return int(failed)

    def _in_turn(self) -> Generator[Outcome, None, None]:
        for task in self._tasks:
            yield self._judge.judge(task, self._record if self._arguments.output else None)

    def _together(self) -> Generator[Outcome, None, None]:
        """Records wait their turn in files, so that memory does not grow with a recording."""
        with tempfile.TemporaryDirectory(prefix="vvad-") as folder:
            work = [(task, Path(folder, str(number))) for number, task in enumerate(self._tasks)]
            with closing(spread(partial(_make_job, self._arguments), work, self._jobs)) as outcomes:
                for (_, spool), outcome in zip(work, outcomes, strict=True):
                    with spool.open() as lines:
                        for line in lines:
                            self._record(line.rstrip("\n"), False)
                    spool.unlink()
                    yield outcome

    def _record(self, line: str, live: bool) -> None:
        self._records = self._records or self._create(self._arguments.output)
        print(line, file=self._records, flush=live)

    def _create(self, path: Path) -> TextIO:
        draft = self._files.enter_context(replacing(path))
        return self._files.enter_context(draft.open("w", encoding="utf-8", errors="replace"))


def _make_job(arguments: argparse.Namespace) -> Callable[[tuple[Task, Path]], Outcome]:
    tune_process()
    judge = Judge(arguments, progress=False)

    def job(work: tuple[Task, Path]) -> Outcome:
        task, spool = work
        with spool.open("w") as file:
            return judge.judge(task, arguments.output and (lambda line, _: print(line, file=file)))

    return job


def _one_each(path: Path | None, inputs: list[str]) -> list[Path | None]:
    """With several inputs, `out.mp4` becomes `out-1-first.mp4`, `out-2-second.mp4`."""
    if path is None or len(inputs) == 1:
        return [path] * len(inputs)
    return [
        path.with_stem(f"{path.stem}-{number}-{Path(name).stem}")
        for number, name in enumerate(inputs, start=1)
    ]
