"""Which files in a ROS 2 bag's folder are its parts.

Everything else that metadata.yaml says may be stale or wrong, and the parts say it themselves.
"""

import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from vvad_ros.media.source import natural_order

STORAGE_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".mcap.zst", ".db3.zst")
METADATA = "metadata.yaml"

_ROOT_KEY = "rosbag2_bagfile_information"
_NUMBERED = re.compile(r"(.*)_([0-9]+)(\.\w+)")


class Metadata(NamedTuple):
    files: list[str]
    types: dict[str, str]  # of each topic, for a channel that has no schema


def is_bag(folder: Path) -> bool:
    """Other software writes files named metadata.yaml too."""
    metadata = folder / METADATA
    return bool(_storage_files(folder)) or (
        metadata.is_file() and _ROOT_KEY.encode() in metadata.read_bytes()
    )


def read_metadata(folder: Path) -> Metadata:
    """As much of it as can be read."""
    from ruamel.yaml import YAML  # here, so that reading a video does not load it

    metadata = Metadata([], {})
    with suppress(Exception):  # it may be missing, cut off, or hold anything
        bag = YAML(typ="safe").load(folder / METADATA)[_ROOT_KEY]
        # Old versions put the folder's name first, with either kind of slash.
        metadata.files.extend(PureWindowsPath(name).name for name in bag["relative_file_paths"])
        for topic in (entry["topic_metadata"] for entry in bag["topics_with_message_count"]):
            metadata.types[topic["name"]] = str(topic["type"])
    return metadata


def find_parts(folder: Path, listed: list[str]) -> tuple[list[Path], list[str]]:
    """The files to read, in order, and the names of those that are missing."""
    named = [folder / name for name in listed if (folder / name).is_file()]
    # A player leaves an unpacked copy beside a packed part, and a killed recorder the reverse.
    present: dict[str, Path] = {}
    for path in named + _storage_files(folder):
        present.setdefault(_unpacked(path.name), path)
    missing = [name for name in listed if _unpacked(name) not in present]
    if len(missing) < len(listed):
        # It may not list the latest parts. Any other file is not the recorder's.
        series = set(map(series_of, listed))
        present = {name: path for name, path in present.items() if series_of(name) in series}
    elif not listed:
        missing = _gaps(list(present))
    elif present:  # they were renamed
        missing = _gaps(list(present)) or missing[len(present) :]
    return natural_order(present.values()), missing


def series_of(name: str) -> str:
    """What the names of a split bag's parts share."""
    match = _NUMBERED.fullmatch(_unpacked(name))
    return f"{match[1]}_*{match[3]}" if match else _unpacked(name)


def _storage_files(folder: Path) -> list[Path]:
    return natural_order(
        path
        for path in folder.glob("[!.]*")
        if path.name.endswith(STORAGE_SUFFIXES) and not path.is_dir()
    )


def _unpacked(name: str) -> str:
    return name.removesuffix(".zstd").removesuffix(".zst")


def _gaps(names: list[str]) -> list[str]:
    """The first part of each gap in a series that starts at 0, as a recorder's does."""
    parts = {(m[1], int(m[2]), m[3]) for m in map(_NUMBERED.fullmatch, names) if m}
    last = {(stem, suffix): number for stem, number, suffix in sorted(parts)}
    return [
        f"{stem}_{number + 1}{suffix}"
        for stem, number, suffix in sorted(parts)
        if (stem, 0, suffix) in parts
        and (stem, number + 1, suffix) not in parts
        and number < last[stem, suffix]
    ]
