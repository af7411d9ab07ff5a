"""A ROS 1 or ROS 2 bag as a source of frames and sound, with no ROS installed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from vvad_ros.audio.alignment import ClockMatch
from vvad_ros.audio.sound import Sound
from vvad_ros.core.pictures import Picture
from vvad_ros.core.stamps import WINDOW, ImageStamps, SoundStamps
from vvad_ros.errors import VvadError
from vvad_ros.media.bag_storage import BagReader, Topic, open_bag
from vvad_ros.media.image_stream import NO_KEY_FRAME, CameraImage, ImageStream
from vvad_ros.media.source import RawFrame, Source
from vvad_ros.messages.audio import AUDIO_TYPES, INFO_TYPE, AudioDecoder
from vvad_ros.messages.convert import IMAGE_TYPES, TRANSPORTS, result_from
from vvad_ros.results import Speaking
from vvad_ros.settings import InputSettings

_UNLIKE_ROS = "the bag defines its images' type unlike ROS: record it again"
_PICTURE_WORDS = ("image", "video", "theora", "h264", "h265", "ffmpeg")


class Bag(Source):
    """One that was cut off gives all that it holds, and then an error."""

    def __init__(self, name: str, paths: list[Path], settings: InputSettings) -> None:
        super().__init__(name)
        self._paths, self._settings = paths, settings

    def raw_frames(self) -> Iterator[RawFrame]:
        with self._open() as bag:
            topics = self._image_topics(bag)
            self.length = sum(topic.length for topic in topics)
            stream, recorded = ImageStream(self._judged_stamps(bag, topics)), 0.0
            for message, recorded in bag.messages(topics, self.skip):
                yield from _raw_frames(_read(stream, message, recorded, self.skip), recorded)
                self.note(*stream.faults)
            with suppress(VvadError):
                yield from _raw_frames(stream.finish(), recorded)
            if stream.awaits_key_frame:
                self.skip(NO_KEY_FRAME)
            bag.check_whole()

    def answers(self, kind: str, topic: str) -> Iterator[tuple[float, Speaking]]:
        """The results that it holds on a topic of that type, each with its image's time."""
        with self._open() as bag:
            if not (chosen := _choose(bag.topics, [kind], topic, kind, "--expect-topic")):
                raise VvadError(f"the bag has no {kind} topic: record it, or use `vvad run --bag`")
            stream = ImageStream(self._judged_stamps(bag, chosen, video=False), video=False)
            for message, recorded in bag.messages(chosen, self.skip):
                for image in stream.read(message, recorded):
                    if image.time is not None:
                        yield image.time, result_from(message)
            bag.check_whole()

    def sounds(self) -> Iterator[Sound]:
        return self.lined_up_sounds(0.0)

    def lined_up_sounds(self, audio_offset: float) -> Iterator[Sound]:
        with self._open() as bag:
            wanted, present = self._settings.audio_topic, {t.type for t in bag.topics if t.length}
            # ros-drivers publishes the same sound twice, with and without stamps.
            kinds = AUDIO_TYPES if wanted else [kind for kind in AUDIO_TYPES if kind in present][:1]
            if not (audio := _choose(bag.topics, kinds, wanted, "audio", "--audio-topic")):
                return
            clocks, stamps = ClockMatch(audio_offset), SoundStamps()
            for _ in self._sounds(bag, audio, clocks, stamps):  # so that the first are lined up too
                if clocks.settled:
                    break
            clocks.rewind()
            for sound, recorded in self._sounds(bag, audio, clocks, stamps):
                if not clocks.is_astray(sound.time, recorded):
                    yield sound._replace(time=sound.time + clocks.shift, doubt=clocks.doubt)
                self.note(clocks.fault)

    def _sounds(
        self, bag: BagReader, audio: list[Topic], clocks: ClockMatch, stamps: SoundStamps
    ) -> Iterator[tuple[Sound, float]]:
        """Shows `clocks` the sound and the images in the order in which a node got them."""
        images: list[Topic] = []
        with suppress(VvadError):  # `raw_frames` reports it
            images = self._image_topics(bag)
        stream = ImageStream(self._judged_stamps(bag, images, video=False), video=False)
        decoder = AudioDecoder(self._settings.audio_format, stamps)
        folder = audio[0].name.rpartition("/")[0]
        infos = [topic for topic in bag.topics if topic.type == INFO_TYPE]
        infos = [topic for topic in infos if topic.name.rpartition("/")[0] == folder] or infos
        decoder.info = next((info for info, _ in bag.messages(infos, _ignore)), None)
        for message, recorded in bag.messages(images + audio, _ignore):
            if message.__msgtype__ in IMAGE_TYPES:
                for image in _read(stream, message, recorded, _ignore):
                    if image.time is not None:
                        clocks.see(image.time, recorded)
                continue
            try:
                sounds = decoder.decode(message, recorded)
            except VvadError as error:
                self.note(f"it rests on video where its sound cannot be read: {error}")
                continue
            if sounds:
                clocks.hear(sounds[0].time, sounds[-1].time + sounds[-1].duration, recorded)
            self.note(decoder.fault)
            yield from ((sound, recorded) for sound in sounds)

    def _image_topics(self, bag: BagReader) -> list[Topic]:
        if topics := _choose(bag.topics, IMAGE_TYPES, self._settings.topic, "image", "--topic"):
            return topics
        for name, kind, _ in bag.topics:
            if kind not in IMAGE_TYPES and any(word in kind.lower() for word in _PICTURE_WORDS):
                raise VvadError(
                    f"the bag has no image topic, and {name} is {kind}, which cannot be decoded: "
                    "record the camera's raw or compressed topic"
                )
        raise VvadError("the bag has no image topic: record the camera's topic too")

    def _judged_stamps(
        self, bag: BagReader, topics: list[Topic], video: bool = True
    ) -> ImageStamps:
        """It has seen the first images already, so that those are timed as the rest will be."""
        stream = ImageStream(ImageStamps(1 / self._settings.fps), video)
        for message, recorded in islice(bag.messages(topics, _ignore), WINDOW):
            _read(stream, message, recorded, _ignore)
        stream.stamps.rewind()
        return stream.stamps

    @contextmanager
    def _open(self) -> Iterator[BagReader]:
        try:
            with open_bag(self._paths) as bag:
                yield bag
        except VvadError as error:
            raise self.error(str(error)) from error


def _ignore(cause: str) -> None:
    """For a fault that another reading of the same messages reports."""


def _read(
    stream: ImageStream, message: Any, recorded: float, on_corrupt: Callable[[str], None]
) -> list[CameraImage]:
    try:
        return stream.read(message, recorded)
    except (AttributeError, TypeError) as error:
        raise VvadError(_UNLIKE_ROS) from error
    except VvadError as error:
        on_corrupt(str(error))
        return []


def _raw_frames(images: list[CameraImage], recorded: float) -> Iterator[RawFrame]:
    for header, time, decode, message in images:
        if time is not None:
            yield RawFrame(time, partial(_picture, decode), message, recorded, header)


def _picture(decode: Callable[[], Picture]) -> Picture:
    try:
        return decode()
    except (AttributeError, TypeError) as error:
        raise VvadError(_UNLIKE_ROS) from error


def _choose(
    topics: Sequence[Topic], kinds: Sequence[str], wanted: str, what: str, option: str
) -> list[Topic]:
    """A topic that was advertised, but never sent anything, is chosen only if there is no other."""
    fitting = [topic for topic in topics if topic.type in kinds]
    used = [topic for topic in fitting if topic.length] or fitting
    names = sorted({topic.name for topic in used})
    listing = ", ".join(names) or "none"
    if not wanted:
        if len(names) > 1:
            raise VvadError(f"the bag has several {what} topics; name one ({option}): {listing}")
        return used
    for name in (wanted.strip("/"), *(f"{wanted.strip('/')}/{each}" for each in TRANSPORTS)):
        if chosen := [topic for topic in used if topic.name.strip("/") == name]:
            return chosen
    raise VvadError(f"the bag has no {what} topic {wanted}; choose from: {listing}")
