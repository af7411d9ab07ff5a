"""A check's result as JUnit XML, for CI servers."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from vvad_ros.checking.comparison import Comparison
from vvad_ros.errors import VvadError
from vvad_ros.files import replacing


def write_junit(path: Path, name: str, outcome: Comparison | VvadError, seconds: float) -> None:
    broken = isinstance(outcome, VvadError)
    failed = isinstance(outcome, Comparison) and bool(outcome.differences)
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
