"""The two upright grey pictures of a face: the patch that optical flow reads, and the crop."""

from vvad_ros.faces.geometry import Pose

PIXELS_PER_FACE = 72
CROP_SIDE = 48  # nose to chin
#: What a model must have been trained on to read these crops. Checkpoints record it.
PREPROCESSING = {
    "anchor": "mesh-upper-lip",
    "colour": "grey",
    "side": CROP_SIDE,
    "pixels_per_face": PIXELS_PER_FACE,
}

PATCH_SIZE = (96, 64)  # brow to upper lip
#: In the frame of the face's pose.
PATCH_PLACE = Pose(-28j / PIXELS_PER_FACE, PATCH_SIZE[0] / PIXELS_PER_FACE)
#: In the patch, counted from pixel centres, as optical flow does.
MOUTH = complex(*PATCH_SIZE) / 2 - PATCH_PLACE.origin * PIXELS_PER_FACE - (0.5 + 0.5j)


def crop_place(pose: Pose, side: int = CROP_SIDE) -> Pose:
    return Pose(pose.origin, pose.axis * (side / PIXELS_PER_FACE))
