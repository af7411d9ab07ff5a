"""`vvad train`."""

import argparse
import dataclasses
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import check_destinations, check_suffix
from vvad_ros.cli.labelled import files_of, of_split, read_folders
from vvad_ros.cli.main import warn
from vvad_ros.errors import VvadError
from vvad_ros.evaluation.metrics import Summary
from vvad_ros.evaluation.tables import rows_text
from vvad_ros.faces.crops import MOUTH, Crop
from vvad_ros.labels.clip import TRAIN, Clip
from vvad_ros.models.architectures import ARCHITECTURES, DEFAULT
from vvad_ros.models.checkpoint import describe_checkpoint, fingerprint, model_path
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.process import tune_process
from vvad_ros.runtime.faults import reporting_gpu_faults
from vvad_ros.runtime.networks import open_runtime, resolve_device
from vvad_ros.settings import ADAPTING_STEPS, FRESH_STEPS, PaperSettings, TrainingSettings
from vvad_ros.training.crops import STORED_MOUTH, CropStore, saved_crops, scratch_crops
from vvad_ros.training.cutting import CropCutter
from vvad_ros.training.holdout import Split, measure, split
from vvad_ros.training.papers.learner import Learner, make_learner
from vvad_ros.training.papers.trainer import train_paper
from vvad_ros.training.progress import Progress
from vvad_ros.training.sampler import Sampler
from vvad_ros.training.team import Team, join_team
from vvad_ros.training.trainer import Plan, train

_FIGURES = ("hter", "miss", "false_alarm", "accuracy", "auc", "ece")


def main(arguments: argparse.Namespace) -> int:
    base = model_path(arguments.base) if arguments.base else None
    paper = settings_from(arguments, PaperSettings)
    settings = _resolved(settings_from(arguments, TrainingSettings), paper, base)
    output, data = arguments.output, arguments.data
    if not (output or arguments.save_crops):
        raise VvadError("nothing to write: give --output MODEL.safetensors, or --save-crops FILE")
    check_suffix("--output", output, [".safetensors"])
    if base:
        describe_checkpoint(base, MOUTH.preprocessing)
    listed = [] if len(data) == 1 and data[0].is_file() else read_folders(data)
    clips = of_split(listed, TRAIN) if data[0].is_dir() else []
    inputs = [*(files_of(data, listed) if clips else data), *filter(None, [base])]
    check_destinations([output, arguments.save_crops], inputs)

    tune_process()
    scratch = (output or arguments.save_crops).resolve().parent  # /tmp may be in memory
    learner = make_learner(settings, paper) if output and settings.arch != DEFAULT else None
    crop = STORED_MOUTH if settings.arch == DEFAULT else ARCHITECTURES[settings.arch].crop
    with _crops(data[0], clips, scratch, crop) as store, join_team(settings.device) as team:
        if not team.rank:
            people = len({run.person for run in store.runs})
            spoken = sum(store.column("speaking", *run[:2]).sum() for run in store.runs)
            print(f"{store.frames} frames of {people} people, {spoken / store.frames:.0%} speech")
            if arguments.save_crops:
                store.save(arguments.save_crops)
                print(f"Wrote {arguments.save_crops}")
        if output:
            with reporting_gpu_faults():
                _train(store, settings, (learner, paper) if learner else None, base, team, output)
    return 0


def _resolved(
    settings: TrainingSettings, paper: PaperSettings, base: Path | None
) -> TrainingSettings:
    """With what 0 and `auto` stand for."""
    architecture, steps = ARCHITECTURES[settings.arch], settings.steps
    if settings.arch == DEFAULT:
        if paper != PaperSettings():
            raise VvadError("that option is for the papers' systems: name one with --arch")
        steps = steps or (ADAPTING_STEPS if base else FRESH_STEPS)
    elif base or int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise VvadError(f"--from and torchrun are not for {settings.arch}: leave out --arch")
    elif paper.length > 1 == architecture.length:
        raise VvadError(f"{settings.arch} reads one picture: leave out --length")
    batch, device = settings.batch or architecture.batch, resolve_device(settings.device)
    return dataclasses.replace(settings, steps=steps, batch=batch, device=device)


@contextmanager
def _crops(data: Path, clips: list[Clip], scratch: Path, crop: Crop) -> Iterator[CropStore]:
    with scratch_crops(scratch, crop) if clips else saved_crops(data, crop) as store:
        if clips:
            CropCutter(open_runtime("cpu"), scratch).cut(clips, store, warn)
        yield store


def _train(
    store: CropStore,
    settings: TrainingSettings,
    theirs: tuple[Learner, PaperSettings] | None,
    base: Path | None,
    team: Team,
    output: Path,
) -> None:
    parts = split(store, settings.holdout, settings.seed)
    facts = _facts(store, parts, settings, base) | {"processes": team.size}
    facts |= {"arch": settings.arch, **vars(theirs[1])} if theirs else {}
    job = {key: value for key, value in facts.items() if key not in ("notice", "device")}
    if job != team.from_first(lambda: job):
        raise VvadError("this machine's data or options differ from the first's: copy them over")
    progress = Progress(output.with_name(f"{output.name}.resume"), job)
    if theirs:
        summary = train_paper(theirs[0], store, parts, facts, progress, output)
        summaries = {"model": summary} if summary else {}
    else:
        sampler = Sampler(store, parts.training, settings.seed)
        torch.manual_seed(settings.seed)
        crnn = StreamingCrnn.load(base) if base else StreamingCrnn(sees_cover=1)
        plan = Plan(settings.steps, settings.batch, settings.seed, adapting=bool(base))
        train(crnn, sampler, plan, team, progress)
        if team.rank:
            return
        crnn.save(output, facts)
        models = {"before": base, "after": output} if base else {"model": output}
        summaries = {
            name: measure(StreamingCrnn.load(path), store, parts.held)
            for name, path in models.items()
            if parts.held
        }
    progress.path.unlink(missing_ok=True)
    print(f"Wrote {output}")
    if summaries:
        _compare(parts, summaries)
    elif settings.holdout:
        warn("there is too little footage to hold any out, so the model was not measured")


def _facts(
    store: CropStore, parts: Split, settings: TrainingSettings, base: Path | None
) -> dict[str, Any]:
    """For the header, so no names or paths. An adapted model keeps its base's terms."""
    facts, labels = {key: value for key, value in vars(settings).items() if key != "arch"}, 0
    for run in parts.training:
        labels = zlib.crc32(store.column("speaking", run.first, run.length).data, labels)
    if base:
        inherited = describe_checkpoint(base).get("training", {}).get("notice", "")
        facts["notice"] = "\n\n".join(filter(None, [settings.notice, inherited]))
    return facts | {
        "from": fingerprint(base) if base else "",
        "frames": sum(run.length for run in parts.training),
        "people": len({run.person for run in parts.training}),
        "labels": f"{labels:08x}",
    }


def _compare(parts: Split, summaries: dict[str, Summary]) -> None:
    first, last = (list(summaries.values())[index] for index in (0, -1))
    whose = (
        f"{last.people} of the people" if parts.by_person else "other stretches of the one person"
    )
    print(f"\nHeld out: {last.seconds:.0f} s, of {whose}\n{rows_text('', summaries, _FIGURES)}")
    if last.figures["hter"].value > first.figures["hter"].value:
        warn(
            "adapting did not help here: keep the old model, or correct the labels and add footage"
        )
