import pytest
import torch
from torch.utils.data import default_collate

from support import cpu_graphs
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.training.crnn.augment import covered
from vvad_ros.training.crnn.randomness import BatchRandom
from vvad_ros.training.crnn.sampler import Sampler
from vvad_ros.training.crnn.trainer import Plan, _backward, _recorded, fit_crnn, orthogonal
from vvad_ros.training.loop import ProcessGroup, ResumeFile


def test_a_frozen_talker_is_labelled_silent_and_a_moving_one_is_not(store):
    sampler = Sampler(store, store.runs, 0)
    batch = default_collate([sampler[n] for n in range(100)])
    motion = batch.crops.float().diff(dim=1).abs().mean(dim=(2, 3))
    speaking = batch.speaking.bool()
    paused = ~speaking[:, 1:] & ~speaking[:, :-1] & speaking.any(dim=1, keepdim=True)
    assert paused.sum() > 50
    assert motion[paused].mean() < motion[speaking[:, 1:]].mean() / 5


def test_lips_are_labelled_hidden_when_no_trace_of_them_is_left():
    pictures = torch.zeros(2, 20, 30, 64, 64)
    pictures[1, :, 1:, 31:37, 26:38] = 1
    results = []
    for version in pictures:
        torch.manual_seed(0)
        results.append(covered(version, BatchRandom(20, 30, torch.device("cpu"))))
    trace, hidden = (
        (results[1][0] - results[0][0]).sum(dim=(2, 3))[:, 1:] / 72,
        results[0][1][:, 1:],
    )
    assert trace[hidden > 0.9].mean() < 0.05
    assert trace[hidden < 0.1].mean() > 0.95


@pytest.mark.parametrize("shape", [(16, 50), (90, 30)])
def test_an_orthogonal_step_keeps_its_directions_and_evens_their_sizes(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape) * torch.linspace(1, 10, shape[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonal(matrix) @ right.T
    assert (inner - torch.eye(min(shape))).abs().max() < 0.35


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_training_learns_to_tell_a_moving_mouth_from_a_still_one(store, device, tmp_path):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    torch.manual_seed(0)
    model, group = StreamingCrnn(sees_cover=1), ProcessGroup(torch.device(device))
    sampler, resume = Sampler(store, store.runs, 0), ResumeFile(tmp_path / "resume", {})
    fit_crnn(model, sampler, Plan(60, 4, 0, adapting=False), group, resume)
    crops = torch.from_numpy(store.column("crops", 0, 64)[:, 8:-8, 8:-8])
    with torch.no_grad():
        logits = model.sequences(torch.stack([crops[:30], crops[-30:]]), torch.full((2, 29), 0.033))
    talking, still = logits[0][:, 10:].sigmoid().mean(dim=1)
    assert talking > still + 0.3


def test_a_recorded_backward_pass_gives_the_gradients_of_an_eager_one(store, monkeypatch):
    cpu_graphs.install(monkeypatch.setattr)
    sampler, device = Sampler(store, store.runs, 0), torch.device("cpu")
    example, batch = (default_collate([sampler[n], sampler[n + 1]]) for n in (0, 2))
    model, results = StreamingCrnn(width=4, state_size=16, sees_cover=1), []
    eager = _backward(model, example, device)
    for make in (lambda: eager, lambda: _recorded(eager, example, device)):
        backward = make()
        torch.manual_seed(1)
        loss = backward(batch)
        results.append(torch.cat([loss[None], *(w.grad.flatten() for w in model.parameters())]))
    assert results[0].abs().max() > 0.1
    assert results[1] == pytest.approx(results[0], abs=1e-3)
