"""Reading video files, through PyAV."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av

from vvad_ros.audio.sound import Sound, sound_of_frame
from vvad_ros.core.pictures import MAX_SIDE
from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.source import RawFrame, Source
from vvad_ros.media.video_display import Display
from vvad_ros.media.video_ending import ends_early

_MAX_CORRUPT_END = 1.0  # seconds; up to this, the last frames are skipped as any others are
_SIZE_LIMIT = {"max_pixels": str(MAX_SIDE**2)}
# Before version 19, PyAV raises on tags that are not UTF-8 unless it is told not to. Given
# `options`, 14.1 crashes on a file whose header does not list its streams, such as FLV or MPEG.
_OPENING: dict[str, Any] = (
    {"metadata_errors": "ignore"}
    if int(av.__version__.partition(".")[0]) < 19
    else {"options": _SIZE_LIMIT}
)


class VideoFile(Source):
    """One that was cut off gives all that it holds, and then an error."""

    def _path(self) -> Path:
        return Path(self.name).expanduser().resolve()

    def _open(self) -> av.container.InputContainer:
        try:
            # A playlist may name other files, but never a network address.
            return av.open(
                str(self._path()),
                "r",
                container_options={"protocol_whitelist": "file"},
                **_OPENING,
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
                    for frame in self._decode_packet(stream, packet) or ():
                        sound = sound_of_frame(time if frame.time is None else frame.time, frame)
                        time = sound.time + sound.duration
                        yield sound

    def _decode_packet(self, stream: Any, packet: Any, report: bool = True) -> list[Any] | None:
        """`None` if it cannot be decoded."""
        try:
            return stream.decode(packet)
        except av.FFmpegError as error:
            if report:
                self.skip(f"some {stream.type} is corrupt ({first_line(error)})")
            return None

    def raw_frames(self) -> Iterator[RawFrame]:
        with self._open() as container:
            stream = container.streams.best("video")
            # FFmpeg offers a song's cover, and any text file, as a video.
            cover = stream and stream.disposition & av.stream.Disposition.attached_pic
            if not isinstance(stream, av.VideoStream) or cover or container.format.name == "tty":
                raise self.error("it has no video stream: give a video, a bag or an image folder")
            if not (codec := stream.codec_context):
                raise self.error("FFmpeg has no decoder for its video: convert it to H.264")
            codec.options = {**_SIZE_LIMIT}
            # The container's pixel aspect overrules the codec's.
            display = Display(float(stream.sample_aspect_ratio or codec.sample_aspect_ratio or 1))
            try:
                if codec.width and codec.height:  # unknown until the first key frame
                    display.size(codec.width, codec.height)
            except VvadError as error:
                raise self.error(str(error)) from error
            self.length = stream.frames or None
            yield from self._decode(container, stream, display)

    def _decode(
        self, container: av.container.InputContainer, stream: av.VideoStream, display: Display
    ) -> Iterator[RawFrame]:
        interval = 1 / float(stream.guessed_rate or 25)
        time, start = -interval, None
        try:
            for frame in self._video_frames(container, stream, interval):
                stamp = _time_of(frame, container.format.name)
                if stamp is None or (start is not None and stamp <= time):
                    stamp = time + interval
                time = stamp
                start = time if start is None else start
                yield RawFrame(time, partial(display.picture, frame))
        except (av.FFmpegError, EOFError) as error:
            played = 0.0 if start is None else time + interval - start
            raise self.error(
                f"it breaks off at {played:.1f} s ({first_line(error)}): copy it again"
            ) from error

    def _video_frames(
        self, container: av.container.InputContainer, stream: av.VideoStream, interval: float
    ) -> Iterator[av.VideoFrame]:
        """All that can be decoded, and then `EOFError` if that is not the whole video."""
        begun, last_is_short, failures = False, False, 0
        try:
            for packet in container.demux(stream):
                # A file may start between key frames, and what comes before one is not corrupt.
                begun = begun or packet.is_keyframe
                frames = self._decode_packet(stream, packet, report=begun)
                if packet.size:
                    last_is_short = packet.is_corrupt
                    failures = failures + 1 if begun and frames is None else 0
                yield from frames or ()
        except av.FFmpegError:
            yield from self._decode_packet(stream, None) or ()
            raise
        cut = ends_early(self._path(), container.format.name)
        if cut or (cut is None and last_is_short):
            raise EOFError("the file was cut off")
        if failures * interval > _MAX_CORRUPT_END:
            raise EOFError("the rest is corrupt")


def _time_of(frame: av.VideoFrame, container: str) -> float | None:
    """An AVI stores no times of showing, and FFmpeg's guesses are out of order among B-frames."""
    if container != "avi":
        return frame.time
    return None if frame.dts is None or not frame.time_base else float(frame.dts * frame.time_base)
