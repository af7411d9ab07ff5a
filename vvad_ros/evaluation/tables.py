"""An evaluation's figures as tables, for the terminal, the report and JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from vvad_ros.evaluation.metrics import Estimate, Summary


class Column(NamedTuple):
    heading: str
    scale: float
    decimals: int

    def show(self, value: float) -> str:
        return "-" if math.isnan(value) else f"{value * self.scale:.{self.decimals}f}"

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
    return _aligned([["", "all", "95% interval"], *rows])


def rows_text(title: str, summaries: Mapping[str, Summary], names: Sequence[str]) -> str:
    """A row for each summary. The first figure comes with its interval."""
    first, *others = (COLUMNS[name].heading for name in names)
    rows = [[title, first, "95% interval", *others]]
    for label, summary in summaries.items():
        value, *rest = (COLUMNS[name].show(summary.figures[name].value) for name in names)
        rows.append([label, value, COLUMNS[names[0]].interval(summary.figures[names[0]]), *rest])
    return _aligned(rows)


def _aligned(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def as_json(summary: Summary) -> dict[str, Any]:
    figures = {
        name: {key: number_or_null(value) for key, value in estimate._asdict().items()}
        for name, estimate in summary.figures.items()
    }
    return {"people": summary.people, "seconds": round(summary.seconds, 2), **figures}


def number_or_null(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 5)
