"""Pairing our faces with another detector's."""

from collections.abc import Mapping

from vvad_ros.results import Face, Speaking

#: Left, top, right and bottom, as shares of the image's size.
Corners = tuple[float, float, float, float]

_MIN_OVERLAP = 0.2  # low, because each detector draws its own kind of box


def match_faces(result: Speaking, theirs: Mapping[str, Corners]) -> dict[str, Face]:
    """Our face for each of their ids, one to one, the best overlaps first."""
    width, height = result.image_size
    if not (width and height):
        return {}
    pairs = []
    for face in result.faces:
        x, y, wide, tall = face.box
        ours = (x / width, y / height, (x + wide) / width, (y + tall) / height)
        pairs += [(_overlap(ours, corners), name, face) for name, corners in theirs.items()]
    matched: dict[str, Face] = {}
    for overlap, name, face in sorted(pairs, key=lambda pair: -pair[0]):
        if overlap >= _MIN_OVERLAP and name not in matched and face not in matched.values():
            matched[name] = face
    return matched


def _overlap(a: Corners, b: Corners) -> float:
    shared = _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return shared / (_area(a) + _area(b) - shared) if shared > 0 else 0.0


def _area(corners: Corners) -> float:
    return max(corners[2] - corners[0], 0) * max(corners[3] - corners[1], 0)
