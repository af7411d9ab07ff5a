"""Labelling a recording from its own sound.

The audio VAD says when there is a voice. The fusion says only whose it is, and a stretch that it
cannot give to one face is left out.
"""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vvad_ros.audio.vad import OFF_SHARE, PERIOD, VoiceDetector
from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import VvadError
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.hysteresis import Hysteresis
from vvad_ros.labels.clip import SHORTEST_PAUSE, Clip, Span, joined, spans_of, within
from vvad_ros.results import Speaking, Voice
from vvad_ros.runtime.networks import Runtime
from vvad_ros.settings import AudioSettings, Settings

_SHORTEST_VOICE = 0.1  # seconds; a shorter one is a click
_LATE = 0.06  # the VAD's starts, beside GRID's word alignments
_PIECE = 2.0  # speech is given to a face in pieces up to this long, since turns need no pause
_LAG = 0.1  # of the fusion behind a voice
# The share of a piece for which the fusion must credit a face. The bar is low for a face that is
# alone, or the footage that the model finds hard, and most needs, would be left out.
_ALONE, _IN_COMPANY, _RIVAL = 0.25, 0.5, 0.2
_MUTED = -99.0  # dB; no real room is this quiet
_NO_FACE, _NOT_THEIRS, _SEVERAL = "no mouth in view", "no face fits the voice", "several faces fit"
_NO_SOUND = "no sound"


class Labelled(NamedTuple):
    clip: Clip
    reasons: dict[Span, str]  # for the unsure spans
    seconds: float


class _Glance(NamedTuple):
    time: float
    centres: dict[int, tuple[float, float]]  # of the faces in view, in shares of the image
    credited: set[int]  # with the voice
    mouthing: bool  # by the lips alone


def voice_spans(voices: Sequence[Voice], threshold: float) -> list[Span]:
    """Without the live VAD's hold, which would make every span end late."""
    flag = Hysteresis()
    active = [
        flag.update(v.probability, v.time, threshold, OFF_SHARE * threshold, 0) for v in voices
    ]
    starts = np.array([voice.time for voice in voices]) - PERIOD
    spans = joined(spans_of(np.array(active, bool), starts, PERIOD), SHORTEST_PAUSE)
    spans = [(start, end) for start, end in spans if end - max(start, 0) >= _SHORTEST_VOICE]
    return [(max(start - _LATE, 0), end) for start, end in spans]  # sound may precede the images


def label_by_ear(
    clip: Clip, settings: Settings, audio: AudioSettings, runtime: Runtime, solo: bool = False
) -> Labelled:
    """`solo` promises that no voice is from off screen, so a face that is alone gets them all."""
    glances, voices = _watch(clip, SpeakingDetector(settings, runtime), VoiceDetector(audio))
    if all(voice.level <= _MUTED for voice in voices):
        raise VvadError(f"{clip.path}: it has no sound to label from: record the microphone too")
    if not any(glance.centres for glance in glances):
        raise VvadError(f"{clip.path}: it shows no face: check it with `vvad run --video`")
    times = np.array([glance.time for glance in glances])
    spoken = voice_spans(voices, audio.voice_threshold)
    reasons = dict.fromkeys(_unheard(glances, times, voices, spoken), _NO_SOUND)
    places = {}
    for span, owner in _attribute(spoken, glances, times, solo):
        if isinstance(owner, str):
            reasons[span] = owner
        else:
            seen = [g for g in _during(span, glances, times) if owner in g.centres]
            places[span] = min(seen, key=lambda g: abs(g.time - sum(span) / 2)).centres[owner]
    labelled = dataclasses.replace(clip, speech=list(places), unsure=list(reasons), places=places)
    return Labelled(labelled, reasons, float(times[-1]))


def _watch(
    clip: Clip, detector: SpeakingDetector, ear: VoiceDetector
) -> tuple[list[_Glance], list[Voice]]:
    fuser, glances, voices = Fuser(), [], []
    for frame, sounds in clip.with_sound():
        for voice in (voice for sound in sounds for voice in ear.update(sound)):
            fuser.hear(voice)
            voices.append(voice)
        seen = detector.update(frame.picture, frame.time)
        fused, centres = fuser.see(seen, frame.time), _centres(seen)
        readable = {face.id for face in seen.faces if face.observable}
        credited = {face.id for face in fused.faces if face.speaking} & readable
        glances.append(_Glance(frame.time, centres, credited, seen.speaking))
    return glances, voices


def _centres(seen: Speaking) -> dict[int, tuple[float, float]]:
    return {face.id: face.box.centre(*seen.image_size) for face in seen.faces}


def _during(span: Span, glances: Sequence[_Glance], times: np.ndarray) -> Sequence[_Glance]:
    first, stop = np.searchsorted(times, np.add(span, _LAG))
    return glances[first:stop]


def _attribute(
    spoken: Iterable[Span], glances: Sequence[_Glance], times: np.ndarray, solo: bool
) -> Iterator[tuple[Span, int | str]]:
    """Each stretch of speech, with its face's id or the reason that it has none."""
    for start, end in spoken:
        edges = np.linspace(start, end, math.ceil((end - start) / _PIECE) + 1).tolist()
        owners = [
            _owner(_during(piece, glances, times), solo) for piece in itertools.pairwise(edges)
        ]
        for index, owner in enumerate(owners, start=1):
            if owners[index : index + 1] != [owner]:
                yield (start, edges[index]), owner
                start = edges[index]


def _owner(glances: Sequence[_Glance], solo: bool) -> int | str:
    present = {face for glance in glances for face in glance.centres}
    if not present:
        return _NO_FACE
    if solo and len(present) == 1:
        return present.pop()
    ranked = Counter(face for glance in glances for face in glance.credited).most_common(2)
    best, rival, *_ = [count / len(glances) for _, count in ranked] + [0, 0]
    if rival >= _RIVAL:
        return _SEVERAL
    return ranked[0][0] if best >= (_ALONE if len(present) == 1 else _IN_COMPANY) else _NOT_THEIRS


def _unheard(
    glances: Sequence[_Glance], times: np.ndarray, voices: Sequence[Voice], spoken: list[Span]
) -> list[Span]:
    """Lost sound is not silence, and nor is a muted microphone before moving lips."""

    def heard(chosen: Iterable[Voice]) -> np.ndarray:
        reach = SHORTEST_PAUSE / 2
        return within([(voice.time - reach, voice.time + reach) for voice in chosen], times)

    muted = ~heard(voice for voice in voices if voice.level > _MUTED)
    lost = ~heard(voices) | (muted & [glance.mouthing for glance in glances])
    return joined(spans_of(lost & ~within(spoken, times), times, PERIOD), SHORTEST_PAUSE)
