"""A labelled folder: `clips.csv` lists the recordings, and `speech.csv` says when they speak."""

from dataclasses import dataclass, field
from pathlib import Path

from vvad_ros.errors import VvadError
from vvad_ros.training.tables import Row, read_table


@dataclass(frozen=True)
class Clip:
    path: Path
    person: str
    speech: list[tuple[float, float]] = field(default_factory=list)


def read_corpus(folder: Path) -> list[Clip]:
    """The clips to train on: those whose `split` is `train`, or all if there is no such column."""
    clips: dict[str, Clip] = {}
    training = []
    for row in read_table(folder / "clips.csv", ["file", "person"]):
        name, split = _file(row), row.cells.get("split", "train").lower()
        if name in clips:
            raise row.error(f"{name} is listed twice: remove one")
        if not (name and split and row.cells["person"]):
            raise row.error("file, person or split is empty: fill it in")
        clips[name] = Clip(folder / name, row.cells["person"].casefold())
        if split == "train":
            if not clips[name].path.exists():
                raise row.error(f"{clips[name].path} does not exist: correct the name")
            training.append(clips[name])
    for row in read_table(folder / "speech.csv", ["file", "start", "end"]):
        if _file(row) not in clips:
            raise row.error(f"{_file(row)!r} is not in clips.csv: add it there or correct the name")
        start, end = row.seconds("start"), row.seconds("end")
        if end <= start:
            raise row.error(f"speech ends at {end:g} s and starts at {start:g} s: swap them")
        clips[_file(row)].speech.append((start, end))
    if not training:
        raise VvadError(f"{folder / 'clips.csv'} has no clip whose split is train: mark some")
    return training


def _file(row: Row) -> str:
    return row.cells["file"].replace("\\", "/").removeprefix("./")
