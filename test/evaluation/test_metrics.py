from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from vvad_ros.core.spans import within
from vvad_ros.datasets.clip import Clip
from vvad_ros.evaluation.metrics import summarise
from vvad_ros.evaluation.scoring import Answers, score


def scored(speech, said, seconds=10, fps=25, probability=None, until=None, **details):
    time = np.arange(round((until or seconds) * fps)) / fps
    flags = within(said, time)
    answers = Answers(time, flags, flags * 1.0 if probability is None else probability, time >= 0)
    return score(Clip(Path(), details.pop("person", "a"), speech, **details), answers, seconds)


def figures(*results):
    return {name: estimate.value for name, estimate in summarise(results).figures.items()}


@pytest.mark.parametrize("fps", [25, 50])
def test_a_slightly_late_answer_has_delays_and_no_errors(fps):
    found = figures(scored([(2.01, 5.01)], [(2.11, 5.15)], fps=fps))
    assert (found["hter"], found["f1"], found["flicker"]) == (0, 1, 1)
    assert (found["onset"], found["release"]) == pytest.approx((0.11, 0.15))


def test_the_rates_are_those_counted_by_hand():
    # Scored: 0.32 to 1.80, 2.24 to 4.80 and 5.24 to 9.96, which is 38, 65 and 119 moments.
    found = figures(scored([(2.01, 5.01)], [(2.01, 3.01), (4.01, 5.01), (7.01, 7.41)]))
    assert (found["miss"], found["false_alarm"]) == pytest.approx((25 / 65, 10 / 157))
    assert (found["precision"], found["recall"]) == pytest.approx((40 / 50, 40 / 65))
    assert (found["accuracy"], found["f1"]) == pytest.approx((187 / 222, 80 / 115))
    assert found["flicker"] == 3


def test_a_small_group_weighs_as_much_as_a_large_one():
    right = scored([(0, 100)], [(0, 100)], 100, group="large")
    found = figures(right, scored([(0, 2)], [], 2, group="small"))
    assert found["miss"] == 0.5
    assert np.isnan(found["hter"])  # no one was silent


def test_a_stale_answer_counts_as_silent():
    assert figures(scored([(0, 10)], [(0, 10)], until=5))["miss"] == pytest.approx(0.5, abs=0.02)


def test_unsure_stretches_count_for_nothing():
    found = figures(scored([(1, 2)], [(1, 2), (5, 5.5), (6, 7)], unsure=[(5, 7)]))
    assert (found["hter"], found["flicker"]) == (0, 1)


def test_auc_and_calibration_match_their_definitions():
    random, speech = np.random.default_rng(0), [(0, 200)]
    truth = within(speech, np.arange(10_000) / 25)
    evidence = random.normal(np.where(truth, 1, -1))
    honest, boastful = (1 / (1 + np.exp(-gain * evidence)) for gain in (2, 8))
    found = figures(scored(speech, [], 400, probability=honest))
    assert found["auc"] == pytest.approx((honest[truth, None] > honest[~truth]).mean(), abs=0.001)
    assert found["ece"] < 0.02
    assert figures(scored(speech, [], 400, probability=boastful))["ece"] > 0.08


def test_the_interval_counts_people_and_not_frames():
    def interval(people, seconds):
        whole = [(0, seconds)]
        results = [scored(whole, whole * (n % 2), seconds, person=str(n)) for n in range(people)]
        return summarise(results).figures["miss"][1:]

    assert interval(100, 2) == pytest.approx((0.4, 0.6), abs=0.02)  # 1.96 standard errors
    low, high = interval(6, 100)
    assert high - low > 0.6


# In whole milliseconds and a half, so that no edge lies on a frame.
spans = st.lists(
    st.tuples(st.integers(0, 6000), st.integers(1, 3000)).map(
        lambda span: ((span[0] + 0.5) / 1000, (sum(span) + 0.5) / 1000)
    )
)


@given(spans, spans, st.floats(0.01, 5))
@example([(3.2815, 4)], [], 3.3125)
def test_the_labels_themselves_score_no_error_whatever_they_are(speech, unsure, seconds):
    found = figures(scored(speech, speech, seconds, unsure=unsure))
    assert not found["accuracy"] < 1
    assert not found["onset"] < -1e-9
