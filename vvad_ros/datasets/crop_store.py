"""Labelled mouth crops: all that training needs of a corpus. They stay on disk."""

import json
import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from vvad_ros.core.crops import MOUTH, Crop
from vvad_ros.core.files import naming_full_disk, replacing
from vvad_ros.errors import VvadError, first_line

STORED_SIDE = 64  # the live crop, with a margin for augmentation to move in
STORED_MOUTH = MOUTH.widened(STORED_SIDE)

_KEY = "vvad_ros.crops"
_RECORDINGS_KEY = "vvad_ros.recordings"  # apart, since older releases want the other unchanged
_DTYPES = {"U8": np.uint8, "F32": np.float32, "BOOL": np.bool_, "I32": np.int32}
_COLUMNS: dict[str, tuple[str, list[int]]] = {
    "crops": ("U8", []),  # and the crop's height and width
    "time": ("F32", []),
    "lips": ("F32", [4]),
    "run": ("I32", []),
    "person": ("I32", []),
    "speaking": ("BOOL", []),
}
_CHUNK = 4096  # frames


class Footage(NamedTuple):
    """One entry a frame."""

    crops: np.ndarray  # uint8
    time: np.ndarray  # seconds
    speaking: np.ndarray
    lips: np.ndarray  # the mesh's measurements; NaN where it was unsure


class Run(NamedTuple):
    """An unbroken stretch of one mouth."""

    first: int
    length: int
    person: int


class CropStore:
    """Only the list of runs is held in memory. Each column lies at an offset in a file."""

    def __init__(
        self, crop: Crop, places: dict[str, tuple[IO[bytes], int]], frames: int = 0
    ) -> None:
        self.crop, self._places, self._columns = crop, places, _columns(crop)
        self.runs: list[Run] = []
        starts = [0] if frames else []
        for first in range(0, frames - 1, _CHUNK):
            numbers = self.column("run", first, min(_CHUNK + 1, frames - first))
            starts += (first + 1 + np.flatnonzero(np.diff(numbers))).tolist()
        for first, stop in zip(starts, [*starts[1:], frames], strict=False):
            self.runs.append(Run(first, stop - first, int(self.column("person", first, 1)[0])))
        #: The fingerprint of each run's recording; empty if it is not known.
        self.recordings = dict.fromkeys(self.runs, "")

    @property
    def frames(self) -> int:
        return self.runs[-1].first + self.runs[-1].length if self.runs else 0

    def column(self, name: str, first: int, count: int) -> np.ndarray:
        (file, offset), (dtype, shape) = self._places[name], self._columns[name]
        values: np.ndarray = np.empty((count, *shape), _DTYPES[dtype])
        os.preadv(file.fileno(), [values.data], offset + first * self._frame_bytes(name))
        return values

    def read(self, first: int, count: int) -> Footage:
        return Footage(*(self.column(name, first, count) for name in Footage._fields))

    def append(self, footage: Footage, person: int, recording: str = "") -> None:
        """Add one run to a scratch store."""
        count = len(footage.time)
        columns = {"run": np.full(count, len(self.runs)), "person": np.full(count, person)}
        for name, values in (columns | footage._asdict()).items():
            file, _ = self._places[name]
            file.write(values.astype(_DTYPES[_COLUMNS[name][0]]).tobytes())
            file.flush()
        self.runs.append(Run(self.frames, count, person))
        self.recordings[self.runs[-1]] = recording

    def save(self, path: Path) -> None:
        """As safetensors, whose own writer needs every tensor in memory."""
        metadata = {
            _KEY: json.dumps(_description(self.crop)),
            _RECORDINGS_KEY: ",".join(self.recordings.values()),
        }
        header: dict[str, object] = {"__metadata__": metadata}
        end = 0
        for name, (dtype, shape) in self._columns.items():
            span = [end, end := end + self.frames * self._frame_bytes(name)]
            header[name] = {"dtype": dtype, "shape": [self.frames, *shape], "data_offsets": span}
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        with replacing(path) as draft, draft.open("wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            for name in _COLUMNS:
                for first in range(0, self.frames, _CHUNK):
                    file.write(self.column(name, first, min(_CHUNK, self.frames - first)).data)

    def _frame_bytes(self, name: str) -> int:
        dtype, shape = self._columns[name]
        return np.dtype(_DTYPES[dtype]).itemsize * math.prod(shape)


def _columns(crop: Crop) -> dict[str, tuple[str, list[int]]]:
    return _COLUMNS | {"crops": ("U8", list(crop.size[::-1]))}


def _description(crop: Crop) -> dict[str, object]:
    return {"format_version": 1, "preprocessing": crop.preprocessing}


@contextmanager
def scratch_crops(folder: Path, crop: Crop = STORED_MOUTH) -> Iterator[CropStore]:
    """An empty store. Its files have no names, so even a killed process leaves no mouths."""
    with naming_full_disk(folder), ExitStack() as files:
        yield CropStore(
            crop,
            {
                name: (files.enter_context(tempfile.TemporaryFile(dir=folder)), 0)
                for name in _COLUMNS
            },
        )


@contextmanager
def saved_crops(path: Path, crop: Crop = STORED_MOUTH) -> Iterator[CropStore]:
    try:
        with safe_open(path, "np") as checked:
            if json.loads((checked.metadata() or {})[_KEY]) != _description(crop):
                raise VvadError(f"{path} holds crops for another --arch or release: cut them again")
            (frames,) = checked.get_slice("time").get_shape()
            for name, (dtype, shape) in _columns(crop).items():
                column = checked.get_slice(name)
                if (column.get_dtype(), column.get_shape()) != (dtype, [frames, *shape]):
                    raise ValueError(f"{name} has the wrong type or size")
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise VvadError(
            f"cannot read {path} as crops ({first_line(error)}): "
            "give a labelled folder, or a file that --save-crops wrote"
        ) from error
    with path.open("rb") as file:  # read by offset: a memory map would count as memory in use
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        offsets = {name: file.tell() + header[name]["data_offsets"][0] for name in _COLUMNS}
        store = CropStore(crop, {name: (file, offset) for name, offset in offsets.items()}, frames)
        recordings = header["__metadata__"].get(_RECORDINGS_KEY, "").split(",")
        store.recordings.update(zip(store.runs, recordings, strict=False))
        yield store
