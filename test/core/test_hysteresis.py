from hypothesis import given
from hypothesis import strategies as st

from vvad_ros.core.hysteresis import Hysteresis


def flags(probabilities, fps=10, min_silence=0.0):
    hysteresis = Hysteresis()
    return [
        int(hysteresis.update(p, n / fps, 0.7, 0.3, min_silence))
        for n, p in enumerate(probabilities)
    ]


def test_between_the_thresholds_the_flag_stays():
    assert flags([0.5, 0.7, 0.5, 0.3, 0.29, 0.69]) == [0, 1, 1, 1, 0, 0]


def test_min_silence_is_in_seconds_and_restarts_after_each_dip():
    dips = [1, 0, 0, 1, 0, 0, 0, 0]
    assert flags(dips, fps=10, min_silence=0.25) == [1, 1, 1, 1, 1, 1, 1, 0]
    assert flags(dips, fps=30, min_silence=0.25) == [1] * 8


@given(st.lists(st.floats(0, 1)), st.floats(0, 1))
def test_the_flag_changes_only_beyond_a_threshold(probabilities, min_silence):
    after = flags(probabilities, min_silence=min_silence)
    for probability, old, new in zip(probabilities, [0, *after], after, strict=False):
        assert new == old or (probability >= 0.7 if new else probability < 0.3)
        assert new or probability < 0.7
