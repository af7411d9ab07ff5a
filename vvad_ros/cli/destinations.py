"""Checking where results will go, before any work is done."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from vvad_ros.errors import VvadError

PICTURES = (".png", ".svg", ".pdf")


def check_suffix(option: str, path: Path | None, suffixes: Sequence[str]) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise VvadError(f"{option} {path}: the name must end in {' or '.join(suffixes)}")


def check_destinations(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Each output can be written, and replaces neither another nor any part of an input."""
    protected = {path.expanduser().resolve() for path in inputs}
    protected |= {path.parent for path in protected if path.name == "metadata.yaml"}
    taken = set()
    for path in filter(None, outputs):
        target = path.resolve()
        if target in protected or (target.is_file() and target.parent in protected):
            raise VvadError(f"{path} is an input, or part of one: write to another name")
        if target in taken:
            raise VvadError(f"{path} is named for two outputs: give each its own name")
        taken.add(target)
        if path.is_dir():
            raise VvadError(f"{path} is a folder, and is not replaced: give another name")
        if not path.exists() and not target.parent.is_dir():
            raise VvadError(f"cannot write {path}: make the folder {path.parent} first")
        if not os.access(path if path.exists() else target.parent, os.W_OK):
            raise VvadError(f"no permission to write {path}: choose another place")
