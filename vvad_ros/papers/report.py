"""A study's results as the papers' tables, beside their own figures, and as one plot."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from vvad_ros.core.tables import counted, format_number, markdown_table
from vvad_ros.models.architectures import ARCHITECTURES, DEFAULT, STIP
from vvad_ros.offline.timeline_plot import save_figure
from vvad_ros.papers.protocol import BY_CLIP, BY_PERSON, LENGTHS, SWEPT, Trial, TrialResult

#: The neural paper's accuracy on VidTIMIT, in percent, for each of `LENGTHS`.
_PAPER_SWEEP = {
    "cnn-rnn-encoder": (94.65, 96.97, 98.10, 98.57),
    "cnn-rnn-encoder-decoder": (93.91, 95.57, 96.42, 96.94),
    "crnn-encoder": (96.39, 98.80, 99.14, 98.92),
    "crnn-encoder-decoder": (96.11, 98.46, 99.15, 99.61),
}
#: Each paper's accuracy, seconds for an epoch, and milliseconds for a picture.
_PAPER = {
    STIP: ("87.5 (GRID)", "", ""),
    "cnn3": ("97.21", "156", "5.9"),
    "vgg9": ("97.08", "163", "9.7"),
    "crnn-encoder": ("99.14", "326", "3.7"),
    "crnn-encoder-stride2": ("about 97", "about 163", ""),
    "crnn-encoder-decoder": ("99.61", "761", "5.2"),
    "cnn-rnn-encoder": ("98.57", "", "30"),
    "cnn-rnn-encoder-decoder": ("96.94", "", "30"),
}
_PAPER_HTER = {STIP: "11.3, 11.7 (CUAVE)"}


class Report:
    """A figure is the mean over the folds that have it. `group` gets a column of its own."""

    def __init__(self, results: Mapping[Trial, TrialResult], group: str) -> None:
        self._results = results
        self._group = group if any(group in r["groups"] for r in results.values()) else ""

    def text(self) -> str:
        tables = {
            "Split by person": self._errors(BY_PERSON),
            "Split by clip": self._errors(BY_CLIP),
            "Sequence lengths, by person: accuracy (the paper's), and HTER": self._sweep(),
            "Size and time (the paper's)": self._costs(),
        }
        return "\n".join(
            f"### {title}\n\n{markdown_table(list(rows))}\n" for title, rows in tables.items()
        )

    def plot(self, path: Path) -> None:
        figure = Figure((9, 5), layout="constrained")
        axes = figure.add_subplot(xscale="log", ylabel="HTER on strangers, % (with 95% interval)")
        axes.set_xlabel("CPU for one face and frame, ms (without finding and tracking it)")
        for arch, marker in zip(ARCHITECTURES, "*Dssooo^^", strict=True):
            trial = _usual(arch, BY_PERSON)
            value, low, high = self._hter(trial)
            if not math.isnan(cost := self._fact(trial, "milliseconds")):
                spread = [[abs(value - low)], [abs(high - value)]]
                axes.errorbar(cost, value, spread, fmt=marker, label=arch, ms=9, elinewidth=1)
        axes.axhline(50, color="#888", linestyle=":", label="chance")
        axes.set_ylim(0)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside right center", frameon=False)
        save_figure(figure, path)

    def _errors(self, split: str) -> Iterable[list[str]]:
        header = ["System", "Accuracy", "HTER", "95% interval"]
        if self._group:
            header.append(f"HTER in `{self._group}`")
        yield [*header, "AUC", "Paper's accuracy", "Paper's HTER"]
        for arch in ARCHITECTURES:
            trial = _usual(arch, split)
            if math.isnan(accuracy := self._figure(trial, "accuracy")):
                continue
            error, low, high = self._hter(trial)
            interval = "" if math.isnan(low + high) else f"{low:.1f}-{high:.1f}"
            cells = [format_number(accuracy), format_number(error), interval]
            if self._group:
                cells.append(format_number(self._figure(trial, "hter", group=self._group)))
            cells.append(format_number(self._figure(trial, "auc") / 100, 2))
            yield [_name(arch), *cells, _PAPER.get(arch, [""])[0], _PAPER_HTER.get(arch, "")]

    def _sweep(self) -> Iterable[list[str]]:
        yield ["System", *(counted(length, "frame") for length in LENGTHS)]
        for arch in SWEPT:
            cells = []
            for length, theirs in zip(LENGTHS, _PAPER_SWEEP[arch], strict=True):
                trial = Trial(arch, length, BY_PERSON)
                accuracy = format_number(self._figure(trial, "accuracy"))
                cells.append(f"{accuracy} ({theirs:.1f}), {format_number(self._hter(trial)[0])}")
            yield [_name(arch), *cells]

    def _costs(self) -> Iterable[list[str]]:
        times = ["CPU s, in all", "CPU s an epoch", "CPU ms a frame"]
        yield ["System", "Parameters", "Windows learned", *times]
        for arch, architecture in ARCHITECTURES.items():
            fact = partial(self._fact, _usual(arch, BY_PERSON))
            totals = [format_number(fact(k), 0) for k in ("parameters", "windows", "cpu_seconds")]
            epochs = fact("windows") / fact("frames") if architecture.network else math.nan
            epoch, frame = fact("cpu_seconds") / epochs, fact("milliseconds")
            ours, theirs = [format_number(epoch, 0), format_number(frame, 2)], _PAPER.get(arch)
            for column, paper in enumerate(theirs[1:] if theirs else ()):
                if paper:
                    ours[column] += f" ({paper})"
            yield [_name(arch), *totals, *ours]

    def _hter(self, trial: Trial) -> list[float]:
        return [self._figure(trial, "hter", end) for end in ("value", "low", "high")]

    def _fact(self, trial: Trial, key: str) -> float:
        return self._mean(trial, lambda result: result.get(key))

    def _figure(self, trial: Trial, name: str, end: str = "value", group: str = "") -> float:
        def pick(result: TrialResult) -> float | None:
            figures = result["groups"].get(group) if group else result["all"]
            return figures and figures[name][end]

        return 100 * self._mean(trial, pick)

    def _mean(self, trial: Trial, pick: Callable[[TrialResult], float | None]) -> float:
        values = (pick(r) for key, r in self._results.items() if key._replace(fold=0) == trial)
        return statistics.fmean([value for value in values if value is not None] or [math.nan])


def _usual(arch: str, split: str) -> Trial:
    return Trial(arch, ARCHITECTURES[arch].length, split)


def _name(arch: str) -> str:
    return "The shipped model" if arch == DEFAULT else f"`{arch}`"
