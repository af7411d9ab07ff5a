import math
import re
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool

from support.files import write_video
from support.graph import Feed, header
from support.scenes import play
from support.sounds import speech
from vvad_ros.messages.convert import header_time, messages
from vvad_ros.msg import FusedSpeaking, SpeakingLips, Turn, VoiceActivity, VoiceCues
from vvad_ros.runtime.fusion_model import load_cues

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_the_three_nodes_gate_a_recogniser(graph, root, clip, tmp_path):
    """A bystander speaks while the man listens, and then the man speaks."""
    images = clip[:50] + clip[49::-1] + clip + [clip[-1]] * 70
    sound = speech(0.9, 10) + speech(100 / 30 + 1.85, 10)
    video = write_video(tmp_path / "scene.mp4", images, sound=sound)
    fused, turns = (
        graph.listen(FusedSpeaking, "speaking/fused"),
        graph.listen(Turn, "speaking/turns"),
    )
    script = root / "examples/gate_recogniser.py"
    gate = graph.spawn(sys.executable, script, "--ros-args", "-r", f"__ns:={graph.namespace}")
    nodes = [graph.start(name) for name in ("vvad_node", "audio_vad_node", "fusion_node")]
    graph.until(lambda: all(map(graph.node.count_publishers, ["voice_activity", "speaking/fused"])))
    graph.until(lambda: "is ready" in nodes[0].log and graph.node.count_subscribers("audio"))
    graph.start("replay_node", source=video, audio="true")

    graph.until(lambda: "said" in gate.log and turns and turns[-1].speaker == 1)
    ((speaker, seconds),) = re.findall(r"face (\d+) said ([\d.]+) s", gate.log)
    assert speaker == "1"
    assert 2.3 < float(seconds) < 3.6
    assert [(t.event, t.speaker) for t in turns[:2]] == [(Turn.START, 0), (Turn.END, 0)]
    assert any(m.speaking and m.uses_audio and m.uses_video for m in fused)
    graph.until(lambda: not (fused[-1].uses_audio or fused[-1].uses_video or fused[-1].faces))


def test_a_latched_bool_stands_until_it_changes_or_its_publisher_goes(graph, detector, clip):
    listening = play(detector, clip[:45])[1:]
    vad = graph.node.create_publisher(Bool, "voice_activity", LATCHED)
    vad.publish(Bool(data=True))  # before the node exists
    feed = Feed(graph)
    graph.until(lambda: feed.fused and feed.fused[-1].off_screen)
    graph.pause(1.5)
    answer = feed.play(listening)
    assert (answer.off_screen, answer.speaking, answer.uses_audio) == (True, False, True)

    robot = graph.node.create_publisher(Bool, "robot_speaking", LATCHED)
    robot.publish(Bool(data=True))
    graph.until(lambda: not feed.play(listening[:1]).uses_audio)
    assert not feed.play(listening).off_screen
    graph.node.destroy_publisher(robot)
    graph.until(lambda: feed.play(listening[:1]).off_screen)

    vad.publish(Bool(data=False))
    graph.until(lambda: not feed.play(listening[:1]).off_screen)
    assert feed.play(listening[:1]).uses_audio
    graph.node.destroy_publisher(vad)
    graph.until(lambda: not feed.play(listening[:1]).uses_audio)


@pytest.mark.parametrize("ending", ["images stop", "node stops"])
def test_with_no_audio_it_passes_video_on_and_leaves_no_turn_open(graph, detector, clip, ending):
    feed = Feed(graph, turn_margin=0, min_turn=0.1, fusion_model="default")
    assert graph.set("fusion_node", turn_pause=0.3 if ending == "images stop" else 10).successful
    answer = feed.play(play(detector, clip[:90]))
    assert (answer.speaking, answer.uses_video, answer.uses_audio) == (True, True, False)
    if ending == "node stops":
        feed.node.popen.terminate()
    graph.until(lambda: len(feed.turns) == 2 and not feed.fused[-1].speaking)
    assert [(turn.event, turn.speaker) for turn in feed.turns] == [(Turn.START, 1), (Turn.END, 1)]
    assert feed.turns[1].end == answer.header.stamp


def test_an_image_waits_for_the_audio_of_its_stamp(graph, detector, clip):
    feed = Feed(graph, max_wait=2, audio_offset=-1.0)
    vad = graph.node.create_publisher(VoiceActivity, "voice_activity", 10)
    graph.until(vad.get_subscription_count)
    graph.pause(0.3)
    vad.publish(VoiceActivity(header=header(30)))
    graph.until(lambda: feed.fused)
    assert header_time(feed.fused[0].header) == pytest.approx(header_time(header(0)), abs=0.2)
    feed.number = 9
    feed.send(play(detector, clip[:2])[-1])
    graph.pause(0.1)
    assert not feed.answer()
    vad.publish(VoiceActivity(header=header(40)))
    assert graph.until(feed.answer).uses_audio


def test_when_audio_vanishes_every_image_is_still_answered_and_it_is_heard_again(
    graph, detector, clip
):
    feed, talking = Feed(graph), play(detector, clip[55:85])[-1]
    vad = graph.node.create_publisher(VoiceActivity, "voice_activity", 10)

    def with_audio():
        vad.publish(VoiceActivity(header=header(feed.number + 1), active=True, probability=0.9))
        graph.pause(0.03)
        return feed.play([talking]).uses_audio

    graph.until(with_audio)
    answer = feed.play([talking] * 30)
    assert (answer.uses_audio, answer.uses_video, answer.speaking) == (False, True, True)
    graph.until(with_audio)


def test_audio_on_another_clock_is_lined_up_and_explained(graph, detector, clip):
    feed, result = Feed(graph, max_wait=0), play(detector, clip[:2])[-1]
    vad = graph.node.create_publisher(VoiceActivity, "voice_activity", 10)

    def step():
        vad.publish(VoiceActivity(header=header(feed.number + 3000), active=True))
        graph.pause(0.03)
        return feed.play([result])

    graph.until(lambda: step().uses_audio and "lined up" in feed.node.log)


def test_lips_and_cues_cross_the_graph_and_the_found_offset_is_in_diagnostics(
    graph, clip, tmp_path
):
    """The man says his sentence three times, and the sound is 0.5 s late."""
    sound = sum(speech(4 * n + 1.87 + 0.5, 12) for n in range(3))
    video = write_video(tmp_path / "late.mp4", clip * 3, sound=sound)
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    nodes = [graph.start(name) for name in ("vvad_node", "audio_vad_node", "fusion_node")]
    graph.until(lambda: all(f"/{name} (" in nodes[2].log for name in ("lips", "cues")))
    graph.until(lambda: "is ready" in nodes[0].log)
    lips, cues = (
        graph.listen(SpeakingLips, "speaking/lips"),
        graph.listen(VoiceCues, "voice_activity/cues"),
    )
    graph.start("replay_node", source=video, audio="true")

    def offsets():
        ours = (s for r in reports for s in r.status if graph.namespace.lstrip("/") in s.name)
        return [
            float(v.value) for s in ours for v in s.values if v.key == "audio_offset_s" and v.value
        ]

    assert graph.until(offsets)[-1] == pytest.approx(-0.5, abs=0.1)
    assert {len(m.lips) for m in lips if m.speaking.observable} == {8}
    assert {len(m.cues) for m in cues} == {0, 64}


def test_lips_and_cues_that_make_no_sense_are_left_out(graph, detector, clip):
    feed, talking = Feed(graph), play(detector, clip[55:85])[-1]
    vad = graph.node.create_publisher(VoiceCues, "voice_activity/cues", 10)
    lips = graph.node.create_publisher(SpeakingLips, "speaking/lips", 10)
    graph.until(lambda: vad.get_subscription_count() and lips.get_subscription_count())
    graph.pause(0.3)
    model = load_cues("default", "voice").name
    for number, values in enumerate([[math.nan] * 64, [0.1] * 7, [1e30] * 64, [1e30] * 8] * 8):
        voice = VoiceActivity(header=header(number + 1), active=True, probability=0.9)
        vad.publish(VoiceCues(voice=voice, cues=values, model=model))
        seen = messages.speaking(header(number), talking)
        lips.publish(SpeakingLips(speaking=seen, lips=values[:8]))
        graph.pause(0.03)
    graph.until(lambda: any(m.speaking and m.uses_audio for m in feed.fused[20:]))
    assert all(0 <= message.probability <= 1 for message in feed.fused)
