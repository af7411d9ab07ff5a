"""A ROS 1 bag, through the reader of rosbags, which parses no definition."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader

from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.storage.part import DAMAGED, Channel, Part, Stored

MAGIC = b"#ROSBAG V2.0\n"


class Ros1Part(Part):
    repair = "mend it with `rosbag reindex`"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            with Reader(path) as reader:
                for each in reader.connections:
                    definition = each.msgdef.data.encode()
                    self.channels[each.id] = Channel(each.topic, each.msgtype, "ros1", definition)
                    self.counts[each.id] = each.msgcount
        except Exception as error:  # damage shows as an error of whichever parser meets it
            if "encryption" in str(error):
                raise VvadError("it is encrypted: decrypt it with `rosbag decrypt`") from error
            cause = f"it was cut off or is damaged ({first_line(error)})"
            raise VvadError(f"{cause}: copy it again, or {self.repair}") from error

    def messages(self, channels: Collection[int]) -> Iterator[Stored]:
        try:
            with Reader(self.path) as reader:
                wanted = [each for each in reader.connections if each.id in channels]
                for connection, time, data in reader.messages(wanted):
                    yield Stored(time, connection.id, data)
        except Exception:
            self.note(DAMAGED)
