import numpy as np
import pytest

from support.sounds import pieces, speech
from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.errors import VvadError
from vvad_ros.settings import AudioSettings

pytestmark = pytest.mark.usefixtures("clip_path")


def listen(sounds, **settings):
    detector = VoiceDetector(AudioSettings(**settings))
    return [voice for sound in sounds for voice in detector.update(sound)]


def span(voices):
    active = [voice.time for voice in voices if voice.active]
    return (active[0], active[-1]) if active else None


@pytest.mark.parametrize(
    ("rate", "channels", "size"),
    [(16_000, 1, 512), (8000, 1, 80), (44_100, 2, 4096), (96_000, 6, 999)],
)
def test_finds_the_sentence_at_any_rate_and_piece_size(rate, channels, size):
    samples = np.tile(speech(1, 5, rate)[:, None], channels)
    voices = listen(pieces(samples, rate, size, start=100))
    assert span(voices) == pytest.approx((101.05, 103.75), abs=0.2)
    assert np.diff([voice.time for voice in voices]) == pytest.approx(0.032, abs=0.003)


def test_a_channel_can_be_chosen():
    samples = np.stack([speech(9, 3), speech(0.5, 3)], axis=1)
    assert not span(listen(pieces(samples), channel=0))
    assert span(listen(pieces(samples), channel=1))
    with pytest.raises(VvadError, match="channel is 2, but the audio has 2"):
        listen(pieces(samples), channel=2)


def test_the_level_is_in_decibels_and_leaves_out_rumble():
    time = np.arange(8000, dtype=np.float32) / 16_000
    tone, rumble = (0.1 * np.sin(2 * np.pi * hertz * time) for hertz in (1000, 60))
    assert listen(pieces(tone))[-1].level == pytest.approx(-23, abs=0.2)
    assert listen(pieces(rumble))[-1].level < -60


def test_jittery_stamps_are_smoothed_and_a_gap_is_followed():
    sounds = pieces(speech(9, 2), start=5) + pieces(speech(9, 1), start=1)
    jitter = np.random.default_rng(0).uniform(0, 0.03, len(sounds))
    voices = listen(s._replace(time=s.time + late) for s, late in zip(sounds, jitter, strict=True))
    steps = np.diff([voice.time for voice in voices])
    assert steps[steps > 0] == pytest.approx(0.032, abs=0.002)
    assert voices[-1].time == pytest.approx(2, abs=0.05)


def test_samples_that_are_not_numbers_do_no_lasting_harm():
    samples = speech(1, 4)
    samples[100:110] = np.nan, np.inf, *[0] * 8
    assert span(listen(pieces(samples)))[0] == pytest.approx(1.05, abs=0.15)
