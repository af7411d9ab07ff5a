"""Decoding the next frames in another thread, while the caller works on this one."""

import contextlib
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_DEPTH = 4


def read_ahead(items: Generator[T, None, None]) -> Iterator[T]:
    """The same items, none of which is `None`, and the same exception in the same place."""
    reader = ThreadPoolExecutor(1, "vvad_read")
    try:
        coming = deque(reader.submit(next, items, None) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, items, None))
            yield item
    finally:
        with contextlib.suppress(RuntimeError):  # Python is exiting
            reader.submit(items.close)  # a database must be closed by the thread that opened it
        reader.shutdown(wait=False)
