"""The upright grey picture of a face that optical flow reads."""

from vvad_ros.faces.crops import PIXELS_PER_FACE
from vvad_ros.faces.geometry import Pose

PATCH_SIZE = (96, 64)  # brow to upper lip
#: In the frame of the face's pose.
PATCH_PLACE = Pose(-28j / PIXELS_PER_FACE, PATCH_SIZE[0] / PIXELS_PER_FACE)
#: The pose's origin in the patch, counted from pixel centres, as optical flow does.
PATCH_ORIGIN = complex(*PATCH_SIZE) / 2 - PATCH_PLACE.origin * PIXELS_PER_FACE - (0.5 + 0.5j)
