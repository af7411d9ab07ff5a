import pytest

from vvad_ros.faces.mouth_state import MouthStateFilter
from vvad_ros.settings import Settings


def verdicts(readings, fps):
    verdict = MouthStateFilter()
    return [verdict.update(*pair, 7 + n / fps, Settings()) for n, pair in enumerate(readings)]


@pytest.mark.parametrize(("fps", "held"), [(10, False), (15, False), (25, True), (30, True)])
def test_one_low_reading_ends_speech_only_at_a_low_frame_rate(fps, held):
    assert verdicts([(1, 0), (0, 0), (0, 0)], fps) == [True, held, False]


def test_speech_does_not_outlast_a_cover():
    readings = [(1, 0), (1, 1), (1, 0.5), *[(0.5, 0)] * 3]
    assert verdicts(readings, 30) == [True, None, None, None, None, False]
