"""A ROS 1 or ROS 2 bag as a source of frames and sound, with no ROS installed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from vvad_ros.audio.sound import Sound
from vvad_ros.core.pictures import Picture
from vvad_ros.errors import VvadError
from vvad_ros.media.bag_storage import BagReader, Topic, open_bag
from vvad_ros.media.encodings import picture_of
from vvad_ros.media.source import RawFrame, Source
from vvad_ros.messages.audio import AUDIO_TYPES, INFO_TYPE, AudioDecoder
from vvad_ros.messages.convert import COMPRESSED, RAW, header_time, result_from
from vvad_ros.results import Speaking
from vvad_ros.settings import InputSettings


class Bag(Source):
    """One that was cut off gives all that it holds, and then an error."""

    def __init__(self, name: str, paths: list[Path], settings: InputSettings) -> None:
        super().__init__(name)
        self._paths, self._settings = paths, settings

    def raw_frames(self) -> Iterator[RawFrame]:
        with self._open() as bag:
            images = _choose(
                bag.topics, (RAW, COMPRESSED), self._settings.topic, "image", "--topic"
            )
            if not images:
                raise VvadError("the bag has no image topic: record the camera's topic too")
            self.length = sum(topic.length for topic in images)
            for message, recorded in bag.messages(images, self.skip):
                time = header_time(message.header) or recorded
                yield RawFrame(time, partial(_picture, message), message, recorded)
            bag.check_whole()

    def answers(self, kind: str, topic: str) -> Iterator[tuple[float, Speaking]]:
        """The results that it holds on a topic of that type, each with its stamp."""
        with self._open() as bag:
            if not (chosen := _choose(bag.topics, [kind], topic, kind, "--expect-topic")):
                raise VvadError(f"the bag has no {kind} topic: record it, or use `vvad run --bag`")
            for message, recorded in bag.messages(chosen, self.skip):
                yield header_time(message.header) or recorded, result_from(message)
            bag.check_whole()

    def sounds(self) -> Iterator[Sound]:
        with self._open() as bag:
            wanted, present = self._settings.audio_topic, {topic.type for topic in bag.topics}
            # ros-drivers publishes the same sound twice, with and without stamps.
            kinds = AUDIO_TYPES if wanted else [kind for kind in AUDIO_TYPES if kind in present][:1]
            if not (audio := _choose(bag.topics, kinds, wanted, "audio", "--audio-topic")):
                return
            folder = audio[0].name.rpartition("/")[0]
            infos = [topic for topic in bag.topics if topic.type == INFO_TYPE]
            infos = [topic for topic in infos if topic.name.rpartition("/")[0] == folder] or infos
            decoder = AudioDecoder()
            decoder.info = next((info for info, _ in bag.messages(infos, self.skip)), None)
            for message, received in bag.messages(audio, self.skip):
                yield from decoder.decode(message, received)

    @contextmanager
    def _open(self) -> Iterator[BagReader]:
        try:
            with open_bag(self._paths) as bag:
                yield bag
        except VvadError as error:
            raise self.error(str(error)) from error


def _picture(message: Any) -> Picture:
    try:
        return picture_of(message)
    except (AttributeError, TypeError) as error:
        raise VvadError("the bag defines its images' type unlike ROS: record it again") from error


def _choose(
    topics: Sequence[Topic], kinds: Sequence[str], wanted: str, what: str, option: str
) -> list[Topic]:
    fitting = [topic for topic in topics if topic.type in kinds]
    names = sorted({topic.name for topic in fitting})
    listing = ", ".join(names) or "none"
    if not wanted:
        if len(names) > 1:
            raise VvadError(f"the bag has several {what} topics; name one ({option}): {listing}")
        return fitting
    if chosen := [topic for topic in fitting if topic.name.strip("/") == wanted.strip("/")]:
        return chosen
    raise VvadError(f"the bag has no {what} topic {wanted}; choose from: {listing}")
