"""Killed processes. DDS would go on listing their publishers for 20 s."""

import subprocess

import pytest
from std_msgs.msg import Bool

from support.graph import Camera, Feed
from support.scenes import play
from vvad_ros.msg import FusedSpeaking, Speaking, Turn

SOON = 8  # seconds; on a busy machine too, and well within DDS's own time
OWN_PIDS = ("unshare", "--map-root-user", "--pid", "--fork", "--kill-child")


@pytest.mark.parametrize("place", ["this computer", "a container"])
def test_a_killed_vad_holds_no_turn_open(graph, place):
    prefix = OWN_PIDS if place == "a container" else ()
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a PID namespace")
    turns, fused = (
        graph.listen(Turn, "speaking/turns"),
        graph.listen(FusedSpeaking, "speaking/fused"),
    )
    graph.start("fusion_node", turn_pause=0.1)
    vad = graph.run("support.publisher", "flag", "voice_activity", "true", prefix=prefix)
    graph.until(lambda: turns)
    graph.pause(2)
    assert [turn.event for turn in turns] == [Turn.START]
    vad.kill()
    graph.until(lambda: turns[-1].event == Turn.END and not fused[-1].uses_audio, SOON)


def test_a_killed_robots_flag_does_not_pass_to_its_successor(graph):
    fused = graph.listen(FusedSpeaking, "speaking/fused")
    graph.start("fusion_node")
    voice = graph.node.create_publisher(Bool, "voice_activity", 1)
    graph.until(lambda: voice.publish(Bool(data=True)) or (fused and fused[-1].uses_audio))
    robot = graph.run("support.publisher", "flag", "robot_speaking", "true")
    graph.until(lambda: not fused[-1].uses_audio)
    graph.node.create_publisher(Bool, "robot_speaking", 1)
    graph.pause(0.8)
    assert not fused[-1].uses_audio
    robot.kill()
    graph.until(lambda: fused[-1].off_screen, SOON)


def test_a_killed_camera_is_no_second_publisher_and_its_successor_is_heard(graph, clip):
    answers, node = graph.listen(Speaking, "speaking"), graph.start("vvad_node")
    camera = graph.run("support.publisher", "camera", "image_raw", "best_effort")
    graph.until(lambda: len(answers) > 30)
    camera.kill()
    successor = Camera(graph)
    graph.until(lambda: "Image, reliable" in node.log, SOON)
    assert successor.connect().play(clip[:3])[-1].observable
    graph.pause(1.2)
    assert "2 publishers" not in node.log


def test_after_its_own_crash_the_node_withdraws_its_flag_and_gives_no_id_again(graph, clip):
    anyone, node = graph.listen(Bool, "speaking/any"), graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph).connect()
    assert camera.play(clip[50:85])[-1].speaking
    graph.pause(0.1)
    node.kill()
    graph.start("vvad_node", image_timeout=60)
    graph.until(lambda: not anyone[-1].data and not camera.answers[-1].faces)
    assert camera.connect().play(clip[:1])[0].faces[0].id == 2


def test_after_its_own_crash_the_fusion_ends_the_turn_that_was_open(graph, detector, clip):
    feed = Feed(graph, turn_pause=10)
    assert feed.play(play(detector, clip[50:90])).speaking
    graph.until(lambda: feed.turns)
    graph.pause(0.1)
    feed.node.kill()
    successor = graph.start("fusion_node")
    graph.until(lambda: len(feed.turns) == 2 and not feed.fused[-1].speaking)
    start, end = feed.turns
    assert (end.event, end.speaker, end.start) == (Turn.END, 1, start.start)
    successor.popen.terminate()
    successor.wait()
    graph.start("fusion_node")
    graph.pause(3)
    assert len(feed.turns) == 2
