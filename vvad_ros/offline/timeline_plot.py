"""The timeline picture, which `vvad run`, `vvad check` and the report of `vvad eval` all draw."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.core.files import write_bytes
from vvad_ros.core.names import printable
from vvad_ros.core.spans import Span
from vvad_ros.media.drawing import HEX_COLOURS
from vvad_ros.offline.speech_log import SpeechLog, speaker_name

MAX_ROWS = 30
WRONG_COLOUR, EXPECTED_COLOUR = "#f4a9a0", "#40566b"


class Bars(NamedTuple):
    """One colour of the legend, and where it is drawn."""

    name: str
    colour: str
    spans: Mapping[str, Sequence[Span]]  # by the row's name
    extent: tuple[float, float] = (-0.4, 0.8)  # its bottom and height, from the row's middle


def draw_timeline(
    title: str,
    covers: Span,
    rows: Sequence[str],
    layers: Sequence[Bars],
    probabilities: Mapping[str, Any] | None = None,
) -> Any:
    """Returns a matplotlib figure. `probabilities` has, for some rows, pairs of time and value."""
    from matplotlib.figure import Figure  # it takes longer to load than a clip does to play
    from matplotlib.patches import Patch

    figure = Figure((10, 1.5 + 0.6 * max(len(rows), 1)), layout="constrained")
    axes = figure.add_subplot(xlabel="seconds", xlim=covers)
    legend: list[Any] = [Patch(color=layer.colour, label=layer.name) for layer in layers]
    curves = []
    for number, row in enumerate(rows):
        for _, colour, spans, (bottom, height) in layers:
            bars = [(start, end - start) for start, end in spans.get(row, ())]
            axes.broken_barh(bars, (bottom - number, height), facecolors=colour)
        if probabilities and row in probabilities:
            times, values = np.reshape(probabilities[row], (-1, 2)).T
            heights = 0.8 * values - 0.4 - number
            curves += axes.plot(times, heights, "k", linewidth=0.7, label="probability, 0 to 1")
    if not rows:
        axes.text(0.5, 0.5, "there is no one to show", ha="center", transform=axes.transAxes)
    axes.set_yticks([-number for number in range(len(rows))], [r.split(",")[0] for r in rows])
    axes.set_title(printable(title), loc="left", parse_math=False)
    figure.legend(handles=legend + curves[:1], loc="outside lower right", ncols=6, frameon=False)
    return figure


def save_figure(figure: Any, path: Path) -> None:
    picture = io.BytesIO()  # matplotlib's PDF writer hides a full disk behind an error of its own
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=120)
    write_bytes(path, picture.getvalue())


def plot_speech(speech_log: SpeechLog, path: Path) -> None:
    """A row for each face, with its states and its probability."""
    faces, title = speech_log.by_face(), speech_log.name
    longest = sorted(faces, key=lambda face: -sum(span.duration for span in faces[face]))
    rows = {speaker_name(face): face for face in sorted(longest[:MAX_ROWS])}
    if len(faces) > len(rows):
        title += f" (the {len(rows)} longest seen of {len(faces)} faces)"
    layers = []
    for state, colour in HEX_COLOURS.items():
        spans = {
            row: [(span.start, span.end) for span in faces[face] if span.state == state]
            for row, face in rows.items()
        }
        layers.append(Bars(state, colour, spans))
    curves = {row: speech_log.probabilities[face] for row, face in rows.items()}
    save_figure(draw_timeline(title, (0, speech_log.duration), list(rows), layers, curves), path)
