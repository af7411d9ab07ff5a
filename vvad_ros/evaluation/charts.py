"""The report's pictures: ROC, calibration and timelines."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from vvad_ros.evaluation.metrics import Summary
from vvad_ros.evaluation.scoring import STEP, Scored
from vvad_ros.labels.clip import spans_of, within
from vvad_ros.media.drawing import HEX_COLOURS
from vvad_ros.results import CANT_TELL, SPEAKING

_GREEN, _AMBER = HEX_COLOURS[SPEAKING], HEX_COLOURS[CANT_TELL]
_LONGEST_TIMELINE = round(60 / STEP)


def roc(summaries: Mapping[str, Summary]) -> Figure:
    figure = Figure((4.8, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel="false-alarm rate", ylabel="share of speech found")
    curves = {name: s for name, s in summaries.items() if np.isfinite(s.roc).all()}
    lines = [axes.plot(*summary.roc)[0] for summary in curves.values()]
    labels = [f"{name}, AUC {s.figures['auc'].value:.3f}" for name, s in curves.items()]
    for text in axes.legend(lines, labels, loc="lower right", frameon=False).get_texts():
        text.set_parse_math(False)
    if not curves:
        axes.text(0.5, 0.5, "needs both speech and silence", ha="center")
    axes.set(xlim=(-0.01, 1), ylim=(0, 1.01), title="ROC")
    return figure


def calibration(summary: Summary) -> Figure:
    figure = Figure((4.8, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel="probability", ylabel="share that is speech")
    moments, expected, observed = summary.calibration[:, summary.calibration[0] > 0]
    axes.bar(expected, moments / moments.sum(), 0.05, color="0.85", label="share of the time")
    axes.plot([0, 1], [0, 1], ":", color="0.4", label="perfect")
    axes.plot(expected, observed, "o-", label=f"ECE {summary.figures['ece'].value:.3f}")
    axes.set(xlim=(-0.03, 1.03), ylim=(0, 1.03), title="Calibration")
    axes.legend(loc="upper left", frameon=False)
    return figure


def timeline(result: Scored) -> Figure:
    """Of a long recording, the minute with the most errors."""
    errors = np.pad(result.wrong.cumsum(), (1, 0))
    length = min(_LONGEST_TIMELINE, len(result.wrong))
    first = int((errors[length:] - errors[:-length]).argmax())
    shown = slice(first, first + length)
    time, speaking, probability, observable = (column[shown] for column in result.answers)

    figure = Figure((9.6, 1.7), layout="constrained")
    axes = figure.add_subplot(xlim=(time[0], time[-1] + STEP), ylim=(-0.95, 1.05), xlabel="seconds")
    axes.plot(time, np.where(observable, probability, np.nan), color="black", linewidth=0.9)
    for flags, row, colour in (
        (result.truth[shown], 0, "tab:blue"),
        (within(result.clip.unsure, time), 0, "0.8"),
        (speaking, 1, _GREEN),
        (~observable, 1, _AMBER),
        (result.wrong[shown], 2, "tab:red"),
    ):
        bars = [(start, end - start) for start, end in spans_of(flags, time, STEP)]
        axes.broken_barh(bars, (-0.32 - 0.3 * row, 0.24), facecolors=colour)
    ticks = {1: "1", 0.5: "probability", -0.2: "label", -0.5: "answer", -0.8: "wrong"}
    axes.set_yticks(list(ticks), list(ticks.values()), fontsize=8)
    return figure
