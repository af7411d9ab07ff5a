"""Replaying a recording, to compare it with its expectation or to write that."""

from collections.abc import Callable
from pathlib import Path

from vvad_ros.checking.account import Account
from vvad_ros.checking.comparison import Comparison, compare
from vvad_ros.checking.expectation import (
    Expectation,
    check_replaceable,
    read_expectation,
    write_expectation,
)
from vvad_ros.media.inputs import refuse_camera
from vvad_ros.playback import Player, Setup
from vvad_ros.settings import CheckSettings


def check(
    recording: str,
    expect: Path,
    settings: CheckSettings,
    setup: Setup,
    warn: Callable[[str], None],
    update: bool = False,
) -> Comparison:
    """With `update`, the expectation is first replaced by what is found."""

    def read() -> Expectation:
        return read_expectation(expect, recording, setup.audio, settings.expect_topic)

    refuse_camera(Path(recording), "record it first")
    if update:
        check_replaceable(expect)
    expectation = None if update else read()
    playback, account = Player(setup).open(recording), Account(recording)
    for frame, sounds in playback.frames():
        account.add(frame.time, playback.judge(frame, sounds).result)
    for warning in playback.warnings():
        warn(warning)
    if expectation is None:
        write_expectation(expect, account.speech())
        expectation = read()
    if expectation.first_stamp is not None:
        shift = expectation.first_stamp - (frame.stamp - frame.time)
        if not -expectation.covers[1] < shift < account.history.duration:
            warn(f"{expect} is on another clock: its first answer is taken to be the first frame's")
            shift = 0
        expectation = _shifted(expectation, shift, account.history.duration)
    return compare(expectation, account, settings.tolerance)


def _shifted(expectation: Expectation, shift: float, duration: float) -> Expectation:
    """On the recording's time, and no longer than it."""
    speech = [s._replace(start=s.start + shift, end=s.end + shift) for s in expectation.speech]
    start, end = expectation.covers
    return Expectation(speech, (max(start + shift, min(start, 0)), min(end + shift, duration)))
