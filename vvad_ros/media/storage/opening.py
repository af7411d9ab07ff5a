"""Opening a storage file by its content, through a temporary copy where it needs one."""

import shutil
import sqlite3
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import zstandard

from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.storage import mcap, ros1, sqlite
from vvad_ros.media.storage.part import CUT, DAMAGED, ZSTD_MAGIC, Part

_FORMATS: dict[bytes, Callable[[Path], Part]] = {
    mcap.MAGIC: mcap.McapPart,
    sqlite.MAGIC: sqlite.SqlitePart,
    ros1.MAGIC: ros1.Ros1Part,
}
_COPY_AGAIN = "copy it again"

# A run opens its bag once for the images and once for the sound, and they share each copy.
_copies = weakref.WeakValueDictionary[tuple[Path, int, int], Part]()
_copying = threading.Lock()


def open_part(path: Path) -> Part:
    """Raises if nothing of it can be read, with a cause that can follow the word "since"."""
    try:
        log = path.resolve().with_name(f"{path.resolve().name}-wal")
        if _start(path).startswith(ZSTD_MAGIC):
            return _shared_copy(path, _open_unpacked)
        if log.is_file() and log.stat().st_size:
            return _shared_copy(log, _open_with_log)
        return _open(path)
    except PermissionError as error:
        raise VvadError("it may not be read: check its permissions") from error
    except OSError as error:
        raise VvadError(f"reading it fails ({first_line(error)}): {_COPY_AGAIN}") from error


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(max(map(len, _FORMATS)))


def _open(path: Path) -> Part:
    if not (start := _start(path)):
        raise VvadError(f"it is empty: {_COPY_AGAIN}, or record it again")
    for magic, reader in _FORMATS.items():
        if start.startswith(magic):
            part = reader(path)
            if part.counts.keys() - part.channels.keys():
                part.note(DAMAGED)
            return part
    if not any(start) or any(magic.startswith(start) for magic in _FORMATS):
        raise VvadError(
            f"it was cut off or damaged at its start: {_COPY_AGAIN}, or record it again"
        )
    raise VvadError("it is not MCAP, sqlite3 or ROS 1's format 2.0: check what wrote it")


def _shared_copy(path: Path, open_copy: Callable[[Path, Path], Part]) -> Part:
    """The copy lasts for as long as the part is in use."""
    key = path.resolve(), path.stat().st_size, path.stat().st_mtime_ns
    with _copying:
        if part := _copies.get(key):
            return part
        folder = ""
        try:
            folder = tempfile.mkdtemp(prefix="vvad-")
            part = _copies[key] = open_copy(path, Path(folder, "part"))
        except OSError as error:
            raise VvadError(
                f"it needs a temporary copy in {tempfile.gettempdir()} ({first_line(error)}): "
                "set TMPDIR to a folder with room for it"
            ) from error
        finally:
            if part:
                weakref.finalize(part, shutil.rmtree, folder, ignore_errors=True)
            elif folder:
                shutil.rmtree(folder)
        return part


def _open_unpacked(path: Path, copy: Path) -> Part:
    """Some recorders leave a whole file's zstd frame open, so only its content shows a cut."""
    fault = ""
    with path.open("rb") as packed, copy.open("wb") as unpacked:
        try:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        except zstandard.ZstdError:
            fault = DAMAGED
    if not copy.stat().st_size:
        raise VvadError(f"it was cut off or damaged, and nothing unpacks: {_COPY_AGAIN}")
    part = _open(copy)
    part.fault = fault or part.fault
    part.repair = Part.repair  # the formats' own tools cannot read a packed file
    return part


def _open_with_log(log: Path, copy: Path) -> Part:
    """A killed recorder leaves its last messages in SQLite's log, and reading that changes it."""
    shutil.copyfile(log.with_name(log.name.removesuffix("-wal")), copy)
    shutil.copyfile(log, f"{copy}-wal")
    with closing(sqlite3.connect(copy)) as database, suppress(sqlite3.DatabaseError):
        database.execute("PRAGMA wal_checkpoint")
    part = _open(copy)
    if not part.fault:
        part.fault = CUT
        part.repair = f"merge {log.name} into it with `sqlite3 FILE.db3 'pragma wal_checkpoint'`"
    return part
