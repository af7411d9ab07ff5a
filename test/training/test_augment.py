"""What is drawn on training crops: its rhythm, and what it leaves alone."""

import pytest
import torch

from vvad_ros.training.crnn.acting import chewing, laughing, yawning
from vvad_ros.training.crnn.augment import augment
from vvad_ros.training.crnn.camera import shaded, smeared
from vvad_ros.training.crnn.randomness import BatchRandom

COUNT, LENGTH, FPS = 16, 65, 25
MOUTH, NOSE = (..., slice(28, 52), slice(20, 44)), (..., slice(0, 8), slice(None))


@pytest.fixture
def still(footage):
    torch.manual_seed(0)
    return torch.from_numpy(footage([0], False).crops).expand(COUNT, LENGTH, -1, -1) / 255


def drawn(change, pictures):
    return change(pictures, BatchRandom(COUNT, LENGTH, torch.device("cpu")))


def main_rate(pictures):
    """In hertz, as a median over the sequences."""
    power = torch.fft.rfft(pictures[MOUTH], dim=1).abs().square().sum(dim=(2, 3))
    return (power[:, 1:].argmax(dim=1) + 1).median() * FPS / LENGTH


def test_a_jaw_chews_once_or_twice_a_second_and_a_yawn_is_slower(still):
    assert 1 <= main_rate(drawn(chewing, still)) <= 2
    assert main_rate(drawn(yawning, still)) < 1


@pytest.mark.parametrize("act", [chewing, laughing, yawning])
def test_acting_moves_the_mouth_far_more_than_the_nose(still, act):
    change = (drawn(act, still) - still).abs()
    assert change[MOUTH].mean() > 0.01
    assert change[MOUTH].mean() > 3 * change[NOSE].mean()


def test_a_smear_keeps_the_brightness_and_a_shadow_only_darkens(still):
    smear, shadow = drawn(smeared, still), drawn(shaded, still)
    assert smear.mean(dim=(2, 3)).sub(still.mean()).abs().max() < 0.005
    assert smear.diff(dim=2).abs().mean() < 0.9 * still.diff(dim=2).abs().mean()
    assert (shadow <= still + 1e-6).all()
    assert shadow.diff(dim=1).abs().mean(dim=(1, 2, 3)).min() > 0


def test_some_sequences_and_not_most_are_marked_as_acted(still):
    _, _, acted = drawn(augment, still * 255)
    assert 0 < acted.sum() < COUNT / 2
