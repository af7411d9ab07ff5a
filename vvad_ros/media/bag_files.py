"""A bag's files, as rosbags must be shown them if a recording was cut off or is oddly named."""

import io
import os
from pathlib import Path, PosixPath
from typing import Any
from urllib.parse import quote

from vvad_ros.errors import VvadError

_MAGIC = b"\x89MCAP0\r\n"
_FOOTER = b"\x02" + (20).to_bytes(8, "little") + bytes(20) + _MAGIC  # it points to no index
_RECORD_HEAD = 9  # a byte for its kind, and eight for its length
_LAST_OF_DATA = (0x00, 0x02, 0x0F)  # space that was never written, the footer, the end of the data


def readable(path: Path) -> Path:
    """The same bag folder or storage file, for rosbags."""
    if path.suffix == ".active":
        raise VvadError("the recording was cut off: repair it with `rosbag reindex`")
    if path.suffix == ".zstd":
        raise VvadError("it is compressed, and has no metadata.yaml: unpack it with `zstd -d`")
    return _CutMcap(path) if _is_cut_mcap(path) else _Quoted(path)


def unfinished(paths: list[Path]) -> str:
    """What is missing from these bags, and the cure; empty if nothing is."""
    for path in (file for p in paths for file in (p.iterdir() if p.is_dir() else [p])):
        if _is_cut_mcap(path):
            return f"{path.name} was cut off, and only read that far: `mcap recover` closes it"
        log = path.with_name(f"{path.name}-wal")
        if path.suffix == ".db3" and log.is_file() and log.stat().st_size:
            return (
                f"{path.name} was cut off, and what is in {log.name} was not read: "
                "merge that with `sqlite3 FILE.db3 'pragma wal_checkpoint'`"
            )
    return ""


def _is_cut_mcap(path: Path) -> bool:
    if path.suffix != ".mcap" or not path.is_file():
        return False
    with path.open("rb") as file:
        begins = file.read(len(_MAGIC)) == _MAGIC
        file.seek(max(0, path.stat().st_size - len(_MAGIC)))
        return begins and file.read() != _MAGIC


class _Quoted(PosixPath):
    """rosbags formats a path into SQLite's URI, where `#`, `?` and `%` have meanings."""

    def __format__(self, _: str) -> str:
        return quote(os.fsencode(self)) if self.suffix == ".db3" else str(self)


class _CutMcap(PosixPath):
    """Opens as its whole records followed by a footer. The file is not changed."""

    def open(self, *_: Any, **__: Any) -> Any:
        return io.BufferedReader(_Closed(self))


class _Closed(io.FileIO):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        size, self._end = super().seek(0, os.SEEK_END), len(_MAGIC)
        while len(head := os.pread(self.fileno(), _RECORD_HEAD, self._end)) == _RECORD_HEAD:
            following = self._end + _RECORD_HEAD + int.from_bytes(head[1:], "little")
            if following > size or head[0] in _LAST_OF_DATA:
                break
            self._end = following
        super().seek(0)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return super().seek(self._end + len(_FOOTER) + offset)
        return super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        if (left := self._end - self.tell()) > 0:
            return super().readinto(memoryview(buffer)[:left]) or 0
        rest = _FOOTER[-left:][: len(buffer)]
        buffer[: len(rest)] = rest
        self.seek(len(rest), os.SEEK_CUR)
        return len(rest)

    def readall(self) -> bytes:  # FileIO's own would go past `readinto`
        rest = bytearray(max(0, self._end + len(_FOOTER) - self.tell()))
        done = self.readinto(rest)
        self.readinto(memoryview(rest)[done:])
        return bytes(rest)
