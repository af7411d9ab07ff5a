"""The labelled folders that a command is given."""

from collections.abc import Sequence
from pathlib import Path

from vvad_ros.datasets.by_ear import label_by_ear
from vvad_ros.datasets.clip import TRAIN, Clip
from vvad_ros.datasets.corpus import CLIPS, SPEECH, read_corpus
from vvad_ros.datasets.public_sets import read_public_set
from vvad_ros.errors import VvadError
from vvad_ros.offline.pipeline import Pipeline, Setup
from vvad_ros.settings import Settings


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
