"""A node's camera: whichever of its topics flows, in any type, as timed pictures."""

from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from vvad_ros.core.stamps import ImageStamps
from vvad_ros.errors import VvadError
from vvad_ros.media.image_stream import NO_KEY_FRAME, CameraImage, ImageStream
from vvad_ros.messages.convert import IMAGE_TYPES, RAW, TRANSPORTS, messages
from vvad_ros.nodes.auto_subscription import AutoSubscription, Offer
from vvad_ros.nodes.running import arrival_time

_PACKETS = 60  # that may wait in DDS; a video's frame needs all those since the last key frame


class ImageInput(AutoSubscription):
    """Gives the newest image, or `every` one."""

    def __init__(
        self,
        node: Node,
        on_image: Callable[[CameraImage], None],
        on_broken: Callable[[VvadError], None],
        every: bool = False,
    ) -> None:
        base = node.resolve_topic_name("image_raw")
        topics = ["image_raw", *(f"{base}/{transport}" for transport in TRANSPORTS)]
        self._on_image, self._on_broken = on_image, on_broken
        self._backlog = _Backlog(node, self._read_one) if every else None
        depth = None if every else 1
        super().__init__(node, topics, IMAGE_TYPES, self._on_message, depth, streams=True)
        self._restart()

    @property
    def faults(self) -> list[str]:
        """What is odd about the camera now, though its images can be read."""
        return [*super().faults, *self._stream.faults]

    @property
    def obstacle(self) -> str:
        """Why messages that come give no image, if that is known."""
        return NO_KEY_FRAME if self._stream.awaits_key_frame else ""

    def explain(self) -> str:
        cure = "Start the camera, or name its topic with image_topic:="
        if self.offer and self.offer.type == RAW and not self.offer.reliable:
            cure = "Best effort can lose every large image: make the camera reliable or compressed"
        return f"{self.explain_silence('images')} {self.obstacle or cure}"

    def stop(self) -> None:
        self.close()
        self._restart()
        if self._backlog:
            self._backlog.waiting.clear()

    def _restart(self) -> None:
        self._stream = ImageStream(ImageStamps(paced=not self._backlog))

    def _depth_for(self, offer: Offer) -> int | None:
        return _PACKETS if self._depth and offer.type != RAW else self._depth

    def _on_message(self, message: Any) -> None:
        arrival = arrival_time()
        if self._backlog:
            self._backlog.add(message, arrival)
            return
        images = self._read(message, arrival)
        if not hasattr(message, "step"):  # only raw images keep no more than the newest in DDS
            for later in self.take_waiting():
                images += self._read(later, arrival)
        if images:
            self._deliver(next((i for i in reversed(images) if i.time is not None), images[-1]))

    def _read_one(self, message: Any, arrival: float) -> None:
        for image in self._read(message, arrival):
            self._deliver(image)

    def _read(self, message: Any, arrival: float) -> list[CameraImage]:
        try:
            return self._stream.read(message, arrival)
        except VvadError as error:
            self._on_broken(error)
            return []

    def _deliver(self, image: CameraImage) -> None:
        if not isinstance(image.header, Header):
            image = image._replace(header=messages.same_header(image.header))
        self._on_image(image)


class _Backlog:
    """Messages that wait in the node, since a subscription's queue goes when its publisher does.
    It works on the oldest only once none is left to take from DDS."""

    def __init__(self, node: Node, work: Callable[[Any, float], None]) -> None:
        self._work, self.waiting = work, deque[tuple[Any, float]]()
        self._guard = node.create_guard_condition(self._turn)
        self._arriving = False

    def add(self, message: Any, arrival: float) -> None:
        self.waiting.append((message, arrival))
        self._arriving = True
        self._guard.trigger()

    def _turn(self) -> None:
        if self.waiting and not self._arriving:
            self._work(*self.waiting.popleft())
        self._arriving = False
        if self.waiting:
            self._guard.trigger()
