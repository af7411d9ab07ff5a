"""`vvad train`."""

import argparse
import dataclasses
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import check_destinations, check_suffix
from vvad_ros.cli.labelled import TRAIN, files_of, of_split, read_folders
from vvad_ros.cli.main import warn
from vvad_ros.errors import VvadError
from vvad_ros.evaluation.tables import rows_text
from vvad_ros.labels.clip import Clip
from vvad_ros.models.checkpoint import describe_checkpoint, fingerprint, model_path
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.process import tune_process
from vvad_ros.runtime.networks import open_runtime, resolve_device
from vvad_ros.settings import ADAPTING_STEPS, FRESH_STEPS, TrainingSettings
from vvad_ros.training.crops import CropStore, saved_crops, scratch_crops
from vvad_ros.training.cutting import CropCutter
from vvad_ros.training.holdout import Split, measure, split
from vvad_ros.training.progress import Progress
from vvad_ros.training.sampler import Sampler
from vvad_ros.training.team import Team, join_team
from vvad_ros.training.trainer import Plan, train

_FIGURES = ("hter", "miss", "false_alarm", "accuracy", "auc", "ece")


def main(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments, TrainingSettings)
    base = model_path(arguments.base) if arguments.base else None
    settings = dataclasses.replace(
        settings,
        device=resolve_device(settings.device),
        steps=settings.steps or (ADAPTING_STEPS if base else FRESH_STEPS),
    )
    output, data = arguments.output, arguments.data
    if not (output or arguments.save_crops):
        raise VvadError("nothing to write: give --output MODEL.safetensors, or --save-crops FILE")
    check_suffix("--output", output, [".safetensors"])
    if base:
        describe_checkpoint(base)
    listed = [] if len(data) == 1 and data[0].is_file() else read_folders(data)
    clips = of_split(listed, TRAIN) if data[0].is_dir() else []
    inputs = [*(files_of(data, listed) if clips else data), *filter(None, [base])]
    check_destinations([output, arguments.save_crops], inputs)

    tune_process()
    scratch = (output or arguments.save_crops).resolve().parent  # /tmp may be in memory
    with _crops(data[0], clips, scratch) as store, join_team(settings.device) as team:
        if not team.rank:
            people = len({run.person for run in store.runs})
            spoken = sum(store.column("speaking", *run[:2]).sum() for run in store.runs)
            print(f"{store.frames} frames of {people} people, {spoken / store.frames:.0%} speech")
            if arguments.save_crops:
                store.save(arguments.save_crops)
                print(f"Wrote {arguments.save_crops}")
        if output:
            _train(store, settings, base, team, output)
    return 0


@contextmanager
def _crops(data: Path, clips: list[Clip], scratch: Path) -> Iterator[CropStore]:
    with scratch_crops(scratch) if clips else saved_crops(data) as store:
        if clips:
            CropCutter(open_runtime("cpu"), scratch).cut(clips, store, warn)
        yield store


def _train(
    store: CropStore, settings: TrainingSettings, base: Path | None, team: Team, output: Path
) -> None:
    parts = split(store, settings.holdout, settings.seed)
    sampler = Sampler(store, parts.training, settings.seed)
    facts = _facts(store, parts, settings, base) | {"processes": team.size}
    job = {key: value for key, value in facts.items() if key not in ("notice", "device")}
    if job != team.from_first(lambda: job):
        raise VvadError("this machine's data or options differ from the first's: copy them over")
    progress = Progress(output.with_name(f"{output.name}.resume"), job)
    torch.manual_seed(settings.seed)
    crnn = StreamingCrnn.load(base) if base else StreamingCrnn(sees_cover=1)
    plan = Plan(settings.steps, settings.batch, settings.seed, adapting=bool(base))
    train(crnn, sampler, plan, team, progress)
    if not team.rank:
        crnn.save(output, facts)
        progress.path.unlink(missing_ok=True)
        print(f"Wrote {output}")
        if parts.held:
            _compare(store, parts, {"before": base, "after": output} if base else {"model": output})
        elif settings.holdout:
            warn("there is too little footage to hold any out, so the model was not measured")


def _facts(
    store: CropStore, parts: Split, settings: TrainingSettings, base: Path | None
) -> dict[str, Any]:
    """For the header, so no names or paths. An adapted model keeps its base's terms."""
    facts, labels = dataclasses.asdict(settings), 0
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


def _compare(store: CropStore, parts: Split, models: dict[str, Any]) -> None:
    summaries = {
        name: measure(StreamingCrnn.load(path), store, parts.held) for name, path in models.items()
    }
    first, last = (list(summaries.values())[index] for index in (0, -1))
    whose = (
        f"{last.people} of the people" if parts.by_person else "other stretches of the one person"
    )
    print(f"\nHeld out: {last.seconds:.0f} s, of {whose}\n{rows_text('', summaries, _FIGURES)}")
    if last.figures["hter"].value > first.figures["hter"].value:
        warn(
            "adapting did not help here: keep the old model, or correct the labels and add footage"
        )
