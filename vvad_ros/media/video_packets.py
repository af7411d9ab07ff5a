"""Decoding H.264 and H.265 that come as ROS messages, in Annex B packets."""

import re
from typing import Any, Generic, TypeVar

import av

from vvad_ros.core.pictures import MAX_SIDE, Picture
from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.video_display import Display

T = TypeVar("T")

# A stream starts with its parameter set, whose first bytes mean nothing in the other codec.
_PARAMETER_SET = re.compile(rb"\x00\x00\x01(?:(?P<hevc>\x40\x01)|(?P<h264>[\x27\x47\x67]))")
_SEARCHED = 2048  # bytes; only a few small units come before it
_MOST_DELAYED = 32  # packets; no frame waits longer than this to be shown
_STALLED = 12  # packets in a row that give no frame


class PacketDecoder(Generic[T]):
    """For one stream, which it may join at any point. Each frame keeps its packet's `tag`."""

    def __init__(self) -> None:
        self.has_begun = False  #: a key frame has come
        self._codec: av.VideoCodecContext | None = None
        self._display, self._count, self._tags = Display(), 0, dict[int, T]()
        self._shown_at = 0

    @property
    def has_lost_track(self) -> bool:
        """After a lost packet, H.265's decoder gives nothing until the next key frame."""
        return self.has_begun and self._count - self._shown_at > _STALLED

    def decode(self, data: bytes, tag: T) -> list[tuple[T, Picture]]:
        """The frames that are now complete, in the order of showing."""
        found = _PARAMETER_SET.search(data, 0, _SEARCHED)
        if found and not (self._codec and self._codec.name == found.lastgroup):
            self._open(str(found.lastgroup))
        packet = av.Packet(data)
        packet.pts, self._tags[self._count] = self._count, tag
        self._tags.pop(self._count - _MOST_DELAYED, None)
        self._count += 1
        return self._frames(packet, has_parameters=bool(found))

    def finish(self) -> list[tuple[T, Picture]]:
        """The frames that were held back to be put in order."""
        return self._frames(None, has_parameters=False)

    def _open(self, name: str) -> None:
        codec = av.CodecContext.create(name, "r")
        assert isinstance(codec, av.VideoCodecContext)
        codec.options, codec.thread_count = {"max_pixels": str(MAX_SIDE**2)}, 1
        self._codec, self.has_begun = codec, False

    def _frames(self, packet: Any, has_parameters: bool) -> list[tuple[T, Picture]]:
        try:
            frames = self._codec.decode(packet) if self._codec else []
        except av.FFmpegError as error:
            if self.has_begun and not has_parameters:  # those may come with no picture
                cause = f"a video packet is corrupt ({first_line(error)})"
                raise VvadError(f"{cause}: publish the video reliably") from error
            return []
        shown = []
        for frame in frames:
            # Before a key frame, H.265's decoder paints the changes on grey.
            self.has_begun |= frame.key_frame
            if self.has_begun and frame.pts in self._tags:
                shown.append((self._tags[frame.pts], self._display.picture(frame)))
                self._shown_at = self._count
        return shown
