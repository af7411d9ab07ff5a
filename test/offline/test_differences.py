import pytest
from hypothesis import given
from hypothesis import strategies as st

from vvad_ros.offline.checking.expectation import Expectation, find_differences
from vvad_ros.offline.speech_log import FaceLog, Speech
from vvad_ros.results import Box, Face, Speaking

LEFT, RIGHT = (0.15, 0.5), (0.85, 0.5)


def account(left, right=(), ids=(1, 2)):
    """Ten seconds of two faces, who speak in those spans."""
    made = FaceLog("a")
    for frame in range(100):
        faces = [
            Face(key, any(a <= frame / 10 < b for a, b in spans), 0.5, True, Box(x, 40, 10, 20))
            for key, spans, x in zip(ids, (left, right), (10, 80), strict=True)
        ]
        made.add(frame / 10, Speaking(tuple(faces), (100, 100)))
    return made


def differences(speech, found, tolerance=0.3):
    return list(map(str, find_differences(Expectation(speech), found, tolerance).differences))


def test_edges_gaps_and_blips_pass_up_to_the_tolerance():
    found = account([(1.3, 3), (3.3, 4.7), (8, 8.3)])
    assert not differences([Speech(1, 5, 1)], found)
    assert differences([Speech(1, 5, 1)], found, 0.29) == [
        "1.00-1.30 s: face 1 should speak, and does not",
        "3.00-3.30 s: face 1 should speak, and does not",
        "4.70-5.00 s: face 1 should speak, and does not",
        "8.00-8.30 s: face 1 speaks, and should not",
    ]


@pytest.mark.parametrize("speech", [Speech(1, 2, 1), Speech(1, 2, 2, LEFT)])
def test_the_right_time_and_the_wrong_face_differs(speech):
    assert differences([speech], account([], [(1, 2)])) == [
        "1.00-2.00 s: face 1 should speak, and does not",
        "1.00-2.00 s: face 2 speaks, and should not",
    ]


def test_a_place_where_no_one_is_matches_no_one():
    missing, extra = differences([Speech(1, 2, 1, (0.5, 0.5))], account([(1, 2)]))
    assert "50% across and 50% down, where none is found, should speak" in missing
    assert "face 1 speaks" in extra


def test_anyone_is_any_face_and_unsure_is_either_answer():
    found = account([(1, 2)], [(2, 3), (6, 7)])
    assert not differences([Speech(1, 3), Speech(5, 9, 2, unsure=True)], found)
    assert differences([Speech(1, 4), Speech(5, 9, 1, unsure=True)], found) == [
        "3.00-4.00 s: anyone should speak, and does not",
        "6.00-7.00 s: face 2 speaks, and should not",
    ]


def test_speech_that_is_expected_after_the_end_is_missing():
    assert differences([Speech(20, 21, 1)], account([]))


SPANS = st.lists(st.tuples(st.integers(0, 9), st.integers(1, 10)), max_size=3)


@given(SPANS, SPANS, SPANS)
def test_a_run_equals_itself_under_other_ids_and_no_other_run(left, right, other):
    speech = list(account(left, right).speech())
    assert not differences(speech, account(left, right, ids=(9, 4)), 0)
    same = list(account(left, other).speech()) == speech
    assert bool(differences(speech, account(left, other, ids=(2, 1)), 0)) != same
