"""Keeping some footage out of training, and scoring a model on it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from vvad_ros.evaluation.metrics import Summary, summarise
from vvad_ros.evaluation.scoring import Answers, Scored, score
from vvad_ros.faces.crops import CROP_SIDE
from vvad_ros.labels.clip import Clip, spans_of
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.settings import Settings
from vvad_ros.training.crops import STORED_SIDE, CropStore, Run
from vvad_ros.verdict import Verdict

_LIVE = slice((STORED_SIDE - CROP_SIDE) // 2, (STORED_SIDE + CROP_SIDE) // 2)
_CHUNK = 256  # frames through the network at once


class Split(NamedTuple):
    training: list[Run]
    held: list[Run]
    by_person: bool


def split(store: CropStore, share: float, seed: int) -> Split:
    """Hold out whole people or, if there is only one, whole runs.

    Those who talk and those who do not are drawn apart, so that both sides get speech and silence.
    """
    by_person = len({run.person for run in store.runs}) > 1
    units = defaultdict(list)
    for run in store.runs:
        units[run.person if by_person else run.first].append(run)
    kinds = defaultdict(list)
    for runs in units.values():
        labels = [store.column("speaking", run.first, run.length) for run in runs]
        kinds[any(map(np.any, labels)), all(map(np.all, labels))].append(runs)
    random = np.random.default_rng(seed)
    held: set[Run] = set()
    for _, alike in sorted(kinds.items()):
        wanted = share * sum(run.length for runs in alike for run in runs)
        sizes = {n: sum(run.length for run in alike[n]) for n in random.permutation(len(alike))}
        chosen = []
        for index, size in sizes.items():
            if size < 2 * wanted:  # taking it brings the share closer
                chosen.append(index)
                wanted -= size
        if share and not chosen and len(alike) > 1:
            chosen = [min(sizes, key=sizes.__getitem__)]
        held.update(run for index in chosen for run in alike[index])
    return Split([run for run in store.runs if run not in held], sorted(held), by_person)


def measure(crnn: StreamingCrnn, store: CropStore, runs: Sequence[Run]) -> Summary:
    """As `vvad eval` would, but only where a mouth was followed."""
    return summarise([_score(crnn.eval(), store, run) for run in runs])


@torch.no_grad()
def _score(crnn: StreamingCrnn, store: CropStore, run: Run) -> Scored:
    time = store.column("time", run.first, run.length).astype(float)
    time -= time[0]
    rows, state, verdict, settings = [], None, Verdict(), Settings()
    for first in range(0, run.length - 1, _CHUNK):
        times = time[first : first + _CHUNK + 1]
        crops = torch.from_numpy(store.column("crops", run.first + first, len(times)))
        intervals = torch.from_numpy(np.diff(times)).float()
        logits, _, cover, state = crnn.sequences(
            crops[None, :, _LIVE, _LIVE], intervals[None], state
        )
        readings = zip(
            times[1:], logits[0].sigmoid().tolist(), cover[0].sigmoid().tolist(), strict=True
        )
        for now, probability, covered in readings:
            speaking = verdict.update(probability, covered, now, settings)
            seen = speaking is not None
            rows.append((now, bool(speaking), probability * seen, seen))
    period = time[-1] / (run.length - 1)
    speech = spans_of(store.column("speaking", run.first, run.length), time, period)
    return score(Clip(Path(), str(run.person), speech), Answers.of(rows), time[-1] + period)
