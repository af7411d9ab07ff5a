"""Fitting the CRNN: its optimisers, their schedule, and the mean of its weights."""

import copy
import math
import os
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, default_collate

from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.runtime.cuda.graphs import capture
from vvad_ros.training.crnn.muon import Muon
from vvad_ros.training.crnn.objective import loss_on
from vvad_ros.training.crnn.sampler import Batch, Sampler
from vvad_ros.training.loop import ResumeFile, StepLoop
from vvad_ros.training.process_group import ProcessGroup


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
