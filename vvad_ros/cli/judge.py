"""What `vvad run` does with one input, in its own process or in a job's."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from vvad_ros.cli.arguments import settings_from
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.files import replacing
from vvad_ros.media import reports
from vvad_ros.media.drawing import annotate
from vvad_ros.media.history import History
from vvad_ros.media.video_writer import VideoWriter
from vvad_ros.models.checkpoint import DEFAULT_FUSION, model_path
from vvad_ros.playback import Playback, Player, Setup
from vvad_ros.settings import AudioSettings, FusionSettings, InputSettings, Settings


class Task(NamedTuple):
    name: str
    video: Path | None
    plot: Path | None
    bag: Path | None


class Outcome(NamedTuple):
    history: History
    warnings: list[str]
    fault: str  # which cost the input its remaining frames
    fatal: bool  # the fault would cost every other input too


#: Takes a frame's record, and whether it is from a camera.
Recorder = Callable[[str, bool], None]


def setup_from(arguments: argparse.Namespace) -> Setup:
    return Setup(
        settings_from(arguments, Settings),
        settings_from(arguments, InputSettings),
        arguments.audio,
        settings_from(arguments, AudioSettings),
        settings_from(arguments, FusionSettings),
    )


def models_of(setup: Setup) -> list[Path]:
    return [model_path(setup.detector.model), model_path(setup.fusion.fusion_model, DEFAULT_FUSION)]


class Judge:
    def __init__(self, arguments: argparse.Namespace, progress: bool) -> None:
        self._player, self._bag_inputs = Player(setup_from(arguments)), arguments.bag_inputs
        self._hidden = None if progress else True  # None: shown on a terminal only

    def judge(self, task: Task, record: Recorder | None) -> Outcome:
        history, fault = History(task.name, keep_probabilities=task.plot is not None), ""
        fatal = False
        with ExitStack() as files:
            playback = None
            try:
                playback = self._player.open(task.name)
                self._play(playback, task, history, record, files)
            except VvadError as error:
                fault = f"{task.name}: {str(error).removeprefix(f'{task.name}: ')}"
                fatal = isinstance(error, GpuError)
            except KeyboardInterrupt:
                if not (playback and playback.source.live):  # for a camera, this is how a run ends
                    raise
        if task.plot and history.frames:
            _plot(history, task.plot)
        return Outcome(history, list(playback.warnings()) if playback else [], fault, fatal)

    def _play(
        self,
        playback: Playback,
        task: Task,
        history: History,
        record: Recorder | None,
        files: ExitStack,
    ) -> None:
        source, video, bag = playback.source, None, None
        if task.bag:
            from vvad_ros.media.bag_writer import writing_bag  # rosbags is slow to load

            bag = files.enter_context(writing_bag(task.bag, self._bag_inputs))
            files.callback(lambda: bag.write_turns(playback.end_turns()))
        with tqdm(
            desc=Path(task.name).name, unit="frame", leave=False, disable=self._hidden
        ) as bar:
            for frame, sounds in playback.frames(self._bag_inputs):
                moment = playback.judge(bag.as_stored(frame) if bag else frame, sounds)
                history.add(frame.time, moment.result)
                if record:
                    record(reports.record(task.name, frame, moment.result), source.live)
                if bag:
                    bag.write(moment)
                if task.video:
                    video = video or files.enter_context(
                        closing(VideoWriter(files.enter_context(replacing(task.video))))
                    )
                    video.write(annotate(frame.image, moment.result.faces), frame.time)
                bar.total = source.length
                bar.update()


def _plot(history: History, path: Path) -> None:
    from vvad_ros.media.plot import plot_timeline  # matplotlib takes longer to load than a clip

    with replacing(path) as draft:
        plot_timeline(history, draft)
    history.probabilities.clear()
