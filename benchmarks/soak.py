"""A long run, with faces coming and going: does memory grow, or a frame cost more?

At the end, the old detector or node works beside a new one on the same images, so that the state
of the machine cancels out. It exits with 1 if a target is missed.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from timing.bench import Targets, cpu_seconds, megabytes, row, table
from timing.recordings import write_video
from timing.scenes import FPS, LOOP, Footage, Scene
from vvad_ros.core.processes import tune_process
from vvad_ros.detector import SpeakingDetector
from vvad_ros.settings import Settings

SIZE = 320, 240
FACES = {0: 0.5, 1: 0.4, 4: 0.1}  # and how often there are that many
LINES = 12  # of the table; the first is the warm-up


def visits() -> Iterator[np.ndarray]:
    """Scenes of up to 20 s, in a seeded order that never repeats."""
    footage, random = Footage(None), np.random.default_rng(0)
    scenes = [list(footage.frames(Scene(*SIZE, faces))) for faces in FACES]
    while True:
        scene = scenes[random.choice(len(scenes), p=list(FACES.values()))]
        start = random.integers(LOOP)
        yield from (scene[n % LOOP] for n in range(start, start + random.integers(5, 20 * FPS)))


def soak_detector(seconds: float) -> tuple[list[float], float]:
    tune_process()
    old, memory = SpeakingDetector(Settings(device="cpu")), []
    random = np.random.default_rng(0)
    frames = (
        (image, 1.7e9 + n / FPS + random.uniform(0, 0.005)) for n, image in enumerate(visits())
    )
    count = round(seconds * FPS / LINES)
    table("The detector", "Hours of stamps", "Frames", "Ids", "CPU a frame, ms", "Memory, MB")
    for line in range(1, LINES + 1):
        start = time.process_time()
        for image, stamp in itertools.islice(frames, count):
            old.update(image, stamp)
        cost, hours = 1000 * (time.process_time() - start) / count, line * count / FPS / 3600
        memory.append(megabytes("self"))
        row(f"{hours:.1f}", line * count, old.next_id - 1, f"{cost:.2f}", f"{memory[-1]:.1f}")

    costs = {old: 0.0, SpeakingDetector(old.settings): 0.0}
    for _ in range(30):
        stretch = list(itertools.islice(frames, 10 * FPS))
        for detector in costs:
            start = time.process_time()
            for image, stamp in stretch:
                detector.update(image, stamp)
            costs[detector] += time.process_time() - start
    return memory, np.divide(*costs.values())


def soak_node(seconds: float) -> tuple[list[float], float]:
    import rclpy
    from ament_index_python.packages import get_package_prefix

    from vvad_ros.msg import Speaking

    def start(executable: str, *arguments: str) -> int:
        path = Path(get_package_prefix("vvad_ros"), "lib", "vvad_ros", executable)
        process = subprocess.Popen([path, "--ros-args", "--log-level", "warn", *arguments])
        ending.enter_context(process)
        ending.callback(process.terminate)
        return process.pid

    def spin(duration: float, *pids: int) -> list[float]:
        """The CPU seconds that each process takes meanwhile."""
        before, end = list(map(cpu_seconds, pids)), time.monotonic() + duration
        answers.clear()
        while time.monotonic() < end:
            rclpy.spin_once(probe, timeout_sec=0.1)
        if not answers:
            sys.exit("the node has stopped answering")
        return list(np.subtract(list(map(cpu_seconds, pids)), before))

    rclpy.init()
    probe, answers, memory = rclpy.create_node("soak"), [], []
    probe.create_subscription(Speaking, "speaking", lambda _: answers.append(None), 100)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as ending:
        video = write_video(Path(folder, "visits.mp4"), itertools.islice(visits(), 75 * FPS), 1)
        old = start("vvad_node", "-p", "device:=cpu")
        start("replay_node", "-p", f"source:={video}", "-p", "loop:=true")
        table("The node", "Minutes", "Answers a second", "CPU a frame, ms", "Memory, MB")
        for line in range(1, LINES + 1):
            (cpu,) = spin(seconds / LINES, old)
            memory.append(megabytes(old))
            rate, cost = len(answers) * LINES / seconds, 1000 * cpu / len(answers)
            row(
                f"{line * seconds / LINES / 60:.1f}",
                f"{rate:.1f}",
                f"{cost:.2f}",
                f"{memory[-1]:.1f}",
            )
        probe.create_subscription(Speaking, "new/speaking", lambda _: None, 100)
        new = start(
            "vvad_node", "-p", "device:=cpu", "-r", "__ns:=/new", "-r", "image_raw:=/image_raw"
        )
        spin(5)
        return memory, np.divide(*spin(min(75, seconds), old, new))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["detector", "node"])
    parser.add_argument(
        "--minutes", type=float, help="by default 1440 of stamps, or 30 of the node"
    )
    arguments = parser.parse_args()
    soak, minutes = {"detector": (soak_detector, 1440), "node": (soak_node, 30)}[arguments.what]
    memory, ratio = soak(60 * (arguments.minutes or minutes))
    targets = Targets()
    lowest = np.minimum.accumulate(memory)  # the kernel may take back libraries' idle pages
    targets.target("growth after the warm-up, MB", max(memory - lowest), 5)
    targets.target("a frame's cost at the end, over a new one's", ratio, 1.05)
    return targets.report()


if __name__ == "__main__":
    sys.exit(main())
