"""Replaying a recording to compare it with its expectation, and reporting the result."""

import dataclasses
import time
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vvad_ros.core.files import PICTURES, check_destinations, check_suffix, write_bytes
from vvad_ros.core.log import log
from vvad_ros.core.spans import Span
from vvad_ros.errors import VvadError
from vvad_ros.media.drawing import HEX_COLOURS
from vvad_ros.media.inputs import open_source, refuse_camera
from vvad_ros.offline import timeline_plot
from vvad_ros.offline.checking.expectation import (
    CheckResult,
    Expectation,
    find_differences,
    read_expectation,
)
from vvad_ros.offline.checking.updating import check_replaceable, write_expectation
from vvad_ros.offline.pipeline import Pipeline, model_files
from vvad_ros.offline.speech_log import FaceLog
from vvad_ros.results import SPEAKING
from vvad_ros.settings import CheckSettings, Setup


def check(
    recording: str | Path,
    expect: Path,
    settings: CheckSettings | None = None,
    setup: Setup | None = None,
    update: bool = False,
    junit: Path | None = None,
    plot: Path | None = None,
) -> CheckResult:
    """With `update`, the expectation is first replaced by what is found, if no one edited it."""
    name, setup, start = str(recording), setup or Setup(), time.monotonic()
    inputs = [Path(name), *model_files(setup)]
    check_suffix("--plot", plot, PICTURES)
    check_destinations([junit, plot], [*inputs, expect])
    if update:
        check_suffix("with --update, --expect", expect, [".csv"])
        check_destinations([expect], inputs)
    try:
        result = _replay(name, expect, settings or CheckSettings(), setup, update)
    except VvadError as error:
        if junit:
            write_junit(junit, name, error, time.monotonic() - start)
        raise
    for warning in result.warnings:
        log.warning(warning)
    if junit:
        write_junit(junit, name, result, time.monotonic() - start)
    if plot:
        plot_check(result, plot)
    return result


def _replay(
    name: str, expect: Path, settings: CheckSettings, setup: Setup, update: bool
) -> CheckResult:
    read = partial(read_expectation, expect, name, setup.audio, settings.expect_topic)
    refuse_camera(Path(name), "record it first")
    source = open_source(name, setup.inputs)
    if update:
        check_replaceable(expect)
    expectation = None if update else read()
    playback, face_log = Pipeline(setup).play(source), FaceLog(name)
    for frame, *_, result in playback:
        face_log.add(frame.time, result)
    warnings, duration = list(playback.warnings()), face_log.speech_log.duration
    if expectation is None:
        write_expectation(expect, face_log.speech())
        expectation = read()
    if expectation.first_stamp is not None:
        shift = expectation.first_stamp - (frame.stamp - frame.time)
        if not -expectation.covers[1] < shift < duration:
            guess = "its first answer is taken to be the first frame's"
            warnings.append(f"{expect} is on another clock: {guess}")
            shift = 0
        expectation = _shifted(expectation, shift, duration)
    found = find_differences(expectation, face_log, settings.tolerance)
    return dataclasses.replace(found, warnings=warnings)


def _shifted(expectation: Expectation, shift: float, duration: float) -> Expectation:
    """On the recording's time, and no longer than it."""
    speech = [s._replace(start=s.start + shift, end=s.end + shift) for s in expectation.speech]
    start, end = expectation.covers
    return Expectation(speech, (max(start + shift, min(start, 0)), min(end + shift, duration)))


def write_junit(path: Path, name: str, outcome: CheckResult | VvadError, seconds: float) -> None:
    broken = isinstance(outcome, VvadError)
    failed = isinstance(outcome, CheckResult) and bool(outcome.differences)
    time, lines = f"{seconds:.3f}", [_for_xml(line) for line in str(outcome).split("\n")]
    counts = {"tests": "1", "failures": str(int(failed)), "errors": str(int(broken))}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="vvad check", time=time)
    case = SubElement(suite, "testcase", classname="vvad.check", name=_for_xml(name), time=time)
    if broken or failed:
        report = SubElement(case, "error" if broken else "failure", message=lines[0])
        report.text = "\n".join(lines)
    indent(root)
    write_bytes(path, tostring(root, "utf-8", xml_declaration=True))


def _for_xml(text: str) -> str:
    """A file's name may hold characters that XML forbids."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def plot_check(result: CheckResult, path: Path) -> None:
    """For each speaker, what was expected is drawn above what was found."""
    differs: dict[str, list[Span]] = {}
    for start, end, speaker, _ in result.differences:
        differs.setdefault(speaker, []).append((start, end))
    layers = [
        timeline_plot.Bars("differs", timeline_plot.WRONG_COLOUR, differs),
        timeline_plot.Bars(
            "expected", timeline_plot.EXPECTED_COLOUR, result.expected, (0.02, 0.28)
        ),
        timeline_plot.Bars("found", HEX_COLOURS[SPEAKING], result.found, (-0.3, 0.28)),
    ]
    speakers = list(dict.fromkeys(name for layer in layers for name in layer.spans))[
        : timeline_plot.MAX_ROWS
    ]
    speakers.sort(key=lambda name: (len(name), name))
    timeline_plot.save_figure(
        timeline_plot.draw_timeline(str(result).split("\n")[0], result.covers, speakers, layers),
        path,
    )
