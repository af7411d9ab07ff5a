"""Videos in any container and codec, with the oddities that real ones have."""

import io
import struct
from fractions import Fraction

import av
import numpy as np

_FAST = {"crf": "10", "preset": "veryfast", "g": "25", "sc_threshold": "0"}


class _Pipe(io.RawIOBase):
    """A muxer cannot go back in it to fill in sizes."""

    def __init__(self, file):
        self.name, self.write = file.name, file.write

    def writable(self):
        return True


def encode(
    path,
    images,
    codec="libx264",
    pixels="yuv420p",
    milliseconds=None,
    *,
    given="bgr24",
    aspect=None,
    sound=0,
    drop=0,
    streamed=False,
    muxer=None,
):
    """At 25 fps, or at those times. `sound` is in seconds. `drop` leaves out the first packets."""
    with (
        path.open("wb") as file,
        av.open(_Pipe(file) if streamed else str(path), "w", options=muxer or {}) as container,
    ):
        stream = container.add_stream(codec, 25, dict(_FAST) if codec == "libx264" else {})
        context = stream.codec_context
        context.height, context.width = images[0].shape[:2]
        context.pix_fmt = pixels
        if milliseconds:
            context.time_base = Fraction(1, 1000)
        if aspect:
            context.sample_aspect_ratio = aspect
        packets = _silence(container, sound) if sound else []
        video = []
        for image, moment in zip(images, milliseconds or range(0, 10**6, 40), strict=False):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format=given)
            frame.pts, frame.time_base = moment, Fraction(1, 1000)
            video += stream.encode(frame)
        packets += [*video, *stream.encode()][drop:]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _silence(container, seconds):
    track = container.add_stream("aac", 16_000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 16_000 * seconds), "f4"), "fltp", "mono")
    frame.sample_rate, frame.pts = 16_000, 0
    return [*track.encode(frame), *track.encode()]


def patch(path, marker, offset, data):
    content = bytearray(path.read_bytes())
    start = content.index(marker) + offset
    content[start : start + len(data)] = data
    path.write_bytes(content)
    return path


def set_matrix(path, a, b, c, d):
    """An MP4's display matrix, which shows the stored (x, y) at (ax + cy, bx + dy)."""
    values = [round(value * 2**16) for value in (a, b, 0, c, d)]
    return patch(path, b"tkhd", 44, struct.pack(">5i", *values))
