import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vvad_ros.core import sampling
from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import as_picture


def cut_grey(image, place, side):
    return sampling.cut_grey(as_picture(image), place, (side, side))


def cut_colour(image, place, side):
    return sampling.cut_colour(as_picture(image), place, (side, side))


def test_a_square_on_the_pixel_grid_is_a_slice(clip):
    assert np.array_equal(cut_colour(clip[0], Pose(60 + 50j, 32), 32), clip[0][34:66, 44:76])


def test_the_axis_turns_the_square(clip):
    assert np.array_equal(
        cut_colour(clip[0], Pose(60 + 50j, 32j), 32), np.rot90(clip[0][34:66, 44:76])
    )


@pytest.mark.parametrize("width", [20, 60, 130, 200])
def test_halving_does_not_shift_the_picture(width):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    expected = 127.3 + (np.arange(16) - 7.5) * width / 16 - 0.5
    assert cut_grey(ramp, Pose(127.3 + 128j, width), 16)[8] == pytest.approx(expected, abs=1.5)


def test_fine_detail_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 200))
    assert cut_grey(stripes, Pose(200.3 + 200j, 150), 32).std() < 2


@given(
    st.complex_numbers(max_magnitude=500), st.complex_numbers(min_magnitude=1, max_magnitude=900)
)
def test_any_square_can_be_cut_even_outside_the_image(origin, axis):
    assert (cut_grey(np.full((37, 53), 9, np.uint8), Pose(origin, axis), 16) == 9).all()
