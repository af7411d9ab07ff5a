"""Short scenes of any size, crowd and pixel format, made of the demo clip's real face."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vvad_ros.core.image_files import open_image
from vvad_ros.core.pictures import YUYV, Packed, Picture, Planar, as_picture
from vvad_ros.runtime import cache

FPS = 30

_CLIP_FRAMES = 120
_FIRST_FRAME = 50  # the man listens until the 62nd, and then talks
_FRAMES_APART = 25  # neighbours show other moments of the clip


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _planes(image: np.ndarray) -> list[np.ndarray]:
    """YUV 4:2:0."""
    height, width = image.shape[:2]
    rows = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    return [rows[:height], *rows[height:].reshape(2, height // 2, width // 2)]


def _yuyv(image: np.ndarray) -> Picture:
    y, u, v = _planes(image)
    chroma = np.dstack([u, v]).reshape(len(u), -1).repeat(2, axis=0)
    return Packed(np.dstack([y, chroma]), YUYV)


#: From BGR to each class of picture that cameras and files give the detector.
FORMATS: dict[str, Callable[[np.ndarray], Picture]] = {
    "BGR": as_picture,
    "grey": lambda image: as_picture(_grey(image)),
    "16-bit": lambda image: as_picture(_grey(image).astype(np.uint16) << 4),
    "YUYV": _yuyv,
    "NV12": lambda image: Planar(*_planes(image)),
    "JPEG": lambda image: open_image(cv2.imencode(".jpg", image)[1].tobytes()),
}


class DemoScene(NamedTuple):
    format: str
    width: int
    height: int
    faces: int
    frames: int

    def __str__(self) -> str:
        people = "1 face" if self.faces == 1 else f"{self.faces} faces"
        return f"{self.format} {self.width}x{self.height}, {people}"

    def pictures(self, clip: list[np.ndarray]) -> Iterator[Picture]:
        return (FORMATS[self.format](self._image(clip, n)) for n in range(self.frames))

    def _image(self, clip: list[np.ndarray], number: int) -> np.ndarray:
        clip_height, clip_width = clip[0].shape[:2]
        rows = max(1, round(math.sqrt(self.faces * self.height / self.width)))
        columns = math.ceil(self.faces / rows)
        wide, tall = self.width // columns, self.height // rows
        scale = min(wide / clip_width, tall / clip_height)
        size = int(clip_width * scale), int(clip_height * scale)
        image = np.full((self.height, self.width, 3), 110, np.uint8)
        for face in range(self.faces):
            moment = (_FIRST_FRAME + number + _FRAMES_APART * face) % (2 * len(clip))
            source = clip[min(moment, 2 * len(clip) - 1 - moment)]  # back from the end, with no cut
            top, left = face // columns * tall, face % columns * wide
            image[top : top + size[1], left : left + size[0]] = cv2.resize(source, size)
        return image


def read_demo_clip() -> list[np.ndarray]:
    """Through OpenCV, so that checking a GPU needs no PyAV."""
    path = cache.require(cache.DEMO_CLIP)
    capture, frames = cv2.VideoCapture(str(path)), []
    while (image := capture.read()[1]) is not None:
        frames.append(image)
    if len(frames) != _CLIP_FRAMES:
        raise cache.damaged(path, f"OpenCV reads {len(frames)} of its {_CLIP_FRAMES} frames")
    return frames
