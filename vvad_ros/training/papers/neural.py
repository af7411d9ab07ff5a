"""Training a neural recogniser: Adam on shuffled windows, with no augmentation."""

import copy
import functools
import math
import re
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from vvad_ros.files import replacing
from vvad_ros.models.papers.recogniser import Recogniser
from vvad_ros.models.papers.trunks import Backbone, download_backbone
from vvad_ros.settings import PaperSettings, TrainingSettings
from vvad_ros.training.papers.frames import Frames, Parts, balanced_error, spread_out
from vvad_ros.training.progress import Progress, diverged, step_bar

_ADAM: dict[str, Any] = {"lr": 1e-3, "betas": (0.9, 0.999), "eps": 1e-7, "fused": True}
_VALIDATED = 1000  # frames, after each epoch
_CHUNK = 64  # pictures or windows at once, outside training
_SAVE_PERIOD = 60  # seconds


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
            with replacing(path) as draft, torch.no_grad():
                table = np.lib.format.open_memmap(draft, "w+", np.float16, (count, trunk.features))
                for first in tqdm(range(0, count, _CHUNK), "Embedding", disable=None):
                    crops = frames.store.column("crops", first, min(_CHUNK, count - first))
                    table[first : first + _CHUNK] = trunk.eval()(self._tensor(crops)).cpu().numpy()
                table.flush()
        self._embeddings = np.load(path, "r")

    def fit(self, parts: Parts, progress: Progress) -> dict[str, Any]:
        """Over several epochs, the weights that did best on the validation frames are kept."""
        model, settings = self.model, self._settings
        size = min(settings.batch, len(parts.training))
        each = len(parts.training) // size  # steps in an epoch
        steps, budget = settings.steps or each * self._paper.epochs, 60 * self._paper.minutes
        optimiser = torch.optim.Adam([w for w in model.parameters() if w.requires_grad], **_ADAM)
        tally: dict[str, Any] = {"seconds": 0.0, "error": math.inf, "best": None}
        step, states = progress.load()
        if states:
            model.load_state_dict(states[0])
            optimiser.load_state_dict(states[1])
            tally = states[2]

        @functools.lru_cache(1)
        def order(epoch: int) -> np.ndarray:
            return np.random.default_rng([settings.seed, epoch]).permutation(parts.training)

        save_at = time.monotonic() + _SAVE_PERIOD
        with step_bar(step, steps) as bar:
            while step < steps and not 0 < budget <= tally["seconds"]:
                start = time.process_time()
                torch.manual_seed(
                    np.random.SeedSequence([settings.seed, step]).generate_state(1)[0]
                )
                loss = self._learn(order(step // each)[step % each * size :][:size], optimiser)
                if not math.isfinite(loss):
                    raise diverged(step, self._device)
                step, tally["seconds"] = step + 1, tally["seconds"] + time.process_time() - start
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                bar.update()
                if step % each == 0:
                    self._validate(parts.validation, tally)
                if time.monotonic() > save_at:
                    progress.save(step, [model.state_dict(), optimiser.state_dict(), tally])
                    save_at = time.monotonic() + _SAVE_PERIOD
        if tally["best"]:
            self._validate(parts.validation, tally)
            model.load_state_dict(tally["best"])
        model.eval()
        return {"steps": step, "windows": step * size, "cpu_seconds": round(tally["seconds"], 1)}

    @torch.no_grad()
    def predict(self, frames: np.ndarray) -> np.ndarray:
        windows = self._frames.windows(frames, self.model.eval().length)
        chunks = np.array_split(windows, math.ceil(len(windows) / _CHUNK))
        return torch.cat([self._logits(c)[:, -1].softmax(1)[:, 1] for c in chunks]).cpu().numpy()

    def _learn(self, frames: np.ndarray, optimiser: torch.optim.Optimizer) -> float:
        windows = self._frames.windows(frames, self.model.train().length)
        labelled = slice(None if self.model.decodes else -1, None)
        labels = self._tensor(self._frames.speaking[windows[:, labelled]]).long()
        optimiser.zero_grad()
        loss = F.cross_entropy(self._logits(windows)[:, labelled].transpose(1, 2), labels)
        loss.backward()
        optimiser.step()
        return loss.item()

    def _validate(self, frames: np.ndarray, tally: dict[str, Any]) -> None:
        if len(frames := spread_out(frames, _VALIDATED)):
            error = balanced_error(self.predict(frames) >= 0.5, self._frames.speaking[frames])
            if error <= tally["error"]:
                tally.update(error=error, best=copy.deepcopy(self.model.state_dict()))

    def _logits(self, windows: np.ndarray) -> Tensor:
        if self._embeddings is not None:
            return self.model.classify(self._tensor(self._embeddings[windows]).float())
        frames, places = np.unique(windows, return_inverse=True)
        features = self.model.trunk(self._tensor(self._frames.crops(frames)))
        return self.model.classify(features[self._tensor(places.reshape(windows.shape))])

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)
