import pytest
from hypothesis import given
from hypothesis import strategies as st

from vvad_ros.core.clock import Clock, Tick


def test_repeats_and_slight_reordering_go_on_and_jumps_break():
    clock = Clock()
    ticks = [(clock.advance(t).name, clock.seconds) for t in (5, 5.1, 5.1, 5.08, 4, 4.5, 9)]
    names, seconds = zip(*ticks, strict=True)
    assert names == ("JUMP", "ADVANCE", "REPEAT", "REPEAT", "JUMP", "ADVANCE", "JUMP")
    assert seconds == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.9, 1.4])


@given(st.lists(st.floats(-3, 3)))
def test_steady_time_always_rises_and_follows_stamps_that_advance(stamps):
    clock = Clock()
    for stamp in stamps:
        last_stamp, before = clock.stamp, clock.seconds
        if clock.advance(stamp) is Tick.ADVANCE:
            assert clock.seconds - before == pytest.approx(stamp - last_stamp, abs=1e-6)
        assert clock.seconds > before
