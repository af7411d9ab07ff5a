"""The topics and messages in a ROS 1 or ROS 2 bag's files, also if a recording was cut off."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.serde import SerdeError
from rosbags.typesys import get_types_from_msg
from ruamel.yaml import YAML

from vvad_ros.errors import VvadError, first_line
from vvad_ros.messages.bag_types import known_types

_ZSTD = b"\x28\xb5\x2f\xfd"

_MCAP_MAGIC = b"\x89MCAP0\r\n"  # at both ends of a whole file
_IN_A_URI = set("#?%")


class Topic(NamedTuple):
    name: str
    type: str
    length: int  # in messages


class BagReader:
    def __init__(self, paths: list[Path], reader: Any) -> None:
        self._paths, self._reader = paths, reader
        counts = Counter[tuple[str, str]]()
        for connection in reader.connections:
            counts[connection.topic, connection.msgtype] += connection.msgcount
        self.topics = [Topic(*key, count) for key, count in counts.items()]

    def messages(
        self, topics: Sequence[Topic], on_corrupt: Callable[[str], None]
    ) -> Iterator[tuple[Any, float]]:
        """In the order of recording, each with its time of recording in seconds."""
        reader, keys = self._reader, {topic[:2] for topic in topics}
        for topic in topics:
            if topic.type not in reader.typestore.fielddefs:
                raise VvadError(f"the bag does not define {topic.type}: record it as mcap")
        wanted = [c for c in reader.connections if (c.topic, c.msgtype) in keys]
        for connection, recorded, data in reader.messages(wanted) if wanted else ():
            try:
                message = reader.deserialize(data, connection.msgtype)
            except (AnyReaderError, SerdeError) as error:
                packed = "compressed, and metadata.yaml is missing: run `ros2 bag reindex`"
                cause = packed if data[:4] == _ZSTD else f"corrupt ({first_line(error)})"
                on_corrupt(f"a message on {connection.topic} is {cause}")
            else:
                yield message, recorded // 1000 / 1e6

    def check_whole(self) -> None:
        """Raises if a part of the bag could not be read. Call it after reading the rest."""
        _check_whole(self._paths)


@contextmanager
def open_bag(paths: list[Path]) -> Iterator[BagReader]:
    """Whatever goes wrong with the bag, in the block too, is raised as a `VvadError`."""
    try:
        with _open_bag(paths) as reader:
            if not reader.message_count:
                _check_whole(paths)
            yield BagReader(paths, reader)
    except VvadError:
        raise
    except Exception as error:  # a damaged bag fails in any of rosbags' storage libraries
        raise VvadError(
            f"cannot read it as a bag ({first_line(error)}): if the recording was cut off, "
            "repair it with `ros2 bag reindex`, `mcap recover` or `rosbag reindex`"
        ) from error


@contextmanager
def _open_bag(paths: list[Path]) -> Iterator[Any]:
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


def _check_whole(paths: list[Path]) -> None:
    for path in (file for p in paths for file in (p.iterdir() if p.is_dir() else [p])):
        cut, log = f"{path.name} was cut off", path.with_name(f"{path.name}-wal")
        if _is_cut_mcap(path):
            raise VvadError(f"{cut}, and only read that far: `mcap recover` closes it")
        if path.suffix == ".db3" and log.is_file() and log.stat().st_size:
            cure = "merge that with `sqlite3 FILE.db3 'pragma wal_checkpoint'`"
            raise VvadError(f"{cut}, and what is in {log.name} was not read: {cure}")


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
