import numpy as np
import pytest

from support.scenes import FPS, LISTENING, TALKING
from vvad_ros.core.pictures import as_picture
from vvad_ros.evaluation.stress import STRESSES, StressContext, waved_photograph
from vvad_ros.media.source import Frame


def apply(stress, images, face_width=50):
    frames = (Frame(n, n / FPS, as_picture(image)) for n, image in enumerate(images))
    return list(stress(frames, StressContext(face_width, np.random.default_rng(0))))


@pytest.mark.parametrize("fps", [10, 15, 30, 60])
def test_a_rate_keeps_each_picture_at_its_time(fps):
    frames = apply(STRESSES[f"{fps} fps"], [np.full((2, 2), n, "u1") for n in range(91)])
    assert np.diff([frame.time for frame in frames]) == pytest.approx([1 / fps] * 3 * fps)
    assert all(abs(frame.image[0, 0] - frame.time * FPS) < 0.51 for frame in frames)


def test_faces_shrink_to_48_pixels(clip):
    assert apply(STRESSES["48-pixel faces"], clip[:1], 96)[0].image.shape == (72, 88, 3)


@pytest.mark.parametrize("name", [name for name in STRESSES if name != "30 fps"])
def test_each_stress_changes_the_recording_and_the_man_is_still_read(name, clip, detector):
    frames = apply(STRESSES[name], clip)
    assert len(frames) != len(clip) or not np.array_equal(frames[9].image, clip[9])
    said = {f.time * FPS: detector.update(f.image, f.time).speaking for f in frames}
    listening, talking = (
        np.mean([flag for n, flag in said.items() if part.start <= n < part.stop])
        for part in (LISTENING, TALKING)
    )
    assert talking > listening + 0.4


def test_a_waved_photograph_of_an_open_mouth_is_seen_and_silent(clip, detector):
    results = [detector.update(f.image, f.time) for f in apply(waved_photograph, clip[62:])]
    assert np.ptp([result.faces[0].box.x for result in results]) > 10
    assert np.mean([result.observable for result in results]) > 0.9
    assert np.mean([result.speaking for result in results]) < 0.05
