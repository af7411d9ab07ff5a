"""Poses and named regions. A point is the complex number x + iy: one product scales and turns."""

import functools
from typing import NamedTuple

from vvad_ros.errors import VvadError


class Pose(NamedTuple):
    """A frame of reference in an image: its point `p` lies at pixel `origin + axis * p`."""

    origin: complex
    axis: complex

    def place(self, inner: "Pose") -> "Pose":
        """A pose given in this frame, in pixels."""
        return Pose(self.origin + self.axis * inner.origin, self.axis * inner.axis)

    def locate(self, outer: "Pose") -> "Pose":
        """A pose given in pixels, in this frame. The inverse of `place`."""
        return Pose((outer.origin - self.origin) / self.axis, outer.axis / self.axis)

    def shifted(self, pixels: complex) -> "Pose":
        return Pose(self.origin + pixels, self.axis)

    def toward(self, other: "Pose", share: float) -> "Pose":
        return Pose(
            self.origin + share * (other.origin - self.origin),
            self.axis + share * (other.axis - self.axis),
        )


IDENTITY = Pose(0j, 1 + 0j)


def upright_axis(rotate: int) -> complex:
    """From left to right, in an image that is upright once it is turned clockwise by `rotate`."""
    return (-1j) ** (rotate // 90)


def separation(a: Pose, b: Pose) -> float:
    """The distance between two origins, in lengths of the longer axis."""
    return abs(a.origin - b.origin) / max(abs(a.axis), abs(b.axis))


def size_ratio(a: Pose, b: Pose) -> float:
    """The longer axis over the shorter."""
    ratio = abs(a.axis / b.axis)
    return max(ratio, 1 / ratio)


class Region(NamedTuple):
    name: str
    left: float
    top: float
    right: float
    bottom: float


@functools.lru_cache(maxsize=8)
def parse_regions(text: str) -> tuple[Region, ...]:
    """From `driver=0.5,0,1,1; passenger=0,0,0.5,1`."""
    regions = []
    for part in filter(None, map(str.strip, text.split(";"))):
        name, _, numbers = part.partition("=")
        try:
            left, top, right, bottom = map(float, numbers.split(","))
            valid = name.strip() and 0 <= left < right <= 1 and 0 <= top < bottom <= 1
        except ValueError:
            valid = False
        if not valid:
            raise VvadError(
                f"regions has {part!r}: write name=left,top,right,bottom in shares of the image "
                "from 0 to 1, with ; between regions"
            )
        regions.append(Region(name.strip(), left, top, right, bottom))
    return tuple(regions)


def region_at(regions: tuple[Region, ...], point: tuple[float, float]) -> str:
    x, y = point
    return next((r.name for r in regions if r.left <= x <= r.right and r.top <= y <= r.bottom), "")
