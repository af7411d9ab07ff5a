"""A folder of still images, played in natural order."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from vvad_ros.core.image_files import open_image
from vvad_ros.core.pictures import Picture
from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.source import RawFrame, Source, natural_order

_SUFFIXES = {"", ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"}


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
