"""Fitting the CRNN: its loss, its optimisers and their schedule, and the mean of its weights."""

import copy
import functools
import math
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, default_collate

from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.runtime.cuda.graphs import capture
from vvad_ros.training.crnn.augment import augment
from vvad_ros.training.crnn.randomness import BatchRandom
from vvad_ros.training.crnn.sampler import Batch, Sampler, edge_weights
from vvad_ros.training.loop import ProcessGroup, ResumeFile, StepLoop

_MOMENTUM = 0.95
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
_STEP_SIZE = 0.2  # the RMS of a step at a rate of 1, which is about AdamW's

_LIP_WEIGHT = 1.0
_LIP_MOTION_WEIGHT = 3.0
_COVER_WEIGHT = 0.5
_IN_VIEW, _COVERED = 0.3, 0.75  # shares of the lips hidden; between them, neither is asked for


class Plan(NamedTuple):
    steps: int
    batch: int  # for each process
    seed: int
    adapting: bool


_RATES = {False: (6e-3, 2e-3), True: (1e-3, 3e-4)}  # Muon's and AdamW's peaks, by `adapting`
# A fresh model that settles at a low rate learns its few people by heart. So the result is the mean
# of its weights at these shares of the steps.
_MEAN_AT = (0.35, 0.57, 0.69, 1.0)
_NORM_STEPS = 40  # to measure the mean weights' batch norms
_KEPT_CHANGE = 0.5  # of what adapting did to the weights; all of it costs too much elsewhere
_DECAY = 0.1
_WARM_UP = 0.05  # of the steps
_SMALLEST_MATRIX = 16  # rows; the heads are left to AdamW


def fit_crnn(
    crnn: StreamingCrnn, sampler: Sampler, plan: Plan, group: ProcessGroup, resume: ResumeFile
) -> None:
    crnn.to(group.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if plan.adapting:  # one site's statistics would spoil the model for every other
        for layer in crnn.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()
    anchor = copy.deepcopy(crnn)  # the start, if adapting; otherwise the running mean
    optimisers = _optimisers(crnn, plan.adapting)
    backward = _backward(crnn, default_collate([sampler[0]] * plan.batch), group.device)
    loop = StepLoop(plan.steps, plan.seed, [crnn, anchor, *optimisers], resume, group)
    batches = iter(_batches(sampler, plan, group, loop.done))
    marks = [] if plan.adapting else sorted({math.ceil(s * plan.steps) - 1 for s in _MEAN_AT})

    def train_step(step: int) -> Tensor:
        loss = backward(next(batches))
        group.average([loss, *(w.grad for w in crnn.parameters() if w.grad is not None)])
        nn.utils.clip_grad_norm_(crnn.parameters(), 1.0)
        done = (step + 0.5) / plan.steps
        pace = min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        for optimiser, peak in zip(optimisers, _RATES[plan.adapting], strict=True):
            optimiser.param_groups[0]["lr"] = peak * pace
            optimiser.step()
        if step in marks:
            _move(anchor, crnn, 1 / (marks.index(step) + 1))
        return loss

    loop.run(train_step)
    _move(crnn, anchor, 1 - _KEPT_CHANGE if plan.adapting else 1)
    if not plan.adapting:
        torch.manual_seed(plan.seed)
        for batch in _batches(sampler, plan._replace(steps=min(plan.steps, _NORM_STEPS)), group, 0):
            backward(batch)
    crnn.cpu().eval()


def _move(model: nn.Module, toward: nn.Module, share: float) -> None:
    for weight, other in zip(model.parameters(), toward.parameters(), strict=True):
        weight.detach().lerp_(other.detach(), share)


def _optimisers(crnn: StreamingCrnn, adapting: bool) -> list[torch.optim.Optimizer]:
    decay = 0 if adapting else _DECAY
    matrices = [w for w in crnn.parameters() if w.ndim > 1 and len(w) >= _SMALLEST_MATRIX]
    others = [w for w in crnn.parameters() if all(w is not matrix for matrix in matrices)]
    return [Muon(matrices, 0, decay), torch.optim.AdamW(others, 0, weight_decay=decay)]


def _batches(sampler: Sampler, plan: Plan, group: ProcessGroup, first: int) -> DataLoader[Batch]:
    """They are not pinned, since freeing pinned memory after a CUDA error aborts the process."""
    on_gpu = group.device.type == "cuda"  # which one process could not keep fed
    workers = min(len(os.sched_getaffinity(0)) - 1, 4) if on_gpu else 0
    sequences = plan.batch * group.size  # in each step
    return DataLoader(
        sampler,
        plan.batch,
        sampler=range(first * sequences + group.rank, plan.steps * sequences, group.size),
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,  # they inherit the crops' open files
    )


def _backward(
    crnn: StreamingCrnn, example: Batch, device: torch.device
) -> Callable[[Batch], Tensor]:
    """A function that leaves a batch's gradients in the weights, and returns its loss."""

    def eager(batch: Batch) -> Tensor:
        crnn.zero_grad()
        loss = loss_on(crnn, batch)
        loss.backward()
        return loss.detach()

    return _recorded(eager, example, device) if device.type == "cuda" else eager


def _recorded(
    backward: Callable[[Batch], Tensor], example: Batch, device: torch.device
) -> Callable[[Batch], Tensor]:
    """It is a thousand small kernels, slower to launch than to run, so they become one graph."""
    inputs, stream = Batch(*(tensor.to(device) for tensor in example)), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        graph, loss = capture(lambda: backward(inputs))

    def replay(batch: Batch) -> Tensor:
        for place, tensor in zip(inputs, batch, strict=True):
            place.copy_(tensor, non_blocking=True)
        graph.replay()
        return loss

    return replay


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's step made orthogonal (Jordan and others, 2024). Torch's own is
    newer than the oldest torch that we support, and takes no convolutions."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                step = orthogonal(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
                rate = group["lr"] * _STEP_SIZE * max(step.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(step.reshape(weight.shape), alpha=rate)


def orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with every singular value brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def loss_on(crnn: StreamingCrnn, batch: Batch) -> Tensor:
    """Asking the trunk for the lips' shape and motion, which the mesh gives for every frame,
    teaches it more than one label a frame could."""
    device, (count, length) = batch.crops.device, batch.speaking.shape
    crops, hidden, acted = augment(batch.crops, BatchRandom(count, length, device))
    with torch.autocast(device.type, torch.bfloat16, _has_bfloat16(device), cache_enabled=False):
        logits, lips, cover, _ = crnn.sequences(crops, batch.intervals[:, 1:])
    weights = batch.weights * edge_weights(batch.speaking) * (1 - hidden)
    true_lips = batch.lips.where(((hidden < _IN_VIEW) & ~acted[:, None])[..., None], torch.nan)
    # No label says when a real hand hides a silent mouth, so the network may insist that one does.
    doubt = F.pad(cover.detach().sigmoid(), (1, 0)) * (1 - batch.speaking)
    cover_weights = (hidden > _COVERED) + (hidden < _IN_VIEW) * (1 - doubt)
    shape, motion = lips.chunk(2, dim=2)
    return (
        _cross_entropy(logits, batch.speaking, weights)
        + _LIP_WEIGHT * _error_where_known(shape, true_lips[:, 1:])
        + _LIP_MOTION_WEIGHT * _error_where_known(motion, 2 * true_lips.diff(dim=1))
        + _COVER_WEIGHT * _cross_entropy(cover, hidden > _COVERED, cover_weights)
    )


@functools.cache
def _has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than full precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return sys.platform == "linux" and "avx512_bf16" in Path("/proc/cpuinfo").read_text()


def _cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, truth[:, 1:].float(), weights[:, 1:].float())


def _error_where_known(guess: Tensor, truth: Tensor) -> Tensor:
    errors = F.smooth_l1_loss(guess, truth.nan_to_num(), reduction="none", beta=0.5)
    return (errors * truth.isfinite()).mean()
