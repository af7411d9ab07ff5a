"""A ROS 2 bag's sqlite3 database."""

import sqlite3
import struct
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from vvad_ros.errors import VvadError
from vvad_ros.media.storage.part import CUT, DAMAGED, Channel, Part, Stored

MAGIC = b"SQLite format 3\0"

_HEADER = struct.Struct(">16xH10xI")  # the size of a page, and their number
_MALFORMED = (sqlite3.DatabaseError, UnicodeDecodeError)  # its messages may quote the damage


class SqlitePart(Part):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            page_size, pages = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\xff"))
        if path.stat().st_size < pages * page_size:
            self.note(CUT)
        try:
            with self._connect() as database:
                self._read_topics(database)
                # Row by row, so that those before any damage are counted.
                rows = database.execute("SELECT topic_id FROM messages NOT INDEXED")
                self.counts.update(channel for (channel,) in rows)
        except _MALFORMED:
            self.note(DAMAGED)

    def messages(self, channels: Collection[int]) -> Iterator[Stored]:
        wanted = ", ".join(map(str, channels))
        # A broken file's index may be lost, and sorting would meet the damage before any row.
        order = "id" if self.fault else "timestamp, id"
        query = f"SELECT timestamp, id, topic_id FROM messages WHERE topic_id IN ({wanted})"
        with suppress(*_MALFORMED), self._connect() as database:
            for time, row, channel in database.execute(f"{query} ORDER BY {order}"):
                # Asked for apart, since without an index SQLite would sort the data too.
                found = database.execute("SELECT data FROM messages WHERE id = ?", (row,))
                (data,) = found.fetchone() or (None,)
                if not (isinstance(data, bytes) and isinstance(time, int)):
                    break
                yield Stored(time, channel, data)
            else:
                return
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


def _bytes(value: object) -> bytes:
    """SQLite lets any column hold any type."""
    return value if isinstance(value, bytes) else b""
