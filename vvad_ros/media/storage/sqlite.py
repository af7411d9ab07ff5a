"""A ROS 2 bag's sqlite3 database."""

import sqlite3
import struct
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from vvad_ros.errors import VvadError
from vvad_ros.media.storage.part import CUT, DAMAGED, Channel, Part, Stored

MAGIC = b"SQLite format 3\0"

_MALFORMED = (sqlite3.DatabaseError, UnicodeDecodeError)  # its messages may quote the damage
_HEADER = struct.Struct(">16xH10xI")  # the size of a page, where 1 means 65536, and their number
_ROWS = "SELECT timestamp, id, topic_id FROM messages"
_MAX_GAP = 2**32  # rows; beyond damage this long, no sound row is looked for


class SqlitePart(Part):
    repair = "mend it with `sqlite3 FILE.db3 .recover | sqlite3 NEW.db3`"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            page, pages = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\xff"))
        if path.stat().st_size < pages * (65536 if page == 1 else page):
            self.note(CUT)
        try:
            with self._connect() as database:
                self._read_topics(database)
                self._count(database)
        except _MALFORMED:
            self.note(DAMAGED)

    def messages(self, channels: Collection[int]) -> Iterator[Stored]:
        with self._connect() as database:
            for time, row, channel in self._rows(database, channels):
                try:
                    found = database.execute("SELECT data FROM messages WHERE id = ?", (row,))
                    (data,) = found.fetchone() or (None,)
                except _MALFORMED:
                    data = None
                if isinstance(data, bytes) and isinstance(time, int):
                    yield Stored(time, channel, data)
                else:
                    self.note(DAMAGED)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        uri = f"{self.path.resolve().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
            database.text_factory = bytes  # another topic's text need not be UTF-8
            # Without this, SQLite refuses a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            yield database

    def _read_topics(self, database: sqlite3.Connection) -> None:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        sound = not self.fault and None not in tables
        if sound and not {b"topics", b"messages"} <= tables:
            raise VvadError("it is an SQLite database, but not a ROS 2 bag's: check the path")
        definitions = {}
        with suppress(*_MALFORMED):  # Humble's bags hold none
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = {kind: text for kind, text in database.execute(query) if text}
        query = "SELECT id, name, type, serialization_format FROM topics"
        for number, *texts in database.execute(query):
            topic, kind, encoding = (_bytes(text).decode(errors="replace") for text in texts)
            definition = _bytes(definitions.get(texts[1]))
            self.channels[number] = Channel(topic, kind, encoding or "cdr", definition)

    def _count(self, database: sqlite3.Connection) -> None:
        try:
            query = "SELECT topic_id, count(*) FROM messages GROUP BY topic_id"
            self.counts.update(dict(database.execute(query).fetchall()))
        except _MALFORMED:
            self.counts.update(channel for *_, channel in self._sound_rows(database))

    def _rows(
        self, database: sqlite3.Connection, channels: Collection[int]
    ) -> Iterator[tuple[int, int, int]]:
        """Time, id and channel of their messages, in order of time."""
        last: tuple[int, ...] = ()
        if not self.fault:
            wanted = ", ".join(map(str, channels))
            with suppress(*_MALFORMED):
                query = f"{_ROWS} WHERE topic_id IN ({wanted}) ORDER BY timestamp, id"
                for last in database.execute(query):
                    yield last
                return
        rows = self._sound_rows(database)
        yield from sorted(row for row in rows if row[2] in channels and row > last)

    def _sound_rows(self, database: sqlite3.Connection) -> Iterator[tuple[int, int, int]]:
        """Those of a damaged file, found without its index of times."""
        self.note(DAMAGED)
        last, gap = -1, 0
        while gap < _MAX_GAP:
            with suppress(*_MALFORMED):
                for row in database.execute(f"{_ROWS} WHERE id > ? ORDER BY id", (last + gap,)):
                    if row[1] > last and isinstance(row[0], int):
                        last, gap = row[1], 0
                        yield row
                return
            gap += 1 + gap // 16


def _bytes(value: object) -> bytes:
    """SQLite lets any column hold any type."""
    return value if isinstance(value, bytes) else b""
