import pytest
from std_msgs.msg import Header

from support.sounds import pieces, speech
from vvad_ros.messages.convert import header_time, messages
from vvad_ros.msg import Audio, VoiceActivity


@pytest.mark.parametrize(
    ("package", "coding"),
    [("ros_drivers", "wave"), ("ros_drivers", "mp3"), ("ros_drivers", "bare"), ("mgonzs13", "")],
)
def test_hears_both_audio_common_packages(graph, sourced, package, coding):
    voices = graph.listen(VoiceActivity, "voice_activity")
    given = {"audio_format": "S16LE,48000,1"} if coding == "bare" else {}
    graph.start("audio_vad_node", prefix=sourced(package), **given)
    microphone = graph.run("support.foreign_microphone", coding, prefix=sourced(package))
    graph.until(lambda: microphone.popen.poll() is not None)
    assert microphone.wait() == 0
    active = [
        4 + header_time(v.header) - header_time(voices[-1].header) for v in voices if v.active
    ]
    assert (active[0], active[-1]) == pytest.approx((1.05, 3.75), abs=0.35)


def test_survives_bad_audio_and_takes_a_new_threshold(graph):
    voices = graph.listen(VoiceActivity, "voice_activity")
    node = graph.start("audio_vad_node", channel=0)
    graph.until(lambda: "no audio on" in node.log)
    microphone = graph.node.create_publisher(Audio, "audio", 10)
    graph.until(microphone.get_subscription_count)
    assert graph.set("audio_vad_node", voice_threshold=0).successful
    microphone.publish(Audio(sample_rate=5, channels=1))
    (sound,) = pieces(speech(9, 0.096), size=9999)
    microphone.publish(messages.audio(Header(stamp=messages.stamp(5), frame_id="ear"), sound))
    graph.until(lambda: len(voices) == 3)
    assert "rate is 5 Hz" in node.log
    assert [header_time(voice.header) for voice in voices] == pytest.approx([5.032, 5.064, 5.096])
    assert all(v.active and v.probability < 0.2 and v.header.frame_id == "ear" for v in voices)


def test_a_microphone_that_cannot_be_had_is_one_line(graph):
    node = graph.start("audio_vad_node", microphone="no-such-device")
    assert node.wait() == 1
    assert "sounddevice" in node.log.splitlines()[-1]
