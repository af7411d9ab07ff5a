"""Decoding audio messages, from rclpy or from a bag.

Two unrelated packages are both called `audio_common_msgs`, so a message is known by its fields.
"""

import re
from typing import Any

import av
import numpy as np

from vvad_ros.audio.sound import Sound, make_sound, sound_of_frame
from vvad_ros.errors import VvadError, first_line
from vvad_ros.messages.convert import header_time

#: In order of preference.
AUDIO_TYPES = (
    "vvad_ros/msg/Audio",
    "audio_common_msgs/msg/AudioStamped",
    "audio_common_msgs/msg/AudioDataStamped",
    "audio_common_msgs/msg/AudioData",
)
INFO_TYPE = "audio_common_msgs/msg/AudioInfo"

# mgonzs13's `format` is PortAudio's.
_PORTAUDIO = {1: "float32", 2: "int32", 8: "int16", 16: "int8", 32: "uint8"}
# ros-drivers' `sample_format` is GStreamer's.
_GSTREAMER = re.compile(r"([SU])8|([SU])(16|24|32)([LB])E|(F)(32|64)([LB])E")


class AudioDecoder:
    """For one stream. Set `info` to ros-drivers' `AudioInfo`, which says what its bytes are."""

    def __init__(self) -> None:
        self.info: Any = None
        self._mp3: Any = None

    def decode(self, message: Any, arrival: float) -> list[Sound]:
        """A message with no stamp is taken to have ended at `arrival`."""
        sounds = self._sounds(message)
        stamp = header_time(message.header) if hasattr(message, "header") else 0.0
        time, timed = stamp or arrival - sum(sound.duration for sound in sounds), []
        for sound in sounds:
            timed.append(sound._replace(time=time))
            time += sound.duration
        return timed

    def _sounds(self, message: Any) -> list[Sound]:
        if hasattr(message, "samples"):
            samples = np.asarray(message.samples, np.float32)
            return [make_sound(0, message.sample_rate, message.channels, samples)]
        audio = getattr(message, "audio", message)
        if hasattr(audio, "audio_data"):
            return [_from_portaudio(audio)]
        if not hasattr(audio, "data"):
            raise VvadError("this AudioData does not say its rate: publish AudioStamped instead")
        if self.info is None:
            raise VvadError(
                "no AudioInfo has said how this audio is coded: wait up to 5 s for it, "
                "and check that audio_info is published beside the audio"
            )
        coding = self.info.coding_format.lower()
        if coding == "mp3":
            return self._from_mp3(bytes(audio.data))
        if coding not in ("wave", "wav"):
            raise VvadError(f"cannot read audio coded as {coding!r}: capture it as wave or mp3")
        return [_from_gstreamer(bytes(audio.data), self.info)]

    def _from_mp3(self, data: bytes) -> list[Sound]:
        self._mp3 = self._mp3 or av.CodecContext.create("mp3", "r")
        try:
            packets = self._mp3.parse(data) if data else []  # no data would mean "the end"
            return [sound_of_frame(0, f) for packet in packets for f in self._mp3.decode(packet)]
        except av.FFmpegError as error:
            raise VvadError(
                f"the MP3 is corrupt ({first_line(error)}): check the driver"
            ) from error


def _from_portaudio(audio: Any) -> Sound:
    kind = _PORTAUDIO.get(audio.info.format)
    if kind is None:
        raise VvadError(f"unknown audio format {audio.info.format}: capture as 8, which is int16")
    samples = np.asarray(getattr(audio.audio_data, f"{kind}_data"), kind)
    return make_sound(0, audio.info.rate, audio.info.channels, samples)


def _from_gstreamer(data: bytes, info: Any) -> Sound:
    match = _GSTREAMER.fullmatch(info.sample_format.upper())
    if match is None:
        raise VvadError(f"unknown sample format {info.sample_format!r}: capture as S16LE")
    sign, bits, order = (*filter(None, match.groups()), "8", "L")[:3]
    width = int(bits) // 8
    if len(data) % width:
        raise VvadError(f"{len(data)} bytes are not whole {match[0]} samples: check the driver")
    raw = np.frombuffer(data, np.uint8).reshape(-1, width)[:, :: 1 if order == "L" else -1]
    raw = np.ascontiguousarray(raw[:, 1:] if width == 3 else raw)  # 16 of 24 bits are plenty
    samples = raw.view(f"<{sign.lower().replace('s', 'i')}{raw.shape[1]}")
    return make_sound(0, info.sample_rate, info.channels, samples)
