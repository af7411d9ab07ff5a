"""The upright grey pictures of a face that models and the optical flow read."""

from typing import Any, NamedTuple

from vvad_ros.core.geometry import Pose

PIXELS_PER_FACE = 72
CROP_SIDE = 48  # nose to chin

# A typical face's box, in the frame of its pose. A box that followed each fit would jitter.
_BOX_CENTRE, _BOX_WIDTH, _BOX_HEIGHT = -0.3j, 1.0, 1.2

PATCH_SCALE = 36  # pixels a face width; twice as many give the flow no steadier crop
PATCH_SIZE = (48, 32)  # brow to upper lip
#: In the frame of the face's pose.
PATCH_PLACE = Pose(-0.39j, PATCH_SIZE[0] / PATCH_SCALE)
#: The face's pose in its patch, counted from pixel centres, as optical flow does.
FACE_IN_PATCH = Pose(
    complex(*PATCH_SIZE) / 2 - PATCH_PLACE.origin * PATCH_SCALE - (0.5 + 0.5j), PATCH_SCALE
)


class Crop(NamedTuple):
    place: Pose  # its centre and top edge, in the frame of the face's pose
    size: tuple[int, int]  # width and height
    preprocessing: dict[str, Any]

    def widened(self, side: int) -> "Crop":
        """A square one, with a margin."""
        place = Pose(self.place.origin, self.place.axis * side / self.size[0])
        return self._replace(place=place, size=(side, side))


MOUTH = Crop(
    Pose(0j, CROP_SIDE / PIXELS_PER_FACE),
    (CROP_SIDE, CROP_SIDE),
    {
        "anchor": "mesh-upper-lip",
        "colour": "grey",
        "side": CROP_SIDE,
        "pixels_per_face": PIXELS_PER_FACE,
    },
)
#: The middle half of the lowest third of the face's box.
MOUTH_BOX = Crop(
    Pose(_BOX_CENTRE + 1j * _BOX_HEIGHT / 3, _BOX_WIDTH / 2),
    (80, 64),
    {"anchor": "mouth-box", "colour": "grey", "size": [80, 64]},
)
WHOLE_FACE = Crop(
    Pose(_BOX_CENTRE, _BOX_WIDTH),
    (50, 60),
    {"anchor": "face-box", "colour": "grey", "size": [50, 60]},
)
