"""Decoding audio messages, from rclpy or from a bag.

Two unrelated packages are both called `audio_common_msgs`, so a message is known by its fields.
"""

from typing import Any

import av
import numpy as np

from vvad_ros.audio.sound import Sound, make_sound, sound_of_frame
from vvad_ros.core.audio_format import SAMPLE_FORMAT, parse_audio_format
from vvad_ros.core.stamps import SoundStamps
from vvad_ros.errors import VvadError, first_line
from vvad_ros.messages.convert import header_time, same_message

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
_MOST_RESENDS = 5  # of one message; any more are a stuck microphone's sound
_LONGEST = 0.1  # seconds; a longer piece is cut up, or a replay would send its end too soon


class AudioDecoder:
    """For one stream. Bare bytes are read as `audio_format` says, or else as `info` does, which is
    ros-drivers' `AudioInfo`."""

    def __init__(self, audio_format: str = "", stamps: SoundStamps | None = None) -> None:
        self.info: Any = None
        self._format, self._stamps = parse_audio_format(audio_format), stamps or SoundStamps()
        self._mp3: Any = None
        self._last: Any = None
        self._resends = 0

    @property
    def fault(self) -> str:
        """What is odd about the stream now, though it can be read."""
        if not self._stamps.useless:
            return ""
        return (
            "the sound's stamps do not keep step with its samples, so it is timed by when it "
            "arrived: check the microphone's driver"
        )

    def decode(self, message: Any, arrival: float) -> list[Sound]:
        """A message with no stamp is taken to have ended at `arrival`. A resent one is dropped."""
        stamp = header_time(message.header) if hasattr(message, "header") else 0.0
        resent = stamp and self._last is not None and same_message(message, self._last)
        self._resends = self._resends + 1 if resent else 0
        if 0 < self._resends <= _MOST_RESENDS:
            return []
        sounds, self._last, timed = self._sounds(message), message, []
        time = self._stamps.time_of(stamp, arrival, sum(sound.duration for sound in sounds))
        for sound in sounds:
            size = round(_LONGEST * sound.rate)
            for start in range(0, len(sound.samples), size):
                timed.append(Sound(time, sound.rate, sound.samples[start : start + size]))
                time += timed[-1].duration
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
        if (info := self._format or self.info) is None:
            raise VvadError(
                "no AudioInfo has said how this audio is coded: publish or record audio_info "
                "beside it, or set audio_format"
            )
        coding = info.coding_format.lower()
        if coding == "mp3":
            return self._from_mp3(bytes(audio.data))
        if coding not in ("wave", "wav"):
            raise VvadError(f"cannot read audio coded as {coding!r}: capture it as wave or mp3")
        return [_from_gstreamer(bytes(audio.data), info)]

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
    match = SAMPLE_FORMAT.fullmatch(info.sample_format.upper())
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
