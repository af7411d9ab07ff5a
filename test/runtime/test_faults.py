"""A GPU that is wrong, or fails, never gives an answer."""

import math
import subprocess
import sys

import pytest
import torch

from support.failing_gpu import FAULT, CpuAsGpu, FailingGpu, cuda_error, not_a_number
from support.scenes import ids, play
from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.models.checkpoint import DEFAULT_MODEL
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.runtime import cache
from vvad_ros.runtime.cuda.sampling import Pyramid
from vvad_ros.runtime.faults import device_fault
from vvad_ros.settings import Settings


def sabotaged(network, change):
    gpu = CpuAsGpu()
    gpu.network(network).register_forward_hook(lambda _, __, outputs: change(outputs))
    return gpu


def test_a_sound_gpu_passes_its_self_check_once_and_is_used(clip, caplog):
    runs = []
    gpu = sabotaged("mouth", runs.append)
    assert SpeakingDetector(Settings(device="cuda"), gpu).device == "cuda"
    assert len(runs) >= 50
    runs.clear()
    detector = SpeakingDetector(runtime=gpu)
    assert not runs
    results = play(detector, clip[55:75])
    assert (ids(results), results[-1].speaking, len(runs)) == ({1}, True, 20)
    assert (detector.gpu_fault, caplog.text) == ("", "")


@pytest.mark.parametrize(
    ("network", "change", "cause"),
    [
        ("mouth", not_a_number, "the mouth network gave values that are not numbers"),
        ("mesh", not_a_number, "the mesh network gave values that are not numbers"),
        ("full_range", lambda o: (o[0], o[1] + math.inf), "not numbers"),
        ("mouth", cuda_error, FAULT),
        ("mouth", lambda o: (o[0] * 0, o[1]), "probability differed from the CPU's"),
        ("mouth", lambda o: (o[0], o[1] * 0), "probability differed from the CPU's"),
        ("mouth", lambda o: (o[0].roll(1, 0), o[1]), "differed from the CPU's by .* 3 faces"),
        ("mesh", lambda o: (o[0] + 3, o[1]), "position differed from the CPU's"),
        ("mesh", lambda o: (o[0], o[1] - 100), "in its self-check"),
        ("full_range", lambda o: (o[0], o[1] - 100), "detections differed from the CPU's"),
        ("mesh", lambda o: o[5], "could not run: IndexError"),
    ],
    ids=[
        "NaN from the CRNN",
        "NaN from the mesh",
        "infinity from a detector",
        "a CUDA error",
        "always silent",
        "no state",
        "faces mixed up in a batch",
        "a shifted mesh",
        "a blind mesh",
        "one blind detector",
        "a bug",
    ],
)
def test_the_self_check_catches_a_wrong_gpu(clip, network, change, cause):
    gpu = sabotaged(network, change)
    with pytest.raises(GpuError, match=f"device is cuda, but the GPU failed .*{cause}"):
        SpeakingDetector(Settings(device="cuda"), gpu)
    detector = SpeakingDetector(runtime=gpu)
    assert detector.device == "cpu"
    assert detector.gpu_fault == f"the GPU failed, so the CPU took over ({gpu.fault})"
    assert play(detector, clip[55:85])[-1].speaking


def test_the_self_check_catches_a_gpu_that_misreads_a_reduced_jpeg(clip_path, monkeypatch, caplog):
    load = Pyramid.load
    monkeypatch.setattr(Pyramid, "load", lambda self, pixels, halvings=0: load(self, pixels))
    detector = SpeakingDetector(runtime=CpuAsGpu())
    assert (detector.device, caplog.messages) == ("cpu", [detector.gpu_fault])
    assert "in its self-check" in detector.gpu_fault
    assert "JPEG" in detector.gpu_fault


def test_a_gpu_that_cannot_be_checked_is_not_trusted(own_cache):
    (cache.folder() / cache.DEMO_CLIP).unlink()
    detector = SpeakingDetector(runtime=CpuAsGpu())
    assert (detector.device, "run `vvad setup`" in detector.gpu_fault) == ("cpu", True)


def test_a_missing_model_is_not_blamed_on_the_gpu(clip_path):
    gpu = CpuAsGpu()
    with pytest.raises(VvadError, match="does not exist"):
        SpeakingDetector(Settings(model="nowhere"), gpu)
    assert gpu.fault == ""


@pytest.mark.parametrize(
    ("fault", "network", "runs", "cause"),
    [
        (cuda_error, "mouth", 20, FAULT),
        (not_a_number, "mouth", 20, "mouth network gave values that are not numbers"),
        (not_a_number, "mesh", 5, "mesh network gave values that are not numbers"),
        (not_a_number, "full_range", 1, "full_range network gave values that are not numbers"),
    ],
)
def test_after_a_later_fault_the_cpu_answers_the_same_image(clip, fault, network, runs, cause):
    detector = SpeakingDetector(runtime=FailingGpu(runs, fault, network))
    faces = [face for result in play(detector, clip[62:105]) for face in result.faces]
    assert (detector.device, cause in detector.gpu_fault) == ("cpu", True)
    assert (len(faces), faces[0].id, faces[-1].id, faces[-1].speaking) == (43, 1, 2, True)
    assert all(math.isfinite(face.probability + face.mouth_opening) for face in faces)


def test_with_device_cuda_a_later_fault_stops_it_for_good(clip):
    detector = SpeakingDetector(Settings(device="cuda"), FailingGpu(3))
    play(detector, clip[:3])
    for number in (3, 4):
        with pytest.raises(GpuError, match=FAULT):
            detector.update(clip[number], number / 30)


def test_detectors_that_share_a_gpu_all_leave_it_and_it_is_said_once(clip, caplog):
    gpu = FailingGpu(3)
    left, right = SpeakingDetector(runtime=gpu), SpeakingDetector(runtime=gpu)
    play(left, clip[:5])
    assert right.update(clip[0] * 0, 0).faces == ()
    assert {left.device, right.device, SpeakingDetector(runtime=gpu).device} == {"cpu"}
    assert caplog.messages == [left.gpu_fault]


def test_a_bug_of_ours_is_not_reported_as_the_gpus_fault(clip):
    gpu = FailingGpu(3, lambda outputs: outputs[0] @ outputs[0])
    detector = SpeakingDetector(runtime=gpu)
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        play(detector, clip[:5])
    assert (gpu.fault, detector.gpu_fault) == ("", "")


@pytest.mark.parametrize(
    ("message", "is_cudas"),
    [
        ("CUDA error: an illegal memory access was encountered", True),
        ("CUDA out of memory. Tried to allocate 20.00 MiB.", True),
        ("CUDA driver error: unknown error", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED", True),
        ("GET was unable to find an engine to execute this computation", True),
        ('NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp":838', True),
        ("Expected all tensors to be on the same device, but found cuda:0 and cpu!", False),
        ("Input type (torch.cuda.FloatTensor) and weight type should be the same", False),
        ("can't start new thread", False),
    ],
)
def test_which_errors_are_cudas(message, is_cudas):
    assert bool(device_fault(RuntimeError(message))) == is_cudas


def test_a_model_that_the_gpu_gets_wrong_is_refused_and_the_old_one_runs_on(
    clip, own_cache, tmp_path
):
    StreamingCrnn(width=4, state_size=8).save(path := tmp_path / "other", {})
    detector = SpeakingDetector(runtime=(gpu := FailingGpu(math.inf)))
    play(detector, clip[55:65])
    gpu.load_model(path).run.register_forward_hook(lambda _, __, outputs: not_a_number(outputs))
    with pytest.raises(VvadError, match=r"the GPU failed with .*other .*not numbers"):
        detector.adjust(model=str(path), max_faces=2)
    assert (detector.settings, detector.device) == (Settings(), "cuda")
    assert play(detector, clip[65:75], start=10 / 30)[-1].speaking


def test_on_the_cpu_a_model_that_overflows_is_an_error_and_never_silence(
    detector, clip, own_cache, tmp_path
):
    model = StreamingCrnn.load(DEFAULT_MODEL)
    torch.nn.init.constant_(model.trunk[-2].bias, 3e38)
    torch.nn.init.constant_(model.lips.weight, 1000)
    model.save(tmp_path / "overflows", {})
    detector.adjust(model=str(tmp_path / "overflows"))
    for number in range(3):
        with pytest.raises(VvadError, match="not numbers: check the model"):
            detector.update(clip[number], number / 30)
    detector.adjust(model="default")
    assert play(detector, clip[55:85], start=0.1)[-1].speaking


FREED_AFTER_A_FAULT = """
import gc, os, cv2
from support.failing_gpu import FailingGpu
from vvad_ros.detector import SpeakingDetector

class Pinned:
    def __del__(self, abort=os.abort):
        abort()

gpu = FailingGpu(0)
detector = SpeakingDetector(runtime=gpu)
next(iter(gpu._engines)).pinned = Pinned()
detector.update(cv2.VideoCapture(%r).read()[1], 0)
print(detector.device)
del gpu, detector
gc.collect()
"""


def test_a_failed_engine_is_never_freed_even_at_exit(root, clip_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{root}:{root / 'test'}")
    command = [sys.executable, "-c", FREED_AFTER_A_FAULT % str(clip_path)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "cpu\n"), done.stderr
