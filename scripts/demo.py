"""Plays the demo clip into the real node, and prints `/speaking` as it changes."""

import subprocess
import sys
import time
from pathlib import Path

import rclpy
from ament_index_python.packages import get_package_prefix

from vvad_ros.messages.convert import face_from, header_time
from vvad_ros.msg import Speaking
from vvad_ros.runtime import cache

PATIENCE = 90  # seconds


class Display:
    def __init__(self) -> None:
        self.ended = False
        self.quiet_for = 0.0  # seconds since he last spoke
        self._spoke_at: float | None = None
        self._start: float | None = None
        self._shown = ""

    def show(self, message: Speaking) -> None:
        now = header_time(message.header)
        self._start = self._start or now
        faces = ", ".join(f"face {face.id}: {face_from(face).state}" for face in message.faces)
        state = faces or "no images: can't tell"
        if state != self._shown:
            self._shown = state
            print(
                f"{now - self._start:5.2f} s  /speaking {message.speaking!s:5}  "
                f"probability {message.probability:.2f}  {state}",
                flush=True,
            )
        if message.speaking:
            self._spoke_at = now
        self.quiet_for = now - (self._spoke_at or now)
        self.ended = not message.faces


def start(executable: str, *parameters: str) -> subprocess.Popen[bytes]:
    path = Path(get_package_prefix("vvad_ros"), "lib", "vvad_ros", executable)
    options = [part for parameter in parameters for part in ("-p", parameter)]
    return subprocess.Popen([path, "--ros-args", *options])


def main() -> int:
    print(
        "A man in a car listens, talks, and listens again as the clip loops. Then the camera stops."
    )
    rclpy.init()
    node, display = rclpy.create_node("demo"), Display()
    node.create_subscription(Speaking, "speaking", display.show, 10)
    clip = cache.require(cache.DEMO_CLIP)
    processes = [start("vvad_node")]
    deadline = time.monotonic() + PATIENCE
    try:
        while not display.ended and time.monotonic() < deadline:
            if any(process.poll() for process in processes):
                break
            if len(processes) == 1 and node.count_publishers("speaking"):  # so that none is missed
                processes.append(start("replay_node", f'source:="{clip}"', "loop:=true"))
            if display.quiet_for > 1 and len(processes) > 1:
                processes[1].terminate()
                processes[1].wait()
            rclpy.spin_once(node, timeout_sec=0.1)
    except KeyboardInterrupt:
        return 130
    finally:
        for process in processes:
            process.terminate()
            process.wait()
        rclpy.try_shutdown()
    if display.ended and display.quiet_for > 1:
        return 0
    print("The demo did not run to its end; the nodes' lines above say why.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
