import cmath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vvad_ros.faces.head_motion import head_motion

POINTS = [complex(x, y) for x in (12, 20, 28, 36) for y in (8, 15, 22)]
FOUND = [True] * len(POINTS)


@given(st.complex_numbers(max_magnitude=6), st.floats(0.9, 1.1), st.floats(-0.15, 0.15))
def test_a_shift_a_turn_and_a_scaling_are_recovered(shift, scale, angle):
    axis = cmath.rect(scale, angle)
    motion = head_motion(POINTS, [shift + axis * point for point in POINTS], FOUND)
    assert motion == pytest.approx((shift, axis), abs=1e-4)


def test_points_on_a_blinking_eye_barely_move_the_head():
    blink = [point + 2j * (n == 4) for n, point in enumerate(POINTS)]
    origin, axis = head_motion(POINTS, blink, FOUND)
    assert max(abs(origin + axis * point - point) for point in POINTS) < 0.02


def test_points_that_were_not_found_do_not_count():
    found = [n > 3 for n in range(len(POINTS))]
    target = [point + 1 if kept else 0j for point, kept in zip(POINTS, found, strict=True)]
    assert head_motion(POINTS, target, found) == pytest.approx((1, 1), abs=1e-4)


def test_too_few_points_scattered_ones_and_a_collapse_lose_the_face():
    noise = np.random.default_rng(0).normal(0, 3, (len(POINTS), 2)) @ (1, 1j)
    assert head_motion(POINTS, POINTS, [n < 5 for n in range(len(POINTS))]) is None
    assert head_motion(POINTS, (POINTS + noise).tolist(), FOUND) is None
    assert head_motion(POINTS, [point / 2 for point in POINTS], FOUND) is None
