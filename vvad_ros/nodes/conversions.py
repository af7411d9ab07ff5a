"""Between our results and arrays, and ROS messages."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image, RegionOfInterest
from std_msgs.msg import Header

import vvad_ros.msg as msg
from vvad_ros.audio.sound import Sound
from vvad_ros.results import Box, Face, Fused, Speaking, Turn


def stamp_at(seconds: float) -> Time:
    sec, nanosec = divmod(round(max(seconds, 0) * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def speaking_message(header: Header, result: Speaking) -> msg.Speaking:
    return msg.Speaking(header=header, observable=result.observable, **_shared_fields(result))


def fused_message(header: Header, result: Fused) -> msg.FusedSpeaking:
    return msg.FusedSpeaking(
        header=header,
        off_screen=result.off_screen,
        uses_video=result.uses_video,
        uses_audio=result.uses_audio,
        **_shared_fields(result),
    )


def _shared_fields(result: Speaking) -> dict[str, Any]:
    return {
        "speaking": result.speaking,
        "probability": result.probability,
        "faces": [_face_message(face) for face in result.faces],
        "image_width": result.image_size[0],
        "image_height": result.image_size[1],
    }


def result_from(message: msg.Speaking | msg.FusedSpeaking) -> Speaking:
    size = (message.image_width, message.image_height)
    return Speaking(tuple(map(face_from, message.faces)), size)


def turn_message(header: Header, turn: Turn) -> msg.Turn:
    return msg.Turn(
        header=header,
        event=msg.Turn.START if turn.end is None else msg.Turn.END,
        speaker=turn.speaker,
        start=stamp_at(turn.start),
        end=stamp_at(turn.end or 0),
    )


def audio_message(header: Header, sound: Sound) -> msg.Audio:
    samples = array.array("f", sound.samples.tobytes())
    channels = sound.samples.shape[1]
    return msg.Audio(header=header, sample_rate=sound.rate, channels=channels, samples=samples)


def _face_message(face: Face) -> msg.Face:
    x, y, width, height = face.box
    return msg.Face(
        id=face.id,
        speaking=face.speaking,
        probability=face.probability,
        observable=face.observable,
        box=RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height),
        mouth_opening=face.mouth_opening,
        region=face.region,
    )


def face_from(message: msg.Face) -> Face:
    roi = message.box
    box = Box(roi.x_offset, roi.y_offset, roi.width, roi.height)
    return Face(
        message.id,
        message.speaking,
        message.probability,
        message.observable,
        box,
        message.mouth_opening,
        message.region,
    )


def image_message(header: Header, picture: np.ndarray) -> Image:
    """From 8-bit BGR or grey."""
    data = array.array("B")  # any other type is checked byte by byte, in Python
    data.frombytes(np.ascontiguousarray(picture).data.cast("B"))
    return Image(
        header=header,
        height=picture.shape[0],
        width=picture.shape[1],
        encoding="bgr8" if picture.ndim == 3 else "mono8",
        step=picture[0].size,
        data=data,
    )
