"""What the nodes share: starting, stopping cleanly, timers, outputs and warnings."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidHandle, ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.signals import SignalHandlerOptions

from vvad_ros.core.log import log
from vvad_ros.core.processes import tune_process
from vvad_ros.errors import VvadError, first_line, kind_of
from vvad_ros.nodes.parameters import warn_of_unknown

LOSSLESS_DEPTH = 1000  # of a topic of small messages, when a replay outruns its reader

SETTLE = 0.2  # seconds for a subscriber, once seen, to see us too
DISCOVERY = 12.0  # seconds within which DDS finds the subscribers; after a crash, it can take 5
CRASHED = os.EX_SOFTWARE  # the exit status, on which the launch file starts the node again

_MAX_WARNINGS = 100
_EPOCH = time.time() - time.monotonic()


class Finished(Exception):
    """Raised by a callback when the node's work is done."""


def run(name: str, make_node: Callable[[str], Node]) -> None:
    """Spin a node until a signal. Bad settings end the process with one line and status 1.

    An error that nothing expected ends a node that had started with the status `CRASHED`.
    """
    tune_process()
    log.addHandler(logging.NullHandler())  # a node logs through ROS
    # rclpy's own handlers close the context first, which would rule out a last message.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    node = executor = None
    try:
        _init()
        node = make_node(name)
        warn_of_unknown(node)
        _wake_on_signal(node)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not signals:
            try:
                executor.spin_once()
            except rclpy_implementation.RCLError as error:
                # rclpy lets a request for an impossible lifecycle transition end the process.
                if "Transition is not registered" not in str(error):
                    raise
                get_logger(name).error("refused a transition: see `ros2 lifecycle list`")
    except Finished:
        pass
    except (VvadError, ParameterException) as error:
        get_logger(name).error(str(error))
        sys.exit(1)
    except Exception:
        traceback.print_exc()
        sys.exit(CRASHED if executor else 1)
    finally:
        if executor:
            executor.shutdown()
        if node:
            node.destroy_node()
        rclpy.try_shutdown()


def _wake_on_signal(node: Node) -> None:
    """Python runs its signal handlers only when the executor stops waiting."""
    guard, (reading, writing) = node.create_guard_condition(lambda: None), os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing)

    def wait() -> None:
        os.read(reading, 1)
        with contextlib.suppress(InvalidHandle):  # another callback ended the wait first
            guard.trigger()

    threading.Thread(target=wait, daemon=True).start()


def _init() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except (RuntimeError, rclpy_implementation.UnknownROSArgsError) as error:
        cause = first_line(error).partition(", at ")[0]
        raise VvadError(f"{cause}: check the ROS arguments and the parameter file") from error


def linger() -> None:
    """Call it after a last message: DDS discards what is unread when its publisher goes."""
    time.sleep(0.3)


def now(node: Node) -> float:
    """The node's ROS time in seconds."""
    return node.get_clock().now().nanoseconds * 1e-9


def arrival_time() -> float:
    """The wall clock's time, as it runs when no one sets it or pauses a simulation."""
    return _EPOCH + time.monotonic()


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Any:
    """A timer that runs even when simulated time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def output(node: Node, kind: type, topic: str, depth: int = 10) -> Any:
    """A reliable, volatile publisher, with the standard QoS overrides."""
    overrides = QoSOverridingOptions.with_default_policies()
    try:
        return node.create_publisher(kind, topic, depth, qos_overriding_options=overrides)
    except RuntimeError as error:
        raise VvadError(f"{first_line(error)}: check the qos_overrides of {topic}") from error


def richer_output(node: Node, kind: type, topic: str, name: str, depth: int = 10) -> Any:
    """Under `topic`, wherever that is remapped to. Make it first, so that it is found first."""
    return output(node, kind, f"{node.resolve_topic_name(topic)}/{name}", depth)


class OnceLog:
    """Says each distinct fault once, and not thirty times a second."""

    def __init__(self, node: Node, noun: str = "images") -> None:
        self._logger, self._noun = node.get_logger(), noun
        self._said: set[str] = set()

    def skipped(self, error: VvadError) -> None:
        if self._is_news(str(error)):
            self._logger.error(f"skipping {self._noun}: {error}")

    def warn(self, *faults: str) -> None:
        """An empty text is no fault."""
        for fault in faults:
            if fault and self._is_news(fault):
                self._logger.warning(fault)

    def _is_news(self, message: str) -> bool:
        if news := kind_of(message) not in self._said and len(self._said) < _MAX_WARNINGS:
            self._said.add(kind_of(message))
        return news
