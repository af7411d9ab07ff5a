"""Training a neural recogniser: Adam on shuffled windows, with no augmentation."""

import copy
import functools
import math
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from vvad_ros.core.files import replacing
from vvad_ros.papers.recogniser import Backbone, Recogniser, download_backbone
from vvad_ros.papers.settings import PaperSettings
from vvad_ros.papers.train import Frames, Parts, balanced_error, spread_out
from vvad_ros.settings import TrainingSettings
from vvad_ros.training.loop import ProcessGroup, ResumeFile, StepLoop

_ADAM: dict[str, Any] = {"lr": 1e-3, "betas": (0.9, 0.999), "eps": 1e-7, "fused": True}
_VALIDATED = 1000  # frames, after each epoch
_CHUNK = 64  # pictures or windows at once, outside training


@dataclass
class _Tally:
    """What a training must remember besides its model and its optimiser."""

    seconds: float = 0.0  # of CPU time
    error: float = math.inf  # the least on the validation frames,
    best: dict[str, Tensor] | None = None  # and the weights that had it

    def state_dict(self) -> dict[str, Any]:
        return vars(self)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


class NeuralLearner:
    def __init__(self, settings: TrainingSettings, paper: PaperSettings) -> None:
        self._settings, self._paper, self._device = settings, paper, settings.device
        self._embeddings: np.ndarray | None = None
        pretrained = download_backbone(paper.backbone) if "cnn-rnn" in settings.arch else None
        torch.manual_seed(settings.seed)
        if pretrained is None:
            self.model = Recogniser(settings.arch, paper.length)
        else:
            facts = pretrained.pretrained_cfg
            side = paper.backbone_side or facts["input_size"][-1]
            self.model = Recogniser(settings.arch, paper.length, facts["architecture"], side)
            assert isinstance(self.model.trunk, Backbone)
            self.model.trunk.take(pretrained)
        self.model.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def prepare(self, frames: Frames, cache: Path) -> None:
        """A backbone is frozen, so each picture's embedding is worked out once."""
        self._frames, trunk = frames, self.model.trunk
        if not isinstance(trunk, Backbone):
            return
        name = re.sub(r"\W", "-", self._paper.backbone)
        path, count = cache / f"{name}-{trunk.prepare.side}.npy", frames.store.frames
        if not path.exists():
            # Not through a memory map, to which a full disk is a crash.
            with replacing(path) as draft, draft.open("wb") as file, torch.no_grad():
                header = {"descr": "<f2", "fortran_order": False, "shape": (count, trunk.features)}
                np.lib.format.write_array_header_1_0(file, header)
                for first in tqdm(range(0, count, _CHUNK), "Embedding", disable=None):
                    crops = frames.store.column("crops", first, min(_CHUNK, count - first))
                    embeddings = trunk.eval()(self._tensor(crops)).cpu().numpy()
                    file.write(embeddings.astype("<f2").tobytes())
        self._embeddings = np.load(path, "r")

    def fit(self, parts: Parts, resume: ResumeFile) -> dict[str, Any]:
        """Over several epochs, the weights that did best on the validation frames are kept."""
        model, settings = self.model, self._settings
        size = min(settings.batch, len(parts.training))
        each = len(parts.training) // size  # steps in an epoch
        steps, budget = settings.steps or each * self._paper.epochs, 60 * self._paper.minutes
        optimiser = torch.optim.Adam([w for w in model.parameters() if w.requires_grad], **_ADAM)
        tally, group = _Tally(), ProcessGroup(torch.device(self._device))
        loop = StepLoop(steps, settings.seed, [model, optimiser, tally], resume, group)

        @functools.lru_cache(1)
        def order(epoch: int) -> np.ndarray:
            return np.random.default_rng([settings.seed, epoch]).permutation(parts.training)

        def train_step(step: int) -> Tensor:
            start, (epoch, batch) = time.process_time(), divmod(step, each)
            loss = self._learn(order(epoch)[batch * size : (batch + 1) * size], optimiser)
            tally.seconds += time.process_time() - start
            if batch == each - 1:
                self._validate(parts.validation, tally)
            return loss

        loop.run(train_step, stop=lambda: 0 < budget <= tally.seconds)
        if tally.best:
            self._validate(parts.validation, tally)
            model.load_state_dict(tally.best)
        model.eval()
        seconds = round(tally.seconds, 1)
        return {"steps": loop.done, "windows": loop.done * size, "cpu_seconds": seconds}

    @torch.no_grad()
    def predict(self, frames: np.ndarray) -> np.ndarray:
        windows = self._frames.windows(frames, self.model.eval().length)
        chunks = np.array_split(windows, math.ceil(len(windows) / _CHUNK))
        return torch.cat([self._logits(c)[:, -1].softmax(1)[:, 1] for c in chunks]).cpu().numpy()

    def _learn(self, frames: np.ndarray, optimiser: torch.optim.Optimizer) -> Tensor:
        windows = self._frames.windows(frames, self.model.train().length)
        labelled = slice(None if self.model.decodes else -1, None)
        labels = self._tensor(self._frames.speaking[windows[:, labelled]]).long()
        optimiser.zero_grad()
        loss = F.cross_entropy(self._logits(windows)[:, labelled].transpose(1, 2), labels)
        loss.backward()
        optimiser.step()
        return loss.detach()

    def _validate(self, frames: np.ndarray, tally: _Tally) -> None:
        if len(frames := spread_out(frames, _VALIDATED)):
            error = balanced_error(self.predict(frames) >= 0.5, self._frames.speaking[frames])
            if error <= tally.error:
                tally.error, tally.best = error, copy.deepcopy(self.model.state_dict())

    def _logits(self, windows: np.ndarray) -> Tensor:
        if self._embeddings is not None:
            return self.model.classify(self._tensor(self._embeddings[windows]).float())
        frames, places = np.unique(windows, return_inverse=True)
        features = self.model.trunk(self._tensor(self._frames.crops(frames)))
        return self.model.classify(features[self._tensor(places.reshape(windows.shape))])

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)
