"""Writing a ROS 2 bag of what the nodes would publish, with no ROS installed."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import cv2
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from vvad_ros.media.encodings import picture_of
from vvad_ros.media.source import Frame
from vvad_ros.messages.bag_types import known_types
from vvad_ros.messages.convert import Messages
from vvad_ros.offline.pipeline import FrameResult
from vvad_ros.results import Fused, Turn

_VERSION: Final = 8  # of the metadata; Humble cannot parse the next
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


class BagWriter:
    """An answer has its image's header, and is recorded at its image's time."""

    def __init__(self, writer: Writer, with_inputs: bool) -> None:
        self._writer, self._with_inputs = writer, with_inputs
        self._types, self._connections = known_types(), dict[str, Connection]()
        self._make = Messages(self._types.types.__getitem__, lambda values: values)

    def as_stored(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """A video's frames are stored as JPEG. Judging those makes a replay answer the same."""
        for frame in frames:
            if self._with_inputs and not frame.message:
                data = cv2.imencode(".jpg", frame.image, _JPEG)[1].ravel()
                message = self._make.compressed(self._header(frame), "jpeg", data)
                frame = frame._replace(picture=picture_of(message).decoded(), message=message)
            yield frame

    def write(self, frame_result: FrameResult) -> None:
        (frame, sounds, voices, seen, result), make = frame_result, self._make
        origin, time = frame.stamp - frame.time, frame.recorded or frame.stamp
        header = self._header(frame)
        if self._with_inputs:
            for sound in sounds:
                self._add("/audio", make.audio(make.header(origin + sound.time), sound), time)
            image = make.exact_image(header, frame.picture, frame.message)
            topic = "/image_raw/compressed" if hasattr(image, "format") else "/image_raw"
            self._add(topic, image, time)
        self._add("/speaking", make.speaking(header, seen), time)
        self._add("/speaking/any", make.flag(seen.speaking), time)
        for voice in voices:
            self._add("/voice_activity", make.voice(voice._replace(time=origin + voice.time)), time)
        if isinstance(result, Fused):
            self._add("/speaking/fused", make.fused(header, result), time)
            self._last = header, origin, time
            self.write_turns(result.turns)

    def write_turns(self, turns: Iterable[Turn]) -> None:
        """As decided at the last frame."""
        for speaker, start, end in turns:
            header, origin, time = self._last
            turn = Turn(speaker, origin + start, None if end is None else origin + end)
            self._add("/speaking/turns", self._make.turn(header, turn), time)

    def _header(self, frame: Frame) -> Any:
        return self._make.frame_header(frame.stamp, frame.header)

    def _add(self, topic: str, message: Any, time: float) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._types
            )
        data = self._types.serialize_cdr(message, kind)
        self._writer.write(self._connections[topic], 1000 * round(max(time, 0) * 1e6), data)


@contextmanager
def writing_bag(path: Path, with_inputs: bool) -> Iterator[BagWriter]:
    """A new folder, or one `.mcap` file. It gets its name only if the block succeeds."""
    target = path.resolve()
    drafts = target.with_name(f".{target.name}.{os.getpid()}.partial")
    draft = drafts / target.name.removesuffix(".mcap")
    try:
        with Writer(draft, version=_VERSION, storage_plugin=StoragePlugin.MCAP) as writer:
            yield BagWriter(writer, with_inputs)
        if writer.connections:
            (draft / target.name if target.suffix == ".mcap" else draft).replace(target)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
