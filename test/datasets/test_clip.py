import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vvad_ros.core.spans import joined, spans_of, within
from vvad_ros.datasets.by_ear import voice_spans
from vvad_ros.datasets.clip import Clip
from vvad_ros.errors import VvadError
from vvad_ros.results import Voice

spans = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)).map(lambda s: (s[0], sum(s))))


@given(spans)
def test_within_is_membership_of_any_span(spans):
    expected = [any(start <= time < end for start, end in spans) for time in range(40)]
    assert within(spans, np.arange(40)).tolist() == expected


@given(spans)
def test_flags_give_back_their_spans(spans):
    times = np.arange(40)
    assert spans_of(within(spans, times), times, 1) == joined(spans, 0)


@pytest.mark.parametrize(("pause", "count"), [(0.1, 2), (0.3, 1)])
def test_only_short_pauses_are_bridged(pause, count):
    assert len(joined([(1.2, 2), (0, 1)], pause)) == count


def test_labels_in_frames_are_not_taken_for_seconds(clip_path):
    with pytest.raises(VvadError, match="labelled at 56 s"):
        list(Clip(clip_path, "man", [(56, 120)]).frames())


def test_a_voice_before_the_first_image_makes_no_span():
    times = np.arange(-3, 2, 0.032)
    voices = [Voice(time, False, float(time < -2 or -1 < time < 1)) for time in times]
    assert voice_spans(voices, 0.5) == [pytest.approx((0, 1), abs=0.04)]
