"""Scenes with known speakers, mixed from a corpus: faces as the detector saw them, and sound."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from vvad_ros.audio.resampling import RATE, Resampler
from vvad_ros.audio.sound import Sound
from vvad_ros.core.spans import stretches, within
from vvad_ros.datasets.clip import Clip
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.results import Box, Face, Speaking
from vvad_ros.settings import Settings, Setup

LEAD_IN = 2.0  # seconds of background before the first image
SPEECH_LEVEL = -26.0  # dB of full scale

_UNSEEN = Face(0, False, 0.0, False, Box(0, 0, 0, 0))

_BABBLERS = 6


@dataclass(frozen=True)
class WatchedClip:
    clip: Clip
    times: np.ndarray
    faces: list[Face]  # the largest in each frame
    voice: np.ndarray  # 16 kHz, with its speech at `SPEECH_LEVEL`; empty if it has none

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def excerpt(self, start: float, seconds: float) -> "WatchedClip":
        first, last = np.searchsorted(self.times, [start, start + seconds])
        start = float(self.times[first])
        speech = [(begin - start, end - start) for begin, end in self.clip.speech]
        return WatchedClip(
            dataclasses.replace(self.clip, speech=speech),
            self.times[first:last] - start,
            self.faces[first:last],
            self.voice[round(start * RATE) : round((start + seconds) * RATE)],
        )

    def sequence(self, times: np.ndarray, heard: bool = True) -> "FaceSequence":
        """Its face at those times, going back and forth if it is too short."""
        inside = self.duration - np.abs(times % (2 * self.duration) - self.duration)
        frames = np.searchsorted(self.times, inside + 1e-3, side="right") - 1
        return FaceSequence(
            [self.faces[frame] for frame in frames], self.clip.speaking_at(times) & heard
        )


@dataclass(frozen=True)
class FaceSequence:
    faces: list[Face]
    truth: np.ndarray

    def __add__(self, later: "FaceSequence") -> "FaceSequence":
        return FaceSequence(self.faces + later.faces, np.concatenate([self.truth, later.truth]))


@dataclass(frozen=True)
class Scene:
    times: np.ndarray
    sequences: list[FaceSequence]  # face 1, face 2
    voice: np.ndarray  # from time 0

    def seen(self) -> list[Speaking]:
        return [
            Speaking(tuple(dataclasses.replace(face, id=key) for key, face in enumerate(faces, 1)))
            for faces in zip(*(sequence.faces for sequence in self.sequences), strict=True)
        ]

    @property
    def samples(self) -> int:
        return round((LEAD_IN + self.times[-1] + 0.1) * RATE)

    def sound(self, background: np.ndarray, gain: float = 0.0, delay: float = 0.0) -> Sound:
        voice = np.pad(self.voice, (round(LEAD_IN * RATE), self.samples))[: self.samples]
        mixed = (voice + background) * 10 ** (gain / 20)
        return Sound(delay - LEAD_IN, RATE, mixed.astype(np.float32)[:, None])


def watch(clips: Sequence[Clip], settings: Settings) -> list[WatchedClip]:
    """Run the detector on each clip that is silent or has its own sound."""
    pipeline, recordings = Pipeline(Setup(settings)), []
    for clip in tqdm(clips, "Watching", unit="clip", disable=None):
        resampler = Resampler()
        times, faces, crowded, pieces = [], [], [], [np.zeros(0, np.float32)]
        for frame, sounds, *_, result in clip.play(pipeline, read_sound=True):
            found = result.faces
            times.append(frame.time)
            faces.append(max(found, key=lambda face: face.box.width, default=_UNSEEN))
            crowded.append(len(found) > 1)
            pieces += map(resampler.convert, sounds if clip.speech else [])
        voice = np.concatenate(pieces)
        spoken = voice[clip.speaking_at(np.arange(len(voice)) / RATE)]
        if times[-1] > 0.5 and (spoken.any() or not clip.speech):
            voice = voice * (10 ** (SPEECH_LEVEL / 20) / spoken.std()) if clip.speech else voice
            recordings += _sure_parts(WatchedClip(clip, np.array(times), faces, voice), crowded)
    return recordings


def _sure_parts(recording: WatchedClip, crowded: list[bool]) -> list[WatchedClip]:
    """Without what is unsure, or is labelled for a face that may not be the largest."""
    clip, times = recording.clip, recording.times
    doubtful = within(clip.unsure, times) | (within(clip.places, times) & crowded)
    if not doubtful.any():
        return [recording]
    spans = [(times[first], times[stop - 1] - times[first]) for first, stop in stretches(~doubtful)]
    parts = [recording.excerpt(start, seconds) for start, seconds in spans if seconds > 1]
    return [part for part in parts if not clip.speech or part.clip.speaking_at(part.times).any()]


def alone(person: WatchedClip, fps: float) -> Scene:
    times = np.arange(0, person.duration, 1 / fps)
    return Scene(times, [person.sequence(times)], person.voice)


def dubbed(person: WatchedClip, voice: np.ndarray, fps: float) -> Scene:
    """A face, still or moving its lips, that is not the source of the voice."""
    times = np.arange(0, person.duration, 1 / fps)
    return Scene(
        times,
        [person.sequence(times, heard=False)],
        np.resize(voice, round(person.duration * RATE)),
    )


def taking_turns(
    talkers: Sequence[WatchedClip], listeners: Sequence[WatchedClip], fps: float
) -> Scene:
    """Face 1 talks while face 2 listens, and then they swap. A listener is another's footage."""
    first, second = (np.arange(0, min(talker.duration, 6), 1 / fps) for talker in talkers)
    sequences = [
        talkers[0].sequence(first) + listeners[0].sequence(second),
        listeners[1].sequence(first) + talkers[1].sequence(second),
    ]
    length = round(len(first) / fps * RATE)
    voice = np.concatenate([np.pad(talkers[0].voice, (0, length))[:length], talkers[1].voice])
    return Scene(np.arange(len(first) + len(second)) / fps, sequences, voice)


def together(talkers: Sequence[WatchedClip], fps: float, both_heard: bool = False) -> Scene:
    """Two faces talk at once. Unless both are heard, only timing can tell whose the voice is."""
    first, second = talkers
    times = np.arange(0, min(first.duration, second.duration), 1 / fps)
    length = min(len(first.voice), len(second.voice))
    voice = first.voice[:length] + (second.voice[:length] if both_heard else 0)
    return Scene(times, [first.sequence(times), second.sequence(times, both_heard)], voice)


def _at(noise: np.ndarray, snr: float) -> np.ndarray:
    return noise * (10 ** ((SPEECH_LEVEL - snr) / 20) / (noise.std() + 1e-9))


def hiss(samples: int, snr: float, random: np.random.Generator, slope: float = 1.0) -> np.ndarray:
    """Noise whose power falls as frequency to the `slope`: 1 is pink, like a room's."""
    size = 1 << (samples - 1).bit_length()
    shape = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 60) ** (-slope / 2)
    return _at(np.fft.irfft(np.fft.rfft(random.standard_normal(size)) * shape)[:samples], snr)


def engine(samples: int, snr: float, random: np.random.Generator) -> np.ndarray:
    """The harmonics of a wavering firing rate, over as much road roar."""
    firing = np.interp(np.arange(samples), np.linspace(0, samples, 4), random.uniform(35, 90, 4))
    phase = (2 * np.pi * np.cumsum(firing) / RATE).astype(np.float32)
    harmonics = np.sum([np.sin(k * phase) * random.uniform(0.3, 1) / k for k in range(1, 13)], 0)
    return _at(_at(harmonics, 0) + hiss(samples, 0, random, random.uniform(1, 1.6)), snr)


def babble(
    samples: int, snr: float, random: np.random.Generator, voices: Sequence[np.ndarray]
) -> np.ndarray:
    chosen = [voices[index] for index in random.integers(len(voices), size=_BABBLERS).tolist()]
    loops = [np.resize(np.roll(voice, random.integers(len(voice))), samples) for voice in chosen]
    return _at(np.sum(loops, axis=0), snr)
