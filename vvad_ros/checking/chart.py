"""A check's timeline: for each speaker, what was expected above what was found."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from vvad_ros.checking.comparison import Comparison
from vvad_ros.files import replacing
from vvad_ros.media.drawing import HEX_COLOURS
from vvad_ros.results import SPEAKING

_MAX_ROWS = 30
#: Each layer's colour, and its bottom and height in a row.
_LAYERS = {
    "differs": ("#f4a9a0", -0.42, 0.84),
    "expected": ("#40566b", 0.02, 0.28),
    "found": (HEX_COLOURS[SPEAKING], -0.3, 0.28),
}


def plot_comparison(comparison: Comparison, path: Path) -> None:
    differs: dict[str, list[tuple[float, float]]] = {}
    for start, end, speaker, _ in comparison.differences:
        differs.setdefault(speaker, []).append((start, end))
    layers = (differs, comparison.expected, comparison.found)
    speakers = list(dict.fromkeys(name for layer in layers for name in layer))[:_MAX_ROWS]
    speakers.sort(key=lambda name: (len(name), name))
    figure = Figure((10, 1.5 + 0.6 * max(len(speakers), 1)), layout="constrained")
    axes = figure.add_subplot(xlabel="seconds", xlim=comparison.covers)
    for layer, (colour, bottom, height) in zip(layers, _LAYERS.values(), strict=True):
        for row, name in enumerate(speakers):
            bars = [(start, end - start) for start, end in layer.get(name, ())]
            axes.broken_barh(bars, (bottom - row, height), facecolors=colour)
    if not speakers:
        axes.text(0.5, 0.5, "no one speaks", ha="center", transform=axes.transAxes)
    axes.set_yticks([-row for row in range(len(speakers))], [s.split(",")[0] for s in speakers])
    axes.set_title(str(comparison).split("\n")[0], loc="left", parse_math=False)
    handles = [Patch(color=colour, label=name) for name, (colour, *_) in _LAYERS.items()]
    figure.legend(handles=handles, loc="outside lower right", ncols=3, frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=120)
