"""Opening a bag's files, also if the recording was cut off or is oddly named."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.typesys import get_types_from_msg
from ruamel.yaml import YAML

from vvad_ros.errors import VvadError
from vvad_ros.messages.bag_types import known_types

_MCAP_MAGIC = b"\x89MCAP0\r\n"  # at both ends of a whole file
_IN_A_URI = set("#?%")


@contextmanager
def open_bag(paths: list[Path]) -> Iterator[Any]:
    """An `AnyReader` of a bag's folder or storage files, or one with the members that we use."""
    for path in paths:
        if path.suffix == ".active":
            raise VvadError("the recording was cut off: repair it with `rosbag reindex`")
        if path.suffix == ".zstd":
            raise VvadError("it is compressed, and has no metadata.yaml: unpack it with `zstd -d`")
    if any(map(_is_cut_mcap, paths)):
        yield _CutMcapReader(paths)
        return
    with tempfile.TemporaryDirectory(prefix="vvad-") as links:
        plain = [_plainly_named(path, Path(links, str(n))) for n, path in enumerate(paths)]
        # Humble's sqlite3 bags hold no definitions.
        with AnyReader(plain, default_typestore=known_types()) as reader:
            yield reader


def unfinished(paths: list[Path]) -> str:
    """What is missing from these bags, and the cure; empty if nothing is."""
    for path in (file for p in paths for file in (p.iterdir() if p.is_dir() else [p])):
        if _is_cut_mcap(path):
            return f"{path.name} was cut off, and only read that far: `mcap recover` closes it"
        log = path.with_name(f"{path.name}-wal")
        if path.suffix == ".db3" and log.is_file() and log.stat().st_size:
            return (
                f"{path.name} was cut off, and what is in {log.name} was not read: "
                "merge that with `sqlite3 FILE.db3 'pragma wal_checkpoint'`"
            )
    return ""


def _is_cut_mcap(path: Path) -> bool:
    if path.suffix != ".mcap" or not path.is_file():
        return False
    with path.open("rb") as file:
        begins = file.read(len(_MCAP_MAGIC)) == _MCAP_MAGIC
        file.seek(max(0, path.stat().st_size - len(_MCAP_MAGIC)))
        return begins and file.read() != _MCAP_MAGIC


def _plainly_named(bag: Path, link: Path) -> Any:
    """rosbags puts a database's path into a URI as it is, so it gets links with plain names."""
    files = list(bag.iterdir()) if bag.is_dir() else [bag]
    if not any(".db3" in file.name and _IN_A_URI & set(str(file)) for file in files):
        return bag
    if not bag.is_dir():
        link.with_suffix(".db3").symlink_to(bag.resolve())
        return link.with_suffix(".db3")
    link.mkdir()
    metadata = YAML().load(bag / "metadata.yaml")
    names = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
    for number, file in enumerate([bag / Path(name).name for name in names]):
        names[number] = f"{number}.db3{file.name.rpartition('.db3')[2]}"
        (link / names[number]).symlink_to(file.resolve(strict=True))
    YAML().dump(metadata, link / "metadata.yaml")
    return link


class _Connection(NamedTuple):
    topic: str
    msgtype: str
    msgcount: int


class _CutMcapReader:
    """rosbags needs the index at a file's end. The mcap library reads from the start instead."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths, self.typestore = paths, known_types.__wrapped__()
        counts = Counter[tuple[str, str]]()
        for schema, channel, _ in self._read():
            counts[channel.topic, schema.name] += 1
            if schema.encoding == "ros2msg" and schema.name not in self.typestore.fielddefs:
                self._define(schema)
        self.connections = [_Connection(*key, count) for key, count in counts.items()]
        self.message_count = counts.total()
        self.deserialize = self.typestore.deserialize_cdr

    def messages(self, wanted: Sequence[_Connection]) -> Iterator[tuple[_Connection, int, bytes]]:
        connections = {connection[:2]: connection for connection in wanted}
        for schema, channel, message in self._read():
            if connection := connections.get((channel.topic, schema.name)):
                yield connection, message.log_time, message.data

    def _define(self, schema: Any) -> None:
        found = get_types_from_msg(schema.data.decode(), schema.name)
        self.typestore.register({name: found[name] for name in found.keys() - self.typestore.types})

    def _read(self) -> Iterator[tuple[Any, Any, Any]]:
        from mcap.reader import NonSeekingReader

        for path in self._paths:
            # The cut shows as an error of whichever parser or decompressor meets it.
            with path.open("rb") as file, suppress(Exception):
                for record in NonSeekingReader(file).iter_messages(log_time_order=False):
                    if record[0]:  # a topic may have no schema
                        yield record
