"""Training and scoring every system on one set, beside the papers' own figures."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from vvad_ros.core.crops import Crop
from vvad_ros.core.files import write_text
from vvad_ros.core.log import log
from vvad_ros.core.workers import map_in_processes
from vvad_ros.datasets.folders import read_folders
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.models.architectures import optional
from vvad_ros.papers.protocol import Trial, divide, trials
from vvad_ros.papers.report import Report
from vvad_ros.papers.settings import ComparisonSettings, PaperSettings
from vvad_ros.papers.study import Study, crop_for
from vvad_ros.runtime.device import resolve_device
from vvad_ros.runtime.faults import reporting_gpu_faults


class ComparisonResult(NamedTuple):
    tables: str  # in Markdown; empty if no trial is finished
    finished: int
    trials: int
    errors: list[str]


def compare(
    data: Sequence[Path],
    work: Path,
    settings: ComparisonSettings | None = None,
    paper: PaperSettings | None = None,
    only: Sequence[str] = (),
    group: str = "studio",
    jobs: int = 1,
) -> ComparisonResult:
    """The folder `work` keeps the crops and each result, and the same call resumes there."""
    settings = settings or ComparisonSettings()
    settings = dataclasses.replace(settings, device=resolve_device(settings.device))
    optional("threadpoolctl")
    clips, every = read_folders(data), list(trials(settings.folds))
    for split in {trial.split for trial in every}:
        divide(clips, split, 0, settings.seed)  # it raises for a set that cannot be split
    study = Study(clips, work, settings, paper or PaperSettings())
    study.begin()

    wanted = [t for t in every if (t.arch in only or not only) and not study.result(t)]
    crops = list({crop.size: crop for crop in map(crop_for, wanted)}.values())
    errors = _work_through(study, crops, jobs) or _work_through(study, wanted, jobs)

    results, tables = {trial: result for trial in every if (result := study.result(trial))}, ""
    if results:
        report = Report(results, group)
        write_text(work / "tables.md", tables := report.text())
        report.plot(work / "error-and-cost.png")
    return ComparisonResult(tables, len(results), len(every), errors)


def _work_through(study: Study, tasks: Sequence[Crop | Trial], jobs: int) -> list[str]:
    errors = []
    with closing(map_in_processes(partial(_make_job, study), tasks, jobs)) as outcomes:
        for error in filter(None, outcomes):
            errors.append(error)
            log.error(error)
    return errors


def _make_job(study: Study) -> Callable[[Crop | Trial], str]:
    """On one thread, so that a budget of CPU time is not spent waiting for others."""
    torch.set_num_threads(1)
    optional("threadpoolctl:threadpool_limits")(1)

    def job(task: Crop | Trial) -> str:
        name = task.name if isinstance(task, Trial) else task.preprocessing["anchor"]
        print(f"Working on {name}", file=sys.stderr)
        try:
            with reporting_gpu_faults():
                if isinstance(task, Trial):
                    study.run_trial(task)
                else:
                    study.cut(task)
        except GpuError:
            raise
        except VvadError as error:
            return f"{name}: {error}"
        return ""

    return job
