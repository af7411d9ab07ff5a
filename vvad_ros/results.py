"""What the detector says about one image. The ROS messages of the same names mirror these."""

from dataclasses import dataclass
from typing import NamedTuple

SPEAKING, SILENT, CANT_TELL = "speaking", "silent", "can't tell"


class Box(NamedTuple):
    """In the image's pixels, and inside it."""

    x: int
    y: int
    width: int
    height: int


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

    @property
    def state(self) -> str:
        """`SPEAKING`, `SILENT` or `CANT_TELL`."""
        return SPEAKING if self.speaking else SILENT if self.observable else CANT_TELL


@dataclass(frozen=True)
class Speaking:
    faces: tuple[Face, ...] = ()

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
