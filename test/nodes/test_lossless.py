"""One recording gives one result: offline, and through the live node at any speed."""

import signal
import time

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import CompressedImage

from support.files import write_bag, write_video
from support.graph import Camera
from support.scenes import audience, scene
from support.sounds import speech
from vvad_ros.cli.main import main
from vvad_ros.messages.convert import message_class
from vvad_ros.msg import Speaking


def messages_in(bag):
    """As rclpy reads them."""
    topics = {}
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            message = deserialize_message(bytes(data), message_class(connection.msgtype))
            topics.setdefault(connection.topic, []).append(message)
    return topics


def offline(recording, *options):
    out = recording.with_name("out")
    assert main(["run", str(recording), "--bag", str(out), "--device", "cpu", *options]) == 0
    return messages_in(out)


@pytest.fixture
def rough_bag(clip, tmp_path):
    """Large JPEGs with jittery stamps. A second face comes, one image is broken, time loops."""
    images = [
        scene((960, 540), (clip[n], 0, 0, 3.5), *[(clip[n - 40], 620, 200, 2)] * (n > 55))
        for n in range(40, 100)
    ]
    times = np.arange(60) % 45 / 30 + np.random.default_rng(0).uniform(0, 0.01, 60)
    return write_bag(tmp_path / "in", [*images[:9], b"x", *images[10:]], jpeg=True, times=times)


@pytest.mark.parametrize(("kind", "rate"), [("bag", 1000), ("bag", 0.8), ("video", 1000)])
def test_replay_node_gets_the_offline_messages(graph, request, clip, tmp_path, kind, rate):
    if kind == "bag":
        recording = request.getfixturevalue("rough_bag")
    else:
        recording = write_video(tmp_path / "in.mp4", clip[40:100])
    expected, heard = offline(recording)["/speaking"], graph.listen(Speaking, "speaking")
    graph.start("vvad_node", lossless="true", device="cpu", image_timeout=0.1)
    graph.until(lambda: graph.node.count_publishers(f"{graph.namespace}/speaking"))
    player = graph.start("replay_node", source=recording, lossless="true", rate=rate)
    graph.until(lambda: player.popen.poll() == 0 and len(heard) >= len(expected))
    assert heard == expected
    assert any(answer.speaking for answer in heard)


def test_a_player_that_does_not_wait_and_then_exits_loses_nothing(graph, clip, tmp_path):
    crowds = [audience(image, large=()) for image in clip[:10]]
    topics = offline(write_bag(tmp_path / "in", crowds * 30, jpeg=True), "--bag-inputs")
    node = graph.start("vvad_node", lossless="true", device="cpu")
    camera = Camera(graph, CompressedImage, "image_raw/compressed").connect()
    for image in topics["/image_raw/compressed"]:
        camera.publisher.publish(image)
        time.sleep(0.001)
    graph.until(lambda: len(camera.answers) > 100)
    graph.node.destroy_publisher(camera.publisher)
    graph.pause(0.1)
    node.popen.send_signal(signal.SIGSTOP)  # until it is due to notice that the player has gone
    time.sleep(1.2)
    node.popen.send_signal(signal.SIGCONT)
    graph.until(lambda: len(camera.answers) == 300)
    assert camera.answers == topics["/speaking"]


def test_rclpy_reads_every_topic_of_our_bag(ros, clip, tmp_path):
    video = write_video(tmp_path / "in.mp4", clip, sound=speech(1.85, 4))
    topics = offline(video, "--audio", "--bag-inputs")
    assert len(topics) == 7
    assert topics["/speaking/fused"][90].faces[0].speaking
    assert (topics["/audio"][0].sample_rate, topics["/speaking/turns"][0].speaker) == (16000, 1)
