from hypothesis import given, settings
from hypothesis import strategies as st

from support.scenes import scene
from vvad_ros.detector import SpeakingDetector
from vvad_ros.settings import Settings

FACE = st.tuples(st.integers(0, 280), st.integers(0, 200), st.sampled_from([0.5, 1, 1.3, 2.5]))
SHOT = st.tuples(
    st.lists(FACE, max_size=3),
    st.sampled_from([(320, 240), (320, 240), (301, 233)]),
    st.sampled_from([-5, -0.05, 0, 0.01, 0.033, 0.033, 0.1, 0.3, 1.9, 1e6]),
    st.integers(1, 8),  # frames
    st.integers(1, 3),  # max_faces
)


@settings(max_examples=30)
@given(st.lists(SHOT, min_size=1, max_size=6))
def test_whatever_comes_ids_are_never_reused_and_a_replay_agrees(runtime, clip, raw_frames):
    twins = [SpeakingDetector(Settings(), runtime) for _ in range(2)]
    time, present, gone = 0, set(), set()
    for faces, (width, height), step, count, most in raw_frames:
        for detector in twins:
            detector.adjust(max_faces=most)
        for number in range(count):
            time += step
            image = scene((width, height), *((clip[60 + number][20:, 30:], *f) for f in faces))
            result = twins[0].update(image, time)
            assert result == twins[1].update(image, time + 1024)
            ids = [face.id for face in result.faces]
            assert ids == sorted(set(ids) - gone)
            assert len(ids) <= most or step == 0.01 or step <= 0  # those may repeat an answer
            gone, present = gone | (present - set(ids)), set(ids)
            for face in result.faces:
                x, y, wide, tall = face.box
                assert 0 <= x < x + wide <= width and 0 <= y < y + tall <= height
                assert 0 <= face.probability <= face.observable >= face.speaking
