from pathlib import Path

import pytest

from vvad_ros.datasets.clip import Clip
from vvad_ros.errors import VvadError
from vvad_ros.papers.protocol import BY_CLIP, BY_PERSON, divide


def clips(people, split="", each=5):
    return [Clip(Path(), f"{split}{n // each}", split=split) for n in range(people * each)]


@pytest.mark.parametrize("split", [BY_CLIP, BY_PERSON])
def test_three_folds_of_70_15_15_test_other_clips(split):
    every, tested = clips(40), set()
    for fold in range(3):
        division = divide(every, split, fold, seed=0)
        assert list(map(len, division)) == [140, 30, 30]
        assert sorted(n for part in division for n in part) == list(range(200))
        people = [{every[n].person for n in part} for part in division]
        assert (sum(map(len, people)) == 40) == (split == BY_PERSON)
        tested |= set(division.test)
    assert len(tested) == 90


def test_only_a_sets_own_train_split_is_trained_on():
    every = clips(20, "train") + clips(4, "dev")
    by_person, by_clip = (divide(every, split, 0, 0) for split in (BY_PERSON, BY_CLIP))
    assert by_person.test == list(range(100, 120))
    assert max(by_person.training + by_person.validation + [n for p in by_clip for n in p]) < 100


def test_sets_that_cannot_be_split_are_named():
    with pytest.raises(VvadError, match="too few to split by person"):
        divide(clips(2), BY_PERSON, 0, 0)
    with pytest.raises(VvadError, match="train0 is in the train split and in another"):
        divide([*clips(5, "train"), Clip(Path(), "train0", split="dev")], BY_PERSON, 0, 0)
