"""A webcam, through OpenCV."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import cv2

from vvad_ros.audio.microphone import Microphone
from vvad_ros.audio.sound import Sound
from vvad_ros.core.pictures import as_picture
from vvad_ros.media.source import RawFrame, Source


class Camera(Source):
    live = True

    def __init__(self, name: str, device: str) -> None:
        super().__init__(name)
        self._device = device

    def sounds(self) -> Iterator[Sound]:
        with closing(Microphone("default", time.monotonic)) as microphone:
            while True:
                yield microphone.read(at_least=0.005)

    def raw_frames(self) -> Iterator[RawFrame]:
        capture = cv2.VideoCapture(self._device)
        try:
            if not capture.isOpened():
                raise self.error(
                    f"cannot open camera {self._device}: close other programs that use it, "
                    "and check that you are in the `video` group"
                )
            while (image := capture.read()[1]) is not None:
                yield RawFrame(time.monotonic(), partial(as_picture, image))
            raise self.error("the camera stopped sending images: check its cable")
        finally:
            capture.release()
