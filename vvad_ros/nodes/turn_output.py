"""`speaking/turns`, on which each start is followed by one end, also across a crash."""

import time
from collections.abc import Iterable

from rclpy.node import Node
from std_msgs.msg import Header

import vvad_ros.msg as msg
from vvad_ros.messages.convert import header_time, messages
from vvad_ros.nodes.crash_note import CrashNote
from vvad_ros.nodes.running import DISCOVERY, SETTLE, output
from vvad_ros.results import Turn

_NOTED_EVERY = 1.0  # seconds; a turn that a crash cuts off ends at most this much too soon


class TurnOutput:
    def __init__(self, node: Node) -> None:
        self._publisher, self._note = output(node, msg.Turn, "speaking/turns"), CrashNote(node)
        self._starts: dict[int, float] = {}  # of the open turns, as they were published
        self._waiting: list[tuple[Header, Turn]] = []
        self._due = time.monotonic() + DISCOVERY
        self._listeners, self._noted_at = 0, 0.0
        if left := self._note.left:
            header, self._listeners = messages.header(left["time"]), left["listeners"]
            ends = (
                Turn(speaker, start, max(start, left["time"])) for speaker, start in left["open"]
            )
            self._waiting = [(header, end) for end in ends]

    @property
    def open_turns(self) -> int:
        return len(self._starts)

    @property
    def recovering(self) -> bool:
        """It is waiting for the listeners of a node that crashed, to end that node's turns."""
        return bool(self._waiting)

    def publish(self, header: Header, turns: Iterable[Turn], time: float, shift: float) -> None:
        """Call it with each answer. `shift` takes its `time` and the turns to the sound's clock."""
        changed = False
        for speaker, start, end in turns:
            if end is None:
                turn = Turn(speaker, self._starts.setdefault(speaker, start + shift), None)
            else:
                start = self._starts.pop(speaker)
                turn = Turn(speaker, start, max(start, end + shift))
            if self._waiting:
                self._waiting.append((header, turn))
            else:
                self._publisher.publish(messages.turn(header, turn))
            changed = True
        if changed or (self._starts and abs(time - self._noted_at) > _NOTED_EVERY):
            self._keep_note(time, shift)

    def poll(self) -> None:
        if not self._waiting:
            return
        if self._publisher.get_subscription_count() >= self._listeners:
            self._due = min(self._due, time.monotonic() + SETTLE)
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        for header, turn in waiting:
            self._publisher.publish(messages.turn(header, turn))
        if waiting:
            self._keep_note(header_time(waiting[-1][0]), 0.0)

    def _keep_note(self, time: float, shift: float) -> None:
        if self._waiting:  # the predecessor's note still holds
            return
        self._noted_at, listeners = time, self._publisher.get_subscription_count()
        note = {"time": time + shift, "listeners": listeners, "open": list(self._starts.items())}
        self._note.keep(note if self._starts else None)
