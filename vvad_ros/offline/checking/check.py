"""Replaying a recording, to compare it with its expectation or to write that."""

import dataclasses
import time
from functools import partial
from pathlib import Path

from vvad_ros.core.files import PICTURES, check_destinations, check_suffix
from vvad_ros.core.log import log
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source, refuse_camera
from vvad_ros.offline.checking.differences import CheckResult, find_differences
from vvad_ros.offline.checking.expectation import (
    Expectation,
    check_replaceable,
    read_expectation,
    write_expectation,
)
from vvad_ros.offline.checking.reports import plot_check, write_junit
from vvad_ros.offline.pipeline import Pipeline, Setup
from vvad_ros.offline.speech_log import FaceLog
from vvad_ros.settings import CheckSettings


def check(
    recording: str | Path,
    expect: Path,
    settings: CheckSettings | None = None,
    setup: Setup | None = None,
    update: bool = False,
    junit: Path | None = None,
    plot: Path | None = None,
) -> CheckResult:
    """With `update`, the expectation is first replaced by what is found."""
    name, setup, start = str(recording), setup or Setup(), time.monotonic()
    inputs = [Path(name), *setup.model_files()]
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
    if update:
        check_replaceable(expect)
    expectation = None if update else read()
    playback, face_log = Pipeline(setup).play(open_source(name, setup.inputs)), FaceLog(name)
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
