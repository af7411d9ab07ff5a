"""Whether a face is in a square of the image, and where its mouth is. The face mesh says both.
Where it is unsure, as it is of a profile, a detector's close-up has the last word."""

import cmath
import dataclasses
import math
from collections.abc import Callable

from vvad_ros.core.geometry import Pose, separation, size_ratio, upright_axis
from vvad_ros.faces.detection import Detection, start_close_up
from vvad_ros.faces.mesh import MeshFit, fit_meshes, start_mesh_fits
from vvad_ros.runtime.engine import Engine

_OFF_CENTRE = 0.12  # of its square; the mesh may miss a face that is this far out
_SAME_SIZE = 1.35  # at most this ratio; a weak fit can settle on a part of a face, or a whole bust
_DETECTED_POSE = Pose(-0.03j, 0.88)  # the mesh's pose in the frame of a close-up's, as a median
_DETECTED_SIZE = 0.76 + 0.9j  # of a face, in the square that a detection gives
_ROLL_ERROR = math.radians(25)  # a detector sees an upright profile as leaning by this much
_CHEEK = [
    complex(x, y)
    for y, xs in ((-0.55, (-2, -1, 0, 1, 2)), (-0.4, (-2, -1, 0, 1, 2)), (-0.25, (-1.5, 0, 1.5)))
    for x in (0.11 * x for x in xs)
]


class FaceFitter:
    """It works on the engine's current image, which is upright once it is turned by `rotate`."""

    def __init__(self, engine: Engine, rotate: int = 0) -> None:
        self._engine, self._upright = engine, upright_axis(rotate)

    def fit(self, square: Pose, is_new: bool = False) -> MeshFit | None:
        """Try, at once, all that can find the face."""
        fit = self._mesh(square)
        if fit and is_new:  # a second fit, centred by the first, starts the crop where it will stay
            fit = self._mesh(fit.square) or fit
        if fit and fit.sure:
            return fit
        seen = start_close_up(self._engine, square, background=False)()
        if seen and separation(seen.search, square) > _OFF_CENTRE:
            fit = self._mesh(seen.search) or fit
        return self._combined(fit, seen)

    def start(self, square: Pose, close_up: bool) -> Callable[[], MeshFit | None]:
        """Start a routine fit in the background. Call the result to wait for it."""
        fits = start_mesh_fits(self._engine, [square])
        if not close_up:
            return lambda: fits()[0]
        seen = start_close_up(self._engine, square, background=True)
        return lambda: self._combined(fits()[0], seen())

    def _mesh(self, square: Pose) -> MeshFit | None:
        return fit_meshes(self._engine, [square])[0]

    def _combined(self, fit: MeshFit | None, seen: Detection | None) -> MeshFit | None:
        if not seen:
            return fit
        guess = self._guess(seen)
        if fit and (fit.sure or size_ratio(fit.pose, guess.pose) < _SAME_SIZE):
            return dataclasses.replace(fit, confirmed=True)
        return guess

    def _guess(self, seen: Detection) -> MeshFit:
        """For a face that only the close-up sees. Its rigid points lie on the eye and the cheek."""
        origin, axis = seen.pose.place(_DETECTED_POSE)
        roll = cmath.phase(axis / self._upright)
        righting = cmath.rect(1, -min(max(roll, -_ROLL_ERROR), _ROLL_ERROR))
        pose = Pose(origin, axis * righting)
        search = pose.locate(Pose(seen.search.origin, seen.search.axis * righting))
        return MeshFit(
            pose,
            sure=False,
            confirmed=True,
            search=search,
            size=_DETECTED_SIZE * abs(search.axis),
            rigid=[search.origin.real + point for point in _CHEEK],
            lips=[],
        )
