"""People whom no model was trained on, with their own sound. These need the reference inputs."""

import numpy as np
import pytest

from vvad_ros.fusion.listening import Listener
from vvad_ros.media.inputs import open_source
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.settings import Setup


@pytest.fixture
def talkers(shared):
    lines = (shared / "corpus/clips.csv").read_text().splitlines()
    rows = [line.split(",") for line in lines if line.startswith("lrs3/") and ",dev," in line]
    paths = {row[3]: shared / "corpus" / row[0] for row in rows if float(row[7]) > 5}
    pipeline = Pipeline(Setup())
    return [
        [
            (r.seen, r.frame.time, r.sounds)
            for r in pipeline.play(open_source(str(p)), read_sound=True)
        ]
        for p in list(paths.values())[:3]
    ]


def fuse(seen, heard, shift=0.0):
    listener = Listener()
    return [
        listener.update(result, time, [sound._replace(time=sound.time + shift) for sound in sounds])
        for (result, time, _), (*_, sounds) in zip(seen, heard, strict=False)
    ]


def test_a_talker_gets_their_own_voice_and_not_anothers(talkers):
    own = [fuse(talker, talker)[50:] for talker in talkers]
    other = [fuse(talker, talkers[n - 1])[50:] for n, talker in enumerate(talkers)]
    shares = [np.mean([r.speaking for results in runs for r in results]) for runs in (own, other)]
    assert (len(talkers), shares[0] > 0.85, shares[1] < 0.3) == (3, True, True)


@pytest.mark.parametrize("shift", [-0.7, 0.5])
def test_a_real_voices_offset_is_found(talkers, shift):
    found = [fuse(talker, talker, shift)[-1].audio_offset for talker in talkers]
    assert found == pytest.approx([-shift] * 3, abs=0.1)
