"""A labelled folder: `clips.csv` lists the recordings, and `speech.csv` says when they speak."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vvad_ros.errors import VvadError
from vvad_ros.training.tables import Row, read_table


@dataclass(frozen=True)
class Clip:
    path: Path
    person: str
    speech: list[tuple[float, float]] = field(default_factory=list)

    def speaking_at(self, times: np.ndarray) -> np.ndarray:
        speaking = np.zeros(len(times), bool)
        for start, end in self.speech:
            speaking |= (start <= times) & (times < end)
        return speaking


def read_corpus(folder: Path, wanted: str = "train") -> list[Clip]:
    """The clips of one split. If there is no `split` column, all are `train`."""
    clips: dict[str, Clip] = {}
    chosen = []
    for row in read_table(folder / "clips.csv", ["file", "person"]):
        name, split = _file(row), row.cells.get("split", "train").lower()
        if name in clips:
            raise row.error(f"{name} is listed twice: remove one")
        if not (name and split and row.cells["person"]):
            raise row.error("file, person or split is empty: fill it in")
        clips[name] = Clip(folder / name, row.cells["person"].casefold())
        if split == wanted:
            if not clips[name].path.exists():
                raise row.error(f"{clips[name].path} does not exist: correct the name")
            chosen.append(clips[name])
    for row in read_table(folder / "speech.csv", ["file", "start", "end"]):
        if _file(row) not in clips:
            raise row.error(f"{_file(row)!r} is not in clips.csv: add it there or correct the name")
        start, end = row.seconds("start"), row.seconds("end")
        if end <= start:
            raise row.error(f"speech ends at {end:g} s and starts at {start:g} s: swap them")
        clips[_file(row)].speech.append((start, end))
    if not chosen:
        raise VvadError(f"{folder / 'clips.csv'} has no clip whose split is {wanted}: mark some")
    return chosen


def _file(row: Row) -> str:
    return row.cells["file"].replace("\\", "/").removeprefix("./")
