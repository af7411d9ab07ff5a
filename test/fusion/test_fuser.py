"""The real face, the real VAD and the shipped fusion model. The man talks from 1.85 s to 4 s."""

import dataclasses

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cameras import with_noise
from support.scenes import TALKING, play, share_speaking
from support.sounds import pieces, speech
from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.detector import SpeakingDetector
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.results import OFF_SCREEN, Box, Face, Speaking, Voice
from vvad_ros.settings import FusionSettings


@pytest.fixture(scope="module")
def talker(runtime, clip):
    return play(SpeakingDetector(runtime=runtime), clip + with_noise([clip[-1]] * 60))


@pytest.fixture(scope="module")
def listener(runtime, clip):
    return play(SpeakingDetector(runtime=runtime), (clip[:50] + clip[49::-1]) * 2)[:180]


def voices(start, seconds=6, delay=0.0):
    detector = VoiceDetector()
    return [
        v for sound in pieces(speech(start, seconds), start=delay) for v in detector.update(sound)
    ]


def fuse(seen, heard, robot=False, **settings):
    fuser = Fuser(FusionSettings(**settings))
    fuser.robot_speaking = robot
    for voice in heard:
        fuser.hear(voice)
    return [fuser.see(result, n / 30) for n, result in enumerate(seen)]


def turns(results):
    return [turn for result in results for turn in result.turns]


def test_a_voice_with_moving_lips_is_one_turn_that_clips_no_word(talker):
    results = fuse(talker, voices(1.85))
    assert share_speaking(results[TALKING]) > 0.85
    assert share_speaking(results[:50] + results[140:]) == 0
    start, end = [turn for turn in turns(results) if turn.speaker == 1]
    assert (start.start, start.end) == (end.start, None)
    assert 1.4 < end.start < 1.85
    assert 4.3 < end.end < 5


def test_a_bystanders_voice_is_off_screen(listener):
    results = fuse(listener, voices(1.85))
    assert share_speaking(results) == 0
    assert all(result.off_screen for result in results[75:115])
    assert not any(result.off_screen for result in results[:55] + results[145:])
    assert [turn.speaker for turn in turns(results)] == [OFF_SCREEN] * 2


def test_silent_mouthing_is_not_speech(talker):
    assert share_speaking(talker[TALKING]) > 0.85
    assert share_speaking(fuse(talker, voices(99))[TALKING]) < 0.1


def test_the_robots_own_voice_is_no_ones_but_a_user_can_talk_over_it(talker, listener):
    assert not turns(fuse(listener, voices(1.85), robot=True))
    over = fuse(talker, voices(0), robot=True)
    assert [result.faces for result in over] == [result.faces for result in talker]
    assert not any(result.uses_audio or result.off_screen for result in over)


def test_when_audio_stops_it_is_the_cameras_answer(talker):
    results = fuse(talker, voices(99, seconds=1))
    assert results[20].uses_audio
    assert [(r.faces, r.uses_video, r.uses_audio) for r in results[50:]] == [
        (r.faces, True, False) for r in talker[50:]
    ]


def test_when_video_stops_the_speaker_keeps_the_turn_but_not_the_next_voice(talker):
    results = fuse(talker[:85] + [Speaking()] * 215, voices(1.85) + voices(0.5, 4, delay=6))
    assert all(r.speaking and r.uses_audio and not r.uses_video for r in results[85:115])
    assert not any(result.faces for result in results[150:])
    assert results[230].off_screen


@pytest.mark.parametrize("ending", ["images stop", "he vanishes", "his mouth is covered"])
def test_an_unseen_speaker_has_a_box_only_while_in_view(runtime, clip, talker, ending):
    boxes = [result.faces[0].box for result in talker]
    later = {
        "images stop": [],
        "he vanishes": with_noise([np.full_like(clip[0], 90)] * 35),
        "his mouth is covered": [
            cv2.rectangle(image.copy(), (x + 2, y + 29), (x + 40, y + 52), (225, 200, 170), -1)
            for image, (x, y, _, _) in zip(clip[85:], boxes[85:], strict=False)
        ],
    }[ending]
    seen = play(SpeakingDetector(runtime=runtime), clip[:85] + later) + [Speaking()] * 35
    assert not any(result.observable for result in seen[103:120])
    for result in fuse(seen, voices(1.85))[103:120]:
        (face,) = result.faces
        assert (face.id, face.speaking) == (1, True)
        assert (face.box == Box(0, 0, 0, 0)) == (ending != "his mouth is covered")


def test_sound_that_may_be_out_of_step_silences_mouthing_only_after_that_long(talker):
    fuser = Fuser()
    fuser.doubt = 0.5
    for voice in voices(99):
        fuser.hear(voice)
    results = [fuser.see(result, n / 30) for n, result in enumerate(talker)]
    assert (share_speaking(results[68:82]), share_speaking(results[92:105])) == (1, 0)


@pytest.mark.parametrize("since", [2.3, 2.5, 2.7])
def test_sound_that_comes_back_in_mid_sentence_leaves_no_gap(talker, since):
    results = fuse(talker, [voice for voice in voices(1.85) if voice.time > since])
    assert share_speaking(results[TALKING]) == 1


def test_an_answer_rests_on_no_later_audio(talker):
    heard = voices(1.85)
    past = [voice for voice in heard if voice.time <= 2.5]
    assert fuse(talker, heard)[:76] == fuse(talker, past)[:76]


def test_the_offset_realigns_late_audio(talker):
    def flags(results):
        return [result.speaking for result in results]

    late = voices(1.85, delay=1)
    assert flags(fuse(talker, late, audio_offset=-1)) == flags(fuse(talker, voices(1.85)))
    assert flags(fuse(talker, late)) != flags(fuse(talker, voices(1.85)))


def test_a_latched_flag_never_times_out(listener):
    fuser = Fuser()
    fuser.latch(True)
    results = [fuser.see(result, 50 + n / 30) for n, result in enumerate(listener)]
    assert all(result.off_screen and result.uses_audio for result in results[15:])
    fuser.latch(None)
    assert not fuser.see(listener[-1], 56).uses_audio


def test_of_two_talking_faces_it_prefers_the_one_whose_lips_follow_the_sound(talker):
    """Both are the man, half a second apart. The sound swells as the first or the second opens."""
    faces = [result.faces[0] for result in talker[66:110]] * 4
    pairs = zip(faces, faces[15:], strict=False)
    seen = [Speaking((first, dataclasses.replace(second, id=2))) for first, second in pairs]
    lead_in = [Voice(n / 30, False, 0.01, -65) for n in range(-9, 0)]

    def preference(index):
        levels = [min(-75 + 800 * result.faces[index].mouth_opening, -22) for result in seen]
        heard = [Voice(n / 30, True, 0.99, level) for n, level in enumerate(levels)]
        results = fuse(seen, lead_in + heard)[45:]
        return np.mean([r.faces[0].probability - r.faces[1].probability for r in results])

    assert preference(0) > 0.01
    assert preference(1) < -0.01


@given(
    st.lists(
        st.tuples(st.floats(-1, 3), st.booleans(), st.booleans(), st.floats(0, 1)), max_size=40
    )
)
def test_whatever_comes_each_start_has_one_end(runtime, steps):
    fuser, time, events = Fuser(FusionSettings(min_turn=0)), 0.0, []
    for step, visible, audible, chance in steps:
        time += step / 2
        if audible:
            fuser.hear(Voice(time, chance > 0.3, chance, -80 * chance))
        faces = (Face(1, chance > 0.5, chance, True, Box(0, 0, 9, 9)),) * visible
        result = fuser.see(Speaking(faces), time)
        assert 0 <= result.probability <= 1
        assert not (result.speaking and result.off_screen)
        events += result.turns
    events += fuser.finish()
    for speaker in (OFF_SCREEN, 1):
        own = [turn for turn in events if turn.speaker == speaker]
        assert [turn.end is None for turn in own] == [True, False] * (len(own) // 2)
        assert all(turn.start <= turn.end for turn in own[1::2])
