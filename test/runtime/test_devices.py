"""Torch and ONNX Runtime run the same networks. The CUDA cases skip without a GPU."""

import cv2
import numpy as np
import pytest
import torch

from support.scenes import play, scene
from vvad_ros.detector import SpeakingDetector
from vvad_ros.runtime.networks import resolve_device
from vvad_ros.runtime.torch_runtime import TorchRuntime

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def torch_runtime(request, clip_path):
    return TorchRuntime(request.param)


@pytest.mark.parametrize(
    ("name", "side"), [("short_range", 128), ("full_range", 192), ("mesh", 192)]
)
def test_face_networks_agree_at_any_batch_size(runtime, torch_runtime, clip, name, side):
    pictures = np.array([cv2.resize(image[20:120, 40:140], (side, side)) for image in clip[::24]])
    for batch in (pictures[:1], pictures, pictures[2:]):
        outputs = zip(torch_runtime.face(name)(batch), runtime.face(name)(batch), strict=True)
        for ours, reference in outputs:
            assert np.linalg.norm(ours - reference) < 5e-3 * np.linalg.norm(reference)


def test_the_whole_pipeline_agrees(runtime, torch_runtime, clip):
    images = [
        scene((540, 200), *((clip[(n + 30 * k) % 120], 180 * k, 20, 1) for k in range(3)))
        for n in range(58)
    ]
    ours, reference = (
        [face for result in play(SpeakingDetector(runtime=r), images) for face in result.faces]
        for r in (torch_runtime, runtime)
    )
    assert {face.speaking for face in reference} == {True, False}
    assert [face.id for face in ours] == [face.id for face in reference]
    assert np.mean([a.speaking == b.speaking for a, b in zip(ours, reference, strict=True)]) > 0.98
    assert [f.probability for f in ours] == pytest.approx(
        [f.probability for f in reference], abs=0.1
    )


def test_auto_takes_the_gpu_when_torch_has_one():
    assert resolve_device("auto") == ("cuda" if torch.cuda.is_available() else "cpu")
