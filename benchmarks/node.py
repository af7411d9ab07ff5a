"""Time the node through a real graph: a camera at 30 Hz in this process, the node in another.

Run it with `scripts/ros-env`. Latency is from publishing an image to receiving its answer.
"""

import argparse
import array
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from speed import read, scene
from std_msgs.msg import Header

from vvad_ros.media.encodings import header_time
from vvad_ros.msg import Speaking
from vvad_ros.nodes.conversions import image_message
from vvad_ros.runtime import cache

CASES = [(640, 480, "bgr8"), (640, 480, "jpeg"), (1920, 1080, "bgr8"), (1920, 1080, "jpeg")]


def encode(image: np.ndarray, encoding: str) -> Image | CompressedImage:
    if encoding == "bgr8":
        return image_message(Header(), image)
    return CompressedImage(data=array.array("B", cv2.imencode(".jpg", image)[1].tobytes()))


def usage(pid: int) -> tuple[float, float]:
    """CPU seconds over all threads, and resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(messages: list[Image | CompressedImage], qos: QoSProfile, options: list[str]) -> str:
    probe, latencies = rclpy.create_node("benchmark"), []
    camera = probe.create_publisher(type(messages[0]), "image_raw", qos)

    def heard(answer: Speaking) -> None:
        if answer.faces:
            latencies.append(1000 * (time.time() - header_time(answer.header)))

    def spin_until(moment: float) -> None:
        while (left := moment - time.monotonic()) > 0:
            rclpy.spin_once(probe, timeout_sec=left)

    probe.create_subscription(Speaking, "speaking", heard, 100)
    launched = time.monotonic()
    executable = Path(get_package_prefix("vvad_ros"), "lib/vvad_ros/vvad_node")
    node = subprocess.Popen([executable, "--ros-args", "--log-level", "error", *options])
    try:
        while not camera.get_subscription_count():
            if node.poll() is not None:
                sys.exit(1)
            time.sleep(0.01)
        ready = time.monotonic() - launched
        spin_until(time.monotonic() + 0.5)
        start, (before, _) = time.monotonic(), usage(node.pid)
        for number, message in enumerate(messages, start=1):
            message.header.stamp = probe.get_clock().now().to_msg()
            camera.publish(message)
            spin_until(start + number / 30)
        after, memory = usage(node.pid)
        load = (after - before) / (time.monotonic() - start)
    finally:
        node.terminate()
        node.wait()
        probe.destroy_node()
    p50, p99 = np.percentile(latencies or [np.nan], [50, 99])
    return (
        f"answered {len(latencies)}/{len(messages)}  p50 {p50:4.1f} ms  p99 {p99:4.1f} ms  "
        f"{load:4.0%} of a core  {memory:.0f} MB  ready in {ready:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--camera", choices=["reliable", "best_effort"], default="reliable")
    parser.add_argument("--node", choices=["auto", "reliable", "best_effort"], default="auto")
    arguments = parser.parse_args()
    qos = QoSProfile(depth=5, reliability=ReliabilityPolicy[arguments.camera.upper()])
    options = ["-p", f"qos_overrides./image_raw.subscription.reliability:={arguments.node}"]
    clip = read(cache.require(cache.DEMO_CLIP))
    rclpy.init()
    for width, height, encoding in CASES:
        messages = [encode(image, encoding) for image in scene(clip, width, height, 1)]
        print(f"{width}x{height} {encoding}: {measure(messages, qos, options)}", flush=True)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
