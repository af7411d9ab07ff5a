"""`replay_node`: plays a video, bag, image folder or webcam as a camera topic."""

import time
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

import vvad_ros.msg as msg
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source
from vvad_ros.media.schedule import schedule
from vvad_ros.messages.convert import messages
from vvad_ros.nodes.auto_subscription import SilenceWatch
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import (
    LOSSLESS_DEPTH,
    SETTLE,
    Finished,
    OnceLog,
    linger,
    output,
    run,
    steady_timer,
)
from vvad_ros.settings import InputSettings, ReplaySettings

_POLL = 0.05


class ReplayNode(Node):
    """Waits for its subscribers, then plays. Stamps keep the recording's intervals at any rate."""

    def __init__(self, name: str = "replay_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._settings = settings = Parameters(self, ReplaySettings).value
        if not settings.source:
            raise VvadError("source is not set: name a video, bag, image folder or camera")
        self._source = open_source(settings.source, Parameters(self, InputSettings).value)
        if self._source.live and (settings.lossless or settings.rate != 1):
            raise VvadError("a camera sets its own pace: leave out rate and lossless")
        self._schedule = schedule(self._source, settings)
        self._next = next(self._schedule)  # a broken source fails now, not at the first subscriber
        self._first_stamp = 0.0
        self._images = output(
            self, type(self._image(0)) if settings.lossless else Image, "image_raw"
        )
        depth = LOSSLESS_DEPTH if settings.lossless else 10
        self._audio = output(self, msg.Audio, "audio", depth) if settings.audio else None
        simulated = self.get_parameter("use_sim_time").value
        self._sim_clock = self.create_publisher(Clock, "/clock", 10) if simulated else None
        self._unanswered: Any = None  # the header of an image that holds the next one back
        self._silence, self._log = SilenceWatch(), OnceLog(self)
        if settings.lossless:
            self.create_subscription(msg.Speaking, "speaking", self._on_answer, 10)
        self._timer = steady_timer(self, _POLL, self._tick)
        self._start: float | None = None
        self._ended = False

    def _tick(self) -> None:
        if self._start is None:
            self._begin()
        elif self._unanswered:
            self._wait_until(time.monotonic() + _POLL)
            if self._silence.due():
                self.get_logger().warning("waiting for an answer on speaking: is vvad_node active?")
        elif self._ended:
            linger()
            count = self._source.skipped
            skipped = f"; skipped {count} broken images" if count else ""
            self.get_logger().info(f"reached the end of {self._source.name}{skipped}")
            raise Finished
        else:
            self._publish()
            self._wait_for_next()

    def _begin(self) -> None:
        heard = all(p.get_subscription_count() for p in (self._images, self._audio) if p)
        if heard and (not self._settings.lossless or self._answerer_listens()):
            self._start, self._first_stamp = time.monotonic() + SETTLE, time.time() + SETTLE
            self._wait_for_next()
            self.get_logger().info(f"playing {self._source.name} on {self._images.topic_name}")

    def _answerer_listens(self) -> bool:
        """A recorder may subscribe sooner, and the first image would then go unanswered."""
        readers = self.get_subscriptions_info_by_topic(self._images.topic_name)
        writers = self.get_publishers_info_by_topic(self.resolve_topic_name("speaking"))
        return any(
            (reader.node_namespace, reader.node_name) == (writer.node_namespace, writer.node_name)
            for reader in readers
            for writer in writers
        )

    def _publish(self) -> None:
        scheduled, lossless = self._next, self._settings.lossless
        stamp = scheduled.stamp if lossless else self._first_stamp + scheduled.due
        stamp = time.time() if self._source.live else stamp
        if self._sim_clock:
            self._sim_clock.publish(Clock(clock=messages.stamp(stamp)))
        if self._audio:
            for sound in scheduled.sounds:
                header = messages.header(stamp + sound.time, self._settings.frame_id)
                self._audio.publish(messages.audio(header, sound))
        image = self._image(stamp)
        self._images.publish(image)
        self._unanswered = image.header if lossless else None
        self._silence.heard()
        self._log.warn(*self._source.notes)
        self._next = next(self._schedule, scheduled)
        self._ended = self._next is scheduled

    def _image(self, stamp: float) -> Any:
        frame, header = self._next.frame, messages.header(stamp, self._settings.frame_id)
        if not self._settings.lossless:
            return messages.image(header, frame.image)
        header.stamp = messages.frame_header(stamp, frame.header).stamp
        return messages.exact_image(header, frame.picture, frame.message)

    def _on_answer(self, answer: msg.Speaking) -> None:
        if answer.header == self._unanswered:
            self._unanswered = None
            self._wait_for_next()

    def _wait_for_next(self) -> None:
        assert self._start is not None
        due = self._start + self._next.due / self._settings.rate
        self._wait_until(0 if self._source.live else due)

    def _wait_until(self, moment: float) -> None:
        self._timer.timer_period_ns = max(1000, round((moment - time.monotonic()) * 1e9))
        self._timer.reset()


def main() -> None:
    run("replay_node", ReplayNode)
