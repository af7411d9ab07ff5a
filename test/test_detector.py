import subprocess
import sys
import threading
import time
import weakref

import cv2
import numpy as np
import pytest

from support.scenes import LISTENING, TALKING, audience, ids, moved, play, scene, share_speaking
from vvad_ros.core.pictures import open_image
from vvad_ros.datasets.corpus import read_corpus
from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import VvadError
from vvad_ros.faces.tracker import FaceTracker
from vvad_ros.settings import Settings


@pytest.mark.parametrize(
    "look",
    [
        lambda image: image,
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: image[..., 1:2].astype(">u2") * 4,
        lambda image: image[:, ::-1, ::-1],
        lambda image: image // 4,
        lambda image: moved(image, degrees=25),
        lambda image: cv2.resize(image, None, fx=7, fy=7),
        lambda image: scene((1280, 720), (image, 1050, 520, 1)),
    ],
    ids=["plain", "grey", "bgra", "10-bit", "mirrored-view", "dim", "rolled", "near", "far"],
)
def test_tells_talking_from_listening(detector, clip, look):
    results = play(detector, map(look, clip))
    assert ids(results) == {1}
    assert share_speaking(results[LISTENING]) == 0
    assert share_speaking(results[TALKING]) > 0.85


@pytest.mark.parametrize("fps", [10, 15, 24, 60])
def test_any_frame_rate_with_jitter_and_gaps(detector, clip, fps):
    random = np.random.default_rng(fps)
    times = np.arange(0, 3.9, 1 / fps)
    times = (times + random.uniform(0, 0.3 / fps, len(times)))[random.random(len(times)) > 0.1]
    flags = np.array([detector.update(clip[round(t * 30)], t).speaking for t in times])
    assert not flags[(times > 0.4) & (times < 1.7)].any()
    assert flags[(times > 2.3) & (times < 3.5)].mean() > 0.8


def test_a_slide_show_is_cant_tell(detector, clip):
    results = play(detector, clip[::15], fps=2)
    assert all(result.faces and not result.observable for result in results)


def test_a_photograph_that_is_waved_about_is_silent(detector, clip):
    for still in (clip[20], clip[75]):
        photo = scene((480, 360), (still, 100, 60, 1.5))
        phases = np.arange(90) / 4
        detector.reset()
        results = play(
            detector,
            (moved(photo, 30 * np.sin(p), 12 * np.sin(1.7 * p), 8 * np.sin(p / 2)) for p in phases),
        )
        assert all(result.observable for result in results[1:])
        assert share_speaking(results) == 0


@pytest.mark.parametrize(
    "cover",
    [
        lambda image, x, y: cv2.ellipse(image, (x, y), (17, 10), 0, 0, 360, (110, 130, 170), -1),
        lambda image, x, y: cv2.rectangle(
            image, (x - 19, y - 7), (x + 19, y + 14), (225, 200, 170), -1
        ),
        lambda image, x, y: cv2.rectangle(
            image, (x - 16, y - 6), (x + 16, y + 9), (15, 15, 15), -1
        ),
    ],
    ids=["hand", "mask", "scarf"],
)
def test_a_covered_mouth_is_cant_tell_until_it_is_uncovered(detector, runtime, clip, cover):
    tracker, images = FaceTracker(runtime.engine()), []
    for number, image in enumerate(clip):
        lip = tracker.update(image, number / 30, Settings())[0].track.pose.origin
        covered = cover(image.copy(), round(lip.real), round(lip.imag) + 2)
        images.append(covered if 20 <= number < 75 else image)
    results = play(detector, images)
    assert all(result.observable for result in results[1:20] + results[85:])
    assert all(result.faces and not result.observable for result in results[23:75])
    assert share_speaking(results[85:105]) > 0.8


def test_a_mouth_that_the_images_edge_cuts_is_cant_tell(detector, runtime, clip):
    lip = FaceTracker(runtime.engine()).update(clip[0], 0, Settings())[0].track.pose.origin
    slid = [moved(clip[0], y=min(3 * n, 141 - lip.imag)) for n in range(30)]
    results = play(detector, slid)
    assert results[10].observable
    assert [face.state for face in results[-1].faces] == ["can't tell"]


def test_each_face_has_its_own_answer_and_keeps_its_id_when_another_leaves(detector, clip):
    def frame(n):
        listener = [(clip[n % 50], 20, 100, 1.8)] if n < 40 else []
        return scene((640, 480), *listener, (clip[min(55 + n, 119)], 420, 150, 1))

    results = play(detector, map(frame, range(110)))
    listener, talker = sorted(results[30].faces, key=lambda face: face.box.x)
    assert (listener.state, talker.state) == ("silent", "speaking")
    assert listener.box.width > 1.5 * talker.box.width
    assert {f.id: f.state for f in results[50].faces}[listener.id] == "can't tell"
    assert [face.id for face in results[-1].faces] == [talker.id]


def test_a_newcomer_is_found_promptly_and_gets_a_new_id(detector, clip):
    room, empty = scene((640, 480), (clip[0], 300, 200, 1.5)), scene((640, 480))
    results = play(detector, [room] * 5 + [empty] * 70 + [room] * 16)
    assert (ids(results[:5]), ids(results[70:75]), ids(results[-1:])) == ({1}, set(), {2})


def test_a_face_that_is_hidden_for_a_moment_keeps_its_id(detector, clip):
    results = play(detector, clip[:10] + [np.full_like(clip[0], 90)] * 20 + clip[30:45])
    assert ids(results) == {1}
    assert not any(result.observable for result in results[11:30])
    assert results[-1].observable


def test_the_cap_keeps_the_largest_faces(runtime, clip):
    room = scene((700, 300), (clip[0], 0, 0, 1), (clip[0], 180, 0, 1.6), (clip[0], 470, 0, 1.3))
    (*_, result) = play(SpeakingDetector(Settings(max_faces=2), runtime), [room] * 30)
    assert len(result.faces) == 2
    assert min(face.box.x for face in result.faces) > 180


@pytest.mark.parametrize("restart", [0.0, 500.0], ids=["back", "far ahead"])
def test_a_jump_in_time_starts_afresh(detector, clip, restart):
    first, second = play(detector, clip[:90], start=100), play(detector, clip[:90], start=restart)
    assert (ids(first), ids(second)) == ({1}, {2})
    assert [r.probability for r in second] == [r.probability for r in first]


def test_a_constant_stamp_counts_as_a_steady_rate(detector, clip):
    assert share_speaking([detector.update(image, 0.0) for image in clip][TALKING]) > 0.85


def test_a_change_of_size_starts_afresh(detector, clip):
    results = play(detector, [clip[0]] * 3 + [cv2.resize(clip[0], None, fx=2, fy=2)] * 3)
    assert (ids(results[:3]), ids(results[3:])) == ({1}, {2})


def test_the_callers_buffer_is_not_kept(detector, runtime, clip):
    grey = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in clip[50:80]]
    buffer = np.empty_like(grey[0])
    reused = play(detector, (np.positive(image, out=buffer) for image in grey))
    assert reused == play(SpeakingDetector(runtime=runtime), grey)
    last = grey[0].copy()
    alive = weakref.ref(last)
    detector.update(last, 1.0)
    del last
    assert alive() is None


def test_the_answers_do_not_depend_on_the_pace(detector, runtime, clip):
    def slowly(images):
        for image in images:
            time.sleep(0.01)
            yield image

    room = [
        scene((400, 200), (clip[n], 0, 0, 1), *[(clip[n], 200, 9, 1)] * (n > 60))
        for n in range(50, 90)
    ]
    hurried = play(detector, room)
    assert ids(hurried) == {1, 2}
    assert hurried == play(SpeakingDetector(runtime=runtime), slowly(room))


def test_a_detector_that_is_dropped_leaves_no_thread(runtime, clip):
    before, detector = set(threading.enumerate()), SpeakingDetector(runtime=runtime)
    play(detector, clip[:20])
    (helper,) = set(threading.enumerate()) - before
    del detector
    helper.join(10)
    assert not helper.is_alive()


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000, 3), (3000, 1), (480, 640, 3)])
def test_noise_of_any_shape_holds_no_face(detector, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert not ids(play(detector, [noise] * 3))


@pytest.mark.parametrize(
    ("image", "time", "cause"),
    [
        (None, 1, "NumPy array"),
        (np.zeros((3, 48, 64), np.uint8), 1, "channels last"),
        (np.zeros((48, 64), np.float32), 1, "uint8 or uint16"),
        (np.zeros((0, 64), np.uint8), 1, "empty"),
        (np.zeros((1, 9000), np.uint8), 1, "over the limit"),
        (np.zeros((48, 64), np.uint8), float("nan"), "finite"),
    ],
)
def test_bad_input_is_named_and_loses_no_track(detector, clip, image, time, cause):
    detector.update(clip[0], 0)
    with pytest.raises(VvadError, match=cause):
        detector.update(image, time)
    assert [(face.id, face.observable) for face in detector.update(clip[1], 0.04).faces] == [
        (1, True)
    ]


@pytest.mark.parametrize("time", [0.0, 500.0], ids=["in step", "after a jump"])
def test_a_jpeg_that_is_refused_when_it_is_decoded_leaves_no_trace(detector, runtime, clip, time):
    jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in clip[40:90]]
    results = []
    for number, data in enumerate(jpegs):
        table = data.index(b"\xff\xc4") + 4
        with pytest.raises(VvadError, match="corrupt"):
            corrupt = open_image(data[:table] + b"\xff" * 20 + data[table + 20 :])
            detector.update(corrupt, time + number / 30 - 0.005)
        results.append(detector.update(open_image(data), number / 30))
    assert results == play(SpeakingDetector(runtime=runtime), map(open_image, jpegs))


def test_an_image_that_is_given_again_with_its_stamp_takes_no_time(detector, runtime, clip):
    thrice = [[detector.update(i, n / 30) for _ in range(3)] for n, i in enumerate(clip)]
    assert thrice == [[result] * 3 for result in play(SpeakingDetector(runtime=runtime), clip)]
    assert not detector.frozen
    assert not [detector.update(clip[-1], 119 / 30) for _ in range(60)][-1].observable
    assert detector.frozen


def test_lips_that_move_in_a_scene_that_is_otherwise_the_same_are_no_repeat(detector, clip):
    images = [scene((640, 480), (image[30:110], 200, 140, 1)) for image in clip]
    assert share_speaking(play(detector, images)[TALKING]) > 0.85


def test_only_live_settings_can_be_adjusted(detector):
    detector.adjust(on_threshold=0.95)
    with pytest.raises(VvadError, match="device is fixed"):
        detector.adjust(device="cpu")
    with pytest.raises(VvadError, match="no setting treshold"):
        detector.adjust(treshold=0.5)
    with pytest.raises(VvadError, match="above on_threshold"):
        detector.adjust(off_threshold=0.99)
    with pytest.raises(VvadError, match="does not exist"):
        detector.adjust(on_threshold=0.9, model="nowhere")
    assert detector.settings == Settings(on_threshold=0.95)


def test_the_cpu_path_imports_only_what_it_uses_and_sets_nothing_global(clip_path):
    program = """
import sys, cv2, numpy
threads = cv2.getNumThreads()
from vvad_ros.detector import SpeakingDetector
from vvad_ros.media.encodings import decode
SpeakingDetector().update(numpy.zeros((48, 64), "uint8"), 0)
assert cv2.getNumThreads() == threads
heavy = {"torch", "av", "rosbags", "matplotlib", "PIL", "rclpy", "vvad_ros.training"}
heavy |= {"scipy", "sklearn", "timm"}
print(heavy & set(sys.modules))
"""
    command = ["env", "CUDA_VISIBLE_DEVICES=", sys.executable, "-c", program]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_equal_faces_beyond_the_cap_do_not_take_turns(detector, clip):
    results = play(detector, (audience(image, large=()) for image in clip[:100]))
    assert len(ids(results[30:])) == 8


def test_real_smiles_and_grimaces_are_silent(detector, shared):
    quiet = [c for c in read_corpus(shared / "corpus") if (c.split, c.group) == ("dev", "masked")]
    flags = [detector.update(f.picture, f.time).speaking for c in quiet[::8] for f in c.frames()]
    assert len(flags) > 500
    assert np.mean(flags) < 0.1
