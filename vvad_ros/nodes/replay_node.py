"""`replay_node`: plays a video, bag, image folder or webcam as a camera topic."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source
from vvad_ros.nodes.conversions import image_message
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import Finished, output, run, steady_timer
from vvad_ros.settings import InputSettings, ReplaySettings
from vvad_ros.timeline import MAX_GAP

_SETTLE = 0.2  # seconds for a subscriber, once seen, to see us too


class ReplayNode(Node):
    """Waits for a subscriber, then plays in real time. Stamps keep the recording's intervals."""

    def __init__(self, name: str = "replay_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._settings = Parameters(self, ReplaySettings).value
        if not self._settings.source:
            raise VvadError("source is not set: name a video, bag, image folder or camera")
        self._source = open_source(self._settings.source, Parameters(self, InputSettings).value)
        self._images = output(self, Image, "image_raw")
        simulated = self.get_parameter("use_sim_time").value
        self._sim_clock = self.create_publisher(Clock, "/clock", 10) if simulated else None
        self._pictures = self._schedule()
        self._next = next(self._pictures)  # a broken source fails now, not at the first subscriber
        self._timer = steady_timer(self, 0.05, self._tick)
        self._start: float | None = None
        self._first_stamp = Time()

    def _schedule(self) -> Iterator[tuple[float, np.ndarray]]:
        """Each picture, with the seconds from the start at which it is due."""
        interval = 1 / 30
        due = -interval
        while True:
            last = -MAX_GAP * 2
            for frame in self._source:
                interval = frame.time - last if 0 < frame.time - last <= MAX_GAP else interval
                last, due = frame.time, due + interval
                yield due, frame.image
            for _ in range(round(self._settings.hold / interval)):
                due += interval
                yield due, frame.image
            if not self._settings.loop:
                return

    def _tick(self) -> None:
        if self._start is None:
            if self._images.get_subscription_count():
                self._start = time.monotonic() + _SETTLE
                self._first_stamp = Time(seconds=time.time() + _SETTLE)
                self._wait_until(self._start)
                self.get_logger().info(f"playing {self._source.name} on {self._images.topic_name}")
            return
        due, picture = self._next
        live = self._source.live
        stamp = Time(seconds=time.time()) if live else self._first_stamp + Duration(seconds=due)
        if self._sim_clock:
            self._sim_clock.publish(Clock(clock=stamp.to_msg()))
        header = Header(stamp=stamp.to_msg(), frame_id=self._settings.frame_id)
        self._images.publish(image_message(header, picture))
        try:
            self._next = next(self._pictures)
        except StopIteration:
            self._images.wait_for_all_acked(Duration(seconds=1))
            skipped = f"; skipped {self._source.skipped} broken images" * bool(self._source.skipped)
            self.get_logger().info(f"reached the end of {self._source.name}{skipped}")
            raise Finished from None
        self._wait_until(0 if live else self._start + self._next[0])

    def _wait_until(self, moment: float) -> None:
        self._timer.timer_period_ns = max(1000, round((moment - time.monotonic()) * 1e9))
        self._timer.reset()


def main() -> None:
    run("replay_node", ReplayNode)
