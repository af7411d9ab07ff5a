import json
from pathlib import Path

import numpy as np
import pytest

from support.files import read_bag, write_bag, write_video
from support.sounds import speech
from vvad_ros.messages.convert import header_time
from vvad_ros.offline.writers.bag import BagWriter


def answers(text):
    return [json.loads(line) | {"source": ""} for line in text.splitlines()]


@pytest.mark.parametrize(("name", "storage"), [("in.bag", "ros1"), ("in", "sqlite3")])
def test_answers_carry_the_inputs_headers_and_no_picture(vvad, clip, name, storage):
    write_bag(Path(name), clip[50:80], storage, times=np.arange(30) / 29.97)
    records = answers(vvad("run", name, "--bag", "out", "-o", "-").out)
    topics, (images,) = read_bag(Path("out")), read_bag(Path(name)).values()
    assert sorted(path.name for path in Path("out").iterdir()) == ["metadata.yaml", "out.mcap"]
    assert topics.keys() == {"/speaking", "/speaking/any"}
    for record, image, answer, flag in zip(records, images, *topics.values(), strict=True):
        assert answer.header.stamp.nanosec == image.header.stamp.nanosec
        assert header_time(answer.header) == header_time(image.header)
        assert answer.speaking == flag.data == record["speaking"]
        assert answer.probability == pytest.approx(record["probability"], abs=1e-4)
        assert answer.faces[0].box.x_offset == record["faces"][0]["box"][0]
    assert records[-1]["speaking"]


def test_a_test_bag_from_a_video_replays_to_the_same_records(vvad, clip):
    write_video(Path("a.mp4"), clip, sound=speech(1.85, 4))
    first = vvad("run", "a.mp4", "--audio", "--bag", "a", "--bag-inputs", "-o", "-")
    again = vvad("run", "a", "--audio", "--bag", "b.mcap", "--bag-inputs", "-o", "-")
    assert answers(first.out) == answers(again.out)
    topics = read_bag(Path("b.mcap"))
    assert {name: len(topics[name]) for name in topics} == {
        name: len(messages) for name, messages in read_bag(Path("a")).items()
    }
    assert len(topics["/image_raw/compressed"]) == len(topics["/speaking/fused"]) == 120
    assert len(topics["/voice_activity"]) > 120
    start, end = topics["/speaking/turns"]
    assert (start.event, end.event, end.speaker) == (1, 2, 1)
    assert end.start.sec + end.start.nanosec / 1e9 == pytest.approx(1 + 1.6, abs=0.3)


def test_no_bag_is_replaced_or_left_empty(vvad, clip):
    write_bag(Path("in"), clip[:2])
    Path("old").mkdir()
    assert "in is an input" in vvad("run", "in", "--bag", "in").err
    assert "is an input" in vvad("run", "in", "--bag", "in/in.mcap").err
    assert "is not replaced" in vvad("run", "in", "--bag", "old").err
    assert "needs --bag" in vvad("run", "in", "--bag-inputs").err
    Path("junk.mp4").write_text("junk")
    assert vvad("run", "junk.mp4", "in", "--bag", "new").status == 1
    assert sorted(path.name for path in Path().iterdir()) == ["in", "junk.mp4", "new-2-in", "old"]


def test_an_interrupted_run_leaves_no_bag(vvad, clip, monkeypatch):
    def write(writer, moment, really=BagWriter.write):
        really(writer, moment)
        if moment.frame.number == 2:
            raise KeyboardInterrupt

    write_bag(Path("in"), clip[:5])
    monkeypatch.setattr(BagWriter, "write", write)
    assert vvad("run", "in", "--bag", "out", "--bag-inputs", "--video", "out.mp4").status == 130
    assert [path.name for path in Path().iterdir()] == ["in"]
