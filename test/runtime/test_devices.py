"""Torch does what OpenCV and ONNX Runtime do. The CUDA cases skip without a GPU."""

import cv2
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from support.scenes import moved, play, scene
from vvad_ros.detector import SpeakingDetector
from vvad_ros.faces.geometry import Pose
from vvad_ros.faces.sampling import cut_colour, cut_grey
from vvad_ros.models.checkpoint import DEFAULT_MODEL
from vvad_ros.pictures import as_picture
from vvad_ros.runtime.networks import resolve_device
from vvad_ros.runtime.torch_flow import LucasKanade
from vvad_ros.runtime.torch_runtime import TorchRuntime
from vvad_ros.runtime.torch_sampling import Pyramid

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request, clip_path):
    return request.param


@pytest.fixture(scope="module")
def torch_runtime(device):
    return TorchRuntime(device)


def test_cuts_agree_at_any_scale_and_over_the_edge(device, clip):
    image = cv2.resize(clip[0], (701, 533))
    places = [Pose(350 + 260j, axis) for axis in (20, 50 + 9j, 100j, 230 - 40j, 500, 1500)]
    places += [Pose(5 + 520j, 150 + 20j), Pose(690 + 3j, 300), Pose(-400 + 0j, 60)]
    batch = Pose(*torch.tensor(np.array(places, np.complex64), device=device).T)
    planes = torch.tensor(image, device=device).permute(2, 0, 1)
    colour = Pyramid(planes).cut(batch, (48, 32), black_outside=True).permute(1, 2, 3, 0).cpu()
    grey = Pyramid(planes[1:2]).cut(batch, (48, 32))[0].cpu()
    for n, place in enumerate(places):
        assert colour[n] == pytest.approx(cut_colour(as_picture(image), place, (48, 32)), abs=6)
        assert grey[n] == pytest.approx(cut_grey(as_picture(image[..., 1]), place, (48, 32)), abs=6)


def test_flow_agrees_and_finds_nothing_on_a_blank(device, runtime, clip):
    grey = cv2.cvtColor(clip[0], cv2.COLOR_BGR2GRAY)
    later = [moved(grey, 0.3, -0.2), moved(grey, 4, 3), moved(grey, -2, 1, degrees=3), grey * 0]
    before = np.array([image[30:94, 40:136] for image in (grey, grey, grey, grey * 0)])
    after = np.array([image[30:94, 40:136] for image in later])
    points = np.tile([complex(x, y) for x in (30.3, 45, 60) for y in (25, 40.6)], (4, 1))
    expected, found = runtime.engine().flow(before, after, points, points + 1)
    inputs = [torch.tensor(patch, device=device) for patch in (before, after)]
    inputs += [torch.tensor(p.astype(np.complex64), device=device) for p in (points, points + 1)]
    ends, ours = (output.cpu().numpy() for output in LucasKanade().to(device)(*inputs))
    assert np.array_equal(ours, found)
    assert found.all(axis=1).tolist() == [True, True, True, False]
    assert expected[1] - points[1] == pytest.approx(4 + 3j, abs=0.05)
    assert ends[:3] == pytest.approx(expected[:3], abs=0.05)


@pytest.mark.parametrize(
    ("name", "size"), [("short_range", (96, 80)), ("full_range", (160, 96)), ("mesh", (192, 192))]
)
def test_face_networks_agree_at_any_batch_size(runtime, torch_runtime, clip, name, size):
    places = [Pose(88 + n + 70j, 100 + 3 * n) for n in range(5)]
    engines = torch_runtime.engine(), runtime.engine()
    for image, batch in zip(clip[::30], (places[:1], places, places[2:], places[1:]), strict=True):
        answers = []
        for engine in engines:
            engine.show(as_picture(image))
            answers.append(engine.scan(name, batch, size, beside=True)())
        assert len(answers[0]) == len(batch)
        for ours, reference in zip(*answers, strict=True):
            for a, b in zip(ours, reference, strict=True):
                assert np.linalg.norm(a - b) < 0.06 * np.linalg.norm(b)


def test_the_whole_pipeline_agrees(runtime, torch_runtime, clip):
    def frame(n):
        """One face jumps, so that flow loses it, and then the camera turns grey."""
        places = [(0, 20, 1), (180 + 22 * (n > 20), 20, 1), (380, 0, 2.2)]
        image = scene((720, 300), *((clip[n + 30 * k], *p) for k, p in enumerate(places)))
        return image if n < 45 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)

    ours, reference = (
        [
            f
            for result in play(SpeakingDetector(runtime=r), map(frame, range(58)))
            for f in result.faces
        ]
        for r in (torch_runtime, runtime)
    )
    assert {face.speaking for face in reference} == {True, False}
    assert [face.id for face in ours] == [face.id for face in reference]
    pairs = list(zip(ours, reference, strict=True))
    assert np.mean([a.state == b.state for a, b in pairs]) > 0.98
    assert np.mean([abs(a.probability - b.probability) for a, b in pairs]) < 0.02
    assert max(np.abs(np.subtract(a.box, b.box)).max() for a, b in pairs) <= 4


class Watch(TorchDispatchMode):
    """Notes what CUDA could not record in a graph, or would have to compile."""

    def __init__(self):
        super().__init__()
        self.faults, self.count = set(), 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, self.count = operation.overloadpacket.__name__, self.count + 1
        tensors = [a for a in args if isinstance(a, torch.Tensor)]
        compiled = ("abs", "neg", "reciprocal", "exp", "log", "sqrt", "pow", "sgn", "angle")
        if name in compiled and any(tensor.is_complex() for tensor in tensors):
            self.faults.add(f"complex {name}")
        if name == "_to_copy" and tensors[0].device.type == "cpu":
            self.faults.add("an upload")
        return operation(*args, **(kwargs or {}))


def test_the_devices_programs_never_wait_for_the_host(clip_path, clip):
    """The meta device holds no values, so reading one, or mixing in a host tensor, raises."""
    runtime, watch = TorchRuntime("meta"), Watch()
    engine = runtime.engine()
    engine.use(runtime.reader(DEFAULT_MODEL))
    engine.show(as_picture(clip[0]))
    engine.scan("mesh", [Pose(0j, 1)], (192, 192), beside=True)
    places = torch.empty(2, 2, dtype=torch.complex64, device="meta")
    orders = [
        places.real[:, 0].long(),
        places.repeat(1, 3),
        places.repeat(1, 7),
        places.real[:, :1],
    ]
    with watch, torch.no_grad():
        for follow in (True, False):
            assert engine._step(follow, *orders)[0].shape == (2, 8)
        for name in runtime.faces:
            engine._scan(name, (192, 192), places)
    assert watch.count > 1000
    assert not watch.faults


@needs_gpu
def test_graphs_give_what_eager_torch_gives_in_bounded_memory(clip_path, clip):
    room = [scene((360, 200), (clip[n], 0, 20, 1), (clip[n + 60], 180, 20, 1)) for n in range(60)]
    eager = play(SpeakingDetector(runtime=TorchRuntime("cuda", graphs=False)), room)
    detector = SpeakingDetector(runtime=TorchRuntime("cuda"))
    recorded = play(detector, room)
    assert [r.probability for r in recorded] == pytest.approx(
        [r.probability for r in eager], abs=0.02
    )
    play(detector, room[::-1] + room, start=2)
    reserved = torch.cuda.memory_reserved()
    play(detector, (room[::-1] + room) * 5, start=6)
    assert torch.cuda.memory_reserved() <= reserved + (4 << 20)


def test_auto_takes_the_gpu_when_torch_has_one():
    assert resolve_device("auto") == ("cuda" if torch.cuda.is_available() else "cpu")
