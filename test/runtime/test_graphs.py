"""Recording and replaying graphs, by CUDA's rules but on the CPU."""

import gc
import inspect
import weakref

import numpy as np
import pytest
import torch

from support import cpu_graphs
from support.failing_gpu import FAULT, CpuAsGpu, cuda_error
from support.scenes import play
from vvad_ros.detector import SpeakingDetector
from vvad_ros.faces.self_check import DemoScene, compare_devices
from vvad_ros.models.checkpoint import DEFAULT_MODEL
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.runtime.cuda.graphs import Graph, capture


@pytest.fixture
def cuda(monkeypatch):
    return cpu_graphs.install(monkeypatch.setattr)


def record(function, *examples):
    with torch.cuda.stream(torch.cuda.Stream()):
        return Graph(function, examples, "cpu", None)


def test_torchs_own_graphs_take_the_arguments_that_we_give():
    signature = inspect.signature(torch.cuda.CUDAGraph.capture_begin)
    assert {"pool", "capture_error_mode"} <= signature.parameters.keys()
    assert "blocking" in inspect.signature(torch.cuda.Event.__new__).parameters


def test_a_replay_takes_new_inputs_and_spares_outputs_that_are_still_awaited(cuda):
    factor = [2]
    graph = record(lambda x: [x * factor[0]], np.zeros(2))
    factor[0] = 100  # a replay runs no Python
    first, second = (graph.start([np.full(2, value)]) for value in (1.0, 5.0))
    assert (first()[0].tolist(), second()[0].tolist()) == ([2, 2], [10, 10])


def test_a_failed_capture_is_ended_and_raises_its_first_cause(cuda):
    with torch.cuda.stream(torch.cuda.Stream()), pytest.raises(RuntimeError, match=FAULT):
        capture(lambda: cuda.capturing and cuda_error())
    assert (cuda.capturing, gc.isenabled()) == (False, True)


@pytest.mark.parametrize("function", [lambda x: [x.exp2()], lambda x: [x * x.sum().item()]])
def test_the_recorder_refuses_what_cuda_would_compile_or_could_not_record(cuda, function):
    with pytest.raises(AssertionError, match=r"compiled|cannot be recorded"):
        record(function, np.zeros(2))


def test_every_graph_is_recorded_before_the_first_image(cuda, clip):
    gpu = CpuAsGpu(graphs=True)
    detector = SpeakingDetector(runtime=gpu)
    assert (detector.device, detector.gpu_fault, cuda.captures) == ("cuda", "", 8)
    assert play(detector, clip[60:75])[-1].speaking
    del detector  # whose engine, with its graphs, goes to the next
    for scene in (DemoScene("JPEG", 1920, 1080, 1, 16), DemoScene("NV12", 600, 900, 10, 4)):
        assert compare_devices(gpu, scene, clip, DEFAULT_MODEL).fault == ""
    assert cuda.captures == 8
    assert (
        compare_devices(gpu, DemoScene("grey", 4096, 2304, 1, 4), clip, DEFAULT_MODEL).fault == ""
    )
    assert cuda.captures == 16


def test_another_model_is_checked_and_recorded_and_faces_keep_their_ids(
    cuda, clip, own_cache, tmp_path
):
    model = StreamingCrnn(width=4, state_size=8)
    torch.nn.init.constant_(model.head.bias, 20)
    model.save(tmp_path / "chatterbox", {})
    gpu = CpuAsGpu(graphs=True)
    gpu.proven = gpu.load_model(DEFAULT_MODEL)
    detector = SpeakingDetector(runtime=gpu)
    assert not play(detector, clip[20:25])[-1].speaking
    detector.adjust(model=str(tmp_path / "chatterbox"))
    assert gpu.proven is gpu.load_model(tmp_path / "chatterbox")
    (face,) = play(detector, clip[25:30], start=5 / 30)[-1].faces
    assert (face.id, face.speaking, detector.device) == (1, True, "cuda")


def test_graphs_go_with_their_runtime_and_wait_for_no_garbage_collection(cuda, clip):
    gpu = CpuAsGpu(graphs=True)
    gpu.proven = gpu.load_model(DEFAULT_MODEL)
    detector = SpeakingDetector(runtime=gpu)
    detector.update(clip[0], 0)
    engine = weakref.ref(next(iter(gpu._engines)))
    gc.disable()
    try:
        del detector, gpu
        assert engine() is None
    finally:
        gc.enable()
