import cv2
import numpy as np
import pytest
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from support.files import write_bag
from vvad_ros.media.encodings import decode
from vvad_ros.messages.convert import header_time


def intervals(messages):
    return np.diff([header_time(message.header) for message in messages])


def test_plays_a_bags_topic_then_holds_then_exits(graph, clip, tmp_path):
    bag = write_bag(tmp_path / "bag", clip[:10], topics=("/left", "/right"))
    images = graph.listen(Image, "image_raw")
    node = graph.start("replay_node", source=bag, topic="right", hold=0.1, frame_id="eye")
    graph.until(lambda: len(images) == 13)
    assert node.wait() == 0
    assert np.array_equal([decode(image) for image in images], clip[:10] + [clip[9]] * 3)
    assert intervals(images) == pytest.approx(1 / 30, abs=1e-4)
    assert {image.header.frame_id for image in images} == {"eye"}


def test_loops_with_rising_stamps_and_publishes_the_clock(graph, clip, tmp_path):
    folder = tmp_path / "frames"
    folder.mkdir()
    for number in range(3):
        cv2.imwrite(str(folder / f"{number}.png"), clip[number][..., 0])
    images, clock = graph.listen(Image, "image_raw"), graph.listen(Clock, "/clock")
    graph.start("replay_node", source=folder, fps=20, loop="true", use_sim_time="true")
    graph.until(lambda: len(images) >= 8)
    assert images[0].encoding == "mono8"
    assert images[0].data == images[3].data != images[1].data
    assert intervals(images) == pytest.approx(1 / 20, abs=1e-4)
    graph.until(lambda: images[7].header.stamp in [tick.clock for tick in clock])
