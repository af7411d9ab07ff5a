"""ROS 1 and ROS 2 bags, through rosbags, with no ROS installed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.interfaces import Connection
from rosbags.serde import SerdeError

from vvad_ros.audio.sound import Sound
from vvad_ros.core.pictures import Picture
from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.bag_files import open_bag, unfinished
from vvad_ros.media.encodings import picture_of
from vvad_ros.media.source import RawFrame, Source
from vvad_ros.messages.audio import AUDIO_TYPES, INFO_TYPE, AudioDecoder
from vvad_ros.messages.convert import COMPRESSED, RAW, header_time, result_from
from vvad_ros.results import Speaking
from vvad_ros.settings import InputSettings

_ZSTD = b"\x28\xb5\x2f\xfd"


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
            self._check_whole()

    def answers(self, kind: str, topic: str) -> Iterator[tuple[float, Speaking]]:
        """The results that it holds on a topic of that type, each with its stamp."""
        with self._open() as reader:
            if not (chosen := _choose(reader.connections, [kind], topic, kind, "--expect-topic")):
                raise VvadError(f"the bag has no {kind} topic: record it, or use `vvad run --bag`")
            for message, recorded in self._read(reader, chosen):
                yield header_time(message.header) or recorded, result_from(message)
            self._check_whole()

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
            with open_bag(self._paths) as reader:
                if not reader.message_count:
                    self._check_whole()
                yield reader
        except VvadError as error:
            raise self.error(str(error)) from error
        except Exception as error:  # a damaged bag fails in any of rosbags' storage libraries
            raise self.error(
                f"cannot read it as a bag ({first_line(error)}): if the recording was cut off, "
                "repair it with `ros2 bag reindex`, `mcap recover` or `rosbag reindex`"
            ) from error

    def _check_whole(self) -> None:
        if fault := unfinished(self._paths):
            raise VvadError(fault)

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
