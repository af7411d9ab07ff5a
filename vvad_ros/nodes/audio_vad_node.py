"""`audio_vad_node`: sound in, `voice_activity` out."""

import dataclasses
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

import vvad_ros.msg as msg
from vvad_ros.audio.sound import Microphone, Sound
from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.errors import VvadError
from vvad_ros.messages.audio import AUDIO_TYPES, INFO_TYPE, AudioDecoder
from vvad_ros.messages.convert import messages
from vvad_ros.nodes.auto_subscription import AutoSubscription, SilenceWatch
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import OnceLog, now, output, run, steady_timer
from vvad_ros.settings import AudioNodeSettings, AudioSettings


class AudioVadNode(Node):
    def __init__(self, name: str = "audio_vad_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._settings = Parameters(self, AudioSettings, on_change=self._adjust)
        device = Parameters(self, AudioNodeSettings).value.microphone
        self._detector = VoiceDetector(self._settings.value)
        self._voice = output(self, msg.VoiceActivity, "voice_activity")
        self._log = OnceLog(self, "audio")
        if device:
            channels = max(self._settings.value.channel + 1, 1)
            microphone = Microphone(device, lambda: now(self), channels)
            steady_timer(self, 0.032, lambda: self._listen(lambda: [microphone.read()], ""))
            return
        self._decoder, self._silence = AudioDecoder(), SilenceWatch()
        self._audio = AutoSubscription(self, ["audio"], AUDIO_TYPES, self._on_audio, depth=50)
        beside = f"{self._audio.topic.rpartition('/')[0]}/audio_info"
        topics = ["audio_info", beside]
        self._info = AutoSubscription(self, topics, [INFO_TYPE], self._on_info, latched=True)
        steady_timer(self, 0.2, self._watch)

    def _adjust(self, changes: dict[str, Any]) -> None:
        self._detector.settings = dataclasses.replace(self._settings.value, **changes)

    def _on_info(self, info: Any) -> None:
        self._decoder.info = info

    def _on_audio(self, message: Any) -> None:
        self._silence.heard()
        frame_id = message.header.frame_id if hasattr(message, "header") else ""
        self._listen(lambda: self._decoder.decode(message, now(self)), frame_id)

    def _listen(self, sounds: Callable[[], list[Sound]], frame_id: str) -> None:
        try:
            voices = [voice for sound in sounds() for voice in self._detector.update(sound)]
        except VvadError as error:
            self._log.skipped(error)
            return
        for voice in voices:
            self._voice.publish(messages.voice(voice, frame_id))

    def _watch(self) -> None:
        self._info.poll()
        self._audio.poll()
        if self._silence.due():
            cure = "Name one with audio_topic:=, or set microphone:=default"
            self.get_logger().warning(f"{self._audio.explain_silence('audio')} {cure}")


def main() -> None:
    run("audio_vad_node", AudioVadNode)
