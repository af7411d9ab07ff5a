"""The audio VAD and the fusion on a real graph, with the detector's real answers, in real time."""

import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Header

from support.graph import Diagnostics
from support.scenes import play, share_speaking
from support.sounds import CANCELLING, DEAD, pieces, speech
from vvad_ros.messages.convert import header_time, messages
from vvad_ros.msg import Audio, FusedSpeaking, Speaking, Turn

SOUND = speech(1.85 - 1, 2.5)  # the scene starts one second into the clip


class Scene:
    def __init__(self, graph, seen):
        self.fused = graph.listen(FusedSpeaking, "speaking/fused")
        self.turns, self.diagnostics = graph.listen(Turn, "speaking/turns"), Diagnostics(graph)
        self.vad, self.fusion = graph.start("audio_vad_node"), graph.start("fusion_node")
        self._graph, self._seen = graph, seen
        self._video = graph.node.create_publisher(Speaking, "speaking", 30)
        self._audio = graph.node.create_publisher(Audio, "audio", 30)
        graph.until(lambda: self._audio.get_subscription_count() and "voice_act" in self.fusion.log)
        graph.until(self._video.get_subscription_count)
        graph.pause(0.3)

    def play(self, sound, image_stamp=lambda now: now, sound_stamp=lambda now: now):
        """Returns the answers to the last 0.9 s, in which he talks."""
        self.start, sounds = time.time(), pieces(sound, size=533)
        for number in self._graph.paced(75):
            now = self.start + number / 30
            heard = messages.header(sound_stamp(now - 1 / 30))
            self._audio.publish(messages.audio(heard, sounds[number]))
            seen = messages.header(image_stamp(now), str(number))
            self._video.publish(messages.speaking(seen, self._seen[number]))
        self._graph.until(lambda: any(m.header.frame_id == "74" for m in self.fused))
        return [m for m in self.fused if int(m.header.frame_id or 0) >= 48]


@pytest.fixture
def scene(graph, detector, clip):
    return Scene(graph, play(detector, clip[30:105]))


def test_a_muted_microphone_rests_on_video_and_both_nodes_say_so(graph, scene):
    answers = scene.play(DEAD["muted"](SOUND))
    assert share_speaking(answers) > 0.85
    assert not any(answer.uses_audio for answer in answers)
    for node, subject in ((scene.vad, "voice"), (scene.fusion, "fusion")):
        graph.until(lambda node=node: node.log.count("microphone is muted") == 1)
        faults = scene.diagnostics.so_far(subject, DiagnosticStatus.WARN)
        assert any("microphone is muted" in message for message in faults)


def test_a_quiet_room_still_silences_and_is_no_fault(scene):
    answers = scene.play(speech(9, 2.5))
    assert (share_speaking(answers), all(a.uses_audio for a in answers)) == (0, True)
    assert all(scene.diagnostics.so_far(name, DiagnosticStatus.OK) for name in ("voice", "fusion"))


def test_a_cancelling_microphone_whose_clock_is_ahead_is_lined_up(graph, scene):
    answers = scene.play(CANCELLING["opposite phase"](SOUND), sound_stamp=lambda now: now + 1.5)
    assert share_speaking(answers) > 0.85
    assert all(answer.uses_audio and not answer.off_screen for answer in answers)
    graph.until(lambda: scene.fusion.log.count("lined up by when they arrived") == 1)
    began = header_time(Header(stamp=scene.turns[0].start))
    assert began == pytest.approx(scene.start + 1.5 + 0.85 - 0.3, abs=0.3)  # on the sound's clock


def test_constant_stamps_on_both(scene):
    answers = scene.play(SOUND, lambda now: 5, lambda now: 7)
    assert share_speaking(answers) > 0.85
    assert all(answer.uses_audio and not answer.off_screen for answer in answers[-15:])


def test_when_the_camera_stops_the_speaker_who_is_still_heard_has_an_empty_box(graph, scene):
    scene.play(SOUND)
    heard = graph.until(
        lambda: next((m for m in scene.fused if m.speaking and not m.image_width), 0)
    )
    box = heard.faces[0].box
    assert (box.x_offset, box.y_offset, box.width, box.height) == (0, 0, 0, 0)
    assert (
        "no VAD" in scene.diagnostics.until(level=DiagnosticStatus.ERROR, open_turns="0")["message"]
    )
