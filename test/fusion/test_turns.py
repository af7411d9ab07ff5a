import pytest

from vvad_ros.fusion.turns import TurnTracker
from vvad_ros.settings import FusionSettings

SETTINGS = FusionSettings(min_turn=0.25, turn_pause=0.45, turn_margin=0.1)


def events(marks, voice_began=-9.0):
    """At 10 fps; a digit is that speaker. Each event is (frame, speaker, start, end)."""
    tracker = TurnTracker()
    return [
        (n, turn.speaker, pytest.approx(turn.start), turn.end and pytest.approx(turn.end))
        for n, mark in enumerate(marks)
        for turn in tracker.update(
            n / 10, 0.1, {int(mark): voice_began} if mark != "." else {}, SETTINGS
        )
    ]


def test_a_short_pause_stays_inside_and_a_long_one_ends_the_turn():
    assert events("..111...11......") == [(4, 1, 0.1, None), (14, 1, 0.1, 1.0)]


def test_a_blip_is_no_turn():
    assert events("..11.......") == []


def test_a_start_is_dated_back_to_the_voice():
    assert events("......111", voice_began=0.2) == [(8, 1, 0.1, None)]


def test_turns_can_overlap():
    assert [event[:2] for event in events("111222......")] == [(2, 1), (5, 2), (7, 1), (10, 2)]
