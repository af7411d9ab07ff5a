"""Subscribing to a camera, whatever its message type and reliability."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CompressedImage, Image

from vvad_ros.media.encodings import COMPRESSED, RAW
from vvad_ros.options import Option

_TYPES = {RAW: Image, COMPRESSED: CompressedImage}
_RELIABILITY = Option(
    "auto",
    "auto is reliable if every publisher is.",
    choices=("auto", "reliable", "best_effort"),
)
# An overridable policy is fixed by the first subscription, so reliability is declared by hand.
_OVERRIDES = QoSOverridingOptions([QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH])
_RECHECK = 1.0  # seconds between looks at the graph, once subscribed


class _Offer(NamedTuple):
    topic: str
    type: str
    reliable: bool


class ImageInput:
    """Follows `image_raw`, or `image_raw/compressed` if only that is published.

    A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    most large images from a reliable camera. So the subscription copies what is offered.
    """

    def __init__(self, node: Node, on_image: Callable[[Any], None]) -> None:
        self._node, self._on_image = node, on_image
        self.topic: str = node.resolve_topic_name("image_raw")
        name = f"qos_overrides.{self.topic}.subscription.reliability"
        descriptor = ParameterDescriptor(
            description=_RELIABILITY.description,
            additional_constraints=_RELIABILITY.allowed,
            read_only=True,
        )
        self._reliability = node.declare_parameter(name, _RELIABILITY.default, descriptor).value
        _RELIABILITY.check(name, self._reliability)
        self._subscription: Any = None
        self._offer: _Offer | None = None
        self._checked = 0.0

    def poll(self) -> None:
        """Subscribe, or subscribe anew if the camera has changed. Call it often."""
        if self._offer and time.monotonic() - self._checked < _RECHECK:
            return
        self._checked = time.monotonic()
        offer = self._best_offer()
        if offer and offer != self._offer:
            self.close()
            policy = ReliabilityPolicy.RELIABLE if offer.reliable else ReliabilityPolicy.BEST_EFFORT
            self._subscription = self._node.create_subscription(
                _TYPES[offer.type],
                offer.topic,
                self._on_image,
                QoSProfile(depth=1, reliability=policy),  # always the newest image
                qos_overriding_options=_OVERRIDES,
            )
            self._offer = offer
            self._node.get_logger().info(
                f"reading {offer.topic} ({offer.type}, {policy.short_key})"
            )

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._offer = None

    def explain_silence(self) -> str:
        topic = self._offer.topic if self._offer else self.topic
        publishers = [
            f"{info.node_name} ({info.topic_type}, {info.qos_profile.reliability.short_key})"
            for info in self._node.get_publishers_info_by_topic(topic)
        ]
        existing = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if _TYPES.keys() & types and self._node.count_publishers(name)
        ]
        cure = "Start the camera, or name its topic with image_topic:="
        if self._offer and self._offer.type == RAW and not self._offer.reliable and publishers:
            cure = "Best effort can lose every large image: make the camera reliable or compressed"
        return (
            f"no images on {topic}. Its publishers: {', '.join(publishers) or 'none'}. "
            f"Image topics that exist: {', '.join(existing) or 'none'}. {cure}"
        )

    def _best_offer(self) -> _Offer | None:
        for topic in (self.topic, f"{self.topic}/compressed"):
            publishers = self._node.get_publishers_info_by_topic(topic)
            for kind in _TYPES:
                offered = {p.qos_profile.reliability for p in publishers if p.topic_type == kind}
                if offered:
                    matched = self._reliability == "auto" and offered == {
                        ReliabilityPolicy.RELIABLE
                    }
                    return _Offer(topic, kind, matched or self._reliability == "reliable")
        return None
