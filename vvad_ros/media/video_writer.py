"""Writing a video file, through PyAV."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from vvad_ros.core.clock import Clock

_TIME_BASE = Fraction(1, 90_000)


class VideoWriter:
    """The video keeps the first picture's size. Time that jumps is closed up, so that it plays."""

    def __init__(self, path: Path) -> None:
        self._container = av.open(str(path.absolute()), "w")
        self._stream = self._container.add_stream(
            "libx264", 30, {"preset": "veryfast", "crf": "20"}
        )
        self._codec = self._stream.codec_context
        self._codec.pix_fmt, self._codec.time_base = "yuv420p", _TIME_BASE
        self._size: tuple[int, int] | None = None
        self._clock = Clock()
        self._intact = False  # the last write succeeded

    def write(self, image: np.ndarray, time: float) -> None:
        height, width = image.shape[:2]
        if self._size is None:
            self._size = width, height
            self._codec.width, self._codec.height = width + width % 2, height + height % 2
        self._clock.advance(time)
        if (width, height) != self._size:
            image = cv2.resize(image, self._size)
        width, height = self._size  # 4:2:0 needs even sides
        image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        frame = av.VideoFrame.from_ndarray(np.asarray(image, np.uint8), format="bgr24")
        frame.pts, frame.time_base = round(self._clock.seconds / _TIME_BASE), _TIME_BASE
        self._intact = False
        self._container.mux(self._stream.encode(frame))
        self._intact = True

    def close(self) -> None:
        with self._container:
            if self._intact:  # FFmpeg crashes if it is given more after a write has failed
                self._container.mux(self._stream.encode())
