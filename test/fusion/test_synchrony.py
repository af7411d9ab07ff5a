"""Matching lips to a voice. The demo clip has no sound, so the voice's cues are its lips' own."""

import dataclasses

import numpy as np
import pytest

from support.scenes import FPS, play
from vvad_ros.audio.vad import PERIOD
from vvad_ros.detector import SpeakingDetector
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.models.architectures import CUE_CONTEXT, CUE_STEPS
from vvad_ros.results import Cues, Speaking, Voice
from vvad_ros.runtime.fusion_model import load_cues
from vvad_ros.settings import FusionSettings


@pytest.fixture(scope="module")
def talk(runtime, clip):
    """Two ways to talk for 40 s: his talking, played back and forth at a pace that wanders."""
    faces = [result.faces[0] for result in play(SpeakingDetector(runtime=runtime), clip)[66:108]]

    def version(slowest, fastest):
        paces = np.random.default_rng(0).uniform(slowest, fastest, 40 * FPS // 6).repeat(6)
        last = len(faces) - 1
        return [faces[last - abs(round(n) % (2 * last) - last)] for n in paces.cumsum()]

    return version(0.7, 1.5), version(0.5, 0.9)


def voices_of(faces, lateness, model=None):
    """`lateness` gives, for a time, how late the stamp is."""
    network, times = load_cues("default", "lips"), np.arange(1, 1240) * PERIOD
    columns = np.array([face.lips for face in faces]).T
    voices = [Voice(time + lateness(time), True, 0.99, -30) for time in times.tolist()]
    for n in range(CUE_STEPS - 1, len(times), CUE_STEPS):
        steps = times[n] + PERIOD * np.arange(1 - CUE_CONTEXT - CUE_STEPS, 1)
        lips = [np.interp(steps, np.arange(len(faces)) / FPS, column) for column in columns]
        (cues,) = network.run(np.array(lips, np.float32).T[None].copy())
        voices[n] = voices[n]._replace(cues=Cues(model or network.name, tuple(cues.ravel())))
    return voices


def fuse(people, voices, seconds=12, **settings):
    """Each voice comes when its stamp does."""
    fuser, waiting, results = Fuser(FusionSettings(**settings)), list(voices), []
    for number, faces in zip(range(seconds * FPS), zip(*people, strict=True), strict=False):
        while waiting and waiting[0].time + fuser.settings.audio_offset <= number / FPS:
            fuser.hear(waiting.pop(0))
        faces = (dataclasses.replace(face, id=key) for key, face in enumerate(faces, 1))
        results.append(fuser.see(Speaking(tuple(faces)), number / FPS))
    return results, fuser


def credit(results):
    return np.mean([[face.speaking for face in result.faces] for result in results], axis=0)


@pytest.mark.parametrize("late", [-1, -0.4, 0, 0.25, 1])
def test_the_offset_is_found_either_way_and_the_voice_goes_to_its_own_face(talk, late):
    results, _ = fuse(talk, voices_of(talk[0], lambda _: late))
    assert results[0].audio_offset is None
    assert results[-1].audio_offset == pytest.approx(-late, abs=0.03)
    own, other = np.mean([[f.probability for f in r.faces] for r in results[6 * FPS :]], axis=0)
    assert own > other + 0.2
    assert credit(results[6 * FPS :])[0] > 0.95


def test_two_people_may_speak_at_once(talk):
    results, _ = fuse([talk[0], talk[0]], voices_of(talk[0], lambda _: 0))
    assert min(credit(results[FPS:])) > 0.95


def test_a_drifting_clock_and_a_restarted_driver_are_followed(talk):
    drifting, _ = fuse(talk[:1], voices_of(talk[0], lambda time: 0.005 * time), 38)
    assert drifting[-1].audio_offset == pytest.approx(-0.19, abs=0.08)
    restarted, _ = fuse(talk[:1], voices_of(talk[0], lambda time: 0.6 * (time > 15)), 30)
    assert restarted[14 * FPS].audio_offset == pytest.approx(0, abs=0.03)
    assert restarted[-1].audio_offset == pytest.approx(-0.6, abs=0.03)


def test_an_offset_that_the_user_sets_wins(talk):
    voices = voices_of(talk[0], lambda _: 0.6)
    results, fuser = fuse(talk[:1], voices, audio_offset=0.2)
    assert (results[-1].audio_offset, fuser.correction) == (0.2, 0)
    results, fuser = fuse(talk[:1], voices, find_offset=False)
    assert (results[-1].audio_offset, fuser.correction) == (None, 0)
    assert fuse(talk[:1], voices)[1].correction == pytest.approx(-0.6, abs=0.03)


@pytest.mark.parametrize("late", [-0.5, 0.4])
def test_a_turn_covers_its_speech_by_the_sounds_stamps_too(talk, late):
    quiet = dataclasses.replace(talk[0][0], speaking=False, probability=0.001)
    faces = [quiet if 10 <= n / FPS < 13 or n / FPS >= 16 else f for n, f in enumerate(talk[0])]
    voices = [
        voice
        if (time := voice.time - late) < 10 or 13 <= time < 16
        else Voice(voice.time, False, 0.01, -70)
        for voice in voices_of(faces, lambda _: late)
    ]
    turn = [turn for result in fuse([faces], voices, 20)[0] for turn in result.turns][-1]
    assert turn.speaker == 1
    assert 12 < turn.start < min(13, 13 + late)
    assert max(16, 16 + late) < turn.end < 17.5


def test_cues_of_another_model_are_named_and_not_used(talk):
    results, fuser = fuse(talk[:1], voices_of(talk[1], lambda _: 0, "another"))
    assert "another fusion_model" in fuser.fault
    assert (results[-1].audio_offset, credit(results[FPS:]) > 0.95) == (None, True)
