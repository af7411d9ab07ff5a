"""The training loop."""

import math
import sys
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from vvad_ros.errors import VvadError
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.runtime.networks import resolve_device
from vvad_ros.settings import TrainingSettings
from vvad_ros.training.augment import augment
from vvad_ros.training.chance import Chance
from vvad_ros.training.crops import CropSet
from vvad_ros.training.sampler import LENGTH, Sampler

_PEAK_RATE = 3e-3
_WARM_UP = 0.05  # of the steps
_DECAY = 0.1
_LIP_WEIGHT = 1.5
_LIP_MOTION_WEIGHT = 4.0


def train(data: CropSet, settings: TrainingSettings) -> StreamingCrnn:
    device = torch.device(resolve_device(settings.device))
    torch.manual_seed(settings.seed)
    objective = _Objective(data, Chance(settings.batch, LENGTH + 1, device)).to(device)
    objective.crnn.trunk.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    on_gpu = device.type == "cuda"
    rate = torch.tensor(0.0, device=device)
    optimiser = torch.optim.AdamW(
        objective.parameters(), rate, weight_decay=_DECAY, fused=True, capturable=on_gpu
    )

    def step() -> Tensor:
        optimiser.zero_grad()
        loss: Tensor = objective()
        loss.backward()
        nn.utils.clip_grad_norm_(objective.parameters(), 1.0)
        optimiser.step()
        return loss.detach()

    run_step = _captured(step) if on_gpu else step
    seldom = 0.1 if sys.stderr.isatty() else 60  # a log file gets a line a minute
    progress = tqdm(range(settings.steps), "Training", unit="step", mininterval=seldom)
    for index in progress:
        done = (index + 0.5) / settings.steps
        rate.fill_(_PEAK_RATE * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2))
        loss = run_step()
        if index % 50 == 0 or index == settings.steps - 1:
            if not loss.isfinite():
                raise VvadError(f"training diverged by step {index}: try another --seed")
            progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
    return objective.crnn.cpu().eval()


class _Objective(nn.Module):
    """The loss on a fresh batch. Asking the trunk for the lips' shape and motion, which the mesh
    gives for every frame, teaches it more than one label a frame could."""

    def __init__(self, data: CropSet, chance: Chance) -> None:
        super().__init__()
        self.crnn = StreamingCrnn()
        self._sampler, self._chance = Sampler(data, chance.device), chance
        self._half = chance.device.type == "cuda" and torch.cuda.is_bf16_supported()

    def forward(self) -> Tensor:
        batch = self._sampler.draw(self._chance)
        crops = augment(batch.crops, self._chance)
        with torch.autocast(crops.device.type, torch.bfloat16, self._half, cache_enabled=False):
            logits, lips, _ = self.crnn.sequences(crops, batch.intervals[:, 1:])
        loss = F.binary_cross_entropy_with_logits(
            logits, batch.speaking[:, 1:], batch.weights[:, 1:]
        )
        shape, motion = lips.chunk(2, dim=2)
        loss = loss + _LIP_WEIGHT * _error_where_known(shape, batch.lips[:, 1:])
        return loss + _LIP_MOTION_WEIGHT * _error_where_known(motion, 2 * batch.lips.diff(dim=1))


def _error_where_known(guess: Tensor, truth: Tensor) -> Tensor:
    errors = F.smooth_l1_loss(guess, truth.nan_to_num(), reduction="none", beta=0.5)
    return (errors * truth.isfinite()).mean()


def _captured(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """`step` as one CUDA graph: it is a thousand small kernels, slower to launch than to run."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # at a learning rate of zero; allocates what the capture needs
            step()
    with torch.cuda.graph(graph, stream=stream):
        loss = step()

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay
