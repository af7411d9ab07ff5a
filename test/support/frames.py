"""Reading an input, and comparing its frames with the images that it was made of."""

import numpy as np
import pytest

from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source
from vvad_ros.settings import InputSettings


def read(path, **settings):
    return list(open_source(str(path), InputSettings(**settings)))


def assert_frames(frames, images, fps=30, tolerance=0):
    assert [frame.number for frame in frames] == list(range(len(images)))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(images)) / fps, abs=1e-3)
    for frame, image in zip(frames, images, strict=True):
        assert np.abs(frame.image.astype(int) - image).mean() <= tolerance


def read_until_error(path, cause):
    frames = []
    with pytest.raises(VvadError, match=cause):
        frames.extend(open_source(str(path)))
    return frames
