"""When the detectors and the mesh run: soon enough, and no more than they must."""

from collections import Counter

import numpy as np
import pytest

from support.scenes import moved, play, scene
from vvad_ros.core.geometry import Pose
from vvad_ros.detector import SpeakingDetector
from vvad_ros.faces import detection
from vvad_ros.faces.fitting import FaceFitter
from vvad_ros.runtime.cpu import CpuEngine
from vvad_ros.settings import Settings

FACE = 44  # the demo clip's, in pixels


@pytest.fixture
def scans(monkeypatch):
    """Counts the pictures that each network is really shown, by their width."""
    counts, scan = Counter(), CpuEngine.run_network

    def counted(engine, network, places, size, beside):
        counts[network, size[0]] += len(places)
        return scan(engine, network, places, size, beside)

    monkeypatch.setattr(CpuEngine, "run_network", counted)
    return counts


@pytest.mark.parametrize(
    ("size", "share", "fps", "limit"),
    [
        ((640, 480), 0.45, 30, 0.5),
        ((640, 480), 0.1, 30, 0.5),
        ((640, 480), 0.1, 10, 0.5),
        ((640, 480), 0.05, 25, 1),
        ((1280, 720), 0.1, 60, 0.5),
        ((1280, 720), 0.035, 30, 1),
        ((360, 640), 0.1, 15, 0.5),
    ],
)
@pytest.mark.parametrize("present", [0, 1])
def test_a_newcomer_is_reported_in_time_whenever_it_comes(
    runtime, clip, size, share, fps, limit, present
):
    scale = share * size[0] / FACE
    head = clip[0][20:105, 35:110]
    others = [(head, 0, size[1] - 130, 1.5)] * present
    before = scene(size, *others)
    after = scene(size, *others, (head, round((size[0] - 75 * scale) * 0.9), 0, scale))
    for arrival in range(fps * present + 1, fps * (present + 1) + 1, 1 + fps // 10):
        images = [before] * arrival + [after] * int(limit * fps + 1)
        faces = play(SpeakingDetector(runtime=runtime), images, fps=fps)[-1].faces
        assert len(faces) == present + 1, arrival


def test_the_detector_looks_only_where_the_scene_changes(detector, clip, scans):
    def pixels(images, start):
        scans.clear()
        play(detector, images, start)
        return sum(key[1] * count for key, count in scans.items() if key[0] == "full_range")

    still = scene((640, 480), (clip[0], 0, 0, 2))
    blinking = [
        scene((640, 480), (clip[0], 0, 0, 2), (clip[0][:20, :20] // n, 600, 440, 2)) for n in (1, 9)
    ]
    everywhere = pixels([still] * 30, 0)
    assert pixels([still] * 15, 1) == 0
    assert 0 < pixels([blinking[n // 10 % 2] for n in range(28)], 1.5) < 0.4 * everywhere
    assert pixels([blinking[0]] * 45, 2.5) >= 0.5 * everywhere  # for a face that was missed


def crowd(clip, count, number):
    return scene(
        (1280, 720),
        *((clip[(number + 9 * k) % 120], k % 4 * 320, k // 4 * 360, 2.2) for k in range(count)),
    )


def test_a_crowd_shares_its_fits_and_a_full_one_is_spared_the_fine_view(detector, clip, scans):
    play(detector, [crowd(clip, 8, 0)])
    scans.clear()
    results = play(detector, (crowd(clip, 8, n) for n in range(1, 61)), start=1 / 30)
    assert all(sum(face.observable for face in result.faces) == 8 for result in results)
    assert 12 <= scans["mesh", 192] <= 20
    assert (scans["full_range", 352], scans["full_range", 160]) == (0, 2)


def test_a_larger_newcomer_still_takes_a_place_in_a_full_crowd(runtime, clip):
    detector, small = SpeakingDetector(Settings(max_faces=1), runtime), (clip[0], 0, 0, 1)
    rooms = [scene((1280, 720), small)] * 5 + [
        scene((1280, 720), small, (clip[0], 600, 0, 1.4))
    ] * 30
    results = play(detector, rooms)
    assert [result.faces[0].id for result in (results[0], results[-1])] == [1, 2]


def test_a_head_that_moves_is_fitted_more_often_than_a_still_one(detector, clip, scans):
    fits = []
    for sway in (0, 12):
        detector.reset()
        scans.clear()
        play(detector, (moved(clip[0], sway * np.sin(n / 5)) for n in range(120)))
        fits.append(scans["mesh", 192])
    assert fits[0] <= 10
    assert fits[1] >= 14


def test_a_weak_find_that_was_no_face_is_not_fitted_in_every_pass(detector, clip, monkeypatch):
    """A lamp is added to each pass's real detections, in an empty corner."""
    lamp, read, fit = Pose(560 + 400j, 80), detection._read, FaceFitter.fit
    checks = []

    def with_lamp(*outputs):
        return [*read(*outputs), detection.Detection(-0.5, lamp, lamp)]

    def counted(fitter, square, is_new=False):
        checks.append(square == lamp)
        return fit(fitter, square, is_new)

    monkeypatch.setattr(detection, "_read", with_lamp)
    monkeypatch.setattr(FaceFitter, "fit", counted)
    results = play(detector, (scene((640, 480), (image, 0, 0, 2)) for image in clip[:90]))
    assert all(len(result.faces) == 1 for result in results)
    assert sum(checks) == 1
