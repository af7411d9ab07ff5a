"""Scenes with known speakers, mixed from a corpus: faces as the detector saw them, and sound."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from vvad_ros.audio.resampling import RATE, Resampler
from vvad_ros.audio.sound import Sound
from vvad_ros.detector import SpeakingDetector
from vvad_ros.labels.clip import Clip, stretches, within
from vvad_ros.results import Box, Face, Speaking
from vvad_ros.runtime.networks import runtime_for
from vvad_ros.settings import Settings

LEAD_IN = 2.0  # seconds of background before the first image
SPEECH_LEVEL = -26.0  # dB of full scale

_UNSEEN = Face(0, False, 0.0, False, Box(0, 0, 0, 0))


@dataclass(frozen=True)
class Recording:
    clip: Clip
    times: np.ndarray
    faces: list[Face]  # the largest in each frame
    voice: np.ndarray  # 16 kHz, with its speech at `SPEECH_LEVEL`; empty if it has none

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def excerpt(self, start: float, seconds: float) -> "Recording":
        first, last = np.searchsorted(self.times, [start, start + seconds])
        start = float(self.times[first])
        speech = [(begin - start, end - start) for begin, end in self.clip.speech]
        return Recording(
            dataclasses.replace(self.clip, speech=speech),
            self.times[first:last] - start,
            self.faces[first:last],
            self.voice[round(start * RATE) : round((start + seconds) * RATE)],
        )

    def take(self, times: np.ndarray, heard: bool = True) -> "Take":
        """Its face at those times, going back and forth if it is too short."""
        inside = self.duration - np.abs(times % (2 * self.duration) - self.duration)
        frames = np.searchsorted(self.times, inside + 1e-3, side="right") - 1
        return Take([self.faces[frame] for frame in frames], self.clip.speaking_at(times) & heard)


@dataclass(frozen=True)
class Take:
    faces: list[Face]
    truth: np.ndarray

    def __add__(self, later: "Take") -> "Take":
        return Take(self.faces + later.faces, np.concatenate([self.truth, later.truth]))


@dataclass(frozen=True)
class Scene:
    times: np.ndarray
    takes: list[Take]  # face 1, face 2
    voice: np.ndarray  # from time 0

    def seen(self) -> list[Speaking]:
        return [
            Speaking(tuple(dataclasses.replace(face, id=key) for key, face in enumerate(faces, 1)))
            for faces in zip(*(take.faces for take in self.takes), strict=True)
        ]

    @property
    def samples(self) -> int:
        return round((LEAD_IN + self.times[-1] + 0.1) * RATE)

    def sound(self, background: np.ndarray, gain: float = 0.0, delay: float = 0.0) -> Sound:
        voice = np.pad(self.voice, (round(LEAD_IN * RATE), self.samples))[: self.samples]
        mixed = (voice + background) * 10 ** (gain / 20)
        return Sound(delay - LEAD_IN, RATE, mixed.astype(np.float32)[:, None])


def record(clips: Sequence[Clip], settings: Settings) -> list[Recording]:
    """Run the detector on each clip that is silent or has its own sound."""
    runtime, recordings = runtime_for(settings), []
    for clip in tqdm(clips, "Watching", unit="clip", disable=None):
        detector, resampler = SpeakingDetector(settings, runtime), Resampler()
        times, faces, crowded, pieces = [], [], [], [np.zeros(0, np.float32)]
        for frame, sounds in clip.with_sound():
            found = detector.update(frame.picture, frame.time).faces
            times.append(frame.time)
            faces.append(max(found, key=lambda face: face.box.width, default=_UNSEEN))
            crowded.append(len(found) > 1)
            pieces += map(resampler.convert, sounds if clip.speech else [])
        voice = np.concatenate(pieces)
        spoken = voice[clip.speaking_at(np.arange(len(voice)) / RATE)]
        if times[-1] > 0.5 and (spoken.any() or not clip.speech):
            voice = voice * (10 ** (SPEECH_LEVEL / 20) / spoken.std()) if clip.speech else voice
            recordings += _sure_parts(Recording(clip, np.array(times), faces, voice), crowded)
    return recordings


def _sure_parts(recording: Recording, crowded: list[bool]) -> list[Recording]:
    """Without what is unsure, or is labelled for a face that may not be the largest."""
    clip, times = recording.clip, recording.times
    doubtful = within(clip.unsure, times) | (within(clip.places, times) & crowded)
    if not doubtful.any():
        return [recording]
    spans = [(times[first], times[stop - 1] - times[first]) for first, stop in stretches(~doubtful)]
    parts = [recording.excerpt(start, seconds) for start, seconds in spans if seconds > 1]
    return [part for part in parts if not clip.speech or part.clip.speaking_at(part.times).any()]


def alone(person: Recording, fps: float) -> Scene:
    times = np.arange(0, person.duration, 1 / fps)
    return Scene(times, [person.take(times)], person.voice)


def dubbed(person: Recording, voice: np.ndarray, fps: float) -> Scene:
    """A face, still or moving its lips, that is not the source of the voice."""
    times = np.arange(0, person.duration, 1 / fps)
    return Scene(
        times, [person.take(times, heard=False)], np.resize(voice, round(person.duration * RATE))
    )


def taking_turns(talkers: Sequence[Recording], listeners: Sequence[Recording], fps: float) -> Scene:
    """Face 1 talks while face 2 listens, and then they swap. A listener is another's footage."""
    first, second = (np.arange(0, min(talker.duration, 6), 1 / fps) for talker in talkers)
    takes = [
        talkers[0].take(first) + listeners[0].take(second),
        listeners[1].take(first) + talkers[1].take(second),
    ]
    length = round(len(first) / fps * RATE)
    voice = np.concatenate([np.pad(talkers[0].voice, (0, length))[:length], talkers[1].voice])
    return Scene(np.arange(len(first) + len(second)) / fps, takes, voice)


def together(talkers: Sequence[Recording], fps: float, both_heard: bool = False) -> Scene:
    """Two faces talk at once. Unless both are heard, only timing can tell whose the voice is."""
    first, second = talkers
    times = np.arange(0, min(first.duration, second.duration), 1 / fps)
    length = min(len(first.voice), len(second.voice))
    voice = first.voice[:length] + both_heard * second.voice[:length]
    return Scene(times, [first.take(times), second.take(times, both_heard)], voice)
