"""Splitting by person, so that a model is measured on people whom it has not learned from."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from vvad_ros.datasets.crop_store import CropStore, Run

T = TypeVar("T")


def split_people(
    strata: Iterable[Sequence[T]],
    size: Callable[[T], float],
    shares: Sequence[float],
    seed: int,
    fold: int = 0,
) -> list[list[T]]:
    """A part for each share, and then the rest. Each stratum of people is divided by itself.

    A share gets at least one person where the stratum can spare one. Each fold starts further on
    in one shuffled order, so that folds hold out different people.
    """
    random, parts = np.random.default_rng(seed), [list[T]() for _ in range(len(shares) + 1)]
    for people in strata:
        sizes, left = list(map(size, people)), random.permutation(len(people)).tolist()
        spare_one = len(people) > len(shares)
        for _ in range(fold):
            skipped, left = _take(left, sizes, max(shares), spare_one)
            left += skipped
        for part, share in zip(parts, shares, strict=False):
            chosen, left = _take(left, sizes, share, spare_one)
            part += [people[index] for index in chosen]
        parts[-1] += [people[index] for index in left]
    return parts


def _take(
    order: list[int], sizes: list[float], share: float, at_least_one: bool
) -> tuple[list[int], list[int]]:
    wanted, chosen = share * sum(sizes), list[int]()
    for index in order:
        # Taking it must leave the share no further off, and leave someone to train on.
        if sizes[index] <= 2 * wanted and len(chosen) < len(order) - 1:
            chosen.append(index)
            wanted -= sizes[index]
    if share and at_least_one and not chosen:
        chosen = [min(order, key=sizes.__getitem__)]
    taken = set(chosen)
    return chosen, [index for index in order if index not in taken]


class Holdout(NamedTuple):
    training: list[Run]
    held: list[Run]
    by_person: bool


def hold_out(store: CropStore, share: float, seed: int, learned: Container[str] = ()) -> Holdout:
    """Hold out whole people or, if there is only one, whole runs.

    Those who talk and those who do not are drawn apart, so that both sides get speech and silence.
    No one is held out who is in a recording that the model has already `learned` from.
    """
    by_person = len({run.person for run in store.runs}) > 1
    people, strata = defaultdict(list), defaultdict(list)
    for run in store.runs:
        people[run.person if by_person else run.first].append(run)
    for runs in people.values():
        labels = [store.column("speaking", run.first, run.length) for run in runs]
        strata[any(map(np.any, labels)), all(map(np.all, labels))].append(runs)
    ordered = [strata[kind] for kind in sorted(strata)]
    held, _ = split_people(ordered, lambda runs: sum(r.length for r in runs), [share], seed)
    new = [runs for runs in held if not any(store.recordings[run] in learned for run in runs)]
    measured = set(itertools.chain(*new))
    return Holdout([run for run in store.runs if run not in measured], sorted(measured), by_person)
