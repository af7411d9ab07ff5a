"""Cameras with wrong stamps, repeats, odd pixels and odd topics, each on a real graph."""

import signal
import time

import cv2
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image

from support.cameras import infrared, mosaic, packets, zstd
from support.drivers import USELESS_STAMPS
from support.graph import Camera, Diagnostics, header, raw
from support.scenes import ids, share_speaking
from vvad_ros.messages.convert import header_time, messages
from vvad_ros.msg import Speaking

SCENE = slice(30, 90)  # he listens for 20 frames, and talks in the last 20


def assert_right(answers):
    assert share_speaking(answers[:20]) == 0
    assert share_speaking(answers[-15:]) > 0.8


def compressed(number, data, text):
    return CompressedImage(header=header(number), format=text, data=bytes(data))


@pytest.mark.parametrize("fault", ["constant", "every other zero", "milliseconds as seconds"])
def test_useless_stamps_give_way_to_arrival_and_are_named_once(graph, clip, fault):
    diagnostics, node = Diagnostics(graph), graph.start("vvad_node", image_timeout=60)
    camera, answers = Camera(graph).connect(), []
    for number in graph.paced(60):
        stamp = messages.header(USELESS_STAMPS[fault](number / 30))
        answers.append(camera.send(messages.image(stamp, clip[SCENE][number])))
    assert_right(answers)
    assert len(ids(answers[10:])) == 1
    report = diagnostics.until(processed="60")
    assert (report["level"], "stamps" in report["message"]) == (DiagnosticStatus.WARN, True)
    assert node.log.count("timed by when they arrived") == 1


def test_a_resent_image_gets_its_answer_again_and_a_frozen_camera_is_cant_tell(graph, clip):
    diagnostics, node = Diagnostics(graph), graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph).connect()
    pairs = [[camera.send(raw(image, n)) for _ in range(2)] for n, image in enumerate(clip[SCENE])]
    assert all(first == second for first, second in pairs)
    assert_right([first for first, _ in pairs])
    frozen = [camera.send(raw(clip[89], 59)) for _ in graph.paced(45)]
    assert not any(answer.observable for answer in frozen[15:])
    assert "frozen" in diagnostics.until(level=DiagnosticStatus.WARN)["message"]
    assert node.log.count("the camera is frozen") == 1


def test_two_publishers_on_one_topic_are_named(graph, clip):
    diagnostics, node = Diagnostics(graph), graph.start("vvad_node", image_timeout=60)
    Camera(graph)
    Camera(graph).connect().play(clip[:3])
    assert "has 2 publishers (probe, probe)" in diagnostics.until(processed="3")["message"]
    assert node.log.count("2 publishers") == 1


def test_glints_mosaics_and_zstd_on_the_one_topic_that_flows(graph, clip):
    graph.start("vvad_node", image_timeout=60)
    Camera(graph, Image)
    Camera(graph, CompressedImage, "image_raw/compressed")
    camera = Camera(graph, CompressedImage, "image_raw/zstd").connect()
    kinds = [
        ("zstd", zstd),
        ("mono16; png compressed ", lambda i: cv2.imencode(".png", infrared(i, glint=65535))[1]),
        ("bayer_rggb8; jpeg compressed ", lambda i: cv2.imencode(".jpg", mosaic(i))[1]),
    ]
    for count, (text, encode) in enumerate(kinds):
        numbered = enumerate(clip[SCENE], 1000 * count)
        assert_right([camera.send(compressed(n, encode(image), text)) for n, image in numbered])
    graph.until(lambda: graph.node.count_subscribers(f"{graph.namespace}/image_raw") == 1)


def test_when_the_raw_topic_flows_again_the_other_is_let_go(graph, clip):
    graph.start("vvad_node", image_timeout=60)
    first, second = Camera(graph, Image), Camera(graph, CompressedImage, "image_raw/compressed")
    assert second.connect().play(clip[:3])[-1].observable
    graph.until(lambda: first.play(clip[:1]) and not second.publisher.get_subscription_count())


def test_a_video_is_joined_in_mid_stream_and_survives_a_node_that_falls_behind(graph, clip):
    diagnostics, node = Diagnostics(graph), graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph, CompressedImage).connect()
    video = [compressed(n, data, "h264") for n, data in packets(clip[20:90], keys=10)[:10]]
    video += [compressed(n + 10, data, "h264") for n, data in packets(clip[SCENE], keys=999)]
    for message in video[5:10]:
        camera.publisher.publish(message)
    graph.until(lambda: "key frame" in diagnostics.until()["message"])
    answers = list(map(camera.send, video[10:40]))
    node.popen.send_signal(signal.SIGSTOP)
    for message in video[40:46]:
        camera.publisher.publish(message)
    time.sleep(0.2)
    node.popen.send_signal(signal.SIGCONT)
    graph.until(lambda: camera.answers[-1].header == video[45].header)
    assert_right(answers + list(map(camera.send, video[46:])))
    assert len(camera.answers) < 60
    assert diagnostics.until()["broken"] == "0"


@pytest.mark.parametrize("transport", ["foxglove", "ffmpeg"])
def test_other_packages_packets(graph, sourced, transport):
    answers = graph.listen(Speaking, "speaking")
    graph.start("vvad_node", prefix=sourced(transport), image_timeout=60)
    graph.run("support.foreign_camera", transport, prefix=sourced(transport))
    graph.until(lambda: answers and header_time(answers[-1].header) > 100 + 48.5 / 30)
    assert header_time(answers[0].header) > 100 + 9.5 / 30
    assert (answers[-1].speaking, answers[-1].header.frame_id) == (True, "eye")


def test_a_camera_that_is_upside_down(graph, clip):
    graph.start("vvad_node", image_timeout=60, rotate=180)
    assert_right(Camera(graph).connect().play([cv2.flip(image, -1) for image in clip[SCENE]]))
