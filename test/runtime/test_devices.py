"""Torch does what OpenCV and ONNX Runtime do. The CUDA cases skip without a GPU."""

import threading
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.scenes import moved, play, scene
from vvad_ros.core.crops import PATCH_SIZE
from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import MAX_SIDE, as_picture, open_image
from vvad_ros.core.sampling import cut_colour, cut_grey
from vvad_ros.detector import SpeakingDetector
from vvad_ros.doctor.devices import LONG_SCENES
from vvad_ros.faces.detection import views_of
from vvad_ros.faces.self_check import compare_devices
from vvad_ros.media.encodings import ENCODINGS, picture_of
from vvad_ros.models.checkpoint import DEFAULT_MODEL
from vvad_ros.models.face_models import LARGEST_INPUTS
from vvad_ros.runtime.cuda.engine import TorchRuntime
from vvad_ros.runtime.device import resolve_device
from vvad_ros.runtime.engine import FlowInput, MouthInput
from vvad_ros.settings import Settings

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request, clip_path):
    return request.param


@pytest.fixture(scope="module")
def torch_runtime(device):
    """In full precision on the CPU, where half is five times slower."""
    return TorchRuntime(device, torch.float16 if device == "cuda" else torch.float32)


@pytest.fixture
def engine(torch_runtime):
    owner = threading.Event()  # any object that ends with the test
    engine = torch_runtime.engine(owner)
    engine.set_model(torch_runtime.load_model(DEFAULT_MODEL))
    yield engine


def assert_cuts_agree(engine, picture):
    """At any scale and angle, and over the edges."""
    width, height = picture.size
    middle = complex(width, height) / 2 + (0.3 + 0.2j)
    places = [Pose(middle, axis) for axis in (20, 50 + 9j, 100j, 230 - 40j, 500, 1500)]
    places += [Pose(5 + 0.98j * height, 150 + 20j), Pose(width - 9 + 3j, 300), Pose(-400 + 0j, 60)]
    engine.set_image(picture)
    for pyramid, read, cut in (
        (engine._grey, picture.grey, cut_grey),
        (engine._colour, picture.colour, cut_colour),
    ):
        with engine._on_stream():
            batch = Pose(*torch.tensor(np.array(places, np.complex64), device=engine._device).T)
            engine._load(pyramid, read)
            pyramid.halve_for(1500 / 48)
            cuts = pyramid.cut(batch, (48, 32), cut is cut_colour).squeeze(3).cpu().numpy()
        errors = np.abs(cuts - [cut(picture, place, (48, 32)) for place in places])
        assert errors.max() <= 8  # OpenCV 4 rounds a position to a 32nd of a pixel
        assert errors.mean(axis=(1, 2)).max() < 1


@pytest.mark.parametrize("name", ENCODINGS)
def test_cuts_agree_in_every_encoding(engine, clip, name):
    encoding, (width, height) = ENCODINGS[name], (350, 262)
    planes = cv2.resize(np.dstack([clip[0], clip[60]]), (width, int(height * encoding.rows)))
    rows = planes[..., : encoding.channels].astype(f"<u{encoding.depth}") << 4 * encoding.depth - 4
    padded = np.pad(rows.reshape(len(rows), -1), ((0, 0), (0, 6)))
    fields = {"width": width, "height": height, "step": padded.strides[0], "is_bigendian": 0}
    message = SimpleNamespace(encoding=name, data=padded.tobytes(), **fields)
    assert_cuts_agree(engine, picture_of(message))


@pytest.mark.parametrize("size", [(640, 480), (701, 533), (1, 1), (3, 900), (8192, 5)], ids=str)
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_cuts_agree_however_far_an_image_file_is_decoded(engine, clip, size, suffix):
    colour = cv2.resize(clip[0], size)
    for image in (colour, colour[..., 1]):
        for halvings in range(min(3, min(size).bit_length())):
            picture = open_image(cv2.imencode(suffix, image)[1].tobytes())
            assert_cuts_agree(engine, picture.reduced(halvings, colour=halvings == 1))


def test_flow_agrees_and_finds_nothing_on_a_blank(engine, runtime, clip):
    grey = cv2.cvtColor(clip[0], cv2.COLOR_BGR2GRAY)
    later = [moved(grey, 0.3, -0.2), moved(grey, 3, 2), moved(grey, -2, 1, degrees=3)]
    place = Pose(88 + 58j, PATCH_SIZE[0])  # a pixel of the patch is one of the image
    points = [complex(x, y) for x in (14.3, 22, 33) for y in (11, 19.6)]
    asked = [FlowInput(1, place, points, [point + 1 for point in points])]

    def flow(each, before, after):
        each.set_image(as_picture(before))
        each.flow(asked)
        each.read([MouthInput(1, place, 0.04)])
        each.set_image(as_picture(after))
        return each.flow(asked)[0]

    reference = runtime.engine()
    for after in later:
        (ends, found), (expected, _) = (flow(each, grey, after) for each in (engine, reference))
        assert all(found)
        assert ends == pytest.approx(expected, abs=0.05)
    ends, _ = flow(engine, grey, later[1])
    assert np.subtract(ends, points) == pytest.approx(3 + 2j, abs=0.05)
    assert not any(any(flow(each, grey * 0, grey * 0)[1]) for each in (engine, reference))


@pytest.mark.parametrize(
    ("name", "size", "counts"),
    [
        ("short_range", (96, 80), (1, 2)),
        ("short_range", (32, 96), (1,)),
        ("full_range", (160, 96), (1, 2)),
        ("full_range", (64, 480), (1,)),
        ("mesh", (192, 192), (1, 5, 9)),
    ],
)
def test_face_networks_agree_for_any_view_and_batch(runtime, engine, clip, name, size, counts):
    places = [Pose(88 + n + 70j, 100 + 3 * n) for n in range(9)]
    for image, count in zip(clip[::30], counts, strict=False):
        answers = []
        for each in (engine, runtime.engine()):
            each.set_image(as_picture(image))
            answers.append(each.run_network(name, places[:count], size, background=True)())
        assert len(answers[0]) == count
        for ours, reference in zip(*answers, strict=True):
            for a, b in zip(ours, reference, strict=True):
                assert np.linalg.norm(a - b) < 0.03 * np.linalg.norm(b)


@given(st.integers(1, MAX_SIDE), st.integers(1, MAX_SIDE))
def test_every_view_fits_its_detectors_canvas(width, height):
    for view in views_of(width, height):
        assert max(view.size) <= min(LARGEST_INPUTS[view.detector])


@pytest.mark.parametrize("scene", LONG_SCENES, ids=str)
def test_the_engines_agree_on_every_kind_of_picture_and_size(torch_runtime, clip, scene):
    assert (
        compare_devices(torch_runtime, scene._replace(frames=18), clip, DEFAULT_MODEL).fault == ""
    )


def test_the_whole_pipeline_agrees_in_half_precision(runtime, device, clip):
    def frame(n):
        """One face jumps, so that flow loses it. The camera turns grey, and then fails."""
        places = [(0, 20, 1), (180 + 22 * (n > 20), 20, 1), (380, 0, 2.2)]
        image = scene((720, 300), *((clip[n + 30 * k], *p) for k, p in enumerate(places)))
        if n >= 55:
            return [image * 0, image * 0 + 255, (noise > 0.5).astype(np.uint8) * 255][n - 55]
        return image if n < 45 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)

    noise = np.random.default_rng(0).random((300, 720))
    ours, reference = (
        [
            f
            for result in play(SpeakingDetector(runtime=r), map(frame, range(58)))
            for f in result.faces
        ]
        for r in (TorchRuntime(device), runtime)
    )
    assert {face.speaking for face in reference} == {True, False}
    assert [face.id for face in ours] == [face.id for face in reference]
    pairs = list(zip(ours, reference, strict=True))
    assert np.mean([a.state == b.state for a, b in pairs]) > 0.98
    assert np.mean([abs(a.probability - b.probability) for a, b in pairs]) < 0.02
    assert max(np.abs(np.subtract(a.box, b.box)).max() for a, b in pairs) <= 4


def test_the_devices_programs_mix_in_no_tensor_of_the_host(clip_path):
    """The meta device holds no values, so reading one, or mixing in a host tensor, raises."""
    runtime = TorchRuntime("meta")
    engine = runtime.engine()
    engine.set_model(runtime.load_model(DEFAULT_MODEL))
    places = torch.empty(2, 2, dtype=torch.complex64, device="meta")
    slots, intervals = places.real[:, 0].long(), places.real[:, :1]
    with torch.no_grad():
        points = places.repeat(1, 3)
        assert engine._flow(slots, places, points, points)[0].shape == points.shape
        assert engine._read(slots, places, intervals)[0].shape == (2, 11)
        for name in runtime.faces:
            assert engine._run_network(name, places, places.real.long())[0].device.type == "meta"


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
    assert (detector.device, detector.gpu_fault) == ("cuda", "")


def test_auto_takes_the_gpu_when_torch_has_one():
    assert resolve_device("auto") == ("cuda" if torch.cuda.is_available() else "cpu")


def test_both_engines_follow_a_pan_of_a_camera_on_its_side(torch_runtime, runtime, clip):
    rooms = (scene((400, 160), (clip[n], 20 + 15 * max(n - 66, 0), 0, 1)) for n in range(56, 76))
    images = [np.rot90(room).copy() for room in rooms]
    ours, theirs = (
        play(SpeakingDetector(Settings(rotate=90), each), images)[-1].faces
        for each in (torch_runtime, runtime)
    )
    assert [(face.id, face.speaking) for face in ours + theirs] == [(1, True)] * 2
    assert ours[0].box == pytest.approx(theirs[0].box, abs=2)
