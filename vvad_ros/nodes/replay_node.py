"""`replay_node`: plays a video, bag, image folder or webcam as a camera topic."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header

import vvad_ros.msg as msg
from vvad_ros.audio.sound import Sound
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source
from vvad_ros.nodes.conversions import audio_message, image_message, stamp_at
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import Finished, linger, output, run, steady_timer
from vvad_ros.settings import InputSettings, ReplaySettings
from vvad_ros.timeline import MAX_GAP

_SETTLE = 0.2  # seconds for a subscriber, once seen, to see us too


class ReplayNode(Node):
    """Waits for its subscribers, then plays in real time. Stamps keep the recording's intervals."""

    def __init__(self, name: str = "replay_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._settings = Parameters(self, ReplaySettings).value
        if not self._settings.source:
            raise VvadError("source is not set: name a video, bag, image folder or camera")
        self._source = open_source(self._settings.source, Parameters(self, InputSettings).value)
        self._images = output(self, Image, "image_raw")
        self._audio = output(self, msg.Audio, "audio") if self._settings.audio else None
        simulated = self.get_parameter("use_sim_time").value
        self._sim_clock = self.create_publisher(Clock, "/clock", 10) if simulated else None
        self._pictures = self._schedule()
        self._next = next(self._pictures)  # a broken source fails now, not at the first subscriber
        self._timer = steady_timer(self, 0.05, self._tick)
        self._start: float | None = None
        self._first_stamp = 0.0

    def _schedule(self) -> Iterator[tuple[float, np.ndarray, list[Sound]]]:
        """The seconds from the start at which each picture is due, with the sound timed from it."""
        interval = 1 / 30
        due = -interval
        while True:
            last = -MAX_GAP * 2
            for frame, sounds in self._source.with_sound(self._settings.audio):
                interval = frame.time - last if 0 < frame.time - last <= MAX_GAP else interval
                last, due = frame.time, due + interval
                yield due, frame.image, [s._replace(time=s.time - frame.time) for s in sounds]
            for _ in range(round(self._settings.hold / interval)):
                due += interval
                yield due, frame.image, []
            if not self._settings.loop:
                return

    def _tick(self) -> None:
        if self._start is None:
            if all(p.get_subscription_count() for p in (self._images, self._audio) if p):
                self._start = time.monotonic() + _SETTLE
                self._first_stamp = time.time() + _SETTLE
                self._wait_until(self._start)
                self.get_logger().info(f"playing {self._source.name} on {self._images.topic_name}")
            return
        due, picture, sounds = self._next
        live = self._source.live
        stamp = time.time() if live else self._first_stamp + due
        if self._sim_clock:
            self._sim_clock.publish(Clock(clock=stamp_at(stamp)))
        if self._audio:
            for sound in sounds:
                self._audio.publish(audio_message(self._header(stamp + sound.time), sound))
        self._images.publish(image_message(self._header(stamp), picture))
        try:
            self._next = next(self._pictures)
        except StopIteration:
            linger()
            skipped = f"; skipped {self._source.skipped} broken images" * bool(self._source.skipped)
            self.get_logger().info(f"reached the end of {self._source.name}{skipped}")
            raise Finished from None
        self._wait_until(0 if live else self._start + self._next[0])

    def _header(self, stamp: float) -> Header:
        return Header(stamp=stamp_at(stamp), frame_id=self._settings.frame_id)

    def _wait_until(self, moment: float) -> None:
        self._timer.timer_period_ns = max(1000, round((moment - time.monotonic()) * 1e9))
        self._timer.reset()


def main() -> None:
    run("replay_node", ReplayNode)
