"""Between our results and ROS messages. rclpy and rosbags each have their own classes for them."""

import array
import dataclasses
import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.audio.sound import Sound
from vvad_ros.core.pictures import Picture, Planar
from vvad_ros.models.architectures import CUE_SIZE, CUE_STEPS, LIP_FEATURES
from vvad_ros.results import Box, Cues, Face, Fused, Speaking, Turn, Voice

SPEAKING_TYPE, FUSED_TYPE = "vvad_ros/msg/Speaking", "vvad_ros/msg/FusedSpeaking"
LIPS_TYPE, CUES_TYPE = "vvad_ros/msg/SpeakingLips", "vvad_ros/msg/VoiceCues"
RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
#: In order of preference.
IMAGE_TYPES = (
    RAW,
    COMPRESSED,
    "foxglove_msgs/msg/CompressedImage",
    "foxglove_msgs/msg/CompressedVideo",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
)
#: image_transport publishes each of these under a camera's topic.
TRANSPORTS = ("compressed", "zstd", "ffmpeg", "foxglove")

_NO_LIPS = (0.0,) * LIP_FEATURES
_WILD = 100  # no measured lip is this many deviations from the usual


class Messages:
    """`kind` gives a type's class by its name, and `pack` makes a flat array into a field."""

    def __init__(self, kind: Callable[[str], Any], pack: Callable[[np.ndarray], Any]) -> None:
        self._kind, self._pack = kind, pack

    def stamp(self, seconds: float) -> Any:
        sec, microsec = divmod(round(min(max(seconds, 0), 2**31 - 1) * 1e6), 10**6)
        return self._kind("builtin_interfaces/msg/Time")(sec=sec, nanosec=1000 * microsec)

    def header(self, seconds: float, frame_id: str = "") -> Any:
        return self._kind("std_msgs/msg/Header")(stamp=self.stamp(seconds), frame_id=frame_id)

    def same_header(self, other: Any) -> Any:
        """From either library's, or ROS 1's."""
        header = self.header(0, other.frame_id)
        header.stamp.sec, header.stamp.nanosec = other.stamp.sec, other.stamp.nanosec
        return header

    def frame_header(self, seconds: float, original: Any = None) -> Any:
        """A recorded image's own, to the nanosecond, unless it was given another time."""
        if original and header_time(original) == seconds:
            return self.same_header(original)
        return self.header(seconds, original.frame_id if original else "camera")

    def flag(self, value: bool) -> Any:
        return self._kind("std_msgs/msg/Bool")(data=value)

    def speaking(self, header: Any, result: Speaking) -> Any:
        fields = self._shared_fields(result)
        return self._kind(SPEAKING_TYPE)(header=header, observable=result.observable, **fields)

    def speaking_lips(self, speaking: Any, result: Speaking) -> Any:
        """`speaking` is that result's own message."""
        measured = any(face.lips for face in result.faces)
        lips = [face.lips or _NO_LIPS for face in result.faces if measured]
        values = self._pack(np.array(lips, np.float32).ravel())
        return self._kind(LIPS_TYPE)(speaking=speaking, lips=values)

    def fused(self, header: Any, result: Fused) -> Any:
        return self._kind(FUSED_TYPE)(
            header=header,
            off_screen=result.off_screen,
            uses_video=result.uses_video,
            uses_audio=result.uses_audio,
            **self._shared_fields(result),
        )

    def turn(self, header: Any, turn: Turn) -> Any:
        kind = self._kind("vvad_ros/msg/Turn")
        return kind(
            header=header,
            event=kind.START if turn.end is None else kind.END,
            speaker=turn.speaker,
            start=self.stamp(turn.start),
            end=self.stamp(turn.end or 0),
        )

    def voice(self, voice: Voice, frame_id: str = "") -> Any:
        return self._kind("vvad_ros/msg/VoiceActivity")(
            header=self.header(voice.time, frame_id),
            active=voice.active,
            probability=voice.probability,
            level=voice.level,
        )

    def voice_cues(self, activity: Any, voice: Voice) -> Any:
        """`activity` is that voice's own message."""
        model, values = voice.cues or ("", ())
        cues = self._pack(np.array(values, np.float32))
        return self._kind(CUES_TYPE)(voice=activity, cues=cues, model=model)

    def audio(self, header: Any, sound: Sound) -> Any:
        return self._kind("vvad_ros/msg/Audio")(
            header=header,
            sample_rate=sound.rate,
            channels=sound.samples.shape[1],
            samples=self._pack(sound.samples.ravel()),
        )

    def image(self, header: Any, image: np.ndarray) -> Any:
        """From 8-bit BGR or grey."""
        return self._raw(header, len(image), "bgr8" if image.ndim == 3 else "mono8", image)

    def exact_image(self, header: Any, picture: Picture, original: Any = None) -> Any:
        """One in which the detector finds the very pixels of `picture`, or of its message."""
        if original is None and isinstance(picture, Planar):
            return self._raw(header, picture.size[1], "nv12", picture.nv12())
        if original is None:
            return self.image(header, picture.array())
        if not hasattr(original, "step"):
            return self.compressed(header, format_of(original), original.data)
        names = ("height", "width", "encoding", "is_bigendian", "step")
        fields = {name: getattr(original, name) for name in names}
        return self._kind(RAW)(header=header, data=self._pack(original.data), **fields)

    def compressed(self, header: Any, name: str, data: np.ndarray) -> Any:
        return self._kind(COMPRESSED)(header=header, format=name, data=self._pack(data))

    def _raw(self, header: Any, height: int, encoding: str, rows: np.ndarray) -> Any:
        return self._kind(RAW)(
            header=header,
            height=height,
            width=rows.shape[1],
            encoding=encoding,
            is_bigendian=0,
            step=rows[0].size,
            data=self._pack(rows.ravel()),
        )

    def _shared_fields(self, result: Speaking) -> dict[str, Any]:
        return {
            "speaking": result.speaking,
            "probability": result.probability,
            "faces": [self._face(face) for face in result.faces],
            "image_width": result.image_size[0],
            "image_height": result.image_size[1],
        }

    def _face(self, face: Face) -> Any:
        x, y, width, height = face.box
        box = self._kind("sensor_msgs/msg/RegionOfInterest")(
            x_offset=x, y_offset=y, width=width, height=height, do_rectify=False
        )
        return self._kind("vvad_ros/msg/Face")(**face.fields | {"box": box})


def result_from(message: Any) -> Speaking:
    """From a `Speaking` or a `FusedSpeaking`."""
    faces, size = tuple(map(face_from, message.faces)), (message.image_width, message.image_height)
    if hasattr(message, "off_screen"):
        return Fused(faces, size, message.off_screen, message.uses_video, message.uses_audio)
    return Speaking(faces, size)


def with_lips(result: Speaking, lips: Sequence[float]) -> Speaking:
    """`lips` is a `SpeakingLips`'s. If it does not fit the faces, it is left out."""
    if len(lips) != LIP_FEATURES * len(result.faces) or not all(abs(n) < _WILD for n in lips):
        return result
    starts = range(0, len(lips), LIP_FEATURES)
    faces = (
        dataclasses.replace(face, lips=tuple(lips[n : n + LIP_FEATURES]))
        if face.observable
        else face
        for face, n in zip(result.faces, starts, strict=True)
    )
    return Speaking(tuple(faces), result.image_size)


def cues_from(message: Any) -> Cues | None:
    """From a `VoiceCues`, if it holds a whole set."""
    values = tuple(message.cues)
    is_whole = len(values) == CUE_STEPS * CUE_SIZE and all(abs(value) <= 1 for value in values)
    return Cues(message.model, values) if is_whole else None


def face_from(message: Any) -> Face:
    roi = message.box
    return Face(
        message.id,
        message.speaking,
        message.probability,
        message.observable,
        Box(roi.x_offset, roi.y_offset, roi.width, roi.height),
        message.mouth_opening,
        message.region,
    )


@functools.cache
def message_class(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def _pack(values: np.ndarray) -> Any:
    packed = array.array(values.dtype.char)  # any other type is checked item by item, in Python
    packed.frombytes(values.data.cast("B"))
    return packed


messages = Messages(message_class, _pack)


class _Header(NamedTuple):
    stamp: Any
    frame_id: str


def header_of(message: Any) -> Any:
    """Foxglove's messages have a header's fields, but no header."""
    if hasattr(message, "header"):
        return message.header
    return _Header(message.timestamp, message.frame_id)


def format_of(message: Any) -> str:
    """What a compressed image or a video's packet says that it is."""
    return message.format if hasattr(message, "format") else message.encoding


def same_message(one: Any, other: Any) -> bool:
    """Whether both have the same stamp and the same content."""
    if header_of(one).stamp != header_of(other).stamp:
        return False
    return _same_content(one, other)


def _same_content(one: Any, other: Any) -> bool:
    """rosbags' messages hold NumPy arrays, which `==` cannot compare, and ROS 1 numbers headers."""
    if isinstance(one, np.ndarray):
        return np.array_equal(one, other)
    if not dataclasses.is_dataclass(one):
        return one == other
    names = vars(one).keys() - {"header"}
    return type(one) is type(other) and all(
        _same_content(getattr(one, name), getattr(other, name)) for name in names
    )


def header_time(header: Any) -> float:
    """A header's stamp in seconds; 0 if its driver set none.

    It is cut to microseconds, which a float holds exactly enough wherever time is counted from.
    """
    return float(header.stamp.sec + header.stamp.nanosec // 1000 / 1e6)
