"""Writing files safely: checking their names first, and never leaving half of one."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vvad_ros.errors import VvadError

PICTURES = (".png", ".svg", ".pdf")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with its suffix, that takes its place if the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or a device must be written, not replaced
        yield path
        return
    target = path.resolve()
    draft = target.with_name(f".{target.stem}.{os.getpid()}.partial{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
