"""Showing a video's frame as a player does: by its pixel aspect, display matrix and depth."""

from contextlib import suppress
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from vvad_ros.core.pictures import MAX_SIDE, Picture, Planar, as_picture, check_size
from vvad_ros.errors import VvadError

_PLANAR = ("yuv420p", "yuvj420p")
_SQUARE = 1.01  # scaling a video to an even size leaves its pixel aspect this near to 1
_UPRIGHT = np.eye(2)


class Display:
    """For the frames of one stream. `pixel_aspect` is a pixel's width over its height."""

    def __init__(self, pixel_aspect: float = 1.0) -> None:
        self._aspect = 1.0 if 1 / _SQUARE <= pixel_aspect <= _SQUARE else pixel_aspect
        # Making one costs more than using it. The decoding thread has one, and its reader one.
        self._now, self._later = VideoReformatter(), VideoReformatter()
        self._rotation: int | None = None
        self._turn: np.ndarray | None = None

    def size(self, width: int, height: int) -> tuple[int, int]:
        """With square pixels, and no side made shorter. Raises if that is over the limit."""
        check_size(width, height)
        size = round(width * max(self._aspect, 1)), round(height / min(self._aspect, 1))
        if max(size) > MAX_SIDE:
            raise VvadError(
                f"its pixel aspect of {self._aspect:.3g} makes it {size[0]}x{size[1]}, over the "
                f"limit of {MAX_SIDE} a side: scale it down, or correct its aspect"
            )
        return size

    def picture(self, frame: av.VideoFrame) -> Picture:
        stored = frame.width, frame.height
        size = self.size(*stored)
        # Reading a frame's side data ties it in a cycle, which holds its pixels until collected.
        with suppress(ValueError):  # a matrix of zeros has no rotation
            if frame.rotation != self._rotation:
                self._rotation, self._turn = frame.rotation, _turn_of(frame)
        as_stored = size == stored and self._turn is None
        if as_stored and frame.format.name in _PLANAR and not (size[0] % 2 or size[1] % 2):
            return _VideoPicture(frame, self._later)
        picture = as_picture(self._array(frame))
        if as_stored:
            return picture
        image = picture.array()
        if size != stored:
            image = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
        return as_picture(image if self._turn is None else _turned(image, self._turn))

    def _array(self, frame: av.VideoFrame) -> np.ndarray:
        """A sensor may fill only the low bits of a deep format, so those keep their depth.

        10-bit YUV is what video cameras and encoders write, and they use its whole range.
        """
        bits = max(component.bits for component in frame.format.components)
        if bits > 8 and len(frame.format.components) <= 2:
            return self._now.reformat(frame, format="gray16le").to_ndarray()
        if bits > 10:
            return self._now.reformat(frame, format="rgb48le").to_ndarray()[..., ::-1]
        return self._now.reformat(frame, format="bgr24").to_ndarray()


def _turn_of(frame: av.VideoFrame) -> np.ndarray | None:
    """The rotation and mirroring that take a stored (x, y) to a shown one, if there are any.

    FFmpeg gives the display matrix's scaling as the pixel aspect.
    """
    if (data := frame.side_data.get("DISPLAYMATRIX")) is None:
        return None
    turn = np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
    if abs(np.linalg.det(turn)) < 1:
        return None
    turn = np.round(turn / np.linalg.norm(turn, axis=1, keepdims=True), 3)
    return None if np.array_equal(turn, _UPRIGHT) else turn


def _turned(image: np.ndarray, turn: np.ndarray) -> np.ndarray:
    if np.count_nonzero(turn) == 2:  # by right angles, which needs no interpolation
        if not turn[0, 0]:
            image = cv2.transpose(image)
        across, down = turn.sum(axis=1) < 0
        if across and down:
            return cv2.flip(image, -1)
        return cv2.flip(image, int(across)) if across or down else image
    stored = np.array(image.shape[1::-1])
    shown = np.round(np.abs(turn) @ stored).astype(int)  # with room for its corners
    check_size(*shown)
    shift = (shown - 1) / 2 - turn @ (stored - 1) / 2
    return cv2.warpAffine(image, np.column_stack([turn, shift]), shown.tolist())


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
