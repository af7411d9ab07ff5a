"""Reading video files, through PyAV."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from vvad_ros.audio.sound import Sound, sound_of_frame
from vvad_ros.core.pictures import MAX_SIDE, Picture, Planar, as_picture, check_size
from vvad_ros.errors import first_line
from vvad_ros.media.source import RawFrame, Source

_PLANAR = ("yuv420p", "yuvj420p")
_MAX_SHORTFALL = 1.0  # seconds by which a whole file may end before its header says
# Before version 19, PyAV raises on tags that are not UTF-8 unless it is given this argument.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)


class VideoFile(Source):
    def _open(self) -> av.container.InputContainer:
        try:
            # A playlist may name other files, but never a network address.
            return av.open(
                str(Path(self.name).expanduser().resolve()),
                "r",
                options={"protocol_whitelist": "file", "max_pixels": str(MAX_SIDE**2)},
                **_ANY_TAGS,
            )
        except av.FFmpegError as error:
            raise self.error(
                f"cannot read it as a video ({first_line(error)}): "
                "check that it is a video and that it was written to the end"
            ) from error

    def sounds(self) -> Iterator[Sound]:
        with self._open() as container:
            stream, time = container.streams.best("audio"), 0.0
            if not isinstance(stream, av.AudioStream):
                return
            with contextlib.suppress(av.FFmpegError):  # `raw_frames` reports a file that breaks off
                for packet in container.demux(stream):
                    for frame in self._decode_packet(stream, packet):
                        sound = sound_of_frame(time if frame.time is None else frame.time, frame)
                        time = sound.time + sound.duration
                        yield sound

    def _decode_packet(self, stream: Any, packet: Any) -> list[Any]:
        try:
            return stream.decode(packet)
        except av.InvalidDataError as error:
            self.skip(f"some {stream.type} is corrupt ({first_line(error)})")
            return []

    def raw_frames(self) -> Iterator[RawFrame]:
        with self._open() as container:
            stream = container.streams.best("video")
            # FFmpeg offers a song's cover, and any text file, as a video.
            cover = stream and stream.disposition & av.stream.Disposition.attached_pic
            if not isinstance(stream, av.VideoStream) or cover or container.format.name == "tty":
                raise self.error("it has no video stream: give a video, a bag or an image folder")
            if not (codec := stream.codec_context):
                raise self.error("FFmpeg has no decoder for its video: convert it to H.264")
            if max(codec.width, codec.height) > MAX_SIDE:
                check_size(codec.width, codec.height)
            self.length = stream.frames or None
            yield from self._decode(container, stream)

    def _decode(
        self, container: av.container.InputContainer, stream: av.VideoStream
    ) -> Iterator[RawFrame]:
        interval = 1 / float(stream.guessed_rate or 25)
        # Making one costs more than using it. The decoding thread has one, and its reader one.
        now, later = VideoReformatter(), VideoReformatter()
        time, start = -interval, None
        try:
            for packet in container.demux(stream):
                for frame in self._decode_packet(stream, packet):
                    known = frame.time is not None and (start is None or frame.time > time)
                    time = frame.time if known else time + interval
                    start = time if start is None else start
                    yield RawFrame(time, partial(_picture, frame, now, later))
        except av.FFmpegError as error:
            raise self.error(f"it breaks off ({first_line(error)}): copy it again") from error
        if start is not None and stream.duration and stream.time_base:
            played, promised = time - start + interval, float(stream.duration * stream.time_base)
            frames_missing = self.length is not None and played / interval < self.length
            if frames_missing and played < promised - _MAX_SHORTFALL:
                raise self.error(
                    f"it breaks off at {played:.1f} of {promised:.1f} s: copy it again"
                )


def _picture(frame: av.VideoFrame, now: VideoReformatter, later: VideoReformatter) -> Picture:
    check_size(frame.width, frame.height)
    quarters = round(frame.rotation / 90) % 4
    if frame.format.name in _PLANAR and not (quarters or frame.width % 2 or frame.height % 2):
        return _VideoPicture(frame, later)
    image = now.reformat(frame, format="bgr24").to_ndarray()
    return as_picture(np.ascontiguousarray(np.rot90(image, quarters)) if quarters else image)


class _VideoPicture(Planar):
    """The decoder's own planes. FFmpeg converts the whole, since it knows the file's colours."""

    def __init__(self, frame: av.VideoFrame, reformatter: VideoReformatter) -> None:
        super().__init__(*map(_pixels, frame.planes))
        self._frame, self._reformatter = frame, reformatter
        self._array: np.ndarray | None = None

    def array(self) -> np.ndarray:
        if self._array is None:
            self._array = self._reformatter.reformat(self._frame, format="bgr24").to_ndarray()
        return self._array


def _pixels(plane: Any) -> np.ndarray:
    return np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))
