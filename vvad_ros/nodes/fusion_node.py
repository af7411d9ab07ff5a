"""`fusion_node`: `speaking` and an audio VAD in; `speaking/fused` and `speaking/turns` out."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from std_msgs.msg import Bool, Header

import vvad_ros.msg as msg
from vvad_ros.audio.alignment import Aligner, ClockMatch
from vvad_ros.audio.vad import PERIOD
from vvad_ros.core.stamps import ImageStamps, SoundStamps
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.messages.convert import (
    CUES_TYPE,
    LIPS_TYPE,
    SPEAKING_TYPE,
    cues_from,
    header_time,
    messages,
    result_from,
    with_lips,
)
from vvad_ros.nodes.auto_subscription import AutoSubscription
from vvad_ros.nodes.diagnostics import Diagnostics
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import OnceLog, arrival_time, linger, now, output, run, steady_timer
from vvad_ros.nodes.turn_output import TurnOutput
from vvad_ros.results import Fused, Speaking, Voice
from vvad_ros.settings import FusionNodeSettings, FusionSettings

_BOOL, _STAMPED = "std_msgs/msg/Bool", "vvad_ros/msg/VoiceActivity"
_VOICES = (CUES_TYPE, _STAMPED, _BOOL)
_VIDEO_TIMEOUT, _AUDIO_TIMEOUT = 0.3, 0.5  # seconds without a message
_LASTING = 1.0  # seconds for which the audio must go unused before that is a fault


class _Seen(NamedTuple):
    header: Header
    result: Speaking
    time: float
    arrival: float


class FusionNode(Node):
    """Answers each image, and goes on by its own timer while there are none."""

    def __init__(self, name: str = "fusion_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._open_header: Header | None = None  # of the last answer, if it rested on anything
        self._settings = Parameters(self, FusionSettings, on_change=self._adjust)
        self._node_settings = Parameters(self, FusionNodeSettings)
        self._fuser = Fuser(self._settings.value)
        self._fused = output(self, msg.FusedSpeaking, "speaking/fused")
        self._turns = TurnOutput(self)
        self._log, self._diagnostics = OnceLog(self), Diagnostics(self, "fusion")
        self._video = AutoSubscription(
            self, ["speaking"], [LIPS_TYPE, SPEAKING_TYPE], self._on_video, 30, richer="lips"
        )
        self._audio = AutoSubscription(
            self,
            ["voice_activity"],
            _VOICES,
            self._on_voice,
            50,
            latched=True,
            ping=True,
            richer="cues",
        )
        # It is not pinged, since a node that plays speech may be too busy to answer.
        self._robot = AutoSubscription(
            self, ["robot_speaking"], [_BOOL], self._on_robot, depth=10, latched=True
        )
        self._image_stamps, self._sound_stamps = ImageStamps(), SoundStamps()
        self._aligner = Aligner[_Seen](self._fuser.settings.audio_offset)
        self._clocks = ClockMatch(self._fuser.settings.audio_offset)
        self._last_seen: msg.Speaking | None = None
        self._last_voice = Voice(0.0, False, 0.0)  # on the sound's own clock
        self._answer, self._answer_time = Fused(), 0.0
        self._video_at = self._audio_at = self._audio_used_at = -math.inf
        self._lead: float | None = None  # from an arrival to its time
        self._latched = False
        steady_timer(self, 0.05, self._tick)
        steady_timer(self, 0.2, self._follow_publishers)
        steady_timer(self, 1.0, self._report)

    def destroy_node(self) -> None:
        if self._open_header or self._turns.recovering:
            header, self._open_header = self._open_header or messages.header(now(self)), None
            self._fused.publish(msg.FusedSpeaking(header=header))
            self._turns.flush()
            self._turns.publish(
                header, self._fuser.finish(), self._answer_time, -self._clocks.shift
            )
            linger()
        super().destroy_node()

    @property
    def _hearing(self) -> bool:
        """Stamped audio is arriving."""
        return arrival_time() - self._audio_at < _AUDIO_TIMEOUT

    def _adjust(self, changes: dict[str, Any]) -> None:
        self._fuser.settings = dataclasses.replace(self._settings.value, **changes)
        self._aligner.audio_offset = self._clocks.audio_offset = self._fuser.settings.audio_offset

    def _on_video(self, message: Any) -> None:
        lips: Sequence[float] = ()
        if isinstance(message, msg.SpeakingLips):
            message, lips = message.speaking, message.lips
        if not (message.image_width or message.faces):  # the notice that images have stopped
            return
        arrival = self._video_at = arrival_time()
        resent, self._last_seen = message == self._last_seen, message
        time = self._image_stamps.time_of(header_time(message.header), arrival, resent)
        if time is None:  # the camera sent its image again, and that has been answered
            return
        self._clocks.see(time, arrival)
        deadline = arrival + self._node_settings.value.max_wait
        seen = _Seen(message.header, with_lips(result_from(message), lips), time, arrival)
        self._aligner.add(seen, time, deadline)
        self._release()

    def _on_voice(self, message: Any) -> None:
        self._latched = isinstance(message, Bool)
        if self._latched:
            self._audio.hold()
            self._fuser.latch(message.data)
            return
        cues = None
        if isinstance(message, msg.VoiceCues):
            message, cues = message.voice, cues_from(message)
        arrival, stamp = arrival_time(), header_time(message.header)
        if not self._hearing:
            self._audio_used_at = arrival  # it has had no chance yet
        time = self._sound_stamps.time_of(stamp and stamp - PERIOD, arrival, PERIOD) + PERIOD
        level = message.level if -200 < message.level < 0 else math.nan
        probability = message.probability if 0 < message.probability <= 1 else float(message.active)
        self._last_voice, self._audio_at = Voice(time, message.active, probability, level), arrival
        self._clocks.hear(time - PERIOD, time, arrival)
        self._fuser.hear(self._last_voice._replace(time=time + self._clocks.shift, cues=cues))
        self._aligner.next_sound = time + self._clocks.shift + PERIOD
        self._release()

    def _on_robot(self, message: Bool) -> None:
        self._robot.hold()
        self._fuser.robot_speaking = message.data

    def _follow_publishers(self) -> None:
        for subscription in (self._video, self._audio, self._robot):
            subscription.poll()
        if self._latched and not self._audio.last_stands:
            self._latched = False
            self._fuser.latch(None)
        if not self._robot.last_stands:
            self._fuser.robot_speaking = False

    def _release(self) -> None:
        """Answer each image that the audio has caught up with, or that has waited long enough."""
        if not self._hearing:
            self._aligner.next_sound = math.inf
        for header, result, time, arrival in self._aligner.release(arrival_time()):
            self._lead = time - arrival
            self._publish(header, result, time)

    def _tick(self) -> None:
        self._release()
        moment, recovering = arrival_time(), self._turns.recovering
        self._turns.poll()
        if self._aligner.waiting or moment - self._video_at < _VIDEO_TIMEOUT:
            return
        if self._hearing:
            offset = self._clocks.shift + self._settings.value.audio_offset
            self._lead = self._last_voice.time + offset - self._audio_at
        if self._hearing or self._latched or self._open_header or recovering:
            time = now(self) if self._lead is None else moment + self._lead
            self._publish(messages.header(time), Speaking(), time)

    def _publish(self, header: Header, seen: Speaking, time: float) -> None:
        self._fuser.doubt = self._clocks.doubt if self._hearing else 0.0
        fused = self._fuser.see(seen, time)
        self._fused.publish(messages.fused(header, fused))
        self._turns.publish(header, fused.turns, time, -self._clocks.shift)
        standing = fused.faces or fused.uses_audio or not self._fuser.idle
        self._open_header = header if standing else None
        self._answer, self._answer_time = fused, time
        if fused.uses_audio or self._fuser.robot_speaking:
            self._audio_used_at = arrival_time()

    def _sound_faults(self) -> list[str]:
        is_mended = self._fuser.correction and not self._clocks.shift
        faults = ["" if is_mended else self._clocks.fault, self._fuser.fault]
        if self._sound_stamps.useless:
            faults.append("the VAD's stamps are useless, so it is timed by when it arrives")
        if arrival_time() - self._audio_used_at > _LASTING:
            gap = self._last_voice.time + self._clocks.shift - self._answer_time
            cause = f"it is {gap:+.2f} s from the images: check both clocks, and the CPU's load"
            if self._last_voice.muted:
                cause = "the microphone is muted or faulty: check it"
            faults.append(f"the audio is not used, because {cause}")
        return faults

    def _report(self) -> None:
        seeing = arrival_time() - self._video_at < _LASTING
        faults = [*self._video.faults, *self._audio.faults]
        faults += self._sound_faults() if self._hearing else []
        self._log.warn(*faults)
        missing = [] if seeing else [f"no answers on {self._video.topic}"]
        if not (self._hearing or self._latched):
            missing.append(f"no VAD on {self._audio.topic}")
        offset = self._answer.audio_offset
        values = {
            "uses_video": seeing and self._answer.uses_video,
            "uses_audio": (self._hearing or self._latched) and self._answer.uses_audio,
            "robot_speaking": self._fuser.robot_speaking,
            "clock_shift_s": f"{self._clocks.shift:.3f}",
            "audio_offset_s": "" if offset is None else f"{offset:.3f}",
            "open_turns": self._turns.open_turns,
        }
        error = ", and ".join(missing) if len(missing) > 1 else ""
        self._diagnostics.publish(self._audio.topic, values, error, missing + faults)


def main() -> None:
    run("fusion_node", FusionNode)
