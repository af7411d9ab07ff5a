"""`vvad eval`."""

import argparse
import json
from pathlib import Path
from typing import Any

from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import check_destinations, check_suffix
from vvad_ros.cli.labelled import files_of, of_split, read_folders
from vvad_ros.cli.main import report, warn
from vvad_ros.evaluation.tables import as_json, number_or_null, overall_text, rows_text
from vvad_ros.evaluation.trials import Evaluation, evaluate
from vvad_ros.files import replacing
from vvad_ros.labels.clip import TRAIN
from vvad_ros.models.checkpoint import model_path
from vvad_ros.process import tune_process
from vvad_ros.settings import Settings

_FIGURES = ("hter", "miss", "false_alarm", "auc", "onset", "release", "cant_tell")
_MOST_PEOPLE = 12  # listed on the terminal


def main(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments, Settings)
    check_suffix("--report", arguments.report, (".html", ".htm"))
    listed = read_folders(arguments.data)
    clips = of_split(listed, arguments.split)
    inputs = [*files_of(arguments.data, listed), model_path(settings.model)]
    check_destinations([arguments.report, arguments.json], inputs)
    trained = {clip.person for clip in listed if clip.split == TRAIN}
    if both := trained & {clip.person for clip in clips if clip.split != TRAIN}:
        warn(f"{min(both)} is in the {TRAIN} split too: a model trained there has seen them")

    tune_process()
    evaluation = evaluate(clips, settings, arguments.stress, report)
    print(_text(evaluation))
    if arguments.json:
        _write(arguments.json, json.dumps(_json(evaluation), indent=1) + "\n")
    if arguments.report:
        from vvad_ros.evaluation.report import html_report  # matplotlib is slow to load

        names = ", ".join(folder.resolve().name for folder in arguments.data)
        _write(arguments.report, html_report(evaluation, f"vvad eval: {names}"))
    return int(bool(evaluation.faults))


def _text(evaluation: Evaluation) -> str:
    overall = evaluation.overall
    splits = ", ".join(sorted({result.clip.split for result in evaluation.results} - {""}))
    parts = [
        f"Recordings: {len(evaluation.results)}{f' ({splits})' * bool(splits)}. "
        f"People: {overall.people}. Scored: {overall.seconds:.0f} s.",
        overall_text(overall),
    ]
    if evaluation.groups:
        parts.append(rows_text("group", evaluation.groups, _FIGURES))
    if overall.people > _MOST_PEOPLE:
        parts.append("Each person's figures are in --report and --json.")
    elif overall.people > 1:
        parts.append(rows_text("person", evaluation.people, _FIGURES))
    if evaluation.stresses:
        conditions = {"as recorded": overall, **evaluation.stresses}
        parts.append(rows_text("condition", conditions, _FIGURES))
        parts.append(f"A waved photograph spoke in {evaluation.photograph:.2%} of frames.")
    return "\n\n".join(parts)


def _json(evaluation: Evaluation) -> dict[str, Any]:
    tables = {name: getattr(evaluation, name) for name in ("groups", "people", "stresses")}
    return {
        "all": as_json(evaluation.overall),
        **{name: {k: as_json(row) for k, row in rows.items()} for name, rows in tables.items()},
        "photograph": number_or_null(evaluation.photograph),
        "faults": evaluation.faults,
        "gpu_fault": evaluation.gpu_fault,
    }


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
