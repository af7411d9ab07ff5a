"""Writing files safely: checking their names first, and never leaving half of one."""

import errno
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vvad_ros.errors import VvadError

PICTURES = (".png", ".svg", ".pdf")

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DRAFT_STEM = 48  # characters; a name holds at most 255 bytes

_drafts = itertools.count()


class DiskFullError(OSError):
    """Its `filename` is the output, and not a draft. No later recording would fare better."""


@contextmanager
def naming_full_disk(path: Path) -> Iterator[None]:
    """A write that finds no room does not say which file it was for."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM or isinstance(error, DiskFullError):
            raise
        raise DiskFullError(error.errno, os.strerror(error.errno), str(path)) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with its suffix, that takes its place if the block succeeds."""
    with naming_full_disk(path):
        if path.exists() and not path.is_file():  # a pipe or a device is written, not replaced
            yield path
            return
        target = path.resolve()
        stem = target.stem[:_DRAFT_STEM]
        draft = target.with_name(f".{stem}.{os.getpid()}.{next(_drafts)}.partial{path.suffix}")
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


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))
