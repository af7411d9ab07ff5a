"""Opening whatever a name stands for: a video, a bag, a folder of images or a webcam."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2

from vvad_ros.audio.sound import Microphone, Sound
from vvad_ros.core.pictures import Picture, as_picture, open_image
from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.source import RawFrame, Source, natural_order
from vvad_ros.media.storage.folder import METADATA, STORAGE_SUFFIXES, is_bag
from vvad_ros.settings import InputSettings

_BAG_SUFFIXES = (".bag", ".bag.active", *STORAGE_SUFFIXES)
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mkv", ".mov", ".avi", ".webm", ".mpg", ".mpeg", ".mts", ".wmv")

_SUFFIXES = {"", ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"}


def open_source(name: str, settings: InputSettings | None = None) -> Source:
    """A video, a bag, an image folder, or a camera given as `0` or `/dev/video0`."""
    try:
        return _open(name, settings or InputSettings())
    except OSError as error:
        raise VvadError(f"{name}: {first_line(error)}: check the path's permissions") from error


def _open(name: str, settings: InputSettings) -> Source:
    path = Path(name).expanduser()
    if name.isdecimal() and not path.exists():
        path = Path(f"/dev/video{int(name)}")
        if not path.exists():
            raise VvadError(
                f"{name}: there is no camera {path}: plug one in, or try another number"
            )
    if not name or not path.exists():
        raise VvadError(f"{name}: no such file, folder or camera: check the path")
    if path.is_char_device():
        return Camera(name, str(path))
    if bag := bag_paths(path):
        from vvad_ros.media.bag import Bag

        return Bag(name, bag, settings)
    if path.is_dir():
        if not (files := image_files(path)):
            raise VvadError(
                f"{name}: the folder holds no images, and is no ROS 2 bag: name its files instead"
            )
        return ImageFolder(name, files, settings.fps)
    from vvad_ros.media.video import VideoFile

    return VideoFile(name)


def refuse_camera(path: Path, cure: str) -> None:
    if path.is_char_device() or (str(path).isdecimal() and not path.exists()):
        raise VvadError(f"{path} is a camera: {cure}")


def recordings_in(path: Path) -> list[Path]:
    """The videos and bags in a folder, at any depth. A recording stands for itself."""
    refuse_camera(path, "record it first")
    found = list(_recordings(path)) if path.is_dir() else [path]
    if not found:
        raise VvadError(f"{path} holds no video and no bag: check the path")
    return found


def _recordings(path: Path) -> Iterator[Path]:
    if bag_paths(path) or path.suffix.lower() in VIDEO_SUFFIXES:
        yield path
    elif path.is_dir():
        for inner in natural_order(path.glob("[!.]*")):
            yield from _recordings(inner)


def bag_paths(path: Path) -> list[Path]:
    """The bag's file or folder that the path stands for. Empty if it is no bag."""
    if path.is_dir():
        return [path] if is_bag(path) else []
    if path.name == METADATA:
        return bag_paths(path.parent)
    return [path] if path.name.endswith(_BAG_SUFFIXES) else []


def image_files(folder: Path) -> list[Path]:
    return natural_order(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".") and path.is_file()
    )


class ImageFolder(Source):
    def __init__(self, name: str, files: list[Path], fps: float) -> None:
        super().__init__(name)
        self._files, self._fps = files, fps
        self.length = len(files)

    def raw_frames(self) -> Iterator[RawFrame]:
        for number, path in enumerate(self._files):
            yield RawFrame(number / self._fps, partial(_read, path))


def _read(path: Path) -> Picture:
    try:
        return open_image(path.read_bytes()).decoded()
    except (VvadError, OSError) as error:
        raise VvadError(f"{path.name}: {first_line(error)}") from error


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
