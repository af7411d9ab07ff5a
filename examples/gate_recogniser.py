"""Hands a speech recogniser only the turns of people who can be seen speaking."""

import contextlib
from collections import deque

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from vvad_ros.msg import Audio, Turn


def recognise(speaker: int, samples: np.ndarray, rate: int) -> None:
    """Call your recogniser here."""
    print(f"face {speaker} said {len(samples) / rate:.2f} s of speech", flush=True)


def seconds(stamp) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


class Gate(Node):
    def __init__(self) -> None:
        super().__init__("gate")
        self.recent: deque[Audio] = deque(maxlen=3000)  # a minute or more
        self.create_subscription(Audio, "audio", lambda audio: self.recent.append(audio), 100)
        self.create_subscription(Turn, "speaking/turns", self.on_turn, 10)

    def on_turn(self, turn: Turn) -> None:
        if turn.event == Turn.END and turn.speaker != Turn.OFF_SCREEN:
            start, end = seconds(turn.start), seconds(turn.end)
            if pieces := [a for a in self.recent if start <= seconds(a.header.stamp) <= end]:
                samples = np.concatenate([a.samples[:: a.channels] for a in pieces])
                recognise(turn.speaker, samples, pieces[0].sample_rate)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Gate())
