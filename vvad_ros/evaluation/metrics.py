"""Figures for a set of scored recordings, each with its 95% confidence interval.

Neighbouring frames are not independent, so the bootstrap draws whole people or, where there are
few, stretches of two seconds. Every figure is a function of counts that add up over those units.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vvad_ros.datasets.clip import Clip
from vvad_ros.evaluation.scoring import SAMPLE_PERIOD, Scored
from vvad_ros.settings import Settings

_DRAWS = 1000
_ENOUGH_PEOPLE = 5
_STRETCH = round(2 / SAMPLE_PERIOD)
_MOST_UNITS = 400  # beyond this, neighbouring stretches are drawn together
_RANKS = 1 / (1 + np.exp(-np.linspace(-9, 9, 255)))  # probabilities are ranked to this precision
_CALIBRATION_BINS = 10


class Estimate(NamedTuple):
    """NaN where the recordings cannot tell, as for the misses of someone who never speaks."""

    value: float
    low: float
    high: float


class Summary(NamedTuple):
    people: int
    seconds: float  # scored
    figures: dict[str, Estimate]  # shares from 0 to 1; onset and release in seconds
    roc: np.ndarray  # false-alarm rates, then hit rates
    calibration: np.ndarray  # for each tenth: moments, their mean probability, their speech share


class _Counts(NamedTuple):
    """Each has the unit, or a draw of units, as its first axis."""

    outcomes: np.ndarray  # by group, label and flag
    ranks: np.ndarray  # by label and probability
    tenths: np.ndarray  # moments, summed probabilities and speech, by probability
    tallies: np.ndarray  # flips, changes of label, and moments of can't tell


def summarise(results: Sequence[Scored]) -> Summary:
    people = {name: n for n, name in enumerate(sorted({r.clip.person for r in results}))}
    lengths = [len(result.truth) for result in results]
    if len(people) >= _ENOUGH_PEOPLE:
        units = np.repeat([people[result.clip.person] for result in results], lengths)
    else:
        units = np.arange(sum(lengths)) // max(_STRETCH, sum(lengths) // _MOST_UNITS)
    count = units.max(initial=0) + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _DRAWS)
    weights = np.vstack([np.ones(count), draws])  # the first row is the set as it is
    totals = _Counts(*(np.tensordot(weights, c, 1) for c in _count(results, units, count)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # 0 / 0 is the NaN that is wanted
        figures = _figures(totals)
        for name in ("onset", "release"):
            delays = np.concatenate([getattr(result, f"{name}s") for result in results])
            known = ~np.isnan(delays)
            figures[name] = _medians(delays[known], weights[:, units[known]])
        estimates = {name: _estimate(values, count) for name, values in figures.items()}
        above = np.pad(totals.ranks[0, :, ::-1].cumsum(axis=1), ((0, 0), (1, 0)))
        moments, *sums = totals.tenths[0]
        calibration = np.array([moments, *(np.array(sums) / moments)])
        seconds = float(totals.outcomes[0].sum() * SAMPLE_PERIOD)
        return Summary(len(people), seconds, estimates, above / above[:, -1:], calibration)


def summarise_by(results: Sequence[Scored], key: Callable[[Scored], str]) -> dict[str, Summary]:
    parts = defaultdict(list)
    for result in results:
        parts[key(result)].append(result)
    return {name: summarise(part) for name, part in sorted(parts.items())}


def _count(results: Sequence[Scored], units: np.ndarray, count: int) -> _Counts:
    def column(pick: Callable[[Scored], np.ndarray]) -> np.ndarray:
        return np.concatenate([pick(result) for result in results])

    def total(weights: np.ndarray, *axes: tuple[np.ndarray, int]) -> np.ndarray:
        sums = np.zeros((count, *(size for _, size in axes)))
        np.add.at(sums, (units, *(index.astype(int) for index, _ in axes)), weights)
        return sums

    groups = sorted({result.clip.group for result in results})
    group = column(lambda r: np.full(len(r.truth), groups.index(r.clip.group)))
    counted, truth = column(lambda r: r.counted), column(lambda r: r.truth)
    flag = column(lambda r: r.answers.speaking)
    probability = column(lambda r: r.answers.probability)
    seen = counted & column(lambda r: r.answers.observable)
    tenth = (np.minimum(probability * _CALIBRATION_BINS, _CALIBRATION_BINS - 1), _CALIBRATION_BINS)
    tallies = (column(lambda r: r.flips), column(lambda r: r.changes), counted & ~seen)
    return _Counts(
        total(counted, (group, len(groups)), (truth, 2), (flag, 2)),
        total(counted, (truth, 2), (np.searchsorted(_RANKS, probability), len(_RANKS) + 1)),
        np.stack([total(seen * value, tenth) for value in (1, probability, truth)], axis=1),
        np.stack([total(tally) for tally in tallies], axis=1),
    )


def _figures(totals: _Counts) -> dict[str, np.ndarray]:
    """A rate is a mean over groups, so that a large group cannot hide a small one's errors."""
    rates = totals.outcomes / totals.outcomes.sum(axis=3, keepdims=True)
    miss, false_alarm = np.nanmean(rates[:, :, 1, 0], axis=1), np.nanmean(rates[:, :, 0, 1], axis=1)
    (quiet, alarms), (missed, hits) = np.moveaxis(totals.outcomes.sum(axis=1), 0, -1)
    moments = quiet + alarms + missed + hits
    silent, spoken = np.moveaxis(totals.ranks, 0, 1)
    outranked = (spoken * (silent.cumsum(axis=1) - silent / 2)).sum(axis=1)
    seen, expected, observed = np.moveaxis(totals.tenths, 0, 1)
    flips, changes, unseen = totals.tallies.T
    some_speech = np.where(hits + missed > 0, 1, np.nan)
    return {
        "hter": (miss + false_alarm) / 2,
        "miss": miss,
        "false_alarm": false_alarm,
        "accuracy": (quiet + hits) / moments,
        "precision": hits / (hits + alarms) * some_speech,
        "recall": hits / (hits + missed),
        "f1": 2 * hits / (2 * hits + alarms + missed) * some_speech,
        "auc": outranked / (silent.sum(axis=1) * spoken.sum(axis=1)),
        "ece": np.abs(expected - observed).sum(axis=1) / seen.sum(axis=1),
        "cant_tell": unseen / moments,
        "flicker": flips / np.where(changes > 0, changes, np.nan),
    }


def _medians(values: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """For each row of `repeats`, the median with each value taken that many times."""
    order = np.argsort(values)
    ordered, passed = np.append(values[order], np.nan), repeats[:, order].cumsum(axis=1)
    half = passed[:, -1:] / 2
    return (ordered[(passed < half).sum(axis=1)] + ordered[(passed <= half).sum(axis=1)]) / 2


def _estimate(values: np.ndarray, units: int) -> Estimate:
    low, high = np.nanpercentile(values[1:], [2.5, 97.5]) if units > 1 else (np.nan, np.nan)
    return Estimate(float(values[0]), float(low), float(high))


@dataclass
class Evaluation:
    settings: Settings
    results: list[Scored]
    faults: list[str]  # one for each recording that could not be read, and is not scored
    stresses: dict[str, Summary] = field(default_factory=dict)
    photograph: float = math.nan  # the share of frames in which a waved one speaks
    gpu_fault: str = ""  # why the CPU took over, if it did
    left_out: list[Clip] = field(default_factory=list)  # the model trained on them or their people
    notes: list[str] = field(default_factory=list)  # on those, and on what may flatter the model

    def __post_init__(self) -> None:
        self.overall = summarise(self.results)
        self.people = summarise_by(self.results, lambda result: result.clip.person)
        groups = summarise_by(self.results, lambda result: result.clip.group or "no group")
        self.groups = groups if len(groups) > 1 else {}
