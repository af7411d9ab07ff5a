"""The mesh and the close-up, on the demo clip's face."""

import numpy as np
import pytest

from vvad_ros.core.geometry import Pose, separation, size_ratio
from vvad_ros.core.pictures import as_picture
from vvad_ros.faces import mesh
from vvad_ros.faces.fitting import FaceFitter

FACE, WINDOW = Pose(88 + 62j, 80), Pose(150 + 30j, 50)


def fitter_of(runtime, image, rotate=0):
    engine = runtime.engine()
    engine.set_image(as_picture(image))
    return FaceFitter(engine, rotate)


def test_a_face_gets_a_sure_fit_and_scenery_gets_none(runtime, clip):
    fitter = fitter_of(runtime, clip[0])
    fit = fitter.fit(FACE, is_new=True)
    assert (fit.sure, fit.rough) == (True, False)
    assert fitter.fit(WINDOW) is None
    assert fitter.start(WINDOW, close_up=True)() is None


@pytest.mark.parametrize("rotate", [0, 180])
def test_the_close_up_places_a_mouth_that_the_mesh_refuses(runtime, clip, monkeypatch, rotate):
    fitter = fitter_of(runtime, np.rot90(clip[0], rotate // 90), rotate)
    true = fitter.fit(Pose(176 + 144j - FACE.origin, -FACE.axis) if rotate else FACE, is_new=True)
    monkeypatch.setattr(mesh, "_MIN_LOGIT", np.inf)  # as it refuses a profile
    assert fitter.start(true.square, close_up=False)() is None
    for guess in (fitter.fit(true.square), fitter.start(true.square, close_up=True)()):
        assert (guess.rough, guess.confirmed, guess.sure) == (True, True, False)
        assert separation(guess.pose, true.pose) < 0.1
        assert size_ratio(guess.pose, true.pose) < 1.3
        assert abs(np.angle(guess.pose.axis / true.pose.axis)) < 0.3
