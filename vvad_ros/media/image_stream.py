"""One camera's messages as timed pictures. The nodes and the reader of bags both do it here."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from vvad_ros.core.pictures import Picture
from vvad_ros.core.stamps import ImageStamps
from vvad_ros.media.encodings import is_video_packet, picture_of, restored
from vvad_ros.messages.convert import format_of, header_of, header_time, same_message

if TYPE_CHECKING:
    from vvad_ros.media.video_packets import PacketDecoder

NO_KEY_FRAME = "the video cannot be decoded until a key frame comes: have the camera send more"

_LOST_PACKET = "a lost packet blanks the video until its next key frame: publish it reliably"
_RECENT = 1.0  # seconds for which a camera that was heard is taken to be there


class CameraImage(NamedTuple):
    header: Any
    time: float | None  # `None` if it is only the last image, sent again
    decode: Callable[[], Picture]
    message: Any  # `None` if the picture needs other messages too


class ImageStream:
    """Give it every message of one topic, in order. Without `video`, it only times the packets of
    a video, and does not decode them."""

    def __init__(self, stamps: ImageStamps | None = None, video: bool = True) -> None:
        self.stamps, self._video = stamps or ImageStamps(), video
        self._packets: PacketDecoder[tuple[Any, str]] | None = None
        self._cameras = _Cameras()
        self._message: Any = None
        self._image: CameraImage | None = None
        self._arrival = 0.0

    @property
    def awaits_key_frame(self) -> bool:
        return self._packets is not None and not self._packets.has_begun

    @property
    def faults(self) -> list[str]:
        """What is odd about the stream now, though it can be read."""
        faults = [self._cameras.fault] if self._cameras.fault else []
        if self._packets and self._packets.has_lost_track:
            faults.append(_LOST_PACKET)
        if self.stamps.fault:
            basis = "an assumed rate" if self.stamps.assumes_rate else "when they arrived"
            faults.append(
                f"the images' stamps {self.stamps.fault}, so they are timed by {basis}: "
                "check the camera's driver"
            )
        return faults

    def read(self, message: Any, arrival: float) -> list[CameraImage]:
        """Usually one image. A packet of a video may complete none, or several."""
        header = header_of(message)
        if not self._cameras.follows(header.frame_id, arrival):
            return []
        resent = self._message is not None and same_message(message, self._message)
        self._message, self._arrival = message, arrival
        if resent:
            time = self.stamps.time_of(header_time(header), arrival, resent=True)
            return [self._image._replace(time=time)] if self._image else []
        if not (self._video and is_video_packet(message)):
            self._packets = self._packets if self._packets and self._packets.has_begun else None
            return [self._timed(header, partial(picture_of, message), message)]
        if not self._packets:
            from vvad_ros.media.video_packets import PacketDecoder  # other cameras need no PyAV

            self._packets = PacketDecoder()
        tag = header, format_of(message)
        return self._shown(self._packets.decode(bytes(message.data), tag))

    def finish(self) -> list[CameraImage]:
        """At the end of a recording, the frames that a video's decoder still holds."""
        return self._shown(self._packets.finish()) if self._packets else []

    def _shown(self, frames: list[tuple[tuple[Any, str], Picture]]) -> list[CameraImage]:
        return [
            self._timed(header, partial(restored, picture, text), None)
            for (header, text), picture in frames
        ]

    def _timed(self, header: Any, decode: Callable[[], Picture], message: Any) -> CameraImage:
        time = self.stamps.time_of(header_time(header), self._arrival)
        self._image = CameraImage(header, time, decode, message)
        return self._image


class _Cameras:
    """Keeps to one camera when several take turns on a topic, as their `frame_id`s show."""

    def __init__(self) -> None:
        self.fault = ""
        self._names = deque[str](maxlen=8)  # the last is the one that is followed
        self._heard = self._mixed = -math.inf

    def follows(self, name: str, arrival: float) -> bool:
        if arrival - self._heard > _RECENT:
            self._names.clear()
        if self.fault and (arrival - self._mixed > _RECENT or not self._names):
            self.fault = ""
        if not self._names or name != self._names[-1]:
            if self.fault:
                self._mixed = arrival
                return False
            if name in self._names:  # one that only changes its name never goes back
                self._mixed = arrival
                self.fault = (
                    f"the topic mixes the cameras {name!r} and {self._names[-1]!r}, so only the "
                    "first is read: give each its own topic"
                )
            self._names.append(name)
        self._heard = arrival
        return True
