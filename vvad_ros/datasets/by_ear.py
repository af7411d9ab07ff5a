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

from vvad_ros.audio.vad import OFF_SHARE, PERIOD
from vvad_ros.core.hysteresis import Hysteresis
from vvad_ros.core.log import log
from vvad_ros.core.spans import Span, joined, spans_of, within
from vvad_ros.datasets.clip import SHORTEST_PAUSE, Clip
from vvad_ros.errors import VvadError
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.results import Voice

_SHORTEST_VOICE = 0.1  # seconds; a shorter one is a click
_LATE = 0.06  # the VAD's starts, beside GRID's word alignments
_PIECE = 2.0  # speech is given to a face in pieces up to this long, since turns need no pause
_LAG = 0.1  # of the fusion behind a voice
# The share of a piece for which the fusion must credit a face. The bar is low for a face that is
# alone, or the footage that the model finds hard, and most needs, would be left out.
_ALONE, _IN_COMPANY, _RIVAL = 0.25, 0.5, 0.2
_NO_FACE, _NOT_THEIRS, _SEVERAL = "no mouth in view", "no face fits the voice", "several faces fit"
_NO_SOUND = "no sound"


class Labelled(NamedTuple):
    clip: Clip
    reasons: dict[Span, str]  # for the unsure spans
    seconds: float


class _FrameNotes(NamedTuple):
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


def label_by_ear(clip: Clip, pipeline: Pipeline, solo: bool = False) -> Labelled:
    """`pipeline` must fuse audio. `solo` promises that no voice is from off screen, so that a face
    that is alone gets them all."""
    notes, voices, doubts = [], [], []
    playback, offset = clip.play(pipeline), pipeline.setup.fusion.audio_offset
    for frame, sounds, heard, seen, fused in playback:
        centres = {face.id: face.box.centre(*seen.image_size) for face in seen.faces}
        readable = {face.id for face in seen.faces if face.observable}
        credited = {face.id for face in fused.faces if face.speaking} & readable
        notes.append(_FrameNotes(frame.time, centres, credited, seen.speaking))
        voices += [voice._replace(time=voice.time + offset) for voice in heard]
        doubts += [sound.doubt for sound in sounds]
    if playback.listener and (found := playback.listener.fuser.correction):
        log.info(
            f"{clip.path}: by the lips, its --audio-offset is {found:+.2f}, so it is read again"
        )
        fusion = dataclasses.replace(pipeline.setup.fusion, audio_offset=found)
        return label_by_ear(
            clip, Pipeline(dataclasses.replace(pipeline.setup, fusion=fusion)), solo
        )
    for note in playback.source.notes:
        log.warning(f"{clip.path}: {note}")
    if doubts and (doubt := float(np.median(doubts))):
        raise VvadError(
            f"{clip.path}: its sound may be {doubt:.1f} s out of step, and its labels would be "
            "too: set --audio-offset"
        )
    if all(voice.muted for voice in voices):
        raise VvadError(f"{clip.path}: it has no sound to label from: record the microphone too")
    if not any(note.centres for note in notes):
        raise VvadError(f"{clip.path}: it shows no face: check it with `vvad run --video`")
    times = np.array([note.time for note in notes])
    spoken = voice_spans(voices, pipeline.setup.voice.voice_threshold)
    reasons = dict.fromkeys(_unheard(notes, times, voices, spoken), _NO_SOUND)
    places = {}
    for span, owner in _attribute(spoken, notes, times, solo):
        if isinstance(owner, str):
            reasons[span] = owner
        else:
            shown = [note for note in _during(span, notes, times) if owner in note.centres]
            places[span] = min(shown, key=lambda note: abs(note.time - sum(span) / 2)).centres[
                owner
            ]
    labelled = dataclasses.replace(clip, speech=list(places), unsure=list(reasons), places=places)
    return Labelled(labelled, reasons, float(times[-1]))


def _during(span: Span, notes: Sequence[_FrameNotes], times: np.ndarray) -> Sequence[_FrameNotes]:
    first, stop = np.searchsorted(times, np.add(span, _LAG))
    return notes[first:stop]


def _attribute(
    spoken: Iterable[Span], notes: Sequence[_FrameNotes], times: np.ndarray, solo: bool
) -> Iterator[tuple[Span, int | str]]:
    """Each stretch of speech, with its face's id or the reason that it has none."""
    for start, end in spoken:
        edges = np.linspace(start, end, math.ceil((end - start) / _PIECE) + 1).tolist()
        owners = [_owner(_during(piece, notes, times), solo) for piece in itertools.pairwise(edges)]
        for index, owner in enumerate(owners, start=1):
            if owners[index : index + 1] != [owner]:
                yield (start, edges[index]), owner
                start = edges[index]


def _owner(notes: Sequence[_FrameNotes], solo: bool) -> int | str:
    present = {face for note in notes for face in note.centres}
    if not present:
        return _NO_FACE
    if solo and len(present) == 1:
        return present.pop()
    ranked = Counter(face for note in notes for face in note.credited).most_common(2)
    best, rival, *_ = [count / len(notes) for _, count in ranked] + [0, 0]
    if rival >= _RIVAL:
        return _SEVERAL
    return ranked[0][0] if best >= (_ALONE if len(present) == 1 else _IN_COMPANY) else _NOT_THEIRS


def _unheard(
    notes: Sequence[_FrameNotes], times: np.ndarray, voices: Sequence[Voice], spoken: list[Span]
) -> list[Span]:
    """Lost sound is not silence, and nor is a muted microphone before moving lips."""

    def heard(chosen: Iterable[Voice]) -> np.ndarray:
        reach = SHORTEST_PAUSE / 2
        return within([(voice.time - reach, voice.time + reach) for voice in chosen], times)

    muted = ~heard(voice for voice in voices if not voice.muted)
    lost = ~heard(voices) | (muted & [note.mouthing for note in notes])
    return joined(spans_of(lost & ~within(spoken, times), times, PERIOD), SHORTEST_PAUSE)
