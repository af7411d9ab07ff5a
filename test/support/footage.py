"""Fixtures of labelled crops."""

import numpy as np
import pytest

from vvad_ros.datasets.crop_store import Footage, scratch_crops
from vvad_ros.models.crnn import LIP_MEANS


@pytest.fixture
def footage(clip):
    """Frames of the demo clip's mouth, by number, with one label."""
    mouths = np.array([image[42:106, 58:122, 1] for image in clip])

    def make(numbers, speaking):
        crops = mouths[list(numbers)]
        lips = crops.std(axis=(1, 2))[:, None] / 1000 + LIP_MEANS
        return Footage(crops, np.arange(len(crops)) / 30, np.full(len(crops), speaking), lips)

    return make


@pytest.fixture
def empty(tmp_path):
    with scratch_crops(tmp_path) as store:
        yield store


@pytest.fixture
def store(empty, footage):
    empty.append(footage(range(56, 90), True), 0)
    empty.append(footage([0] * 30, False), 1)
    return empty
