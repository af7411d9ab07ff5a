"""The timeline picture: a row for each face, with its states and its probability."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from vvad_ros.media.drawing import HEX_COLOURS
from vvad_ros.media.history import History, speaker_name

_MAX_ROWS = 30
_HEIGHT = 0.8  # of a row's bar


def plot_timeline(history: History, path: Path) -> None:
    faces = history.by_face()
    longest = sorted(faces, key=lambda face: -sum(span.duration for span in faces[face]))
    shown = sorted(longest[:_MAX_ROWS])
    figure = Figure((10, 1.5 + 0.6 * max(len(shown), 1)), layout="constrained")
    axes = figure.add_subplot()
    for row, face in enumerate(shown):
        bottom = -row - _HEIGHT / 2
        bars = [(span.start, span.duration) for span in faces[face]]
        fills = [HEX_COLOURS[span.state] for span in faces[face]]
        axes.broken_barh(bars, (bottom, _HEIGHT), facecolors=fills)
        times, probabilities = np.reshape(history.probabilities[face], (-1, 2)).T
        axes.plot(times, bottom + _HEIGHT * probabilities, color="black", linewidth=0.7)
    if not shown:
        axes.text(0.5, 0.5, "no face was found", ha="center", transform=axes.transAxes)
    axes.set_yticks([-row for row in range(len(shown))], list(map(speaker_name, shown)))
    axes.set(xlim=(0, history.duration), xlabel="seconds")
    rest = f" (the {len(shown)} longest seen of {len(faces)} faces)" * (len(faces) > len(shown))
    axes.set_title(history.name + rest, loc="left", parse_math=False)
    handles = [
        *(Patch(color=colour, label=state) for state, colour in HEX_COLOURS.items()),
        Line2D([], [], color="black", linewidth=0.7, label="probability, 0 to 1"),
    ]
    figure.legend(handles=handles, loc="outside lower right", ncols=4, frameon=False)
    figure.savefig(path, dpi=120)
