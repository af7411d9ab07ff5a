"""GRID, VidTIMIT and CUAVE, as their archives unpack."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.core.log import log
from vvad_ros.core.spans import Span, joined
from vvad_ros.datasets.by_ear import voice_spans
from vvad_ros.datasets.clip import SHORTEST_PAUSE, Clip
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import VIDEO_SUFFIXES
from vvad_ros.media.video import VideoFile

_GRID_UNIT, _HTK_UNIT = 1 / 25_000, 1e-7  # seconds
_GRID_SENTENCE = re.compile(r"[blps][bgrw][abiw][a-z][1-9z][anps]")
_CUAVE_NAME = re.compile(r"(s\d\d)[mf]|(g\d\d)")
_PAUSES = {"sil", "sp", "silence"}


def read_public_set(folder: Path, by_ear: Callable[[Clip], Clip]) -> list[Clip]:
    """Empty if the folder is none of the three. `by_ear` labels a video that has no labels."""
    files = defaultdict(list)
    for pattern in ("*", "*/*", "*/*/*", "*/*/*/*"):
        for path in sorted(folder.glob(pattern)):
            if not path.name.startswith("."):
                suffix = path.suffix.lower()
                files["video" if suffix in VIDEO_SUFFIXES else suffix].append(path)
    return [
        *_grid(files["video"], files[".align"]),
        *_vidtimit(files[""]),
        *_cuave(files["video"], files[".lab"], by_ear),
    ]


def _grid(videos: list[Path], aligns: list[Path]) -> Iterator[Clip]:
    """Copies differ in where the alignments lie, so a speaker's are known by their sentences."""
    holders, speakers = defaultdict(list), defaultdict(list)
    for align in aligns:
        holders[align.stem].append(align.parent)
    for video in videos:
        if aligns and _GRID_SENTENCE.fullmatch(video.stem):
            speakers[video.parent].append(video)
    for folder, theirs in speakers.items():
        person = _grid_speaker(folder)
        counts = Counter(holder for video in theirs for holder in holders[video.stem])
        best = max(counts, key=lambda h: (counts[h], _grid_speaker(h) == person), default=None)
        # Any two speakers have a few sentences in common.
        own = best and (_grid_speaker(best) == person or counts[best] > len(theirs) / 2)
        aligned = [video for video in theirs if own and best in holders[video.stem]]
        if len(aligned) < len(theirs):
            log.warning(
                f"{folder}: {len(theirs) - len(aligned)} videos have no .align file; left out"
            )
        for video in aligned:
            assert best
            speech = _words(best / f"{video.stem}.align", _GRID_UNIT)
            yield Clip(video, f"grid-{person}", speech, group="grid")


def _grid_speaker(folder: Path) -> str:
    names = (re.match(r"s\d+", part.lower()) for part in reversed(folder.resolve().parts))
    return next((name[0] for name in names if name), folder.resolve().name.lower())


def _vidtimit(folders: list[Path]) -> Iterator[Clip]:
    """`PERSON/video/NAME/` holds frames, and `PERSON/audio/NAME.wav` a sentence's sound."""
    for frames in folders:
        video = frames.absolute().parent
        if video.name != "video" or not (frames.is_dir() and (video.parent / "audio").is_dir()):
            continue
        sound, speech = video.parent / "audio" / f"{frames.name}.wav", []
        if sound.is_file():
            vad = VoiceDetector()
            voices = [v for piece in VideoFile(str(sound)).sounds() for v in vad.update(piece)]
            speech = voice_spans(voices, vad.settings.voice_threshold)
        if speech or frames.name.startswith("head"):
            yield Clip(frames, f"vidtimit-{video.parent.name.lower()}", speech, group="vidtimit")
        else:
            log.warning(f"{frames}: {sound.name} is missing or holds no speech; left out")


def _cuave(videos: list[Path], labs: list[Path], by_ear: Callable[[Clip], Clip]) -> Iterator[Clip]:
    """A pair's labels do not say where each speaker stands, so pairs are labelled by ear."""
    named = [(v, name) for v in videos if (name := _CUAVE_NAME.fullmatch(v.stem.lower()))]
    if not any(name[1] for _, name in named):  # g01.mp4 alone could be anyone's
        return
    labels = {lab.stem.lower(): lab for lab in labs}
    for video, name in named:
        clip = Clip(video, f"cuave-{name[1] or name[2]}", group="cuave")
        if name[1] and name[0] in labels:
            clip.speech.extend(_words(labels[name[0]], _HTK_UNIT))
            yield clip
            continue
        try:
            yield by_ear(clip)
        except VvadError as error:
            log.warning(f"left out {error}")


def _words(path: Path, unit: float) -> list[Span]:
    """From lines of start, end and word."""
    spans = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), start=1):
        if found := re.match(r"\s*(\d+)\s+(\d+)\s+(\S+)", line):
            if found[3].lower() not in _PAUSES:
                spans.append((int(found[1]) * unit, int(found[2]) * unit))
        elif line.strip():
            raise VvadError(f"{path}, line {number}: it is not `start end word`: get it again")
    if not spans or max(end - start for start, end in spans) < 0.02:
        raise VvadError(f"{path} holds no words timed in units of {unit:g} s: get it again")
    return joined(spans, SHORTEST_PAUSE)
