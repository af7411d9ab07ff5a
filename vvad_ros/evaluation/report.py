"""An evaluation as one HTML file. It loads nothing, runs nothing and shows no face."""

import base64
import io
from collections.abc import Mapping
from html import escape

import numpy as np
from matplotlib.figure import Figure

from vvad_ros.core.names import printable
from vvad_ros.core.spans import Span, spans_of, within
from vvad_ros.core.tables import html_table
from vvad_ros.evaluation.columns import COLUMNS
from vvad_ros.evaluation.metrics import Evaluation, Summary
from vvad_ros.evaluation.scoring import SAMPLE_PERIOD, Scored
from vvad_ros.media.drawing import HEX_COLOURS
from vvad_ros.offline.timeline_plot import EXPECTED_COLOUR, WRONG_COLOUR, Bars, draw_timeline
from vvad_ros.results import CANT_TELL, SPEAKING

_WORST_CLIPS = 10
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1rem 0; width: 100%; font-size: 13px }
th, td { padding: .3rem .25rem; border-bottom: 1px solid #ddd; text-align: right }
td { vertical-align: top; white-space: pre; color: #666; font-size: 11px }
td::first-line { color: black; font-size: 13px }
th:first-child { text-align: left; min-width: 8rem; overflow-wrap: anywhere }
thead th { position: sticky; top: 0; background: white }
img { max-width: 100% }
"""

_LONGEST_TIMELINE = round(60 / SAMPLE_PERIOD)


def html_report(evaluation: Evaluation, title: str) -> str:
    overall, settings = evaluation.overall, evaluation.settings
    groups = {"All": overall, **evaluation.groups}  # groups are in lower case
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
        _paragraph(
            f"Model {settings.model}, with thresholds of {settings.on_threshold:g} and "
            f"{settings.off_threshold:g}, on {len(evaluation.results)} recordings. HTER is the "
            "mean of the miss and false-alarm rates, each a mean over the groups. Under each "
            "figure is its 95% interval. A dash means that the recordings cannot tell."
        ),
        *(_paragraph(f"Note: {note}.") for note in evaluation.notes),
        *(_paragraph(f"Not scored: {fault}") for fault in evaluation.faults),
        _table("group", groups),
        _image(roc(groups), "ROC curves"),
        _image(calibration(overall), "Calibration"),
    ]
    if evaluation.stresses:
        parts += [
            "<h2>Under stress</h2>",
            _table("condition", {"as recorded": overall, **evaluation.stresses}),
            _paragraph(f"A waved photograph spoke in {evaluation.photograph:.2%} of frames."),
        ]
    return "\n".join([*parts, *_worst(evaluation), *_people(evaluation), "</html>\n"])


def _worst(evaluation: Evaluation) -> list[str]:
    ranked = sorted(evaluation.results, key=lambda result: -result.wrong.sum())
    images = [
        _paragraph(f"{r.clip.path.name} ({r.clip.person})") + _image(timeline(r), "Timeline")
        for r in ranked[:_WORST_CLIPS]
        if r.wrong.any()
    ]
    return ["<h2>The worst recordings</h2>", *(images or [_paragraph("None erred.")])]


def _people(evaluation: Evaluation) -> list[str]:
    ranked = sorted(evaluation.people.items(), key=lambda item: item[1].figures["accuracy"].value)
    return ["<h2>By person, least accurate first</h2>", _table("person", dict(ranked))]


def _table(title: str, summaries: Mapping[str, Summary]) -> str:
    rows = [[title, "people", "seconds", *(column.heading for column in COLUMNS.values())]]
    for label, summary in summaries.items():
        figures = [(column, summary.figures[name]) for name, column in COLUMNS.items()]
        cells = [f"{column.show(f.value)}\n{column.interval(f)}" for column, f in figures]
        rows.append([label, str(summary.people), f"{summary.seconds:.0f}", *cells])
    return html_table(rows)


def _paragraph(text: str) -> str:
    return f"<p>{escape(printable(text))}</p>"


def _image(figure: Figure, description: str) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=160)
    source = f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
    return f'<img alt="{description}" width="{figure.get_figwidth() * 110:.0f}" src="{source}">'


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

    def spans(flags: np.ndarray) -> list[Span]:
        return spans_of(flags, time, SAMPLE_PERIOD)

    wrong = spans(result.wrong[shown])
    layers = [
        Bars("wrong", WRONG_COLOUR, {"label": wrong}, (-1.5, 2)),
        Bars("labelled as speech", EXPECTED_COLOUR, {"label": spans(result.truth[shown])}),
        Bars("unsure", "0.8", {"label": spans(within(result.clip.unsure, time))}),
        Bars(SPEAKING, HEX_COLOURS[SPEAKING], {"answer": spans(speaking)}),
        Bars(CANT_TELL, HEX_COLOURS[CANT_TELL], {"answer": spans(~observable)}),
    ]
    erred, scored = (flags.sum() * SAMPLE_PERIOD for flags in (result.wrong, result.counted))
    title = f"Wrong for {erred:.1f} of {scored:.1f} s"
    curve = np.column_stack([time, np.where(observable, probability, np.nan)])
    covers = (time[0], time[-1] + SAMPLE_PERIOD)
    return draw_timeline(title, covers, ["label", "answer"], layers, {"answer": curve})
