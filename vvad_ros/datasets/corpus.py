"""A labelled folder: `clips.csv` lists the recordings, and `speech.csv` says when they speak."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from vvad_ros.core.csv_files import CLIPS, SPEECH, Row, read_table, table_bytes
from vvad_ros.core.files import replacing
from vvad_ros.core.names import as_text, composed, path_from_cell, path_to_cell, printable
from vvad_ros.core.spans import Span
from vvad_ros.datasets.by_ear import label_by_ear
from vvad_ros.datasets.clip import TRAIN, Clip
from vvad_ros.datasets.public_sets import read_public_set
from vvad_ros.errors import VvadError
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.settings import InputSettings, Settings, Setup


def read_corpus(folder: Path) -> list[Clip]:
    clips: dict[PurePosixPath, Clip] = {}
    for row in read_table(folder / CLIPS, ["file", "person"]):
        name, cells = path_from_cell(row.cells["file"]), row.cells
        if name in clips:
            raise row.error(f"{name} is listed twice: remove one")
        if "" in (cells["file"], cells["person"], cells.get("split")):
            raise row.error("file, person or split is empty: fill it in")
        clips[name] = Clip(
            folder / name,
            plain_name(cells["person"]),
            group=plain_name(cells.get("group", "")),
            split=plain_name(cells.get("split", "")),
            inputs=InputSettings(cells.get("topic", ""), audio_topic=cells.get("audio_topic", "")),
        )
    if not clips:
        raise VvadError(f"{folder / CLIPS} lists no recording: add some")
    alike = {composed(name): clip for name, clip in clips.items()}
    rows = read_table(folder / SPEECH, ["file", "start", "end"])
    for row in sorted(rows, key=lambda row: row.label() == "silent"):
        name = path_from_cell(row.cells["file"])
        if not (clip := clips.get(name) or alike.get(composed(name))):
            raise row.error(f"'{name}' is not in {CLIPS}: add it there or correct the name")
        _add_span(clip, row)
    return list(clips.values())


def plain_name(name: str) -> str:
    """A person, a group or a split, the same however it was typed."""
    return composed(name).removeprefix("./").casefold()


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
    folder: Path, clips: Sequence[Clip], notes: Mapping[tuple[Path, Span], str], add: bool = False
) -> None:
    """The recordings stay where they are, and are named by their paths from `folder`.

    With `add`, the clips follow whatever the tables hold by now.
    """
    listed, spans = [], []
    for clip in clips:
        name = path_to_cell(os.path.relpath(clip.path.resolve(), folder.resolve()))
        texts = clip.person, clip.group, clip.inputs.topic, clip.inputs.audio_topic
        listed.append([name, *(as_text(printable(text)) for text in texts)])
        labels = dict.fromkeys(clip.speech, "speech") | dict.fromkeys(clip.unsure, "unsure")
        for span, label in sorted(labels.items()):
            place = [f"{share:.2f}" for share in clip.places.get(span, ())] or ["", ""]
            note = as_text(notes.get((clip.path, span), ""))
            spans.append([name, *(f"{time:.3f}" for time in span), label, *place, note])
    tables = [
        (folder / CLIPS, ["file", "person", "group", "topic", "audio_topic"], listed),
        (folder / SPEECH, ["file", "start", "end", "label", "x", "y", "note"], spans),
    ]
    # Neither is replaced until both are written. Speech goes first, or a clip would seem silent.
    with ExitStack() as drafts:
        for path, header, rows in tables:
            if add and path.exists():
                content = table_bytes(rows, path.read_bytes())
            else:
                content = table_bytes([header, *rows])
            drafts.enter_context(replacing(path)).write_bytes(content)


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
