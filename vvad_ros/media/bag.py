"""ROS 1 and ROS 2 bags, through rosbags, with no ROS installed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from vvad_ros.audio.messages import AUDIO_TYPES, INFO_TYPE, AudioDecoder
from vvad_ros.audio.sound import Sound
from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.encodings import COMPRESSED, RAW, header_time, picture_of
from vvad_ros.media.source import Shot, Source
from vvad_ros.settings import InputSettings


class Bag(Source):
    """`paths` are one bag file or folder, or the storage files of a folder without metadata."""

    def __init__(self, name: str, paths: list[Path], settings: InputSettings) -> None:
        super().__init__(name)
        self._paths, self._settings = paths, settings

    def shots(self) -> Iterator[Shot]:
        with self._open() as reader:
            images = _choose(reader.connections, (RAW, COMPRESSED), self._settings.topic, "image")
            if not images:
                raise VvadError("the bag has no image topic: record the camera's topic too")
            self.length = sum(connection.msgcount for connection in images)
            for message, received in _read(reader, images):
                yield header_time(message.header) or received, partial(picture_of, message)

    def sounds(self) -> Iterator[Sound]:
        with self._open() as reader:
            wanted, present = self._settings.audio_topic, {c.msgtype for c in reader.connections}
            # ros-drivers publishes the same sound twice, with and without stamps.
            kinds = AUDIO_TYPES if wanted else [kind for kind in AUDIO_TYPES if kind in present][:1]
            if not (audio := _choose(reader.connections, kinds, wanted, "audio")):
                return
            if audio[0].msgtype not in reader.typestore.fielddefs:
                raise VvadError(f"the bag does not define {audio[0].msgtype}: record it as mcap")
            folder = audio[0].topic.rpartition("/")[0]
            infos = [c for c in reader.connections if c.msgtype == INFO_TYPE]
            infos = [c for c in infos if c.topic.rpartition("/")[0] == folder] or infos
            decoder = AudioDecoder()
            decoder.info = next((info for info, _ in _read(reader, infos)), None)
            for message, received in _read(reader, audio):
                yield from decoder.decode(message, received)

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            # Humble's sqlite3 bags hold no definitions. Image's is the same in every distro.
            known = get_typestore(Stores.ROS2_HUMBLE)
            with AnyReader(self._paths, default_typestore=known) as reader:
                yield reader
        except VvadError as error:
            raise self.error(str(error)) from error
        except Exception as error:  # a damaged bag fails in any of rosbags' storage libraries
            raise self.error(
                f"cannot read it as a bag ({first_line(error)}): if the recording was cut off, "
                "repair it with `ros2 bag reindex`, `mcap recover` or `rosbag reindex`"
            ) from error


def _read(reader: AnyReader, connections: list[Connection]) -> Iterator[tuple[Any, float]]:
    if connections:  # to rosbags, none means all
        for connection, received, data in reader.messages(connections):
            yield reader.deserialize(data, connection.msgtype), received * 1e-9


def _choose(
    connections: list[Connection], kinds: Sequence[str], wanted: str, noun: str
) -> list[Connection]:
    fitting = [connection for connection in connections if connection.msgtype in kinds]
    topics = sorted({connection.topic for connection in fitting})
    listing = ", ".join(topics) or "none"
    if not wanted:
        if len(topics) > 1:
            option = "--topic" if noun == "image" else f"--{noun}-topic"
            raise VvadError(f"the bag has several {noun} topics; name one ({option}): {listing}")
        return fitting
    if chosen := [c for c in fitting if c.topic.strip("/") == wanted.strip("/")]:
        return chosen
    raise VvadError(f"the bag has no {noun} topic {wanted}; choose from: {listing}")
