"""The man in the demo clip talks from 1.9 s. The voice is synthetic."""

from pathlib import Path

import numpy as np
import pytest

from support.files import write_video
from support.scenes import scene
from support.sounds import speech
from vvad_ros.datasets.corpus import read_corpus
from vvad_ros.datasets.crop_store import saved_crops

HIS = [pytest.approx((1.9, 4), abs=0.25)]


def label(vvad, images, sound, *options):
    done = vvad("label", write_video(Path("in.mp4"), images, sound=sound), "-o", "set", *options)
    assert done.status == 0, done.err
    (clip,) = read_corpus(Path("set"))
    return clip


def test_a_voice_is_given_to_the_face_that_talks_and_nothing_is_copied(vvad, clip):
    labelled = label(vvad, clip, speech(1.9, 4))
    assert (labelled.speech, labelled.unsure) == (HIS, [])
    assert sorted(path.name for path in Path("set").iterdir()) == ["clips.csv", "speech.csv"]
    assert vvad("eval", "set").status == 0


def test_a_voice_beside_a_still_face_is_left_out_of_labels_and_crops(vvad, clip):
    labelled = label(vvad, [clip[20]] * 120, speech(1.9, 4))
    assert (labelled.speech, labelled.unsure) == ([], HIS)
    vvad("train", "set", "--save-crops", "crops")
    with saved_crops(Path("crops")) as store:
        assert 1.5 < store.column("time", 0, store.frames).max() < 2.1


def test_told_that_no_one_is_off_screen_it_trusts_the_voice_over_the_lips(vvad, clip):
    assert label(vvad, [clip[20]] * 120, speech(1.9, 4), "--no-off-screen").speech == HIS


def test_the_smaller_of_two_faces_can_be_the_speaker(vvad, clip):
    images = [scene((500, 220), (clip[20], 0, 0, 1.5), (image, 300, 20, 1)) for image in clip]
    labelled = label(vvad, images, speech(1.9, 4))
    assert labelled.speech == HIS
    assert labelled.places[labelled.speech[0]][0] > 0.6
    vvad("train", "set", "--save-crops", "crops")
    with saved_crops(Path("crops")) as store:
        still, talker = sorted(
            (store.read(*run[:2]) for run in store.runs), key=lambda f: len(f.time)
        )
    assert still.time.max() < 2.1
    assert not still.speaking.any()
    assert talker.lips[talker.speaking, 0].std() > 3 * still.lips[:, 0].std()


def test_two_faces_that_both_fit_are_left_out(vvad, clip):
    images = [scene((400, 160), (image, 0, 0, 1), (image, 200, 0, 1)) for image in clip]
    labelled = label(vvad, images, speech(1.9, 4))
    assert (labelled.speech, labelled.unsure) == ([], HIS)


@pytest.mark.parametrize("muted", [0, 48_000])
def test_lost_sound_is_not_silence(vvad, clip, muted):
    labelled = label(vvad, clip, np.pad(speech(1, 1), (0, muted)))
    assert any(start < 2.5 and end > 3.3 for start, end in labelled.unsure)


def test_a_folder_is_searched_and_one_bad_recording_costs_only_itself(vvad, clip):
    Path("day 1/deep").mkdir(parents=True)
    write_video(Path("day 1/deep/a.MP4"), clip, sound=speech(1.9, 4))
    write_video(Path("day 1/mute.mp4"), clip[:10])
    Path("day 1/notes.txt").write_text("not a recording")
    done = vvad("label", "day 1", "-o", "set", "--person", "Bo")
    assert done.status == 1
    assert "mute.mp4: it has no sound" in done.err
    assert [(c.person, c.speech) for c in read_corpus(Path("set"))] == [("bo", HIS)]


def test_corrections_are_never_overwritten(vvad, clip_path):
    Path("speech.csv").write_text("mine")
    assert "already holds labels" in vvad("label", clip_path, "-o", ".").err
    assert Path("speech.csv").read_text() == "mine"


def test_sound_that_is_out_of_step_is_lined_up_by_the_lips_before_it_is_labelled(vvad, clip):
    sound = sum(speech(4 * n + 1.87 - 0.7, 12) for n in range(3))
    labelled = label(vvad, clip * 3, sound)
    assert labelled.speech[0][0] == pytest.approx(1.9, abs=0.2)
    assert labelled.speech[-1][1] == pytest.approx(12, abs=0.25)
