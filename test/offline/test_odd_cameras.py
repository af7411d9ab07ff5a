"""Bags of the demo clip from cameras whose stamps are wrong, or that repeat themselves."""

import numpy as np
import pytest

from support.cameras import with_noise
from support.drivers import FPS, START, USELESS_STAMPS, Replay, camera, record, resent
from vvad_ros.offline.checking.check import check
from vvad_ros.offline.run import Outputs, run


@pytest.fixture
def replay(tmp_path):
    return lambda rows, **settings: Replay(record(tmp_path / "bag", rows), **settings)


@pytest.mark.parametrize("fault", USELESS_STAMPS)
def test_useless_stamps_give_way_to_the_times_of_recording(replay, clip, fault):
    played = replay(camera(clip, USELESS_STAMPS[fault]))
    played.assert_right()
    assert played.times == pytest.approx(np.arange(120) / FPS, abs=1e-5)
    (warning,) = played.warnings
    assert "timed by when they arrived" in warning


@pytest.mark.parametrize(
    "stamp",
    [lambda t: t, lambda t: 0 if 1.0 < t < 1.1 else 70 + t, lambda t: 70 + min(t, 2.0)],
    ids=["the first is zero", "a few are zero", "it sticks half-way"],
)
def test_stamps_that_fail_for_a_while_are_bridged(replay, clip, stamp):
    assert replay(camera(clip, stamp)).times == pytest.approx(np.arange(120) / FPS, abs=1e-5)


@pytest.mark.parametrize("speed", [0.1, 0.5, 3, 1000])
def test_sound_stamps_are_kept_at_any_speed_of_recording(replay, clip, speed):
    rows = [(topic, START + (time - START) / speed, image) for topic, time, image in camera(clip)]
    played = replay(rows)
    assert played.times == pytest.approx(np.arange(120) / FPS, abs=1e-5)
    assert not played.warnings


@pytest.mark.parametrize("fault", ["constant", "whole seconds"])
def test_when_the_times_of_recording_are_as_useless(replay, clip, fault):
    stamp = USELESS_STAMPS[fault]
    rows = [(t, stamp(n / FPS) + n / 1e6, m) for n, (t, _, m) in enumerate(camera(clip, stamp))]
    played = replay(rows, fps=FPS)
    played.assert_right()
    assert ("an assumed rate" in played.warnings[0]) == (fault == "constant")


def test_with_constant_stamps_a_listener_fails_a_talkers_check(clip, tmp_path):
    listening = with_noise((clip[:50] + clip[49::-1]) * 2)[:120]
    talker, listener = (
        record(tmp_path / name, camera(images, USELESS_STAMPS["constant"]))
        for name, images in (("talker", clip), ("listener", listening))
    )
    check(talker, tmp_path / "expected.csv", update=True)
    run([talker], Outputs(bag=tmp_path / "expected"))
    for expected in (tmp_path / "expected.csv", tmp_path / "expected"):
        assert not check(talker, expected).differences
        assert check(listener, expected).differences


def test_a_resent_message_is_read_once(replay, clip, tmp_path):
    played = replay(resent(camera(clip)))
    assert played.results == Replay(record(tmp_path / "clean", camera(clip))).results
    assert not played.warnings


def test_a_picture_that_is_resent_with_new_stamps_is_not_still_lips(replay, clip):
    """The driver's timer runs at 30 Hz, and its sensor at 10."""
    replay(camera([clip[n - n % 3] for n in range(120)])).assert_right()


@pytest.mark.parametrize("kind", ["new stamps", "one message", "four buffers"])
def test_a_frozen_camera_is_cant_tell_until_it_thaws(replay, clip, kind):
    stale = (clip[76:80] * 15) if kind == "four buffers" else [clip[79]] * 60
    rows = camera(clip[:80] + stale + clip[80:])
    if kind == "one message":
        rows[80:140] = [(topic, time, rows[79][2]) for topic, time, _ in rows[80:140]]
    played = replay(rows)
    assert played.ids == {1}
    assert played.share("observable", 3.2, 4.6) == 0
    assert played.share("speaking", 5, 5.5) > 0.8
    (warning,) = played.warnings
    assert "the camera is frozen" in warning


def test_a_still_person_before_a_working_camera_is_silent(replay, clip):
    played = replay(camera(with_noise([clip[20]] * 60)))
    assert (played.share("observable", 0.1), played.share("speaking")) == (1, 0)
    assert not played.warnings


def test_of_two_cameras_on_one_topic_the_first_is_read(replay, clip):
    other = camera([image[:, ::-1] for image in clip[::-1]], delay=0.01, name="rear")
    played = replay(camera(clip) + other)
    assert played.share("speaking", 0.3, 1.6) == 0
    assert played.share("speaking", 2.3, 3.5) > 0.85
    assert "mixes the cameras 'camera' and 'rear'" in played.warnings[0]


def test_a_camera_that_counts_in_its_frame_id_is_one_camera(replay, clip):
    rows = camera(clip)
    for number, (*_, image) in enumerate(rows):
        image.header.frame_id = str(number)
    assert len(replay(rows).times) == 120
