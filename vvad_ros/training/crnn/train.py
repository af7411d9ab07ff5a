"""Training our own model on labelled recordings, or adapting it to them."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from vvad_ros.core.crops import CROP_SIDE, MOUTH
from vvad_ros.core.spans import spans_of
from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.crop_store import STORED_SIDE, CropStore, Run
from vvad_ros.errors import VvadError
from vvad_ros.evaluation.metrics import Summary, summarise
from vvad_ros.evaluation.scoring import Answers, Scored, score
from vvad_ros.faces.mouth_state import MouthStateFilter
from vvad_ros.models.architectures import DEFAULT
from vvad_ros.models.checkpoint import describe_checkpoint, model_path
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.settings import ADAPTING_STEPS, FRESH_STEPS, Settings, TrainingSettings
from vvad_ros.training.crnn.sampler import Sampler
from vvad_ros.training.crnn.trainer import Plan, fit_crnn
from vvad_ros.training.job import TrainingJob, TrainingResult, run_job

_LIVE = slice((STORED_SIDE - CROP_SIDE) // 2, (STORED_SIDE + CROP_SIDE) // 2)
_CHUNK = 256  # frames through the network at once


def train(
    data: Sequence[Path],
    output: Path | None = None,
    settings: TrainingSettings | None = None,
    base: str = "",
    save_crops: Path | None = None,
) -> TrainingResult:
    """`data` is labelled folders, or one file of crops. `base` names a model to adapt."""
    settings, start = settings or TrainingSettings(), model_path(base) if base else None
    if settings.arch != DEFAULT:
        raise VvadError(f"{settings.arch} is one of the papers' systems: use train_paper")
    notices = [settings.notice]
    if start:  # an adapted model keeps its base's terms
        header = describe_checkpoint(start, MOUTH.preprocessing)
        notices.append(header.get("training", {}).get("notice", ""))
    settings = dataclasses.replace(
        settings,
        steps=settings.steps or (ADAPTING_STEPS if start else FRESH_STEPS),
        notice="\n\n".join(filter(None, notices)),
    )
    return run_job(data, output, save_crops, settings, lambda _: partial(_fit, start), base=start)


def _fit(base: Path | None, job: TrainingJob) -> dict[str, Summary]:
    settings, (training, held, _) = job.settings, job.holdout
    sampler = Sampler(job.store, training, settings.seed)
    torch.manual_seed(settings.seed)
    crnn = StreamingCrnn.load(base) if base else StreamingCrnn(sees_cover=1, slim=1)
    plan = Plan(settings.steps, settings.batch, settings.seed, adapting=bool(base))
    fit_crnn(crnn, sampler, plan, job.group, job.resume)
    if job.group.rank:
        return {}
    crnn.save(job.output, job.facts)
    if not held:
        return {}
    models = {"before": base, "after": job.output} if base else {"model": job.output}
    return {name: _measure(StreamingCrnn.load(p), job.store, held) for name, p in models.items()}


def _measure(crnn: StreamingCrnn, store: CropStore, runs: Sequence[Run]) -> Summary:
    """As `vvad eval` would, but only where a mouth was followed."""
    return summarise([_score(crnn.eval(), store, run) for run in runs])


@torch.no_grad()
def _score(crnn: StreamingCrnn, store: CropStore, run: Run) -> Scored:
    time = store.column("time", run.first, run.length).astype(float)
    time -= time[0]
    rows, state, mouth, settings = [], None, MouthStateFilter(), Settings()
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
            speaking = mouth.update(probability, covered, now, settings)
            seen = speaking is not None
            rows.append((now, bool(speaking), probability * seen, seen))
    period = time[-1] / (run.length - 1)
    speech = spans_of(store.column("speaking", run.first, run.length), time, period)
    return score(Clip(Path(), str(run.person), speech), Answers.of(rows), time[-1] + period)
