"""Each verb: one call of the library, and printing its result. Each loads only what it needs."""

import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from vvad_ros.cli.arguments import settings_from
from vvad_ros.errors import VvadError
from vvad_ros.models.architectures import DEFAULT
from vvad_ros.papers.settings import ComparisonSettings, PaperSettings
from vvad_ros.settings import (
    AudioSettings,
    CheckSettings,
    FusionSettings,
    FusionTrainingSettings,
    InputSettings,
    RunSettings,
    Settings,
    TrainingSettings,
)

if TYPE_CHECKING:
    from vvad_ros.offline.pipeline import Setup


def setup(arguments: Namespace) -> int:
    from vvad_ros.runtime import cache
    from vvad_ros.runtime.setup.provision import provision

    provision(arguments.offline)
    print(f"The models are ready in {cache.folder()}")
    if (clip := cache.folder() / cache.DEMO_CLIP).is_file():
        print(f"Try: vvad run {clip}")
    return 0


def doctor(arguments: Namespace) -> int:
    from vvad_ros.doctor.findings import checkup, print_section

    faults = sum(print_section(*part) for part in checkup(settings_from(arguments, Settings)))
    print(f"\nFaults found: {faults}." if faults else "\nNo fault was found.")
    return int(faults > 0)


def run(arguments: Namespace) -> int:
    from vvad_ros.offline.run import STDOUT, Outputs, RunResult, run
    from vvad_ros.offline.writers.text import summary

    def show(result: RunResult) -> None:
        if result.speech_log.frames and not a.quiet:
            print(summary(result.speech_log), file=sys.stderr if a.output == STDOUT else None)

    a, jobs = arguments, settings_from(arguments, RunSettings).jobs
    outputs = Outputs(a.output, a.segments, a.video, a.plot, a.bag, a.bag_inputs)
    results = run(a.inputs, outputs, _setup_from(a), jobs, progress=not a.quiet, on_result=show)
    return int(any(result.error for result in results))


def check(arguments: Namespace) -> int:
    from vvad_ros.offline.checking.check import check

    a, settings = arguments, settings_from(arguments, CheckSettings)
    result = check(a.input, a.expect, settings, _setup_from(a), a.update, a.junit, a.plot)
    stretches = sum(map(len, result.found.values()))
    print(f"Wrote {a.expect}. Stretches of speech: {stretches}." if a.update else result)
    return int(bool(result.differences))


def label(arguments: Namespace) -> int:
    from vvad_ros.datasets.label import label

    a = arguments
    return int(bool(label(a.inputs, a.output, _setup_from(a), a.person, a.no_off_screen).errors))


def eval(arguments: Namespace) -> int:
    from vvad_ros.evaluation.columns import evaluation_text
    from vvad_ros.evaluation.evaluate import evaluate

    a, settings = arguments, settings_from(arguments, Settings)
    evaluation = evaluate(a.data, settings, a.split, a.stress, a.json, a.report)
    print(evaluation_text(evaluation))
    return int(bool(evaluation.faults))


def train(arguments: Namespace) -> int:
    from vvad_ros.papers.train import train_paper
    from vvad_ros.training.crnn.train import train

    a = arguments
    settings, paper = settings_from(a, TrainingSettings), settings_from(a, PaperSettings)
    if settings.arch == DEFAULT and paper == PaperSettings():
        result = train(a.data, a.output, settings, a.base, a.save_crops)
    elif a.base and settings.arch != DEFAULT:
        raise VvadError(f"--from is not for {settings.arch}: leave out --arch")
    else:
        result = train_paper(a.data, a.output, settings, paper, a.save_crops)
    if result.summaries:
        print(f"\n{result}")
    return 0


def train_fusion(arguments: Namespace) -> int:
    from vvad_ros.training.fusion.train import train_fusion

    train_fusion(arguments.data, arguments.output, settings_from(arguments, FusionTrainingSettings))
    return 0


def compare(arguments: Namespace) -> int:
    from vvad_ros.papers.compare import compare

    a, jobs = arguments, settings_from(arguments, RunSettings).jobs
    settings, paper = settings_from(a, ComparisonSettings), settings_from(a, PaperSettings)
    result = compare(a.data, a.work, settings, paper, a.only or (), a.group, jobs)
    if result.tables:
        print(result.tables)
    print(f"{result.finished} of {result.trials} trials are in {a.work}")
    return int(bool(result.errors))


def _setup_from(arguments: Namespace) -> "Setup":
    from vvad_ros.offline.pipeline import Setup

    return Setup(
        settings_from(arguments, Settings),
        settings_from(arguments, InputSettings),
        getattr(arguments, "audio", False),
        settings_from(arguments, AudioSettings),
        settings_from(arguments, FusionSettings),
    )
