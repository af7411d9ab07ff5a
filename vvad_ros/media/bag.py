"""ROS 1 and ROS 2 bags, through rosbags, with no ROS installed."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.encodings import COMPRESSED, RAW, decode, header_time
from vvad_ros.media.source import Shot, Source


class Bag(Source):
    """`paths` are one bag file or folder, or the storage files of a folder without metadata."""

    def __init__(self, name: str, paths: list[Path], topic: str = "") -> None:
        super().__init__(name)
        self._paths, self._topic = paths, topic

    def shots(self) -> Iterator[Shot]:
        try:
            # Humble's sqlite3 bags hold no definitions. Image's is the same in every distro.
            known = get_typestore(Stores.ROS2_HUMBLE)
            with AnyReader(self._paths, default_typestore=known) as reader:
                connections = self._choose(reader.connections)
                self.length = sum(connection.msgcount for connection in connections)
                for connection, received, data in reader.messages(connections):
                    message: Any = reader.deserialize(data, connection.msgtype)
                    stamp = header_time(message.header) or received * 1e-9
                    yield stamp, partial(decode, message)
        except VvadError:
            raise
        except Exception as error:  # a damaged bag fails in any of rosbags' storage libraries
            raise self.error(
                f"cannot read it as a bag ({first_line(error)}): if the recording was cut off, "
                "repair it with `ros2 bag reindex`, `mcap recover` or `rosbag reindex`"
            ) from error

    def _choose(self, connections: list[Connection]) -> list[Connection]:
        images = [c for c in connections if c.msgtype in (RAW, COMPRESSED)]
        topics = sorted({c.topic for c in images})
        listing = ", ".join(topics)
        if not topics:
            raise self.error("the bag has no image topic: record the camera's topic too")
        if not self._topic:
            if len(topics) > 1:
                raise self.error(f"the bag has several image topics; name one as topic: {listing}")
            return images
        chosen = [c for c in images if c.topic.strip("/") == self._topic.strip("/")]
        if not chosen:
            raise self.error(f"the bag has no image topic {self._topic}; choose from: {listing}")
        return chosen
