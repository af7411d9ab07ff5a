"""What the detector, the audio VAD and the fusion say. The ROS messages mirror these."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

SPEAKING, SILENT, CANT_TELL = "speaking", "silent", "can't tell"
OFF_SCREEN = 0  # in place of a face's id
MUTED = -100.0  # the level, in dB, of a microphone that gives no true sound


class Box(NamedTuple):
    """In the image's pixels, and inside it."""

    x: int
    y: int
    width: int
    height: int

    def centre(self, width: int, height: int) -> tuple[float, float]:
        """In shares of an image of that size."""
        return (self.x + self.width / 2) / width, (self.y + self.height / 2) / height


@dataclass(frozen=True)
class Face:
    """`observable` false means "can't tell": `speaking` is then false, and the numbers are 0."""

    id: int
    speaking: bool
    probability: float
    observable: bool
    box: Box
    mouth_opening: float = 0.0  # the gap between the lips, in face widths
    region: str = ""
    #: The shape and motion of its lips, for the fusion. No record or `Face` message has it.
    lips: tuple[float, ...] = field(default=(), compare=False, repr=False)

    @property
    def fields(self) -> dict[str, Any]:
        """Those that records and messages have."""
        return {name: value for name, value in vars(self).items() if name != "lips"}

    @property
    def state(self) -> str:
        """`SPEAKING`, `SILENT` or `CANT_TELL`."""
        return SPEAKING if self.speaking else SILENT if self.observable else CANT_TELL


@dataclass(frozen=True)
class Speaking:
    faces: tuple[Face, ...] = ()
    image_size: tuple[int, int] = (0, 0)  # width and height

    @property
    def speaking(self) -> bool:
        """Some face is speaking."""
        return any(face.speaking for face in self.faces)

    @property
    def probability(self) -> float:
        """The highest of any face."""
        return max((face.probability for face in self.faces), default=0.0)

    @property
    def observable(self) -> bool:
        """Some mouth can be judged."""
        return any(face.observable for face in self.faces)


class Cues(NamedTuple):
    """How the lips that make a voice should be moving, over its last few steps."""

    model: str  # a hash of the fusion model that made them
    values: tuple[float, ...]


class Voice(NamedTuple):
    """What an audio VAD says of the sound up to `time`."""

    time: float
    active: bool
    probability: float
    level: float = math.nan  # dB of full scale from 300 to 3400 Hz; NaN if unknown
    cues: Cues | None = None

    @property
    def muted(self) -> bool:
        """It says nothing of the room, since no real one is this quiet."""
        return self.level < MUTED + 1


class Turn(NamedTuple):
    """A turn's start, with no `end` yet, or its end."""

    speaker: int  # a face's id, or `OFF_SCREEN`
    start: float
    end: float | None


@dataclass(frozen=True)
class Fused(Speaking):
    """`speaking` is still about the faces. A voice that is none of theirs is `off_screen`."""

    off_screen: bool = False
    uses_video: bool = False
    uses_audio: bool = False
    turns: tuple[Turn, ...] = ()  # those that started or ended just now
    #: The seconds by which the sound's stamps are early, as set or as found; `None` if neither.
    audio_offset: float | None = field(default=None, compare=False)
