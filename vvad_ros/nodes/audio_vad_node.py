"""`audio_vad_node`: sound in, `voice_activity` out."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

import vvad_ros.msg as msg
from vvad_ros.audio.sound import Microphone, Sound
from vvad_ros.audio.vad import PERIOD, VoiceDetector
from vvad_ros.errors import VvadError
from vvad_ros.messages.audio import AUDIO_TYPES, INFO_TYPE, AudioDecoder
from vvad_ros.messages.convert import messages
from vvad_ros.nodes.auto_subscription import AutoSubscription, SilenceWatch
from vvad_ros.nodes.diagnostics import Diagnostics
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import OnceLog, now, output, richer_output, run, steady_timer
from vvad_ros.results import Voice
from vvad_ros.settings import AudioNodeSettings, AudioSettings

_TIMEOUT = 2.0  # seconds without usable sound that make an error


class AudioVadNode(Node):
    def __init__(self, name: str = "audio_vad_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._settings = Parameters(self, AudioSettings, on_change=self._adjust)
        own = Parameters(self, AudioNodeSettings).value
        self._detector, self._decoder = (
            VoiceDetector(self._settings.value, own.fusion_model),
            AudioDecoder(own.audio_format),
        )
        self._cues = richer_output(self, msg.VoiceCues, "voice_activity", "cues")
        self._voice = output(self, msg.VoiceActivity, "voice_activity")
        self._log, self._diagnostics = OnceLog(self, "audio"), Diagnostics(self, "voice")
        self._last: Voice | None = None
        self._heard_at, self._processed, self._broken, self._refusal = 0.0, 0.0, 0, ""
        self._audio: AutoSubscription | None = None
        self._source = f"microphone {own.microphone}"
        steady_timer(self, 1.0, self._report)
        if own.microphone:
            channels = max(self._settings.value.channel + 1, 1)
            microphone = Microphone(own.microphone, lambda: now(self), channels)
            steady_timer(self, 0.032, lambda: self._listen(lambda: [microphone.read()], ""))
            return
        self._audio = AutoSubscription(
            self, ["audio"], AUDIO_TYPES, self._on_audio, 50, streams=True
        )
        self._source, self._silence = self._audio.topic, SilenceWatch()
        topics = ["audio_info", f"{self._source.rpartition('/')[0]}/audio_info"]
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
            self._broken, self._refusal = self._broken + 1, str(error)
            self._log.skipped(error)
            return
        for voice in voices:
            self._voice.publish(activity := messages.voice(voice, frame_id))
            if self._cues.get_subscription_count():
                self._cues.publish(messages.voice_cues(activity, voice))
            self._last, self._heard_at = voice, time.monotonic()
        self._processed += PERIOD * len(voices)

    def _watch(self) -> None:
        assert self._audio
        self._info.poll()
        self._audio.poll()
        if self._silence.due():
            cure = "Name one with audio_topic:=, or set microphone:=default"
            self.get_logger().warning(f"{self._audio.explain_silence('audio')} {cure}")

    def _report(self) -> None:
        last = self._last if time.monotonic() - self._heard_at < _TIMEOUT else None
        faults = [
            self._detector.fault,
            self._decoder.fault,
            *(self._audio.faults if self._audio else ()),
        ]
        self._log.warn(*faults)
        values = {
            "processed_s": f"{self._processed:.1f}",
            "broken": self._broken,
            "level_db": f"{last.level:.0f}" if last else "",
            "active": bool(last and last.active),
        }
        error = "" if last else self._refusal or f"no audio on {self._source}"
        self._diagnostics.publish(self._source, values, error, [self._refusal, *faults])
        self._refusal = ""


def main() -> None:
    run("audio_vad_node", AudioVadNode)
