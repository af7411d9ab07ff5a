"""`vvad check` as an assertion, for pytest."""

import os
import warnings
from pathlib import Path

from vvad_ros.offline.checking.check import check
from vvad_ros.settings import CheckSettings, InputSettings, Settings, Setup


def assert_speaking(
    recording: str | os.PathLike[str],
    expect: str | os.PathLike[str],
    *,
    tolerance: float = CheckSettings.tolerance,
    topic: str = "",
    expect_topic: str = "",
    audio: bool = False,
    settings: Settings | None = None,
    update: bool = False,
) -> None:
    """Replay a bag or a video, and raise `AssertionError` with all that differs from `expect`."""
    __tracebackhide__ = True
    setup = Setup(settings or Settings(), InputSettings(topic), audio)
    checking = CheckSettings(tolerance, expect_topic)
    result = check(os.fspath(recording), Path(expect), checking, setup, update)
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=2)
    if result.differences:
        raise AssertionError(str(result))
