import numpy as np
import pytest
import torch

from vvad_ros.models.crnn import LIP_MEANS
from vvad_ros.settings import TrainingSettings
from vvad_ros.training.chance import Chance
from vvad_ros.training.crops import CropSet
from vvad_ros.training.sampler import Sampler
from vvad_ros.training.trainer import train


def run(crops, speaking, person):
    count = len(crops)
    lips = np.tile(crops.std(axis=(1, 2), dtype=np.float32)[:, None] / 1000, 4) + LIP_MEANS
    time, people = np.arange(count, dtype=np.float32) / 30, np.full(count, person)
    return CropSet(
        crops, time, np.full(count, speaking), lips.astype(np.float32), np.zeros(count), people
    )


@pytest.fixture
def data(clip):
    mouths = np.array([image[42:106, 58:122, 1] for image in clip])
    return CropSet.join([run(mouths[56:90], True, 0), run(mouths[[0] * 30], False, 1)])


def test_a_frozen_talker_is_labelled_silent_and_a_moving_one_is_not(data):
    torch.manual_seed(0)
    chance = Chance(100, 40, torch.device("cpu"))
    batch = Sampler(data, chance.device).draw(chance)
    motion = batch.crops.diff(dim=1).abs().mean(dim=(2, 3))
    speaking = batch.speaking.bool()
    paused = ~speaking[:, 1:] & ~speaking[:, :-1] & speaking.any(dim=1, keepdim=True)
    assert paused.sum() > 50
    assert motion[paused].mean() < motion[speaking[:, 1:]].mean() / 5


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_training_learns_to_tell_a_moving_mouth_from_a_still_one(data, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    model = train(data, TrainingSettings(steps=60, batch=4, device=device))
    crops = torch.from_numpy(data.crops[:, 8:-8, 8:-8])
    with torch.no_grad():
        logits = model.sequences(torch.stack([crops[:30], crops[-30:]]), torch.full((2, 29), 0.033))
    talking, still = logits[0][:, 10:].sigmoid().mean(dim=1)
    assert talking > still + 0.3
