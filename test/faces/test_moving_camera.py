"""A camera that pans, shakes and lies on its side, and people who come, go and cross."""

import cv2
import numpy as np
import pytest

from support.cameras import with_noise
from support.scenes import LISTENING, TALKING, ids, moved, play, share_speaking
from vvad_ros.core.pictures import as_picture
from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import VvadError
from vvad_ros.faces.camera_motion import CameraMotion
from vvad_ros.faces.tracker import FaceTracker
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.settings import Settings

PIXELS_A_DEGREE = 640 / 70
HEAD = np.s_[12:112, 38:122]  # of the demo clip


def wall(width, seed=0, height=360):
    cells = np.random.default_rng(seed).integers(50, 200, (height // 30, width // 30, 3), np.uint8)
    return cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC)


def peopled(room, *people):
    """Each is an image of a head, and where its left edge is."""
    room = room.copy()
    for head, x in people:
        room[100:250, round(x) : round(x) + 126] = cv2.resize(head, (126, 150))
    return room


def stranger(head):
    """The demo clip has one face, so this one is darker, bearded and lit from the other side."""
    height, width = head.shape[:2]
    light = np.linspace(1.25, 0.55, height)[:, None] * np.linspace(0.75, 1.15, width)
    return (head[:, ::-1] * light[..., None] * (1.0, 0.85, 0.7)).clip(0, 255).astype(np.uint8)


def filmed(room, left, blur=0):
    """640 pixels of it, smeared by the pan during the exposure."""
    view = room[:, round(left) : round(left) + 640]
    return cv2.blur(view, (max(1, round(abs(blur))), 1))


def panned(clip, lefts, x):
    room, steps = wall(1920), np.diff(lefts, prepend=lefts[0])
    scenes = (peopled(room, (image[HEAD], x)) for image in clip)
    return [filmed(*view) for view in zip(scenes, lefts, steps / 2, strict=False)]


@pytest.mark.parametrize("degrees_a_second", [40, 100, 200])
def test_a_pan_in_mid_sentence_keeps_one_id_and_one_turn(detector, clip, degrees_a_second):
    step = degrees_a_second * PIXELS_A_DEGREE / 30
    lefts = 300 + np.clip((np.arange(120) - 75) * step, 0, 360)
    results, fuser = play(detector, panned(clip, lefts, 730)), Fuser()
    turns = [turn for n, seen in enumerate(results) for turn in fuser.see(seen, n / 30).turns]
    assert (ids(results), [turn.speaker for turn in turns]) == ({1}, [1])
    assert not any(seen.observable and not seen.speaking for seen in results[TALKING])
    assert results[-1].faces[0].box.x < 150


def test_lips_that_a_pan_smears_are_cant_tell(detector, clip):
    lefts = 300 + np.clip((np.arange(45) - 20) * 60, 0, 360)
    results = play(detector, panned(clip, lefts, 730))
    assert not any(seen.observable for seen in results[22:26])
    assert (ids(results), results[-1].observable, share_speaking(results[26:])) == ({1}, True, 0)


def test_someone_whom_a_turn_takes_out_of_view_and_back_keeps_their_id(detector, clip):
    lefts = np.interp(np.arange(70), [10, 24, 34, 48], [300, 900, 900, 300])
    results = play(detector, panned(clip, lefts, 500))
    assert (results[9].observable, results[29].faces, results[55].observable) == (True, (), True)
    assert ids(results) == {1}


@pytest.mark.parametrize("start", [16, 20, 24])
def test_what_a_turn_brings_into_view_is_found_at_once(detector, clip, start):
    lefts = np.clip((np.arange(start + 14) - start) * 30, 0, 300)
    assert play(detector, with_noise(panned(clip, lefts, 780)))[-1].faces


def shifts(images):
    motion = CameraMotion()
    return [motion.see(as_picture(image)) or motion.shift() for image in images][1:]


def test_the_scenes_shift_is_measured_in_pixels():
    room = wall(1920)
    found = shifts(moved(filmed(room, 300), x, y) for x, y in [(0, 0), (60, 0), (40, -25)])
    assert found == pytest.approx([60, -20 - 25j], abs=4)


def test_a_blank_wall_a_cut_and_someone_large_who_crosses_do_not_move_the_camera(clip):
    assert not any(shifts([clip[9], np.full_like(clip[9], 90), clip[9]]))
    assert not any(shifts(with_noise([np.full((360, 640, 3), 120, np.uint8)] * 5)))
    assert not any(shifts([wall(640), np.full((360, 640, 3), 90, np.uint8), wall(640, seed=2)]))
    room, coat, images = wall(640), wall(330, seed=1), []
    for x in range(0, 300, 30):
        images.append(room.copy())
        images[-1][:, x : x + 330] = coat
    assert not any(shifts(images))


@pytest.mark.parametrize("returns", [True, False])
def test_a_vacated_place_gives_its_id_only_to_the_one_who_left(detector, clip, returns):
    room, heads = wall(640), [image[HEAD] for image in clip[:50]]
    later = heads[15:] if returns else list(map(stranger, heads[15:]))
    images = [peopled(room, (head, 250)) for head in heads[:15]] + with_noise([room] * 30)
    results = play(detector, images + [peopled(room, (head, 250)) for head in later])
    readable = [face.id for seen in results[45:] for face in seen.faces if face.observable]
    assert set(readable) == ({1} if returns else {2})
    assert len(results[-1].faces) == 1


@pytest.mark.parametrize("front", [0, 1])
@pytest.mark.parametrize("speeds", [(5, -5), (0, -8)])
def test_two_people_who_cross_keep_their_ids(detector, clip, speeds, front):
    room, images = wall(640), []
    for n in range(100):
        head = clip[min(n, 99 - n)][HEAD]
        people = zip(
            (head, stranger(head)), np.clip(257 + np.multiply(speeds, n - 50), 30, 490), strict=True
        )
        images.append(peopled(room, *list(people)[:: 1 if front else -1]))
    results = play(detector, images)
    before, after = (sorted(results[n].faces, key=lambda face: face.box.x) for n in (15, -1))
    assert len(before) == 2 and all(face.observable for face in after)
    assert [face.id for face in after] == [face.id for face in before[::-1]]


def test_the_flow_goes_on_where_the_mesh_gives_up_on_a_profile(runtime, shared):
    capture = cv2.VideoCapture(str(shared / "corpus/conversations/022.mp4"))
    tracker, profiles = FaceTracker(runtime.engine()), []
    for number in range(420):
        faces = tracker.update(capture.read()[1], number / 24, Settings())
        profiles += [face.visible for face in faces if face.track.fit and face.track.fit.rough]
    assert tracker.next_id == 4
    assert len(profiles) > 150 and np.mean(profiles) > 0.75


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_a_camera_on_its_side_gives_boxes_in_its_own_pixels(runtime, clip, rotate):
    upright = [peopled(wall(640), (image[HEAD], 400)) for image in clip]
    images = [np.rot90(image, rotate // 90) for image in upright]
    results = play(SpeakingDetector(Settings(rotate=rotate), runtime), images)
    assert ids(results) == {1}
    assert (share_speaking(results[LISTENING]), share_speaking(results[TALKING]) > 0.85) == (
        0,
        True,
    )
    covered = np.zeros((2, *upright[0].shape[:2]), bool)
    plain = play(SpeakingDetector(runtime=runtime), upright[:10])
    for mask, seen, turns in ((covered[0], plain, 0), (covered[1], results, rotate // 90)):
        x, y, width, height = seen[9].faces[0].box
        np.rot90(mask, turns)[y : y + height, x : x + width] = True
    assert covered.all(axis=0).sum() > 0.8 * covered.any(axis=0).sum()


def test_a_newcomer_is_found_by_a_camera_on_its_side(runtime, clip):
    rooms = [[(clip[0][HEAD], 20)] + [(clip[9][HEAD], 480)] * (n > 35) for n in range(55)]
    images = with_noise(np.rot90(peopled(wall(640), *people)).copy() for people in rooms)
    assert ids(play(SpeakingDetector(Settings(rotate=90), runtime), images)) == {1, 2}


def test_only_right_angles_are_accepted():
    with pytest.raises(VvadError, match="0, 90, 180 or 270"):
        Settings(rotate=45)
