"""CUDA graphs in half precision, beside the same code in eager torch, and the CPU's flags."""

import numpy as np

from timing.bench import Bench, row, table
from timing.python import stored, watch
from timing.scenes import CROWD, FPS, LOOP
from vvad_ros.runtime.device import resolve_device


def measure(bench: Bench) -> None:
    if resolve_device("auto") != "cuda":
        print("\nThere is no GPU, so the CUDA path is not timed.\n")
        return
    import torch

    own = {"mean": "Mean", "p50": "p50", "p99": "p99", "worst": "Worst", "cpu": "CPU"}
    timed = [*own.values(), "Eager's mean", "The CPU path's mean"]
    columns = [*(f"{name}, ms" for name in timed), "Flags as on the CPU"]
    table(torch.cuda.get_device_name(), "Scene", *columns)
    for scene in bench.scenes:
        path = stored(bench, scene)
        gpu, eager, cpu = (
            watch(bench, s, path, scene, 10 * LOOP) for s in ("cuda", "eager", "cpu")
        )
        same = np.mean([a == b for a, b in zip(gpu["flags"], cpu["flags"], strict=True)])
        times = (*(gpu[key] for key in own), eager["mean"], cpu["mean"])
        row(scene, *(f"{time:.2f}" for time in times), f"{same:.1%} of frames")
        bench.target(f"{scene} on the GPU, the worst frame's ms", gpu["worst"], 1000 / FPS)
        if scene == CROWD:
            bench.target(f"{scene} on the GPU, ms", gpu["mean"], 1)
            bench.target(
                f"{scene} on the GPU, share of eager's time", gpu["mean"] / eager["mean"], 0.2
            )
            bench.target(f"{scene} on the GPU, share of frames that differ", 1 - same, 0.05)
