"""An evaluation's figures as the columns of tables, for the terminal, the report and JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from vvad_ros.core.tables import format_number, text_table
from vvad_ros.evaluation.metrics import Estimate, Evaluation, Summary

_FIGURES = ("hter", "miss", "false_alarm", "auc", "onset", "release", "cant_tell")
_MOST_PEOPLE = 12  # listed on the terminal


class Column(NamedTuple):
    heading: str
    scale: float
    decimals: int

    def show(self, value: float) -> str:
        return format_number(value * self.scale, self.decimals)

    def interval(self, estimate: Estimate) -> str:
        known = not (math.isnan(estimate.value) or math.isnan(estimate.low))
        return f"{self.show(estimate.low)}-{self.show(estimate.high)}" if known else ""


COLUMNS = {
    "hter": Column("HTER %", 100, 1),
    "miss": Column("miss %", 100, 1),
    "false_alarm": Column("false alarm %", 100, 1),
    "accuracy": Column("accuracy %", 100, 1),
    "precision": Column("precision %", 100, 1),
    "recall": Column("recall %", 100, 1),
    "f1": Column("F1 %", 100, 1),
    "auc": Column("AUC", 1, 3),
    "ece": Column("ECE", 1, 3),
    "onset": Column("onset ms", 1000, 0),
    "release": Column("release ms", 1000, 0),
    "flicker": Column("flicker", 1, 1),
    "cant_tell": Column("can't tell %", 100, 1),
}


def overall_text(summary: Summary) -> str:
    """Every figure, one to a line."""
    figures = [(column, summary.figures[name]) for name, column in COLUMNS.items()]
    rows = [[c.heading, c.show(figure.value), c.interval(figure)] for c, figure in figures]
    return text_table([["", "all", "95% interval"], *rows])


def rows_text(title: str, summaries: Mapping[str, Summary], names: Sequence[str]) -> str:
    """A row for each summary. The first figure comes with its interval."""
    first, *others = (COLUMNS[name].heading for name in names)
    rows = [[title, first, "95% interval", *others]]
    for label, summary in summaries.items():
        value, *rest = (COLUMNS[name].show(summary.figures[name].value) for name in names)
        rows.append([label, value, COLUMNS[names[0]].interval(summary.figures[names[0]]), *rest])
    return text_table(rows)


def as_json(summary: Summary) -> dict[str, Any]:
    figures = {
        name: {key: number_or_null(value) for key, value in estimate._asdict().items()}
        for name, estimate in summary.figures.items()
    }
    return {"people": summary.people, "seconds": round(summary.seconds, 2), **figures}


def number_or_null(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 5)


def evaluation_text(evaluation: Evaluation) -> str:
    overall = evaluation.overall
    splits = ", ".join(sorted({result.clip.split for result in evaluation.results} - {""}))
    recordings = f"{len(evaluation.results)} ({splits})" if splits else len(evaluation.results)
    parts = [
        f"Recordings: {recordings}. People: {overall.people}. Scored: {overall.seconds:.0f} s.",
        overall_text(overall),
    ]
    if evaluation.left_out:
        parts[0] += f" Left out, as known from training: {len(evaluation.left_out)}."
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


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    tables = {name: getattr(evaluation, name) for name in ("groups", "people", "stresses")}
    return {
        "all": as_json(evaluation.overall),
        **{name: {k: as_json(row) for k, row in rows.items()} for name, rows in tables.items()},
        "photograph": number_or_null(evaluation.photograph),
        "left_out": [str(clip.path) for clip in evaluation.left_out],
        "notes": evaluation.notes,
        "faults": evaluation.faults,
        "gpu_fault": evaluation.gpu_fault,
    }
