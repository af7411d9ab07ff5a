"""The node on a real graph: a camera at 30 Hz in this process, and the node in another."""

import array
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from timing.bench import Bench, cpu_seconds, megabytes, row, table
from timing.python import stored, watch
from timing.recordings import jpeg
from timing.scenes import FPS, LOOP, USUAL
from vvad_ros.messages.convert import header_time, messages
from vvad_ros.msg import Speaking

WARM_UP = FPS // 2
BARE_NODE = Path(__file__).with_name("bare_node.py")


class Figures(NamedTuple):
    dropped: int
    p50: float  # ms from publishing an image to receiving its answer
    p99: float
    load: float  # % of a core
    megabytes: float
    ready: float  # seconds from starting it until it subscribes


def measure(bench: Bench) -> None:
    columns = "Dropped", "p50, ms", "p99, ms", "% of a core", "Peak, MB"
    table("The node: bgr8 / YUYV / JPEG", "Scene", *columns)
    rclpy.init()
    starts = []
    for scene in bench.scenes:
        frames = (5 if scene == USUAL else 2) * LOOP
        runs = {}
        for encoding in ("bgr8", "yuyv", "jpeg"):
            images = [encode(image, encoding) for image in bench.footage.frames(scene)]
            runs[encoding] = figures = play(bench, images, frames)
            starts.append(figures.ready)
            name = f"node, {scene}, {encoding},"
            if scene.faces == 1:
                bench.target(f"{name} dropped", figures.dropped, 0)
            if scene == USUAL:
                bench.target(f"{name} p50 in ms", figures.p50, 4)
                bench.target(f"{name} p99 in ms", figures.p99, 12)
                bench.target(f"{name} % of a core", figures.load, 10)
                bench.target(f"{name} MB", figures.megabytes, 200)
        cells = zip(zip(*runs.values(), strict=True), (0, 1, 1, 1, 0), strict=False)
        row(scene, *(" / ".join(f"{value:.{n}f}" for value in values) for values, n in cells))
    if USUAL in bench.scenes:
        measure_overhead(bench)
    rclpy.shutdown()
    print(f"\nReady in {np.median(starts):.2f} s, and at worst in {max(starts):.2f} s.")
    bench.target("node, ready in s", max(starts), 1.5)


def measure_overhead(bench: Bench) -> None:
    """What the node adds to the two costs that it cannot avoid. The median of three rounds."""
    images = [encode(image, "bgr8") for image in bench.footage.frames(USUAL)]
    path, rounds = stored(bench, USUAL), []
    for _ in range(3):
        node = play(bench, images, 2 * LOOP).load
        library = watch(bench, "cpu", path, USUAL, 2 * LOOP, "--paced")["cpu"] * FPS / 10
        bare = play(bench, images, 2 * LOOP, bare=True).load
        rounds.append((node / (library + bare), node, library, bare))
    ratio, *loads = sorted(rounds)[1]
    table("The node's own work, in % of a core", "Node", "Paced library", "Bare node", "Ratio")
    row(*(f"{load:.1f}" for load in loads), f"{ratio:.2f}")
    bench.target("node, over the paced library and a bare node", ratio, 1.2)


def encode(image: np.ndarray, encoding: str) -> Image | CompressedImage:
    if encoding == "jpeg":
        return CompressedImage(format="jpeg", data=array.array("B", jpeg(image).tobytes()))
    if encoding == "yuyv":
        image = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_YUY2)
    message = messages.image(Header(), image)
    message.encoding = encoding
    return message


def play(
    bench: Bench, images: list[Image | CompressedImage], frames: int, bare: bool = False
) -> Figures:
    probe, executor, latencies = rclpy.create_node("benchmark"), SingleThreadedExecutor(), {}
    executor.add_node(probe)
    reliability = ReliabilityPolicy[bench.arguments.camera_qos.upper()]
    qos = QoSProfile(depth=5, reliability=reliability)
    camera = probe.create_publisher(type(images[0]), "image_raw", qos)

    def heard(answer: Speaking) -> None:
        stamp = header_time(answer.header)
        latencies[stamp] = 1000 * (time.time() - stamp)

    def spin_until(moment: float) -> None:
        while (left := moment - time.monotonic()) > 0:
            executor.spin_once(left)

    def send(count: int) -> list[float]:
        stamps, start = [], time.monotonic()
        for number in range(count):
            message = images[(number - count) % len(images)]
            message.header.stamp = probe.get_clock().now().to_msg()
            camera.publish(message)
            stamps.append(header_time(message.header))
            spin_until(start + (number + 1) / FPS)
        return stamps

    probe.create_subscription(Speaking, "speaking", heard, 100)
    executable = Path(get_package_prefix("vvad_ros"), "lib/vvad_ros/vvad_node")
    override = f"qos_overrides./image_raw.subscription.reliability:={bench.arguments.node_qos}"
    options = ["--ros-args", "--log-level", "error", "-p", "device:=cpu", "-p", override]
    command = [sys.executable, BARE_NODE] if bare else [executable, *options]
    launched, node = time.monotonic(), subprocess.Popen(command)
    try:
        while not (camera.get_subscription_count() and probe.count_publishers("speaking/any")):
            if node.poll() is not None:
                sys.exit("the node ended")
            time.sleep(0.01)
        ready = time.monotonic() - launched
        send(WARM_UP)
        start, before = time.monotonic(), cpu_seconds(node.pid)
        stamps = send(frames)
        load = 100 * (cpu_seconds(node.pid) - before) / (time.monotonic() - start)
        spin_until(time.monotonic() + 0.1)
        peak = megabytes(node.pid, peak=True)
    finally:
        node.terminate()
        node.wait()
        executor.shutdown()
        probe.destroy_node()
    answered = [latencies[stamp] for stamp in stamps if stamp in latencies]
    p50, p99 = np.percentile(answered or [np.nan], [50, 99])
    return Figures(frames - len(answered), p50, p99, load, peak, ready)
