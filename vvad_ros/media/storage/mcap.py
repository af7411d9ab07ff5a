"""An MCAP file. The mcap library's readers stop at the first fault, so we walk the records."""

import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.summary import Summary

from vvad_ros.media.storage.part import (
    CUT,
    DAMAGED,
    Channel,
    Chunk,
    ChunkedPart,
    Stored,
    decompress,
)

MAGIC = b"\x89MCAP0\r\n"  # at both ends of a whole file

_RECORD = struct.Struct("<BQ")  # opcode and length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel and log time
_CHUNK = struct.Struct("<16xQII")  # size and CRC when unpacked, length of the compression's name
_MESSAGE_INDEX = struct.Struct("<11xI")  # the length of its entries
_INDEX_ENTRY = 16  # bytes
_MALFORMED = (McapError, ValueError, struct.error)
# An enum's members are slow to look up once for each record.
_IS_MESSAGE, _IS_CHUNK = int(Opcode.MESSAGE), int(Opcode.CHUNK)


class McapPart(ChunkedPart):
    repair = "mend it with `mcap recover`"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, records.Schema] = {}
        with path.open("rb") as file:
            file.seek(max(len(MAGIC), self.size - len(MAGIC)))
            if file.read() != MAGIC:
                self.note(CUT)
            indexed = not self.fault and self._use_summary(file)
        if not indexed:
            self.chunks = self.scan(len(MAGIC))

    def messages(self, channels: Collection[int]) -> Iterator[Stored]:
        if self.chunks is None:  # rosbag2's `fastwrite` preset writes a summary, but no chunks
            self.chunks = self.scan(len(MAGIC))
        return super().messages(channels)

    def _use_summary(self, file: BinaryIO) -> bool:
        """Whether it names and counts everything. Each of its records is optional."""
        try:
            file.seek(0)
            summary = SeekingReader(file).get_summary()
            counts = _counts(summary, file) if summary else None
        except (*_MALFORMED, OSError, OverflowError, MemoryError):  # the messages may be sound
            return False
        if not summary or not counts or counts.keys() - summary.channels.keys():
            return False
        if {channel.schema_id for channel in summary.channels.values()} - {0, *summary.schemas}:
            return False
        self._schemas, self.counts = summary.schemas, counts
        for channel in summary.channels.values():
            self._add_channel(channel)
        self.chunks = [
            Chunk(
                index.message_start_time,
                index.chunk_start_offset,
                min(index.chunk_start_offset + index.chunk_length, self.size),
                index.message_index_offsets,
            )
            for index in summary.chunk_indexes
        ] or None
        return True

    def _read(
        self, file: BinaryIO, start: int, end: int, channels: Collection[int], nested: bool = False
    ) -> Iterator[tuple[int, int, Stored]]:
        while start < end:
            file.seek(start)
            try:
                opcode, length = _RECORD.unpack(file.read(_RECORD.size))
                stop = start + _RECORD.size + length
                if opcode == _IS_MESSAGE and stop <= end and length >= _MESSAGE.size:
                    channel, time = _MESSAGE.unpack(file.read(_MESSAGE.size))
                    data = file.read(length - _MESSAGE.size) if channel in channels else b""
                    yield start, stop, Stored(time, channel, data)
                elif opcode == _IS_CHUNK and not nested:
                    stop = min(stop, end)
                    inner = self._unpack(file, stop)
                    for *_, message in self._read(BytesIO(inner), 0, len(inner), channels, True):
                        yield start, stop, message
                elif stop > end or opcode in (0, _IS_MESSAGE):  # a power cut leaves zeros
                    break
                elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                    self._declare(opcode, ReadDataStream(BytesIO(file.read(length))))
                elif opcode == Opcode.FOOTER and not nested:
                    return
            except _MALFORMED:
                break
            start = stop
        if start < end:
            self.note(DAMAGED)

    def _unpack(self, file: BinaryIO, end: int) -> bytes:
        """The records in the chunk at the file's position, as far as they go."""
        size, crc, length = _CHUNK.unpack(file.read(_CHUNK.size))
        compression = file.read(min(length, 64)).decode()
        data = file.read(max(0, min(int.from_bytes(file.read(8), "little"), end - file.tell())))
        if compression not in ("", "zstd", "lz4") and compression.isalnum() and not self.fault:
            self.fault = f"has chunks in an unknown compression, {compression}"
            self.repair = "write it with zstd or lz4"
        try:
            data = decompress(data, compression, size) if compression else data
        except ValueError:
            data = b""
        if len(data) != size or (crc and zlib.crc32(data) != crc):
            self.note(DAMAGED)
        return data

    def _declare(self, opcode: int, body: ReadDataStream) -> None:
        with suppress(*_MALFORMED):  # it costs only the topics that it declares
            if opcode == Opcode.SCHEMA:
                schema = records.Schema.read(body)
                self._schemas.setdefault(schema.id, schema)
            else:
                self._add_channel(records.Channel.read(body))

    def _add_channel(self, channel: records.Channel) -> None:
        schema = self._schemas.get(channel.schema_id)
        kind, definition = (schema.name, schema.data) if schema else ("", b"")
        known = self.channels.get(channel.id)
        if not (known and known.type):
            encoding = channel.message_encoding
            self.channels[channel.id] = Channel(channel.topic, kind, encoding, definition)


def _counts(summary: Summary, file: BinaryIO) -> Counter[int]:
    """From the statistics, or else from the indexes of messages. Empty if it has neither."""
    if summary.statistics and summary.statistics.channel_message_counts:
        return Counter(summary.statistics.channel_message_counts)
    counts = Counter[int]()
    for chunk in summary.chunk_indexes:
        for channel, offset in chunk.message_index_offsets.items():
            file.seek(offset)
            (length,) = _MESSAGE_INDEX.unpack(file.read(_MESSAGE_INDEX.size))
            counts[channel] += length // _INDEX_ENTRY
    return counts
