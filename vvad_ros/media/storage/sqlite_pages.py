"""The messages in a broken sqlite3 bag, found page by page.

SQLite reaches a table's rows through pages that it writes later than the rows, so a cut can hide
them all. The layout is that of https://www.sqlite.org/fileformat.html.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_END, BytesIO
from typing import BinaryIO, NamedTuple

_HEADER = struct.Struct(">16xHxxB7xI")  # a page's size, its reserved bytes, the number of pages
_TABLE_LEAF = b"\x0d"
_CELLS = 8  # where a leaf's list of cells starts
_INTEGER_WIDTHS = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # the last two are 0 and 1
_FIRST_BLOB = 12  # the even types from this on are blobs of 0, 1, 2, ... bytes


class Row(NamedTuple):
    time: int
    id: int
    channel: int
    start: int  # of its data in the file
    local: int  # bytes of data in the row's own page
    length: int  # bytes of data in all


class Pages:
    def __init__(self, file: BinaryIO) -> None:
        header = file.read(_HEADER.size).ljust(_HEADER.size, b"\xff")
        page_size, reserved, count = _HEADER.unpack(header)
        self._file, self._size = file, file.seek(0, SEEK_END)
        self._page_size = page_size if page_size >= 512 else 65536
        self._usable = self._page_size - reserved
        self.cut = self._size < count * self._page_size

    def rows(self) -> Iterator[Row]:
        """In the order of the file."""
        for start in range(self._page_size, self._size, self._page_size):
            self._file.seek(start)
            if self._file.read(1) != _TABLE_LEAF:
                continue
            page = _TABLE_LEAF + self._file.read(self._page_size - 1)
            count = int.from_bytes(page[3:5], "big")
            for at in range(_CELLS, min(_CELLS + 2 * count, len(page)), 2):
                cell = BytesIO(page)
                cell.seek(int.from_bytes(page[at : at + 2], "big"))
                with suppress(IndexError, KeyError):  # a damaged row, or another table's
                    if row := self._row(cell, start):
                        yield row

    def data(self, row: Row) -> bytes | None:
        """`None` if some of it is gone."""
        self._file.seek(row.start)
        data = bytearray(self._file.read(row.local))
        while len(data) < row.length:
            # Each page of the rest starts with the number of the next.
            page = int.from_bytes(self._file.read(4), "big")
            if page < 2 or page * self._page_size > self._size:
                return None
            self._file.seek(start := (page - 1) * self._page_size)
            data += self._file.read(self._usable)[4:]
            self._file.seek(start)
        return bytes(data[: row.length])

    def _row(self, cell: BytesIO, page_start: int) -> Row | None:
        """Of the messages table, whose columns are id, topic_id, timestamp and data."""
        size, number = _varint(cell), _varint(cell)
        start = cell.tell()
        header_size, key, *integers, blob = (_varint(cell) for _ in range(5))
        if key or cell.tell() - start != header_size or blob < _FIRST_BLOB or blob % 2:
            return None
        channel, time = [_integer(cell, kind) for kind in integers]
        before, length = cell.tell() - start, (blob - _FIRST_BLOB) // 2
        if before + length != size or size > self._size:
            return None
        local = max(0, self._local_size(size) - before)
        return Row(time, number, channel, page_start + cell.tell(), local, length)

    def _local_size(self, size: int) -> int:
        """How much of a row SQLite keeps in its leaf."""
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        if size <= most:
            return size
        remainder = least + (size - least) % (self._usable - 4)
        return remainder if remainder <= most else least


def _varint(cell: BytesIO) -> int:
    value = 0
    for _ in range(8):
        byte = cell.read(1)[0]
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value
    return value << 8 | cell.read(1)[0]


def _integer(cell: BytesIO, kind: int) -> int:
    width = _INTEGER_WIDTHS[kind]
    return int.from_bytes(cell.read(width), "big", signed=True) if width else kind - 8
