import numpy as np
import pytest
import torch

from support.scenes import play
from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import VvadError
from vvad_ros.papers.recogniser import Recogniser, download_backbone
from vvad_ros.runtime.cuda.engine import TorchRuntime
from vvad_ros.settings import Settings


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("cnn3", 18_970_114),
        ("vgg9", 10_286_082),
        ("crnn-encoder", 17_402_370),
        ("crnn-encoder-decoder", 23_708_162),
    ],
)
def test_the_parameter_counts_are_the_papers(name, count):
    with torch.device("meta"):
        assert Recogniser(name).count_parameters() == count


@pytest.mark.parametrize(
    "arguments",
    [
        ("vgg9",),
        ("crnn-encoder-stride2", 3),
        ("crnn-encoder-decoder", 3),
        ("cnn-rnn-encoder", 3, "legacy_xception", 71),
    ],
)
@torch.no_grad()
def test_a_stored_model_steps_through_the_windows_of_training(tmp_path, arguments):
    if len(arguments) > 2:
        pytest.importorskip("timm", reason="needs the papers extra")
    torch.manual_seed(0)
    Recogniser(*arguments).save(tmp_path / "model", {})
    model, crops = Recogniser.load(tmp_path / "model"), torch.randint(255, (5, 64, 80))
    windows = (torch.arange(5)[:, None] + torch.arange(1 - model.length, 1)).clamp(0)
    expected = model.classify(model.trunk(crops)[windows])[:, -1].softmax(1)[:, 1]
    state, live = torch.zeros(1, model.state_size), []
    for crop in crops:
        readings, state = model(crop.expand(1, 2, -1, -1), torch.ones(1, 1), state)
        live.append(readings[0, 0].item())
    assert live == pytest.approx(expected.tolist(), abs=1e-6)


def test_brightness_and_contrast_make_no_difference():
    trunk, crops = Recogniser("crnn-encoder-stride2").eval().trunk, 200 * torch.rand(1, 64, 80)
    assert torch.allclose(trunk(crops), trunk(0.6 * crops + 50), atol=0.01)


def test_both_devices_run_it_alike_and_a_detector_can_change_to_it(
    own_cache, detector, clip, tmp_path
):
    torch.manual_seed(0)
    model, path = Recogniser("crnn-encoder-stride2", 3), tmp_path / "model"
    model.head.weight.data *= 20
    model.save(path, {})
    other = SpeakingDetector(Settings(model=str(path)), TorchRuntime("cpu", torch.float32))
    play(detector, clip[55:60])
    play(other, clip[55:60])
    detector.adjust(model=str(path))
    ours, theirs = ([r.probability for r in play(d, clip[60:75], 1 / 6)] for d in (detector, other))
    assert ours[3:] == pytest.approx(theirs[3:], abs=0.02)
    assert np.ptp(ours[3:]) > 0.04


def test_a_checkpoint_cannot_make_it_download():
    pytest.importorskip("timm", reason="needs the papers extra")
    with pytest.raises(ValueError, match="timm has no model"):
        Recogniser("cnn-rnn-encoder", 1, "hf-hub:timm/resnet18.a1_in1k", 64)
    with pytest.raises(VvadError, match="cannot get the backbone no-such-model"):
        download_backbone("no-such-model")
