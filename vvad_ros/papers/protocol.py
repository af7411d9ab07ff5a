"""Which systems are trained, and on which clips."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from vvad_ros.datasets.clip import TRAIN, Clip
from vvad_ros.datasets.split import split_people
from vvad_ros.errors import VvadError
from vvad_ros.models.architectures import ARCHITECTURES, DEFAULT

BY_PERSON, BY_CLIP = "person", "clip"
LENGTHS = (1, 3, 5, 10)
SWEPT = ("cnn-rnn-encoder", "cnn-rnn-encoder-decoder", "crnn-encoder", "crnn-encoder-decoder")

_SHARE = 0.15  # for validation, and again for testing
TrialResult = dict[str, Any]


class Trial(NamedTuple):
    arch: str
    length: int
    split: str
    fold: int = 0

    @property
    def name(self) -> str:
        return f"{self.arch}-{self.length}-by-{self.split}-{self.fold}"

    @property
    def usual(self) -> bool:
        """At its paper's best length."""
        return self.length == ARCHITECTURES[self.arch].length


class Division(NamedTuple):
    """Clips' numbers."""

    training: list[int]
    validation: list[int]
    test: list[int]


def trials(folds: int) -> Iterator[Trial]:
    """The most telling first. Our own model is not trained, so it gets strangers alone."""
    for fold in range(folds):
        for split in (BY_PERSON, BY_CLIP):
            for arch, architecture in ARCHITECTURES.items():
                if arch != DEFAULT or split == BY_PERSON:
                    yield Trial(arch, architecture.length, split, fold)
        sweep = (Trial(arch, length, BY_PERSON, fold) for length in LENGTHS for arch in SWEPT)
        yield from (trial for trial in sweep if not trial.usual)


def divide(clips: Sequence[Clip], split: str, fold: int, seed: int) -> Division:
    """70:15:15 within each group. No two folds test the same clips.

    Clips outside a set's own train split are never trained on. By person, they are the test.
    """
    apart = [n for n, clip in enumerate(clips) if clip.split not in ("", TRAIN)]
    given = apart if split == BY_PERSON else []
    units, groups = defaultdict(list), defaultdict(list)
    for number in sorted(set(range(len(clips))) - set(apart)):
        units[clips[number].person if split == BY_PERSON else str(number)].append(number)
    if both := units.keys() & {clips[number].person for number in given}:
        raise VvadError(f"{min(both)} is in the {TRAIN} split and in another: keep them to one")
    for unit in units.values():
        groups[clips[unit[0]].group].append(unit)
    shares = [0 if given else _SHARE, _SHARE]
    parts = split_people(groups.values(), lambda unit: 1, shares, seed, fold)
    test, validation, training = ([n for unit in part for n in unit] for part in parts)
    division = Division(training, validation, given + test)
    if not (division.training and division.test):
        raise VvadError(f"there are too few to split by {split}: give three or more in a group")
    return division
