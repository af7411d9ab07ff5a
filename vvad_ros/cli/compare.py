"""`vvad compare`."""

import argparse
import dataclasses
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

import torch

from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.labelled import read_folders
from vvad_ros.cli.main import report, warn
from vvad_ros.cli.workers import spread
from vvad_ros.comparison.protocol import Trial, divide, trials
from vvad_ros.comparison.report import Report
from vvad_ros.comparison.study import Study, crop_for
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.faces.crops import Crop
from vvad_ros.files import replacing
from vvad_ros.models.architectures import optional
from vvad_ros.process import tune_process
from vvad_ros.runtime.faults import reporting_gpu_faults
from vvad_ros.runtime.networks import resolve_device
from vvad_ros.settings import ComparisonSettings, PaperSettings, RunSettings


def main(arguments: argparse.Namespace) -> int:
    settings, jobs = (
        settings_from(arguments, ComparisonSettings),
        settings_from(arguments, RunSettings).jobs,
    )
    settings = dataclasses.replace(settings, device=resolve_device(settings.device))
    optional("threadpoolctl")
    clips, every = read_folders(arguments.data), list(trials(settings.folds))
    for split in {trial.split for trial in every}:
        divide(clips, split, 0, settings.seed)
    study = Study(clips, arguments.work, settings, settings_from(arguments, PaperSettings))
    study.begin()

    wanted = [t for t in every if t.arch in (arguments.only or [t.arch]) and not study.result(t)]
    crops = list({crop.size: crop for crop in map(crop_for, wanted)}.values())
    failed = False
    stages: list[Sequence[Crop | Trial]] = [crops, wanted]
    for tasks in stages:
        with closing(spread(partial(_make_job, study), tasks, jobs)) as faults:
            for fault in filter(None, faults):
                failed = True
                report(fault)
        if failed:
            break

    results = {trial: result for trial in every if (result := study.result(trial))}
    if results:
        summary = Report(results, arguments.group)
        with replacing(study.work / "tables.md") as draft:
            draft.write_text(summary.text(), encoding="utf-8")
        summary.plot(study.work / "error-and-cost.png")
        print(summary.text())
    print(f"{len(results)} of {len(every)} trials are in {study.work}")
    return int(failed)


def _make_job(study: Study) -> Callable[[Crop | Trial], str]:
    """On one thread, so that a budget of CPU time is not spent waiting for others."""
    tune_process()
    torch.set_num_threads(1)
    optional("threadpoolctl:threadpool_limits")(1)

    def job(task: Crop | Trial) -> str:
        name = task.name if isinstance(task, Trial) else task.preprocessing["anchor"]
        print(f"Working on {name}", file=sys.stderr)
        try:
            with reporting_gpu_faults():
                study.carry_out(task) if isinstance(task, Trial) else study.cut(task, warn)
        except GpuError:
            raise
        except VvadError as error:
            return f"{name}: {error}"
        return ""

    return job
