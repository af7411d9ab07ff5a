"""A ROS 1 bag. rosbags' reader needs its index and every topic's definition, so we walk the
records."""

import struct
from collections.abc import Collection, Iterator
from io import SEEK_CUR, BytesIO
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, ReaderError, RecordType, normalize, read_uint32

from vvad_ros.errors import VvadError
from vvad_ros.media.storage.part import (
    CUT,
    DAMAGED,
    Channel,
    Chunk,
    ChunkedPart,
    Stored,
    decompress,
)

MAGIC = b"#ROSBAG V2.0\n"

_MALFORMED = (ReaderError, ValueError, KeyError, struct.error)
_MAX_HEADER = 2**24  # bytes; a corrupt length must not fill the memory


class Ros1Part(ChunkedPart):
    repair = "mend it with `rosbag reindex`"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            file.seek(len(MAGIC))
            try:
                self.chunks = self._read_index(file)
            except _MALFORMED:
                self.note(DAMAGED if file.read(1) else CUT)
        if self.chunks is None:
            self.note(CUT)
            self.chunks = self.scan(len(MAGIC))

    def _read_index(self, file: BinaryIO) -> list[Chunk] | None:
        bag = _header(file, RecordType.BAGHEADER)
        if bag.get("encryptor", b"") not in (b"", b"rosbag/NoEncryptor"):
            raise VvadError("it is encrypted: decrypt it with `rosbag decrypt`")
        index = bag.get_uint64("index_pos")
        if not 0 < index <= self.size:
            return None
        file.seek(index)
        for _ in range(bag.get_uint32("conn_count")):
            self._add_channel(_header(file, RecordType.CONNECTION), _header(file))
        found = []
        for _ in range(bag.get_uint32("chunk_count")):
            info = _header(file, RecordType.CHUNK_INFO)
            read_uint32(file)
            pairs = range(info.get_uint32("count"))
            counts = {read_uint32(file): read_uint32(file) for _ in pairs}
            self.counts.update(counts)
            found.append((info.get_uint64("chunk_pos"), info.get_time("start_time"), set(counts)))
        found.sort()
        ends = [start for start, *_ in found[1:]] + [index]
        return [
            Chunk(time, start, end, channels)
            for (start, time, channels), end in zip(found, ends, strict=False)
        ]

    def _read(
        self, file: BinaryIO, start: int, end: int, channels: Collection[int]
    ) -> Iterator[tuple[int, int, Stored]]:
        while start < end:
            file.seek(start)
            try:
                header, length = _header(file), read_uint32(file)
                kind, stop = header.get_uint8("op"), file.tell() + length
                if kind == RecordType.CHUNK and header["compression"] == b"none":
                    stop = file.tell()  # its records follow, also if its length was never written
                elif kind == RecordType.CHUNK:
                    stop = min(stop, end) if length else end
                    inner = self._unpack(file.read(stop - file.tell()), header)
                    for *_, message in self._read(BytesIO(inner), 0, len(inner), channels):
                        yield start, stop, message
                elif stop > end:
                    break
                elif kind == RecordType.MSGDATA:
                    channel = header.get_uint32("conn")
                    data = file.read(length) if channel in channels else b""
                    yield start, stop, Stored(header.get_time("time"), channel, data)
                elif (
                    kind == RecordType.CONNECTION and header.get_uint32("conn") not in self.channels
                ):
                    file.seek(stop - length - 4)
                    self._add_channel(header, _header(file))
            except _MALFORMED:
                break
            start = stop
        if start < end:
            self.note(DAMAGED)

    def _unpack(self, data: bytes, header: Header) -> bytes:
        try:
            data = decompress(data, header.get_string("compression"))
        except ValueError:
            data = b""
        if len(data) != header.get_uint32("size"):
            self.note(DAMAGED)
        return data

    def _add_channel(self, header: Header, fields: Header) -> None:
        self.channels[header.get_uint32("conn")] = Channel(
            normalize(header["topic"].decode(errors="replace")),
            fields.get("type", b"").decode(errors="replace"),
            "ros1",
            fields.get("message_definition", b""),
        )


def _header(file: BinaryIO, expected: RecordType | None = None) -> Header:
    if read_uint32(file) > _MAX_HEADER:
        raise ValueError("not a record")
    file.seek(-4, SEEK_CUR)
    return Header.read(file, expected)
