"""Writing a file so that its name never holds half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
