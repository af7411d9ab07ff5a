import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vvad_ros.labels.clip import joined, spans_of, within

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
