"""ROS 1 and ROS 2 bags, with no ROS installed, also if a recording was cut off."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.interfaces import Connection
from rosbags.serde import SerdeError
from rosbags.typesys import get_types_from_msg
from ruamel.yaml import YAML

from vvad_ros.audio.sound import Sound
from vvad_ros.core.pictures import Picture
from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.encodings import picture_of
from vvad_ros.media.source import RawFrame, Source
from vvad_ros.messages.audio import AUDIO_TYPES, INFO_TYPE, AudioDecoder
from vvad_ros.messages.bag_types import known_types
from vvad_ros.messages.convert import COMPRESSED, RAW, header_time, result_from
from vvad_ros.results import Speaking
from vvad_ros.settings import InputSettings

_ZSTD = b"\x28\xb5\x2f\xfd"

_MCAP_MAGIC = b"\x89MCAP0\r\n"  # at both ends of a whole file
_IN_A_URI = set("#?%")


class Bag(Source):
    """One that was cut off gives all that it holds, and then an error."""

    def __init__(self, name: str, paths: list[Path], settings: InputSettings) -> None:
        super().__init__(name)
        self._paths, self._settings = paths, settings

    def raw_frames(self) -> Iterator[RawFrame]:
        with self._open() as reader:
            images = _choose(
                reader.connections, (RAW, COMPRESSED), self._settings.topic, "image", "--topic"
            )
            if not images:
                raise VvadError("the bag has no image topic: record the camera's topic too")
            self.length = sum(connection.msgcount for connection in images)
            for message, recorded in self._read(reader, images):
                time = header_time(message.header) or recorded
                yield RawFrame(time, partial(_picture, message), message, recorded)
            _check_whole(self._paths)

    def answers(self, kind: str, topic: str) -> Iterator[tuple[float, Speaking]]:
        """The results that it holds on a topic of that type, each with its stamp."""
        with self._open() as reader:
            if not (chosen := _choose(reader.connections, [kind], topic, kind, "--expect-topic")):
                raise VvadError(f"the bag has no {kind} topic: record it, or use `vvad run --bag`")
            for message, recorded in self._read(reader, chosen):
                yield header_time(message.header) or recorded, result_from(message)
            _check_whole(self._paths)

    def sounds(self) -> Iterator[Sound]:
        with self._open() as reader:
            wanted, present = self._settings.audio_topic, {c.msgtype for c in reader.connections}
            # ros-drivers publishes the same sound twice, with and without stamps.
            kinds = AUDIO_TYPES if wanted else [kind for kind in AUDIO_TYPES if kind in present][:1]
            if not (audio := _choose(reader.connections, kinds, wanted, "audio", "--audio-topic")):
                return
            if audio[0].msgtype not in reader.typestore.fielddefs:
                raise VvadError(f"the bag does not define {audio[0].msgtype}: record it as mcap")
            folder = audio[0].topic.rpartition("/")[0]
            infos = [c for c in reader.connections if c.msgtype == INFO_TYPE]
            infos = [c for c in infos if c.topic.rpartition("/")[0] == folder] or infos
            decoder = AudioDecoder()
            decoder.info = next((info for info, _ in self._read(reader, infos)), None)
            for message, received in self._read(reader, audio):
                yield from decoder.decode(message, received)

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            with _open_bag(self._paths) as reader:
                if not reader.message_count:
                    _check_whole(self._paths)
                yield reader
        except VvadError as error:
            raise self.error(str(error)) from error
        except Exception as error:  # a damaged bag fails in any of rosbags' storage libraries
            raise self.error(
                f"cannot read it as a bag ({first_line(error)}): if the recording was cut off, "
                "repair it with `ros2 bag reindex`, `mcap recover` or `rosbag reindex`"
            ) from error

    def _read(self, reader: AnyReader, wanted: list[Connection]) -> Iterator[tuple[Any, float]]:
        """To rosbags, no connection would mean all."""
        for connection, recorded, data in reader.messages(wanted) if wanted else ():
            try:
                message = reader.deserialize(data, connection.msgtype)
            except (AnyReaderError, SerdeError) as error:
                packed = "compressed, and metadata.yaml is missing: run `ros2 bag reindex`"
                cause = packed if data[:4] == _ZSTD else f"corrupt ({first_line(error)})"
                self.skip(f"a message on {connection.topic} is {cause}")
            else:
                yield message, recorded // 1000 / 1e6


def _picture(message: Any) -> Picture:
    try:
        return picture_of(message)
    except (AttributeError, TypeError) as error:
        raise VvadError("the bag defines its images' type unlike ROS: record it again") from error


def _choose(
    connections: list[Connection], kinds: Sequence[str], wanted: str, what: str, option: str
) -> list[Connection]:
    fitting = [connection for connection in connections if connection.msgtype in kinds]
    topics = sorted({connection.topic for connection in fitting})
    listing = ", ".join(topics) or "none"
    if not wanted:
        if len(topics) > 1:
            raise VvadError(f"the bag has several {what} topics; name one ({option}): {listing}")
        return fitting
    if chosen := [c for c in fitting if c.topic.strip("/") == wanted.strip("/")]:
        return chosen
    raise VvadError(f"the bag has no {what} topic {wanted}; choose from: {listing}")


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
