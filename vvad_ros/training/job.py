"""What every training does around its fit: it gets the crops, holds some out, and can resume."""

import dataclasses
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from vvad_ros.core.files import check_destinations, check_suffix
from vvad_ros.core.log import log
from vvad_ros.datasets.clip import TRAIN
from vvad_ros.datasets.corpus import files_of, of_split, read_folders
from vvad_ros.datasets.crop_store import STORED_MOUTH, CropStore, saved_crops, scratch_crops
from vvad_ros.datasets.cutting import CropCutter
from vvad_ros.datasets.exposure import Exposure, exposure_of
from vvad_ros.datasets.split import Holdout, hold_out
from vvad_ros.errors import VvadError
from vvad_ros.evaluation.columns import rows_text
from vvad_ros.evaluation.metrics import Summary
from vvad_ros.models.architectures import ARCHITECTURES, DEFAULT
from vvad_ros.models.checkpoint import fingerprint
from vvad_ros.runtime.device import open_runtime, resolve_device
from vvad_ros.runtime.faults import reporting_gpu_faults
from vvad_ros.settings import TrainingSettings
from vvad_ros.training.loop import ProcessGroup, ResumeFile, join_group

_FIGURES = ("hter", "miss", "false_alarm", "accuracy", "auc", "ece")


class TrainingJob(NamedTuple):
    store: CropStore
    holdout: Holdout
    settings: TrainingSettings
    facts: dict[str, Any]  # for the checkpoint's header, so with no names or paths
    group: ProcessGroup
    resume: ResumeFile
    output: Path


#: Trains and writes the checkpoint. Returns figures on what was held out, by the model's name.
FitModel = Callable[[TrainingJob], dict[str, Summary]]


class TrainingResult(NamedTuple):
    summaries: dict[str, Summary]  # empty if nothing was held out; `before` and `after` if adapted
    by_person: bool = True  # or else it was measured on other stretches of the one person

    def __str__(self) -> str:
        if not self.summaries:
            return "Nothing was held out to measure on."
        last = list(self.summaries.values())[-1]
        people = f"{last.people} of the people"
        whose = people if self.by_person else "other stretches of the one person"
        table = rows_text("", self.summaries, _FIGURES)
        return f"Held out: {last.seconds:.0f} s, of {whose}\n{table}"


def run_job(
    data: Sequence[Path],
    output: Path | None,
    save_crops: Path | None,
    settings: TrainingSettings,
    make_fit: Callable[[TrainingSettings], FitModel],
    more_facts: Mapping[str, Any] | None = None,
    base: Path | None = None,
) -> TrainingResult:
    """`make_fit` is called before the crops are cut, so that it fails early for what it lacks."""
    architecture, device = ARCHITECTURES[settings.arch], resolve_device(settings.device)
    batch = settings.batch or architecture.batch
    settings = dataclasses.replace(settings, batch=batch, device=device)
    if not (destination := output or save_crops):
        raise VvadError("nothing to write: give --output MODEL.safetensors, or --save-crops FILE")
    check_suffix("--output", output, [".safetensors"])
    listed = [] if len(data) == 1 and data[0].is_file() else read_folders(data)
    clips = of_split(listed, TRAIN) if listed else []
    inputs = files_of(data, listed) if listed else list(data)
    check_destinations([output, save_crops], [*inputs, base] if base else inputs)
    inherited = exposure_of(base) if base else Exposure()

    with ExitStack() as stack:
        stack.enter_context(reporting_gpu_faults())
        fit = make_fit(settings) if output else None
        crop = STORED_MOUTH if settings.arch == DEFAULT else architecture.crop
        if clips:
            scratch = destination.resolve().parent  # /tmp may be in memory
            store = stack.enter_context(scratch_crops(scratch, crop))
            CropCutter(open_runtime("cpu"), scratch).cut(clips, store)
        else:
            store = stack.enter_context(saved_crops(data[0], crop))
        group = stack.enter_context(join_group(settings.device))
        if not group.rank:
            _describe_and_save(store, save_crops)
        if not (output and fit):
            return TrainingResult({})
        holdout = hold_out(store, settings.holdout, settings.seed, inherited.trained)
        trained, held = ({store.recordings[run] for run in runs} for runs in holdout[:2])
        # The papers' systems choose their epoch or their parameters on what is held out.
        exposure = inherited.adding(trained, () if settings.arch == DEFAULT else held)
        facts = _facts(store, holdout, settings, base) | {"processes": group.size}
        facts |= exposure.facts()
        facts |= more_facts or {}
        decisive = {key: value for key, value in facts.items() if key not in ("notice", "device")}
        if decisive != group.from_first(lambda: decisive):
            raise VvadError(
                "this machine's data or options differ from the first's: copy them over"
            )
        resume = ResumeFile(output.with_name(f"{output.name}.resume"), decisive)
        summaries = fit(TrainingJob(store, holdout, settings, facts, group, resume, output))
    if not group.rank:
        resume.path.unlink(missing_ok=True)
        log.info(f"Wrote {output}")
        _warn_of_figures(summaries, settings)
        if summaries and holdout.by_person and held & exposure.trained:
            log.warning(
                "one recording is listed under two people, so the held-out figures flatter the "
                "model: remove the copy"
            )
        if summaries and not inherited.complete:
            log.warning(
                f"{base} does not record all that it trained on: if that includes the people who "
                "were held out, their figures flatter both models"
            )
    return TrainingResult(summaries, holdout.by_person)


def _describe_and_save(store: CropStore, path: Path | None) -> None:
    people = len({run.person for run in store.runs})
    spoken = sum(store.column("speaking", run.first, run.length).sum() for run in store.runs)
    log.info(f"{store.frames} frames of {people} people, {spoken / store.frames:.0%} speech")
    if path:
        store.save(path)
        log.info(f"Wrote {path}")


def _facts(
    store: CropStore, holdout: Holdout, settings: TrainingSettings, base: Path | None
) -> dict[str, Any]:
    labels = 0
    for run in holdout.training:
        labels = zlib.crc32(store.column("speaking", run.first, run.length).data, labels)
    return {key: value for key, value in vars(settings).items() if key != "arch"} | {
        "from": fingerprint(base) if base else "",
        "frames": sum(run.length for run in holdout.training),
        "people": len({run.person for run in holdout.training}),
        "labels": f"{labels:08x}",
    }


def _warn_of_figures(summaries: dict[str, Summary], settings: TrainingSettings) -> None:
    errors = [summary.figures["hter"].value for summary in summaries.values()]
    if not errors and settings.holdout:
        log.warning(
            "there is too little new footage to hold any out, so the model was not measured"
        )
    elif errors and errors[-1] > errors[0]:
        log.warning(
            "adapting did not help here: keep the old model, or correct the labels and add footage"
        )
