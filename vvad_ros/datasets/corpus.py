"""A labelled folder: `clips.csv` lists the recordings, and `speech.csv` says when they speak."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from vvad_ros.core.csv_files import Row, comparable_path, read_table, write_table
from vvad_ros.core.spans import Span
from vvad_ros.datasets.by_ear import label_by_ear
from vvad_ros.datasets.clip import TRAIN, Clip
from vvad_ros.datasets.public_sets import read_public_set
from vvad_ros.errors import VvadError
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.settings import InputSettings, Settings, Setup

CLIPS, SPEECH = "clips.csv", "speech.csv"


def read_corpus(folder: Path) -> list[Clip]:
    clips: dict[str, Clip] = {}
    for row in read_table(folder / CLIPS, ["file", "person"]):
        name, cells = _key(row), row.cells
        if name in clips:
            raise row.error(f"{name} is listed twice: remove one")
        if "" in (cells["file"], cells["person"], cells.get("split")):
            raise row.error("file, person or split is empty: fill it in")
        clips[name] = Clip(
            folder / _file(row),
            _plain(cells["person"].removeprefix("./")),
            group=_plain(cells.get("group", "")),
            split=_plain(cells.get("split", "")),
            inputs=InputSettings(cells.get("topic", ""), audio_topic=cells.get("audio_topic", "")),
        )
    if not clips:
        raise VvadError(f"{folder / CLIPS} lists no recording: add some")
    rows = read_table(folder / SPEECH, ["file", "start", "end"])
    for row in sorted(rows, key=lambda row: row.label() == "silent"):
        if _key(row) not in clips:
            raise row.error(f"{_file(row)!r} is not in {CLIPS}: add it there or correct the name")
        _add_span(clips[_key(row)], row)
    return list(clips.values())


def _file(row: Row) -> str:
    return row.cells["file"].replace("\\", "/").removeprefix("./")


def _key(row: Row) -> str:
    return str(comparable_path(row.cells["file"]))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _add_span(clip: Clip, row: Row) -> None:
    span = start, end = row.span()
    if row.label() == "speech":
        clip.speech.append(span)
        if place := row.place():
            clip.places[span] = place
    elif row.label() == "unsure":
        clip.unsure.append(span)
    elif any(first < end and start < last for first, last in clip.speech):
        raise row.error("this silence overlaps speech: shorten or split the row of speech")


def write_corpus(
    folder: Path, clips: Sequence[Clip], notes: Mapping[tuple[Path, Span], str]
) -> None:
    """The recordings stay where they are, and are named by their paths from `folder`."""
    listed, spans = [], []
    for clip in clips:
        name = os.path.relpath(clip.path.resolve(), folder.resolve())
        listed.append([name, clip.person, clip.group, clip.inputs.topic, clip.inputs.audio_topic])
        labels = dict.fromkeys(clip.speech, "speech") | dict.fromkeys(clip.unsure, "unsure")
        for span, label in sorted(labels.items()):
            place = [f"{share:.2f}" for share in clip.places.get(span, ())] or ["", ""]
            note = notes.get((clip.path, span), "")
            spans.append([name, *(f"{time:.3f}" for time in span), label, *place, note])
    write_table(folder / SPEECH, ["file", "start", "end", "label", "x", "y", "note"], spans)
    write_table(folder / CLIPS, ["file", "person", "group", "topic", "audio_topic"], listed)


def read_folders(folders: Sequence[Path]) -> list[Clip]:
    clips = [clip for folder in folders for clip in _read(folder)]
    homes: dict[Path, Clip] = {}
    for clip in clips:
        if homes.setdefault(clip.path.resolve(), clip) is not clip:
            raise VvadError(f"{clip.path} is listed twice: give it once")
    return clips


def _read(folder: Path) -> list[Clip]:
    if not folder.is_dir():
        raise VvadError(f"{folder} is not a folder: give one with {CLIPS} and {SPEECH}")
    if (folder / CLIPS).exists():
        return read_corpus(folder)

    def by_ear(clip: Clip) -> Clip:
        return label_by_ear(clip, Pipeline(Setup(Settings(device="cpu"), audio=True))).clip

    if clips := read_public_set(folder, by_ear):
        return clips
    raise VvadError(
        f"{folder} has no {CLIPS}, and is not GRID, VidTIMIT or CUAVE: run `vvad label` first"
    )


def of_split(clips: Sequence[Clip], split: str) -> list[Clip]:
    """Clips in no split are in every one. No `split` means all that are not for training."""
    split = split.casefold()
    chosen = [c for c in clips if c.split in ("", split) or (not split and c.split != TRAIN)]
    if not chosen:
        present = ", ".join(sorted({clip.split for clip in clips}))
        wanted = f"whose split is {split}" if split else f"outside the {TRAIN} split"
        raise VvadError(f"{CLIPS} has no clip {wanted}, only {present}: mark some, or choose those")
    for clip in chosen:
        if not clip.path.exists():
            raise VvadError(f"{clip.path} does not exist: correct its name in {CLIPS}")
    return chosen


def files_of(folders: Sequence[Path], clips: Sequence[Clip]) -> list[Path]:
    """What no output may replace."""
    tables = [folder / name for folder in folders for name in (CLIPS, SPEECH)]
    return [*tables, *(clip.path for clip in clips)]
