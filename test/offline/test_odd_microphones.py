"""Bags of the demo clip and a sentence that starts when the man does, from faulty microphones."""

import numpy as np
import pytest

from support.drivers import START, USELESS_STAMPS, Replay, camera, microphone, record, resent
from support.sounds import CANCELLING, DEAD, speech
from vvad_ros.datasets.label import label
from vvad_ros.errors import VvadError
from vvad_ros.settings import FusionSettings, InputSettings, Setup

SOUND = speech(1.85, 4)


@pytest.fixture
def replay(tmp_path, clip):
    def play(sound, images=None, **settings):
        return Replay(record(tmp_path / "bag", (images or camera(clip)) + sound), True, **settings)

    return play


def assert_heard(played):
    played.assert_right()
    assert played.share("uses_audio", 0.2) == 1
    assert played.share("off_screen") == 0


@pytest.mark.parametrize("fault", DEAD)
def test_a_dead_microphone_rests_on_video(replay, fault):
    played = replay(microphone(DEAD[fault](SOUND)))
    played.assert_right()
    assert played.share("uses_audio", 0.8) == 0
    (warning,) = played.warnings
    assert "muted or stuck" in warning


def test_a_muted_microphone_with_coarse_stamps_is_not_taken_to_be_resending(replay):
    played = replay(microphone(SOUND * 0, USELESS_STAMPS["whole seconds"]))
    played.assert_right()
    assert any("muted or stuck" in warning for warning in played.warnings)


def test_a_microphone_that_is_muted_in_mid_sentence_leaves_no_gap(replay):
    played = replay(microphone(SOUND * (np.arange(len(SOUND)) < 2.6 * 16_000)))
    assert played.share("speaking", 2.3, 3.5) > 0.9
    assert (played.share("uses_audio", 0.2, 2.6), played.share("uses_audio", 3)) == (1, 0)


@pytest.mark.parametrize("fault", CANCELLING)
def test_channels_that_would_spoil_the_mix_do_not(replay, fault):
    played = replay(microphone(CANCELLING[fault](SOUND)))
    assert_heard(played)
    assert not played.warnings


@pytest.mark.parametrize("noise", [1e-3, 1e-4, 4e-5])
def test_a_quiet_room_still_silences_moving_lips(replay, noise):
    room = np.round(np.random.default_rng(0).normal(0, noise, len(SOUND)) * 2**15) / 2**15
    played = replay(microphone(room))
    assert (played.share("uses_audio", 0.2), played.share("speaking") < 0.05) == (1, True)


@pytest.mark.parametrize("lead", [0.6, 1.5, -1.5, 30, -3600, -START + 100])
@pytest.mark.parametrize("size", [320, 8000])
def test_a_microphone_on_another_clock_is_lined_up(replay, lead, size):
    played = replay(microphone(SOUND, lambda t: START + t + lead + 0.5 * (size > 320), size=size))
    played.assert_right()
    assert played.share("uses_audio", 0.6) == 1
    assert played.share("off_screen") == 0
    assert "lined up by when they arrived" in played.warnings[0]


def test_a_clock_that_is_set_in_mid_recording_is_followed(replay):
    played = replay(microphone(SOUND, lambda t: START + t + 500 * (t > 1)))
    played.assert_right()
    assert played.share("uses_audio", 2) == 1


@pytest.mark.parametrize("fault", ["constant", "whole seconds", "milliseconds as seconds"])
def test_useless_stamps_on_the_sound_or_on_both(replay, clip, fault):
    stamp = USELESS_STAMPS[fault]
    played = replay(microphone(SOUND, stamp), camera(clip, stamp))
    assert_heard(played)
    assert any("the sound's stamps" in warning for warning in played.warnings)


@pytest.mark.parametrize("truth", ["delay", "clock"])
@pytest.mark.parametrize("late", ["camera", "microphone"])
def test_what_may_be_a_delay_or_a_clock_silences_no_one(replay, clip, late, truth):
    odd = {"delay": 0.7} if truth == "delay" else {"stamp": lambda t: START + t - 0.7}
    images = camera(clip, **odd if late == "camera" else {})
    played = replay(microphone(SOUND, **odd if late == "microphone" else {}), images)
    played.assert_right()
    assert played.share("off_screen") < 0.05
    assert "set audio_offset" in played.warnings[0]


def test_the_usual_delays_and_long_pieces_are_no_fault(replay, clip):
    played = replay(microphone(SOUND, size=16_000), camera(clip, delay=0.2))
    assert_heard(played)
    assert not played.warnings


@pytest.mark.parametrize("lead", [0.6, 1.5, -1.5])
def test_an_offset_that_the_user_sets_is_not_applied_twice(replay, lead):
    played = replay(microphone(SOUND, lambda t: START + t + lead), audio_offset=-lead)
    assert_heard(played)
    assert not played.warnings


def test_resent_sound_is_heard_once(replay):
    assert_heard(replay(resent(microphone(SOUND), 2)))


@pytest.mark.parametrize("given", ["", "f32le, 16000, 1", "F32LE,4000,1"])
def test_bare_bytes_need_their_format_and_rest_on_video_without_it(replay, given):
    played = replay(microphone(SOUND, stamp=None, info=False), audio_format=given)
    played.assert_right()
    assert played.share("uses_audio", 1) == ("16000" in given)
    cause = {"": "set audio_format", "F32LE,4000,1": "check its sample rate"}.get(given)
    assert cause in played.warnings[0] if cause else not played.warnings


@pytest.mark.parametrize("text", ["wav", "S16LE", "S16LE,16k,1", "S17LE,16000,1"])
def test_a_wrong_format_is_refused(text):
    with pytest.raises(VvadError, match="audio_format is"):
        InputSettings(audio_format=text)


def test_labels_are_not_made_from_sound_that_may_be_out_of_step(clip, tmp_path):
    early, listening = microphone(SOUND, lambda t: START + t - 0.7), (clip[:50] + clip[48::-1]) * 2
    bag = record(tmp_path / "listener", camera(listening[:120]) + early)
    (error,) = label([bag], tmp_path / "refused").errors
    assert "0.7 s out of step" in str(error)
    bag = record(tmp_path / "talker", camera(clip) + early)
    for offset in (0, 0.7):  # found from the lips, or set
        setup = Setup(fusion=FusionSettings(audio_offset=offset))
        (labelled,) = label([bag], tmp_path / f"site {offset}", setup).clips
        assert labelled.speech[0][0] == pytest.approx(1.85, abs=0.15)
