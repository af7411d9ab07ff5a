from hypothesis import given
from hypothesis import strategies as st

from vvad_ros.timeline import Timeline


def test_repeats_and_slight_reordering_go_on_and_jumps_break():
    timeline = Timeline()
    steps = [(timeline.advance(t), timeline.now) for t in (5, 5.1, 5.1, 5.08, 4, 4.5, 9)]
    assert steps == [(0, 0), (1, 0.1), (1, 0.2), (1, 0.3), (0, 0), (1, 0.5), (0, 0)]


@given(st.lists(st.floats(-3, 3)))
def test_time_rises_unless_it_breaks(stamps):
    timeline = Timeline()
    for stamp in stamps:
        before = timeline.now
        assert timeline.now > before if timeline.advance(stamp) else timeline.now == 0
