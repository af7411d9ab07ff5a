"""A subscription that takes its type and QoS from whoever publishes."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from vvad_ros.core.options import Option
from vvad_ros.messages.convert import message_class
from vvad_ros.nodes.parameters import describe
from vvad_ros.nodes.publishers import Publishers

_RELIABILITY = Option(
    "auto", "auto is reliable if every publisher is.", choices=("auto", "reliable", "best_effort")
)
# An overridable policy is fixed by the first subscription, so reliability is declared by hand.
_OVERRIDES = QoSOverridingOptions([QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH])
_RECHECK = 0.35  # seconds between looks at the graph, once subscribed
_IDLE = 1.0  # a stream that has sent nothing for this long has stopped


class Offer(NamedTuple):
    topic: str
    type: str
    reliable: bool
    latched: bool


class _Open(NamedTuple):
    offer: Offer
    subscription: Any  # `None` if the type's package is missing
    since: float


class AutoSubscription:
    """Follows the first of `topics` that is published as one of `types`, the first preferred.

    A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses
    most large messages from a reliable one. With `latched`, a stored last value is fetched too.
    With no `depth`, every message is kept until it is read.

    With `streams`, messages are expected all the time, so while a topic is idle the others are
    tried. With `ping`, a publisher on another computer is found out too when it dies. `richer`
    names a topic under the first, whose messages hold more, and which is read while it is there.
    """

    def __init__(
        self,
        node: Node,
        topics: Sequence[str],
        types: Sequence[str],
        callback: Callable[[Any], None],
        depth: int | None = 1,
        latched: bool = False,
        streams: bool = False,
        ping: bool = False,
        richer: str = "",
    ) -> None:
        self._node, self._types, self._callback = node, types, callback
        names: list[str] = [node.resolve_topic_name(topic) for topic in topics]
        self.topic = self._read_from = names[0]
        self._richer = richer and f"{self.topic}/{richer}"
        names = [self._richer, *names] if richer else names
        self._publishers = {name: Publishers(node, name, ping) for name in names}
        self._depth, self._latched, self._streams = depth, latched, streams
        name = f"qos_overrides.{self.topic}.subscription.reliability"
        descriptor = describe(_RELIABILITY, read_only=True)
        self._reliability = node.declare_parameter(name, _RELIABILITY.default, descriptor).value
        _RELIABILITY.check(name, self._reliability)
        self._open: dict[str, _Open] = {}  # in order of preference
        self._heard = dict.fromkeys(names, -math.inf)
        self._checked, self._senders = 0.0, set[bytes]()

    @property
    def offer(self) -> Offer | None:
        """What is being read."""
        opened = self._open.get(self._read_from) or next(iter(self._open.values()), None)
        return opened.offer if opened else None

    @property
    def is_published(self) -> bool:
        return any(self._publishers[topic].alive for topic in self._open)

    @property
    def last_stands(self) -> bool:
        """Whoever sent the message that `hold` was last called for is still there."""
        return not self._senders.isdisjoint(self._publishers[self._read_from].alive)

    @property
    def faults(self) -> list[str]:
        """What is odd about the topic now, though it can be read."""
        names = [info.node_name for info in self._publishers[self._read_from].alive.values()]
        if len(names) < 2:
            return []
        return [
            f"{self._read_from} has {len(names)} publishers ({', '.join(sorted(names))}), whose "
            "messages mix: stop all but one, or give each its own topic"
        ]

    def hold(self) -> None:
        """For a flag, which is sent only when it changes, and stands as long as its sender does."""
        self._senders = self._publishers[self._read_from].senders()

    def poll(self) -> None:
        """Subscribe, or subscribe anew if the publishers have changed. Call it often."""
        if self._open and time.monotonic() - self._checked < _RECHECK:
            return
        self._checked, wanted = time.monotonic(), list(self._wanted())
        for topic, opened in list(self._open.items()):
            if opened.offer not in wanted:
                self._close(topic)
        self._open = {o.topic: self._open.get(o.topic) or self._subscribe(o) for o in wanted}

    def close(self) -> None:
        for topic in list(self._open):
            self._close(topic)

    def take_waiting(self) -> Iterator[Any]:
        """For the callback: the messages that are queued behind its own."""
        subscription = self._open[self._read_from].subscription
        while True:
            with subscription.handle:  # as the executor does; rclpy has no public way
                taken = subscription.handle.take_message(subscription.msg_type, False)
            if not taken:
                return
            yield taken[0]

    def explain_silence(self, noun: str) -> str:
        topic = self.offer.topic if self.offer else self.topic
        publishers = [
            f"{info.node_name} ({info.topic_type}, {info.qos_profile.reliability.short_key})"
            for info in self._publishers[topic].alive.values()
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

    def _on_topic(self, topic: str, message: Any) -> None:
        self._heard[topic] = time.monotonic()
        if len(self._open) > 1 and next(filter(self._flows, self._open)) != topic:
            return
        if topic != self._read_from and len(self._open) > 1:
            self._node.get_logger().info(f"{topic} is the topic that flows")
        self._read_from = topic
        self._callback(message)

    def _flows(self, topic: str) -> bool:
        return time.monotonic() - self._heard[topic] < _IDLE

    def _is_idle(self, topic: str) -> bool:
        """It has had its chance, and sends nothing."""
        opened = self._open.get(topic)
        waited = opened is not None and time.monotonic() - opened.since > _IDLE
        return self._streams and waited and not self._flows(topic)

    def _wanted(self) -> Iterator[Offer]:
        """The first offer. While that is idle, the others too, as far as one that flows."""
        first = None
        for topic, publishers in self._publishers.items():
            if first and not (self._is_idle(first) or self._flows(topic)):
                continue
            publishers.check()
            if topic == self._richer and not publishers.alive:
                continue
            if offer := self._offer_on(topic):
                yield offer
                if self._flows(topic) or not self._streams:
                    return
                first = first or topic

    def _offer_on(self, topic: str) -> Offer | None:
        """The dead count if there is no one else, since only a message can prove them alive."""
        publishers = (self._publishers[topic].alive or self._publishers[topic].listed).values()
        kinds = [kind for kind in self._types if any(p.topic_type == kind for p in publishers)]
        if not kinds:
            return None
        kind, opened = kinds[0], self._open.get(topic)
        if opened and opened.offer.type in kinds and self._streams:
            # A topic can be read as one type at a time, so they take turns until one flows.
            kind = kinds[(kinds.index(opened.offer.type) + self._is_idle(topic)) % len(kinds)]
        offered = [p.qos_profile for p in publishers if p.topic_type == kind]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
        stored = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered)
        if self._reliability != "auto":
            reliable = self._reliability == "reliable"
        return Offer(topic, kind, reliable, self._latched and stored)

    def _depth_for(self, offer: Offer) -> int | None:
        return self._depth

    def _subscribe(self, offer: Offer) -> _Open:
        try:
            kind = message_class(offer.type)
        except (ImportError, AttributeError):
            cure = f"source the workspace that has the publisher's {offer.type.partition('/')[0]}"
            self._node.get_logger().error(f"cannot read {offer.topic} as {offer.type}: {cure}")
            return _Open(offer, None, time.monotonic())
        depth = self._depth_for(offer)
        history = HistoryPolicy.KEEP_LAST if depth else HistoryPolicy.KEEP_ALL
        qos = QoSProfile(history=history, depth=depth or 1)
        if not offer.reliable:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if offer.latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        callback = partial(self._on_topic, offer.topic)
        subscription = self._node.create_subscription(
            kind, offer.topic, callback, qos, qos_overriding_options=_OVERRIDES
        )
        manner = f"{offer.type}, {qos.reliability.short_key}"
        self._node.get_logger().info(f"reading {offer.topic} ({manner})")
        return _Open(offer, subscription, time.monotonic())

    def _close(self, topic: str) -> None:
        if subscription := self._open.pop(topic).subscription:
            self._node.destroy_subscription(subscription)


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
