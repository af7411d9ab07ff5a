"""What every input is: an iterable of frames."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.audio.sound import Sound
from vvad_ros.errors import VvadError
from vvad_ros.media.encodings import UnsupportedEncoding
from vvad_ros.media.read_ahead import read_ahead
from vvad_ros.pictures import Picture

_FIRST_STAMP = 1.0  # for an input that has no stamps; to ROS, 0 means none


class Shot(NamedTuple):
    time: float  # in seconds, on any clock
    decode: Callable[[], Picture]
    message: Any = None
    recorded: float = 0.0


class Frame(NamedTuple):
    number: int  # from 0; a skipped image keeps its number
    time: float  # seconds from the first frame
    picture: Picture  # as it was stored; the detector converts only what it reads
    stamp: float = 0.0  # a bag's own; otherwise `time` and one second
    message: Any = None  # from a bag: the image's,
    recorded: float = 0.0  # and when it was recorded

    @property
    def image(self) -> np.ndarray:
        """8-bit BGR or grey."""
        return self.picture.array()


class Source:
    """Each iteration starts from the beginning. A broken image is skipped and counted."""

    live = False  # a camera, which sets its own pace

    def __init__(self, name: str) -> None:
        self.name = name
        self.length: int | None = None  # in frames; known, if at all, once iteration has begun
        self.skipped = 0
        self.first_fault = ""
        self._start: float | None = None

    def shots(self) -> Iterable[Shot]:
        raise NotImplementedError

    def sounds(self) -> Iterable[Sound]:
        """On the clock of `shots`. Empty if the input has no sound."""
        return ()

    def with_sound(self, wanted: bool = True) -> Iterator[tuple[Frame, list[Sound]]]:
        """Each frame, with the new sounds that start before it, if they are `wanted`."""
        sounds = iter(self.sounds() if wanted else ())
        coming = next(sounds, None)
        for frame in self:
            assert self._start is not None
            due = []
            while coming and coming.time - self._start < frame.time:
                due.append(coming._replace(time=coming.time - self._start))
                coming = next(sounds, None)
            yield frame, due

    def __iter__(self) -> Iterator[Frame]:
        return self._frames() if self.live else read_ahead(self._frames())

    def _frames(self) -> Generator[Frame, None, None]:
        self.skipped, self.first_fault, self._start = 0, "", None
        for number, (time, decode, message, recorded) in enumerate(self.shots()):
            try:
                picture = decode().decoded()
            except VvadError as error:
                if self._start is None and isinstance(error, UnsupportedEncoding):
                    raise self.error(str(error)) from error
                self.skip(str(error))
                continue
            self._start = time if self._start is None else self._start
            elapsed = round(time - self._start, 6)
            stamp = time if message else _FIRST_STAMP + elapsed
            yield Frame(number, elapsed, picture, stamp, message, recorded)
        if self._start is None:
            raise self.error(self.first_fault or "it holds no images: check the recording")

    def skip(self, cause: str) -> None:
        self.skipped += 1
        self.first_fault = self.first_fault or cause

    def error(self, message: str) -> VvadError:
        return VvadError(f"{self.name}: {message}")


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted so that `2.png` comes before `10.png`."""

    def key(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]+)", path.name.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(paths, key=key)
