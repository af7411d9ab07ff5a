"""What every input is: an iterable of frames."""

import contextlib
import math
import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from vvad_ros.audio.alignment import Aligner
from vvad_ros.audio.sound import Sound
from vvad_ros.core.pictures import Picture
from vvad_ros.errors import VvadError, kind_of
from vvad_ros.media.encodings import UnsupportedEncoding

_FIRST_STAMP = 1.0  # for an input that has no stamps; to ROS, 0 means none

T = TypeVar("T")

_DEPTH = 4


class RawFrame(NamedTuple):
    time: float  # in seconds, on any clock
    decode: Callable[[], Picture]
    message: Any = None
    recorded: float = 0.0
    header: Any = None


class Frame(NamedTuple):
    number: int  # from 0; a skipped image keeps its number
    time: float  # seconds from the first frame
    picture: Picture  # as it was stored; the detector converts only what it reads
    stamp: float = 0.0  # a bag's own, or what stands in for it; otherwise `time` and one second
    message: Any = None  # from a bag: the image's, unless it is a packet of a video,
    recorded: float = 0.0  # when it was recorded,
    header: Any = None  # and its header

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
        self._notes: dict[str, str] = {}
        self._start: float | None = None

    @property
    def notes(self) -> list[str]:
        """What was odd about the input, though it could be read."""
        return list(self._notes.values())

    def raw_frames(self) -> Iterable[RawFrame]:
        raise NotImplementedError

    def sounds(self) -> Iterable[Sound]:
        """On the clock of `raw_frames`. Empty if the input has no sound."""
        return ()

    def lined_up_sounds(self, audio_offset: float) -> Iterable[Sound]:
        """The same, for a caller who will add `audio_offset` to their times."""
        return self.sounds()

    def with_sound(
        self, wanted: bool = True, audio_offset: float = 0.0, frames: Iterable[Frame] | None = None
    ) -> Iterator[tuple[Frame, list[Sound]]]:
        """Each frame, with the new sounds that its fusion needs, if they are `wanted`.

        Their times count from the first frame. `frames` stand in for this source's own.
        """
        sounds = iter(self.lined_up_sounds(audio_offset) if wanted else ())
        aligner = Aligner[Frame](audio_offset)
        coming = next(sounds, None)
        for frame in self if frames is None else frames:
            assert self._start is not None
            aligner.add(frame, frame.time)
            due = []
            while True:
                aligner.next_sound = coming.time - self._start if coming else math.inf
                if aligner.release() or not coming:
                    break
                due.append(coming._replace(time=aligner.next_sound))
                coming = next(sounds, None)
            yield frame, due

    def __iter__(self) -> Iterator[Frame]:
        return self._frames() if self.live else read_ahead(self._frames())

    def _frames(self) -> Generator[Frame, None, None]:
        self.skipped, self.first_fault, self._start = 0, "", None
        for number, (time, decode, message, recorded, header) in enumerate(self.raw_frames()):
            try:
                picture = decode().decoded()
            except VvadError as error:
                if self._start is None and isinstance(error, UnsupportedEncoding):
                    raise self.error(str(error)) from error
                self.skip(str(error))
                continue
            self._start = time if self._start is None else self._start
            elapsed = round(time - self._start, 6)
            stamp = time if header else _FIRST_STAMP + elapsed
            yield Frame(number, elapsed, picture, stamp, message, recorded, header)
        if self._start is None:
            raise self.error(self.first_fault or "it holds no images: check the recording")

    def skip(self, cause: str) -> None:
        self.skipped += 1
        self.first_fault = self.first_fault or cause

    def note(self, *faults: str) -> None:
        """Each kind is kept once. An empty text is no fault."""
        for fault in filter(None, faults):
            self._notes.setdefault(kind_of(fault), fault)

    def error(self, message: str) -> VvadError:
        return VvadError(f"{self.name}: {message}")


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted so that `2.png` comes before `10.png`."""

    def key(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]+)", path.name.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(paths, key=key)


def read_ahead(items: Generator[T, None, None]) -> Iterator[T]:
    """The same items and exception, made in another thread. No item may be `None`."""
    reader = ThreadPoolExecutor(1, "vvad_read")
    try:
        coming = deque(reader.submit(next, items, None) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, items, None))
            yield item
    finally:
        with contextlib.suppress(RuntimeError):  # Python is exiting
            reader.submit(items.close)  # a database must be closed by the thread that opened it
        reader.shutdown(wait=False)
