"""One storage file of a bag, whatever its format."""

import heapq
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame  # type: ignore[import-untyped]
import zstandard

CUT = "was cut off"
DAMAGED = "is damaged"

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_MAX_AT_ONCE = 2**28  # bytes; a corrupt size must not fill the memory
_SPAN = 2**20  # bytes of messages outside any chunk that are read at once


class Channel(NamedTuple):
    """What a file says of a topic. Nothing in it has been parsed."""

    topic: str
    type: str
    encoding: str  # of its messages: cdr, ros1, json, ...
    definition: bytes


class Stored(NamedTuple):
    time: int  # of recording, in nanoseconds
    channel: int
    data: bytes


class Part(ABC):
    """It holds no file open, so any thread may read it, and several at once."""

    repair = "record it again"  # what to do if it is cut off or damaged, and there is no whole copy

    def __init__(self, path: Path) -> None:
        self.path = path
        self.channels: dict[int, Channel] = {}
        self.counts = Counter[int]()  # of each channel's messages
        self.fault = ""  # the first that was met, to follow the file's name in a sentence

    @abstractmethod
    def messages(self, channels: Collection[int]) -> Iterator[Stored]:
        """In the order of recording."""

    def note(self, fault: str) -> None:
        self.fault = self.fault or fault


class Chunk(NamedTuple):
    """A stretch of a file's records."""

    time: int  # no message in it is earlier
    start: int
    end: int
    channels: Collection[int]  # empty if they are not known


class ChunkedPart(Part):
    """A file of records, with an index of its chunks or without. Damage costs only its chunk."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.size = path.stat().st_size
        self.chunks: list[Chunk] | None = None

    @abstractmethod
    def _read(
        self, file: BinaryIO, start: int, end: int, channels: Collection[int]
    ) -> Iterator[tuple[int, int, Stored]]:
        """The messages in a stretch, each after the start and end of the file's record that holds
        it. Only those of `channels` need their data. Channels and faults are noted on the way."""

    def scan(self, start: int) -> list[Chunk]:
        """Makes the index of a file that has none, and counts its messages."""
        chunks: list[Chunk] = []
        counts = Counter[int]()
        with self.path.open("rb") as file:
            for begin, end, (time, channel, _) in self._read(file, start, self.size, ()):
                counts[channel] += 1
                if not chunks or (begin >= chunks[-1].end and end - chunks[-1].start > _SPAN):
                    channels = set[int]()
                    chunks.append(Chunk(time, begin, end, channels))
                channels.add(channel)
                last = chunks[-1]
                if time < last.time or end > last.end:
                    chunks[-1] = Chunk(min(time, last.time), last.start, end, channels)
        self.counts = counts
        return chunks

    def messages(self, channels: Collection[int]) -> Iterator[Stored]:
        """Chunks may overlap in time. Only those that do are in memory together."""
        unread = sorted(
            chunk
            for chunk in self.chunks or ()
            if not chunk.channels or any(channel in chunk.channels for channel in channels)
        )
        waiting: list[tuple[int, int, int, Stored]] = []
        with self.path.open("rb") as file:
            while unread:
                chunk = heapq.heappop(unread)
                records = self._read(file, chunk.start, chunk.end, channels)
                found = [message for *_, message in records if message.channel in channels]
                first = min((message.time for message in found), default=chunk.time)
                if unread and first > unread[0].time:  # another topic's old message put it early
                    heapq.heappush(unread, chunk._replace(time=first))
                else:
                    for number, message in enumerate(found):
                        heapq.heappush(waiting, (message.time, chunk.start, number, message))
                while waiting and (not unread or waiting[0][:2] < unread[0][:2]):
                    yield heapq.heappop(waiting)[-1]


def decompress(data: bytes, compression: str, size: int = 0) -> bytes:
    """As much as there is of data that was cut off. Raises `ValueError` if it is corrupt.

    `size` is that of the result, if it is known.
    """
    try:
        if compression == "zstd":
            with suppress(zstandard.ZstdError):  # this is the faster, but it gives all or nothing
                if 0 < max(size, zstandard.frame_content_size(data)) <= _MAX_AT_ONCE:
                    return zstandard.decompress(data, size)
            return zstandard.ZstdDecompressor().decompressobj().decompress(data)
        if compression == "lz4":
            return lz4.frame.LZ4FrameDecompressor().decompress(data)
    except (zstandard.ZstdError, RuntimeError) as error:
        raise ValueError(str(error)) from error
    raise ValueError(f"unknown compression {compression!r}")
