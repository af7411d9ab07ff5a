"""What release 0.3.0 wrote, and the names that its manual shows.

That release's own code made the files beside this one, from random weights and flat grey pictures.
The expected numbers are what it computed from them. Never make them again with a later release.
"""

import pkgutil
from pathlib import Path

import numpy as np
import pytest
import torch
from rosbags.highlevel import AnyReader

from support.files import read_bag
from vvad_ros import api
from vvad_ros.datasets.corpus import read_corpus
from vvad_ros.datasets.crop_store import saved_crops
from vvad_ros.messages.bag_types import known_types
from vvad_ros.models.checkpoint import architecture_of
from vvad_ros.models.fusion_network import FusionNetwork
from vvad_ros.offline.checking.expectation import read_expectation
from vvad_ros.offline.speech_log import Speech

STORED = Path(__file__).parent / "0.3.0"
MANUAL = {
    "audio.sound": ["make_sound"],
    "audio.vad": ["VoiceDetector"],
    "detector": ["SpeakingDetector"],
    "errors": ["VvadError"],
    "fusion.fuser": ["Fuser"],
    "fusion.listening": ["Listener"],
    "media.drawing": ["annotate"],
    "media.encodings": ["decode", "picture_of"],
    "media.inputs": ["open_source"],
    "results": ["Box", "Face", "Fused", "Speaking", "Turn", "Voice"],
    "settings": ["AudioSettings", "FusionSettings", "InputSettings", "Settings"],
    "testing": ["assert_speaking"],
}


def load(name):
    return architecture_of(STORED / name).load(STORED / name)


@pytest.mark.parametrize("module", MANUAL)
def test_the_manuals_import_paths_give_what_the_api_does(module):
    for name in MANUAL[module]:
        assert pkgutil.resolve_name(f"vvad_ros.{module}:{name}") is getattr(api, name)


@torch.no_grad()
def test_its_networks_give_the_same_numbers():
    ramp = (torch.arange(2 * 48 * 48).view(1, 2, 48, 48) % 251).byte()
    readings, _ = load("crnn.safetensors")(ramp, torch.full((1, 1), 0.04), torch.zeros(1, 4))
    assert readings[0, :3].tolist() == pytest.approx([0.4387, 0.0299, 0.4406], abs=2e-4)
    fusion = FusionNetwork.load(STORED / "fusion.safetensors")
    evidence = torch.cat([torch.linspace(-0.2, 0.2, 12), torch.ones(5)])  # it reads no synchrony
    probability, _ = fusion(evidence[None], torch.zeros(1, 4))
    assert probability.item() == pytest.approx(0.3870, abs=2e-4)


def test_its_bag_of_words_gives_the_same_number():
    pytest.importorskip("scipy", reason="needs the papers extra")
    probabilities = load("stip.safetensors").probabilities(np.array([[1, 2, 3]]))
    assert probabilities == pytest.approx([0.94219], abs=1e-4)


def test_its_crops_open():
    with saved_crops(STORED / "mouths.crops") as store:
        assert store.runs == [(0, 2, 0), (2, 2, 1)]
        crops, time, speaking, lips = store.read(0, 4)
    assert crops.mean(axis=(1, 2)).tolist() == [10, 10, 11, 11]
    assert time == pytest.approx([0, 0.04, 0, 0.04])
    assert (speaking.tolist(), (lips == 0.25).all()) == ([False, False, False, True], True)


def test_its_labels_and_expectations_open():
    (clip,) = read_corpus(STORED)
    assert (clip.path, clip.person, clip.group) == (STORED / "bag", "zoë", "lobby")
    assert (clip.places, clip.unsure) == ({(0.5, 1.25): (0.25, 0.5)}, [(2, 2.5)])
    assert (clip.inputs.topic, clip.inputs.audio_topic) == ("/image_raw/compressed", "/audio")
    expected = read_expectation(STORED / "expected.csv", "bag", False, "").speech
    assert expected == [Speech(0.04, 0.12, 1, (0.25, 0.5)), Speech(1, 2, 0)]


def test_its_bag_opens_as_an_input_and_as_an_expectation():
    frames, sounds = zip(*api.open_source(str(STORED / "bag")).with_sound(), strict=True)
    assert [(frame.time, frame.image.mean()) for frame in frames] == [
        (0, 0),
        (0.04, 60),
        (0.08, 120),
    ]
    assert [(s.rate, s.samples.mean()) for piece in sounds for s in piece] == [(8000, 0.5)] * 2
    for fused in (False, True):
        (speech,) = read_expectation(STORED / "bag", "bag", fused, "").speech
        assert (speech[:2], speech.place) == (pytest.approx((0.04, 0.12)), (0.25, 0.5))


def test_its_six_messages_are_still_todays():
    with AnyReader([STORED / "bag"]) as reader:
        ours = [name for name in reader.typestore.fielddefs if name.startswith("vvad_ros/")]
        assert len(ours) == 6
        for name in ours:
            assert reader.typestore.hash_rihs01(name) == known_types().hash_rihs01(name)
    assert [turn.event for turn in read_bag(STORED / "bag")["/speaking/turns"]] == [1, 2]
