"""`fusion_node`: `speaking` and an audio VAD in; `speaking/fused` and `speaking/turns` out."""

import dataclasses
import math
import time
from collections.abc import Iterable
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Bool, Header

import vvad_ros.msg as msg
from vvad_ros.audio.alignment import Aligner
from vvad_ros.audio.vad import PERIOD
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.messages.convert import header_time, messages, result_from
from vvad_ros.nodes.auto_subscription import AutoSubscription, SilenceWatch
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import linger, now, output, run, steady_timer
from vvad_ros.results import Speaking, Turn, Voice
from vvad_ros.settings import FusionNodeSettings, FusionSettings

_BOOL, _STAMPED = "std_msgs/msg/Bool", "vvad_ros/msg/VoiceActivity"
_VIDEO_TIMEOUT, _AUDIO_TIMEOUT = 0.3, 0.5  # seconds without a message


class FusionNode(Node):
    """Answers each image, and goes on by its own timer while there are none."""

    def __init__(self, name: str = "fusion_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._open_header: Header | None = None  # of the last answer, if it rested on anything
        self._settings = Parameters(self, FusionSettings, on_change=self._adjust)
        self._node_settings = Parameters(self, FusionNodeSettings)
        self._fuser = Fuser(self._settings.value)
        self._fused = output(self, msg.FusedSpeaking, "speaking/fused")
        self._turns = output(self, msg.Turn, "speaking/turns")
        self._video = AutoSubscription(
            self, ["speaking"], ["vvad_ros/msg/Speaking"], self._on_video, depth=30
        )
        self._audio = AutoSubscription(
            self, ["voice_activity"], [_STAMPED, _BOOL], self._on_voice, depth=50, latched=True
        )
        self._robot = AutoSubscription(
            self, ["robot_speaking"], [_BOOL], self._on_robot, depth=10, latched=True
        )
        # Each image's answer waits there with its stamp and its time of arrival.
        self._aligner = Aligner[tuple[msg.Speaking, float, float]](
            self._fuser.settings.audio_offset
        )
        self._video_at = self._audio_at = -math.inf  # arrivals, on the monotonic clock
        self._audio_time = 0.0
        self._clock_offset: float | None = None  # from the monotonic clock to the stamps
        self._latched, self._aligned = False, SilenceWatch()
        steady_timer(self, 0.05, self._tick)
        steady_timer(self, 0.2, self._follow_publishers)

    def destroy_node(self) -> None:
        if header := self._open_header:
            self._open_header = None
            self._fused.publish(msg.FusedSpeaking(header=header))
            self._publish_turns(header, self._fuser.finish())
            linger()
        super().destroy_node()

    @property
    def _hearing(self) -> bool:
        """Stamped audio is arriving."""
        return time.monotonic() - self._audio_at < _AUDIO_TIMEOUT

    def _adjust(self, changes: dict[str, Any]) -> None:
        self._fuser.settings = dataclasses.replace(self._settings.value, **changes)
        self._aligner.audio_offset = self._fuser.settings.audio_offset

    def _on_video(self, message: msg.Speaking) -> None:
        if message.image_width or message.faces:  # and not the notice that images have stopped
            self._video_at = time.monotonic()
            stamp = header_time(message.header) or now(self)
            deadline = self._video_at + self._node_settings.value.max_wait
            self._aligner.add((message, stamp, self._video_at), stamp, deadline)
            self._release()

    def _on_voice(self, message: Any) -> None:
        self._latched = isinstance(message, Bool)
        if self._latched:
            self._fuser.latch(message.data)
            return
        stamp = header_time(message.header) or now(self)
        level = message.level if -200 < message.level < 0 else math.nan
        probability = message.probability if 0 < message.probability <= 1 else float(message.active)
        self._fuser.hear(Voice(stamp, message.active, probability, level))
        self._audio_at = time.monotonic()
        self._audio_time = stamp + self._settings.value.audio_offset
        self._aligner.next_sound = stamp + PERIOD
        self._release()

    def _on_robot(self, message: Bool) -> None:
        self._fuser.robot_speaking = message.data

    def _follow_publishers(self) -> None:
        """A flag is sent only when it changes, so it stands for as long as its publisher does."""
        for subscription in (self._video, self._audio, self._robot):
            subscription.poll()
        if self._latched and not self._audio.offer:
            self._latched = False
            self._fuser.latch(None)
        if not self._robot.offer:
            self._fuser.robot_speaking = False

    def _release(self) -> None:
        """Answer each image that the audio has caught up with, or that has waited long enough."""
        if not self._hearing:
            self._aligner.next_sound = math.inf
        for message, stamp, arrival in self._aligner.release(time.monotonic()):
            self._clock_offset = stamp - arrival
            self._answer(message.header, result_from(message), stamp)

    def _tick(self) -> None:
        self._release()
        moment = time.monotonic()
        if self._aligner.waiting or moment - self._video_at < _VIDEO_TIMEOUT:
            return
        if self._hearing:
            self._clock_offset = self._audio_time - self._audio_at
        if self._hearing or self._latched or self._open_header:
            stamp = now(self) if self._clock_offset is None else moment + self._clock_offset
            self._answer(messages.header(stamp), Speaking(), stamp)

    def _answer(self, header: Header, seen: Speaking, stamp: float) -> None:
        fused = self._fuser.see(seen, stamp)
        self._fused.publish(messages.fused(header, fused))
        self._publish_turns(header, fused.turns)
        standing = fused.faces or fused.uses_audio or not self._fuser.idle
        self._open_header = header if standing else None
        if fused.uses_audio or self._fuser.robot_speaking or not self._hearing:
            self._aligned.heard()
        elif self._aligned.due():
            self.get_logger().warning(
                f"the audio is not used, because its stamps are {self._audio_time - stamp:+.2f} s "
                "from the images': stamp both from one clock, or set audio_offset"
            )

    def _publish_turns(self, header: Header, turns: Iterable[Turn]) -> None:
        for turn in turns:
            self._turns.publish(messages.turn(header, turn))


def main() -> None:
    run("fusion_node", FusionNode)
