"""A head's motion between two frames, from the optical flow of its rigid points.

It is plain Python, since on a dozen points each NumPy call costs more than the arithmetic.
"""

from itertools import compress
from operator import mul

from vvad_ros.core.crops import PATCH_SCALE
from vvad_ros.core.geometry import Pose

# In pixels of a patch.
_NOISE = 0.0044 * PATCH_SCALE  # a point this near the fit has half its full weight
_MAX_SCATTER = 0.028 * PATCH_SCALE  # points that agree no better than this are not on one face
_MAX_DEFORMATION = 0.25  # change of scale and angle between two frames


def head_motion(source: list[complex], target: list[complex], found: list[bool]) -> Pose | None:
    """The shift, turn and scaling that carry `source` to `target`, if there are such."""
    if not all(found):
        source, target = list(compress(source, found)), list(compress(target, found))
        if len(source) < len(found) // 2:
            return None
    mirrored = [point.conjugate() for point in source]
    terms = source, target, list(map(mul, mirrored, target)), list(map(mul, mirrored, source))
    shift, axis = _least_squares(len(source), *map(sum, terms))
    # Fitting again with weights drops the points on a blinking eye or a passing hand.
    misses = [abs(t - shift - axis * s) for s, t in zip(source, target, strict=True)]
    weights = [1 / (miss * miss + _NOISE**2) for miss in misses]
    shift, axis = _least_squares(sum(weights), *[sum(map(mul, term, weights)) for term in terms])
    if max(misses) > _MAX_SCATTER:
        misses = [abs(t - shift - axis * s) for s, t in zip(source, target, strict=True)]
        if 2 * sum(miss < _MAX_SCATTER for miss in misses) < len(misses):
            return None
    return Pose(shift, axis) if abs(axis - 1) < _MAX_DEFORMATION else None


def _least_squares(
    total: float, source: complex, target: complex, cross: complex, square: complex
) -> tuple[complex, complex]:
    """From the weighted sums of 1, s, t, conj(s) t and conj(s) s."""
    mirrored = source.conjugate() / total
    axis = (cross - mirrored * target) / (square - mirrored * source + 1e-9)
    return (target - axis * source) / total, axis
