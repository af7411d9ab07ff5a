"""Named parts of the image, such as a car's seats."""

import functools
from typing import NamedTuple

from vvad_ros.errors import VvadError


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
