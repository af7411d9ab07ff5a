"""Stretches of time, as pairs of seconds."""

from collections.abc import Iterable

import numpy as np

Span = tuple[float, float]


def within(spans: Iterable[Span], times: np.ndarray) -> np.ndarray:
    """Whether each time lies in some span."""
    starts, ends = np.array(joined(spans, 0)).reshape(-1, 2).T
    return np.searchsorted(starts, times, "right") > np.searchsorted(ends, times, "right")


def joined(spans: Iterable[Span], pause: float) -> list[Span]:
    """In order, with those that overlap or lie within `pause` of each other made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start - result[-1][1] <= pause:
            result[-1] = (result[-1][0], max(result[-1][1], end))
        else:
            result.append((start, end))
    return result


def stretches(flags: np.ndarray) -> list[tuple[int, int]]:
    """The first index of each stretch of true flags, and the one after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def spans_of(flags: np.ndarray, times: np.ndarray, period: float) -> list[Span]:
    """Where the flags are true, if each holds for `period` from its time."""
    return [(float(times[a]), float(times[b - 1]) + period) for a, b in stretches(flags)]
