"""Messages that wait in the node, since a subscription and its queue go when its publisher does."""

from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node


class Backlog:
    """It works on the oldest only once none is left to take from DDS."""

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
