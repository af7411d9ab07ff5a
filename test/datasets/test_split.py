import pytest

from vvad_ros.datasets.split import hold_out


def people(runs):
    return {run.person for run in runs}


@pytest.mark.parametrize("seed", range(3))
def test_no_one_is_on_both_sides_and_each_side_has_both_labels(empty, footage, seed):
    for number in range(40):
        empty.append(footage(range(12), number % 20 > 3), number % 20)
    parts = hold_out(empty, 0.2, seed)
    assert not people(parts.held) & people(parts.training)
    assert (len(parts.held), len(parts.training)) == (8, 32)
    assert {person > 3 for person in people(parts.held)} == {True, False}
    assert parts == hold_out(empty, 0.2, seed) != hold_out(empty, 0.2, seed + 1)
    assert not hold_out(empty, 0, seed).held


def test_one_person_is_split_by_runs(empty, footage):
    for number in range(10):
        empty.append(footage(range(12), number % 2), 0)
    parts = hold_out(empty, 0.2, 0)
    assert (len(parts.held), parts.by_person) == (2, False)


def test_the_only_talker_is_kept_for_training(store):
    assert hold_out(store, 0.5, 0).training == store.runs
