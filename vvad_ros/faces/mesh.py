"""Fitting MediaPipe's face mesh, which says whether a face is there and where its mouth is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vvad_ros.core.geometry import Pose
from vvad_ros.models.face_models import LIP_PAIRS, MESH, MESH_SIDE, MESH_VECTORS, RIGID_POINTS
from vvad_ros.runtime.engine import Engine
from vvad_ros.runtime.faults import check_finite

_SEARCH_MARGIN = 1.5  # the square that the mesh is shown, over the face's size
_MIN_LOGIT = -1.0  # a face from the front scores over 10, and a profile near 0
_SURE_LOGIT = 5.0
_SMALLEST = 12  # pixels; the mesh can shrink onto a speck and stay there
_WIDTH_PER_SPREAD = 3.5  # a face's width over the 3D spread of its rigid points


@dataclass(frozen=True)
class MeshFit:
    """One face as the mesh saw it. All but `pose` are in the frame of `pose`."""

    pose: Pose  # from the mouth, along the eyes, one face wide
    sure: bool  # a face beyond doubt; a hand or a logo can get a weak fit
    confirmed: bool  # it is sure, or a detector's close-up has found the face too
    search: Pose  # where to give the mesh its next look
    size: complex  # the face's width and height, around the centre of `search`
    rigid: list[complex]
    lips: list[float]  # the lengths of `LIP_PAIRS`

    @property
    def rough(self) -> bool:
        """The mesh failed, and this is a guess from a close-up."""
        return not self.lips

    @property
    def square(self) -> Pose:
        """`search`, in pixels."""
        return self.pose.place(self.search)


def fit_meshes(engine: Engine, squares: Sequence[Pose]) -> list[MeshFit | None]:
    """Fit a mesh in each square of the image. `None` stands where there is no face."""
    return start_mesh_fits(engine, squares, background=False)() if squares else []


def start_mesh_fits(
    engine: Engine, squares: Sequence[Pose], background: bool = True
) -> Callable[[], list[MeshFit | None]]:
    """As `fit_meshes`. Call the result to wait for the fits."""
    job = engine.run_network(MESH, squares, (MESH_SIDE, MESH_SIDE), background)
    return lambda: list(map(_measure, job(), squares))


def _measure(outputs: Sequence[np.ndarray], square: Pose) -> MeshFit | None:
    check_finite(MESH, *outputs)
    mesh, logit = outputs[0].reshape(-1, 3), outputs[1].item()
    if not logit > _MIN_LOGIT:
        return None
    mouth, across, down, *rest = (MESH_VECTORS @ mesh).tolist()
    lengths = [math.hypot(*vector) for vector in rest]
    width = _WIDTH_PER_SPREAD * math.hypot(*lengths[len(LIP_PAIRS) :]) / math.sqrt(RIGID_POINTS)
    if abs(square.axis) * width / MESH_SIDE < _SMALLEST:
        return None
    # Each direction fades from the image as the head turns or nods, and the other takes over.
    along = complex(across[0] + down[1], across[1] - down[0])
    origin, axis = complex(mouth[0], mouth[1]), along / abs(along) * width
    flat = [(complex(x, y) - origin) / axis for x, y, _ in mesh.tolist()]
    xs, ys = [point.real for point in flat], [point.imag for point in flat]
    low, high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
    size = high - low
    return MeshFit(
        pose=square.place(Pose(origin / MESH_SIDE - (0.5 + 0.5j), axis / MESH_SIDE)),
        sure=logit > _SURE_LOGIT,
        confirmed=logit > _SURE_LOGIT,
        search=Pose((low + high) / 2, _SEARCH_MARGIN * max(size.real, size.imag)),
        size=size,
        rigid=flat[:RIGID_POINTS],
        lips=[length / width for length in lengths[: len(LIP_PAIRS)]],
    )
