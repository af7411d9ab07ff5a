import pytest

from support.scenes import play, scene
from vvad_ros.errors import VvadError
from vvad_ros.settings import Settings


def test_each_face_is_reported_with_its_region(detector, clip):
    detector.adjust(regions=" driver = 0.6, 0, 1, 1 ;passenger=0,0,0.3,1;")
    cabin = scene((600, 160), *((clip[0], x, 0, 1) for x in (0, 210, 420)))[..., 0]
    faces = sorted(play(detector, [cabin] * 2)[-1].faces, key=lambda face: face.box.x)
    assert [face.region for face in faces] == ["passenger", "", "driver"]


@pytest.mark.parametrize("text", ["driver", "=0,0,1,1", "a=0,0,640,480", "a=1,0,0,1", "a=0,0,1"])
def test_a_wrong_region_is_named(text):
    with pytest.raises(VvadError, match=f"regions has '{text}'"):
        Settings(regions=text)
