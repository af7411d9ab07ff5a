import cv2
import numpy as np
import pytest

pytest.importorskip("sklearn", reason="needs the papers extra")

from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import additive_chi2_kernel, chi2_kernel

from vvad_ros.core.crops import WHOLE_FACE
from vvad_ros.errors import VvadError
from vvad_ros.papers import bag_of_words as kelm
from vvad_ros.papers.bag_of_words import BagOfWords, nearest_words, normalised
from vvad_ros.papers.interest_points import REACH, describe, find_and_describe, interest_points

FRAMES = np.arange(31)


def corner(rows, columns):
    """A bright quadrant, with its corner at that place in each frame."""
    pixels = np.arange(80) + 0.5
    down, across = (np.clip(pixels - np.c_[path] + 0.5, 0, 1) for path in (rows, columns))
    return (0.2 + 0.6 * down[:, :, None] * across[:, None]).astype(np.float32)


@pytest.mark.parametrize("speed", [0.5, 1])
@pytest.mark.parametrize("turn", [12, 18])
def test_harris_fires_where_and_when_a_corner_reverses(speed, turn):
    points = interest_points(corner(FRAMES * 0 + 40, 50 - speed * abs(FRAMES - turn)))
    assert len(points)
    assert np.abs(points[:, 0] - turn).max() <= 1
    assert np.abs(points[:, 1:3] - (40, 50)).max() <= 4


@pytest.mark.parametrize("velocity", [(0, 0), (0, 1), (1, 0), (0.5, 0.5), (-0.3, 0.8)])
def test_harris_ignores_a_still_or_steadily_moving_corner(velocity):
    assert not len(interest_points(corner(*(40 + v * (FRAMES - 15) for v in velocity))))


def test_a_descriptor_shows_the_edges_and_the_motion_in_each_cell():
    video = corner(FRAMES * 0 + 40, 50 - abs(FRAMES - 15))
    (descriptor,) = describe(video, np.array([[15, 40, 50, 1]]))
    shape, motion = descriptor[:72].reshape(2, 3, 3, 4), descriptor[72:].reshape(2, 3, 3, 5)
    assert [np.linalg.norm(part) for part in (shape, motion)] == pytest.approx([1, 1])
    below, right = shape[0, 2, 1].argmax(), shape[0, 1, 2].argmax()
    assert (below, right, shape[0, 0, 0].max() < 1e-3) == (0, 2, True)
    assert [half[2, 1].argmax() for half in motion] == [0, 2]  # rightward, then leftward
    assert motion[0, 0, 0].argmax() == 4


def test_the_kelm_is_kernel_ridge_regression():
    random = np.random.default_rng(0)
    samples, others = (normalised(random.poisson(0.4, (n, 30)) + np.eye(n, 30)) for n in (30, 20))
    targets, distances = random.choice([-1.0, 1.0], 30), kelm.chi_squared(samples, samples)
    assert distances == pytest.approx(-additive_chi2_kernel(samples), abs=1e-5)
    spread = distances.mean()
    for c in (0.01, 1, 1000):
        ridge = KernelRidge(1 / c, kernel="precomputed")
        ridge.fit(chi2_kernel(samples, gamma=0.5 / spread), targets)
        ours = kelm.kernel(kelm.chi_squared(others, samples), spread)
        ours = ours @ kelm.solve(kelm.kernel(distances, spread), targets, c)
        theirs = ridge.predict(chi2_kernel(others, samples, gamma=0.5 / spread))
        assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.fixture
def faces(clip):
    heads = (cv2.cvtColor(image[30:95, 45:100], cv2.COLOR_BGR2GRAY) for image in clip[60:90])
    return np.array([cv2.resize(head, WHOLE_FACE.size) for head in heads])


@pytest.fixture
def model(faces):
    random = np.random.default_rng(0)
    samples = normalised(random.poisson(1, (20, 8)) + 1)
    return BagOfWords(
        7, find_and_describe(faces)[1][::5][:8], samples, random.normal(size=20), 0.5, 0.1
    )


def test_live_it_gives_what_training_computes_five_frames_later(faces, model, tmp_path):
    moments, described = find_and_describe(np.concatenate([faces[[0] * 2 * REACH], faces]))
    seen_at, words = moments - REACH, nearest_words(described, model.codebook)
    counts = [
        np.bincount(words[(n - 7 < seen_at) & (seen_at <= n)], minlength=8) for n in range(30)
    ]

    model.save(tmp_path / "model", {})
    step, live = BagOfWords.load(tmp_path / "model"), []
    state = np.zeros((1, step.architecture["state_size"]), np.float32)
    for crop in faces:
        readings, state = step(np.array([[crop, crop]]), None, state)
        live.append(readings[0, 0])
    assert live == pytest.approx(model.probabilities(np.array(counts)), abs=1e-4)
    assert live[0] == 0 < max(live)  # a window without points is silent


def test_weights_that_do_not_fit_are_refused(model, tmp_path):
    model.weights = model.weights[1:]
    model.save(tmp_path / "model", {})
    with pytest.raises(VvadError, match="do not fit its header"):
        BagOfWords.load(tmp_path / "model")
