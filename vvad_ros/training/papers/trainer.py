"""Training one of the papers' systems into a checkpoint."""

import tempfile
from pathlib import Path
from typing import Any

from vvad_ros.errors import VvadError
from vvad_ros.evaluation.metrics import Summary, summarise
from vvad_ros.labels.clip import Clip
from vvad_ros.training.crops import CropStore
from vvad_ros.training.holdout import Split
from vvad_ros.training.papers.frames import Frames, Parts, spread_out
from vvad_ros.training.papers.learner import Learner
from vvad_ros.training.progress import Progress

_SCORED = 3000  # frames


def train_paper(
    learner: Learner,
    store: CropStore,
    split: Split,
    facts: dict[str, Any],
    progress: Progress,
    output: Path,
) -> Summary | None:
    """Returns its figures on what was held out, which also chose its epoch or its parameters."""
    frames = Frames(store)
    parts = Parts(frames.of(split.training), frames.of(split.held))
    if len(set(frames.speaking[parts.training])) < 2:
        raise VvadError("training needs both speech and silence: label some of each")
    with tempfile.TemporaryDirectory(dir=output.resolve().parent, prefix=".vvad-") as cache:
        learner.prepare(frames, Path(cache))
        facts = facts | learner.fit(parts, progress)
        learner.model.save(output, facts)
        if not len(held := spread_out(frames.scorable(parts.validation), _SCORED)):
            return None
        return summarise(frames.scored(held, learner.predict(held), lambda n: Clip(Path(), str(n))))
