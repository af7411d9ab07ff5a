"""An evaluation as one HTML file. It loads nothing, runs nothing and shows no face."""

import base64
import io
from collections.abc import Mapping
from html import escape

from matplotlib.figure import Figure

from vvad_ros.evaluation import charts
from vvad_ros.evaluation.metrics import Summary
from vvad_ros.evaluation.scoring import STEP
from vvad_ros.evaluation.tables import COLUMNS
from vvad_ros.evaluation.trials import Evaluation

_WORST_CLIPS = 10
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1rem 0; width: 100%; font-size: 13px }
th, td { padding: .3rem .45rem; border-bottom: 1px solid #ddd; text-align: right }
td { vertical-align: top; font-variant-numeric: tabular-nums }
th:first-child { text-align: left; min-width: 8rem; overflow-wrap: anywhere }
thead th { position: sticky; top: 0; background: white }
small { display: block; color: #666; white-space: nowrap }
img { max-width: 100% } figure { margin: 1rem 0 }
"""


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
        *(_paragraph(f"Not scored: {fault}") for fault in evaluation.faults),
        _table("group", groups),
        _image(charts.roc(groups), "ROC curves"),
        _image(charts.calibration(overall), "Calibration"),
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
    figures = [
        f"<figure><figcaption>{escape(result.clip.path.name)} ({escape(result.clip.person)}): "
        f"wrong for {result.wrong.sum() * STEP:.1f} of {result.counted.sum() * STEP:.1f} s"
        f"</figcaption>{_image(charts.timeline(result), 'Timeline')}</figure>"
        for result in ranked[:_WORST_CLIPS]
        if result.wrong.any()
    ]
    key = "Blue and green are speech, grey is unsure, and amber is can't tell."
    return [
        "<h2>The worst recordings</h2>",
        _paragraph(key if figures else "None erred."),
        *figures,
    ]


def _people(evaluation: Evaluation) -> list[str]:
    ranked = sorted(evaluation.people.items(), key=lambda item: item[1].figures["accuracy"].value)
    return ["<h2>By person, least accurate first</h2>", _table("person", dict(ranked))]


def _table(title: str, summaries: Mapping[str, Summary]) -> str:
    headings = [title, "people", "seconds", *(column.heading for column in COLUMNS.values())]
    rows = [f"<thead><tr>{''.join(f'<th>{escape(h)}</th>' for h in headings)}</tr></thead>"]
    for label, summary in summaries.items():
        cells = [str(summary.people), f"{summary.seconds:.0f}"]
        for name, column in COLUMNS.items():
            figure = summary.figures[name]
            cells.append(f"{column.show(figure.value)}<small>{column.interval(figure)}</small>")
        rows.append(f"<tr><th>{escape(label)}</th>{''.join(f'<td>{c}</td>' for c in cells)}</tr>")
    return "<table>" + "\n".join(rows) + "</table>"


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _image(figure: Figure, description: str) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=160)
    source = f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
    return f'<img alt="{description}" width="{figure.get_figwidth() * 110:.0f}" src="{source}">'
