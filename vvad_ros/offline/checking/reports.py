"""A check's result as JUnit XML for CI servers, and as a timeline."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from vvad_ros.core.files import replacing
from vvad_ros.core.spans import Span
from vvad_ros.errors import VvadError
from vvad_ros.media.drawing import HEX_COLOURS
from vvad_ros.offline.checking.differences import CheckResult
from vvad_ros.offline.timeline_plot import (
    EXPECTED_COLOUR,
    MAX_ROWS,
    WRONG_COLOUR,
    Bars,
    draw_timeline,
    save_figure,
)
from vvad_ros.results import SPEAKING


def write_junit(path: Path, name: str, outcome: CheckResult | VvadError, seconds: float) -> None:
    broken = isinstance(outcome, VvadError)
    failed = isinstance(outcome, CheckResult) and bool(outcome.differences)
    time, lines = f"{seconds:.3f}", [_printable(line) for line in str(outcome).split("\n")]
    counts = {"tests": "1", "failures": str(int(failed)), "errors": str(int(broken))}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="vvad check", time=time)
    case = SubElement(suite, "testcase", classname="vvad.check", name=_printable(name), time=time)
    if broken or failed:
        report = SubElement(case, "error" if broken else "failure", message=lines[0])
        report.text = "\n".join(lines)
    indent(root)
    with replacing(path) as draft:
        ElementTree(root).write(draft, "utf-8", xml_declaration=True)


def _printable(text: str) -> str:
    """A file's name may hold characters that XML forbids."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def plot_check(result: CheckResult, path: Path) -> None:
    """For each speaker, what was expected is drawn above what was found."""
    differs: dict[str, list[Span]] = {}
    for start, end, speaker, _ in result.differences:
        differs.setdefault(speaker, []).append((start, end))
    layers = [
        Bars("differs", WRONG_COLOUR, differs),
        Bars("expected", EXPECTED_COLOUR, result.expected, (0.02, 0.28)),
        Bars("found", HEX_COLOURS[SPEAKING], result.found, (-0.3, 0.28)),
    ]
    speakers = list(dict.fromkeys(name for layer in layers for name in layer.spans))[:MAX_ROWS]
    speakers.sort(key=lambda name: (len(name), name))
    save_figure(draw_timeline(str(result).split("\n")[0], result.covers, speakers, layers), path)
