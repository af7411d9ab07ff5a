"""Which rows of a table are about the recording that is being checked."""

import itertools
import operator
import os
from collections.abc import Collection
from pathlib import Path, PurePath, PurePosixPath

from vvad_ros.core.csv_files import CLIPS, SPEECH, Row, read_table
from vvad_ros.core.names import composed, path_from_cell
from vvad_ros.errors import VvadError
from vvad_ros.offline.fingerprint import same_recording


def rows_about(recording: Path, table: Path) -> list[Row]:
    """A table that names no recording is about any. No other recording's rows are given."""
    rows, homes = read_table(table, ["start", "end"]), [table.parent, Path()]
    names = {_source(row) for row in rows if _cell(row)}
    unnamed = [row for row in rows if not _cell(row)]
    if table.name == SPEECH and (clips := table.with_name(CLIPS)).is_file() and not unnamed:
        # It lists the recordings in which no one speaks too.
        listed = {path_from_cell(row.cells["file"]) for row in read_table(clips, ["file"])}
        names, homes = names | listed, [table.parent]
    if not names:
        return rows
    ours = _names_of(recording, names, homes, table)
    if unnamed and ours != names:
        raise unnamed[0].error("it names no recording, and the file is about several: name one")
    return [row for row in rows if not _cell(row) or _source(row) in ours]


def _cell(row: Row) -> str:
    return row.cells.get("source") or row.cells.get("file", "")


def _source(row: Row) -> PurePosixPath:
    return path_from_cell(_cell(row))


def _names_of(
    recording: Path, names: Collection[PurePosixPath], homes: list[Path], table: Path
) -> set[PurePosixPath]:
    """Those that lead to it. Failing that, one that leads to a copy, or that it was moved from."""
    above = list(recording.absolute().parents)  # in case the whole tree was moved
    found = {name: _existing(name, homes) or _existing(name, above) for name in names}
    # One home serves the whole table: from two, `a.mp4` and `day/a.mp4` could both lead to it.
    readings = [
        {
            name
            for name in names
            if (path := _path(home, name)) in found[name] and recording.samefile(path)
        }
        for home in homes + above
    ]
    if any(readings):
        return max(
            filter(None, readings), key=lambda ours: max(_shared_ending(n, recording) for n in ours)
        )
    copies = [name for name in names if any(same_recording(recording, p) for p in found[name])]
    moved = [name for name in names if not found[name] and _shared_ending(name, recording)]
    endings = {name: _shared_ending(name, recording) for name in copies or moved}
    best = [name for name, ending in endings.items() if ending == max(endings.values())]
    if len(best) == 1:
        return set(best)
    if best:
        raise VvadError(
            f"{table} has several recordings that could be {recording}, such as {min(best)} and "
            f"{max(best)}: correct their paths, or give this one a file of its own"
        )
    about = f"another recording, {min(names)}" if len(names) == 1 else "several recordings"
    raise VvadError(
        f"{table} is about {about}, and has no row for {recording}: correct the name there, or "
        "give this one a file of its own, with only `start,end` in it if no one speaks"
    )


def _path(home: Path, name: PurePosixPath) -> Path:
    return home / os.path.expanduser(name)  # noqa: PTH111 (pathlib's raises for an unknown user)


def _existing(name: PurePosixPath, homes: list[Path]) -> list[Path]:
    return list(filter(os.path.exists, (_path(home, name) for home in homes)))


def _shared_ending(name: PurePath, recording: Path) -> int:
    """How many of the two paths' last parts are the same."""

    def backwards(path: PurePath) -> list[str]:
        path = path.parent if path.name == "metadata.yaml" else path
        # Releases up to 0.4.0 wrote a ? for each byte that is not UTF-8.
        parts = (composed(part).encode(errors="replace").decode() for part in path.parts[::-1])
        return [part.strip().casefold() for part in parts]

    def length(spelling: Path) -> int:
        equal = map(operator.eq, backwards(name), backwards(spelling))
        return sum(itertools.takewhile(bool, equal))

    return max(length(recording.absolute()), length(recording.resolve()))
