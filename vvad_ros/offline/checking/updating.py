"""Writing an expectation. Only a file that is just as it was written here is ever replaced."""

import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from vvad_ros.core.csv_files import read_table, table_bytes
from vvad_ros.core.files import write_bytes
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import bag_paths
from vvad_ros.offline.speech_log import Speech

_COLUMNS = ["face", "start", "end", "x", "y"]
_HEADER = [*_COLUMNS, "checksum"]  # which shows that a row was corrected
# Releases up to 0.4.0 wrote no checksum, so their rows are known by their form alone.
_TIME, _SHARE = r"(\./-)?\d+\.\d{3}", r"[01]\.\d{3}"
_OLDER_ROW = re.compile(rf"0,{_TIME},{_TIME},,|[1-9]\d*,{_TIME},{_TIME},{_SHARE},{_SHARE}")


def check_replaceable(path: Path) -> None:
    """It is new or empty, or it holds nothing that a person typed."""
    if bag_paths(path):
        raise VvadError(f"--update writes CSV, and {path} is a bag: use `vvad run --bag` for one")
    if not (path.exists() and path.stat().st_size):
        return
    read_table(path, ["start", "end"])  # it refuses what is no expectation at all
    header, *rows = path.read_text(encoding="utf-8-sig").split("\n")
    if header == ",".join(_HEADER):
        edited = [n for n, row in enumerate(rows, 2) if row and not _is_intact(row)]
    elif header == ",".join(_COLUMNS):
        edited = [n for n, row in enumerate(rows, 2) if row and not _OLDER_ROW.fullmatch(row)]
    else:
        edited = [1]
    if edited:
        raise VvadError(
            f"{path}, line {edited[0]} is not as --update wrote it, and edits, notes or other "
            "recordings' rows would be lost: update a new file and compare the two, or delete "
            "this one"
        )


def write_expectation(path: Path, speech: Iterable[Speech]) -> None:
    rows = [_HEADER]
    for start, end, face, place, _ in speech:
        x, y = (f"{share:.3f}" for share in place) if place else ("", "")
        cells = [str(face), f"{start:.3f}", f"{end:.3f}", x, y]
        rows.append([*cells, _checksum(cells)])
    check_replaceable(path)  # it may have been edited during the replay
    write_bytes(path, table_bytes(rows))


def _is_intact(row: str) -> bool:
    *cells, checksum = row.split(",")
    return checksum == _checksum(cells)


def _checksum(cells: Sequence[str]) -> str:
    return str(zlib.crc32(",".join(cells).encode()) % 1_000_000)
