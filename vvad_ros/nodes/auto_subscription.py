"""A subscription that takes its type and QoS from whoever publishes."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from vvad_ros.core.options import Option
from vvad_ros.messages.convert import COMPRESSED, RAW, message_class
from vvad_ros.nodes.parameters import describe

_RELIABILITY = Option(
    "auto", "auto is reliable if every publisher is.", choices=("auto", "reliable", "best_effort")
)
# An overridable policy is fixed by the first subscription, so reliability is declared by hand.
_OVERRIDES = QoSOverridingOptions([QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH])
_RECHECK = 1.0  # seconds between looks at the graph, once subscribed


class Offer(NamedTuple):
    topic: str
    type: str
    reliable: bool
    latched: bool


class AutoSubscription:
    """Follows the first of `topics` that is published as one of `types`, the first preferred.

    A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses
    most large messages from a reliable one. With `latched`, a stored last value is fetched too.
    With no `depth`, every message is kept until it is read.
    """

    def __init__(
        self,
        node: Node,
        topics: Sequence[str],
        types: Sequence[str],
        callback: Callable[[Any], None],
        depth: int | None = 1,
        latched: bool = False,
    ) -> None:
        self._node, self._types, self._callback = node, types, callback
        self._topics: list[str] = [node.resolve_topic_name(topic) for topic in topics]
        self._depth, self._latched = depth, latched
        self.topic = self._topics[0]
        name = f"qos_overrides.{self.topic}.subscription.reliability"
        descriptor = describe(_RELIABILITY, read_only=True)
        self._reliability = node.declare_parameter(name, _RELIABILITY.default, descriptor).value
        _RELIABILITY.check(name, self._reliability)
        self.offer: Offer | None = None  # what is published now
        self._subscription: Any = None
        self._checked = 0.0

    def poll(self) -> None:
        """Subscribe, or subscribe anew if the publishers have changed. Call it often."""
        if self.offer and time.monotonic() - self._checked < _RECHECK:
            return
        self._checked = time.monotonic()
        offer = self._best_offer()
        if offer != self.offer:
            self.close()
            if offer:
                self._subscribe(offer)

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self.offer = None

    def explain_silence(self, noun: str) -> str:
        topic = self.offer.topic if self.offer else self.topic
        publishers = [
            f"{info.node_name} ({info.topic_type}, {info.qos_profile.reliability.short_key})"
            for info in self._node.get_publishers_info_by_topic(topic)
        ]
        existing = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if set(self._types) & set(types) and self._node.count_publishers(name)
        ]
        return (
            f"no {noun} on {topic}. Its publishers: {', '.join(publishers) or 'none'}. "
            f"Topics of {noun} that exist: {', '.join(existing) or 'none'}."
        )

    def _subscribe(self, offer: Offer) -> None:
        self.offer = offer
        try:
            kind = message_class(offer.type)
        except (ImportError, AttributeError):
            cure = f"source the workspace that has the publisher's {offer.type.partition('/')[0]}"
            self._node.get_logger().error(f"cannot read {offer.topic} as {offer.type}: {cure}")
            return
        history = HistoryPolicy.KEEP_LAST if self._depth else HistoryPolicy.KEEP_ALL
        qos = QoSProfile(history=history, depth=self._depth or 1)
        if not offer.reliable:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if offer.latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self._subscription = self._node.create_subscription(
            kind, offer.topic, self._callback, qos, qos_overriding_options=_OVERRIDES
        )
        manner = f"{offer.type}, {qos.reliability.short_key}"
        self._node.get_logger().info(f"reading {offer.topic} ({manner})")

    def _best_offer(self) -> Offer | None:
        for topic in self._topics:
            publishers = self._node.get_publishers_info_by_topic(topic)
            for kind in self._types:
                if offered := [p.qos_profile for p in publishers if p.topic_type == kind]:
                    reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
                    stored = all(q.durability == DurabilityPolicy.TRANSIENT_LOCAL for q in offered)
                    if self._reliability != "auto":
                        reliable = self._reliability == "reliable"
                    return Offer(topic, kind, reliable, self._latched and stored)
        return None


class SilenceWatch:
    """Says when to explain that nothing has come: after 3 s, and then every 30."""

    def __init__(self) -> None:
        self.heard()

    def heard(self) -> None:
        self._explain_at = time.monotonic() + 3

    def due(self) -> bool:
        if due := time.monotonic() >= self._explain_at:
            self._explain_at = time.monotonic() + 30
        return due


class ImageInput(AutoSubscription):
    """`image_raw`, or `image_raw/compressed` if only that is published: the newest, or `every`."""

    def __init__(self, node: Node, on_image: Callable[[Any], None], every: bool = False) -> None:
        topics = ["image_raw", f"{node.resolve_topic_name('image_raw')}/compressed"]
        self.backlog = Backlog(node, on_image) if every else None
        on_image = self.backlog.add if self.backlog else on_image
        super().__init__(node, topics, [RAW, COMPRESSED], on_image, None if every else 1)

    def explain(self) -> str:
        cure = "Start the camera, or name its topic with image_topic:="
        if self.offer and self.offer.type == RAW and not self.offer.reliable:
            cure = "Best effort can lose every large image: make the camera reliable or compressed"
        return f"{self.explain_silence('images')} {cure}"


class Backlog:
    """Messages that wait in the node, since a subscription's queue goes when its publisher does.
    It works on the oldest only once none is left to take from DDS."""

    def __init__(self, node: Node, work: Callable[[Any], None]) -> None:
        self._work, self._waiting = work, deque[Any]()
        self._guard = node.create_guard_condition(self._turn)
        self._arriving = False

    def add(self, message: Any) -> None:
        self._waiting.append(message)
        self._arriving = True
        self._guard.trigger()

    def clear(self) -> None:
        self._waiting.clear()

    def _turn(self) -> None:
        if self._waiting and not self._arriving:
            self._work(self._waiting.popleft())
        self._arriving = False
        if self._waiting:
            self._guard.trigger()
