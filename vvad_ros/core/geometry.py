"""Positions in an image. A point is the complex number x + iy, so one product scales and turns."""

from typing import NamedTuple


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

    def toward(self, other: "Pose", share: float) -> "Pose":
        return Pose(
            self.origin + share * (other.origin - self.origin),
            self.axis + share * (other.axis - self.axis),
        )


IDENTITY = Pose(0j, 1 + 0j)


def separation(a: Pose, b: Pose) -> float:
    """The distance between two origins, in lengths of the longer axis."""
    return abs(a.origin - b.origin) / max(abs(a.axis), abs(b.axis))
