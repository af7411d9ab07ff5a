"""Checks and times all that runs on CUDA: the self-check, agreement with the CPU, training, and the
benchmark. It needs no ROS, PyAV or network, and vvad_ros need not be installed.

It does need NumPy, torch, ONNX Runtime, OpenCV, safetensors, Pillow and tqdm.
"""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKED_CACHE = ROOT / "model-cache"
sys.path.insert(0, str(ROOT))
if PACKED_CACHE.is_dir():
    os.environ["VVAD_CACHE"] = str(PACKED_CACHE)

import numpy as np
import torch

from vvad_ros.core.crops import CROP_SIDE
from vvad_ros.core.processes import tune_process
from vvad_ros.core.sampling import cut_grey
from vvad_ros.datasets.crop_store import STORED_MOUTH, STORED_SIDE, Footage, scratch_crops
from vvad_ros.doctor.devices import check_cpu, check_gpu
from vvad_ros.doctor.findings import FAULT, OK, Finding, print_section, run_check
from vvad_ros.faces.self_check import FPS, DemoScene, play, read_demo_clip
from vvad_ros.models.checkpoint import DEFAULT_MODEL
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.runtime import cache
from vvad_ros.runtime.device import open_runtime, resolve_device
from vvad_ros.runtime.faults import reporting_gpu_faults
from vvad_ros.runtime.setup.provision import ASSETS, conversions
from vvad_ros.settings import Settings
from vvad_ros.training.crnn.sampler import Sampler
from vvad_ros.training.crnn.trainer import Plan, fit_crnn
from vvad_ros.training.loop import ProcessGroup, ResumeFile

PLAN = Plan(steps=100, batch=12, seed=0, adapting=False)
BENCHMARK_SCENES = "640x480, 1|1280x720, 8|1920x1080, 1"


def pack(path: Path) -> None:
    def without_bytecode(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if "__pycache__" in entry.name else entry

    models = [*(cache.require(asset.name) for asset in ASSETS), *conversions()]
    with tarfile.open(path, "w:gz", dereference=True) as kit:
        for name in ("vvad_ros", "benchmarks", "scripts/check_gpu.py"):
            kit.add(ROOT / name, f"gpu-kit/{name}", filter=without_bytecode)
        for model in models:
            kit.add(model, f"gpu-kit/{PACKED_CACHE.name}/{model.parent.name}/{model.name}")
    print(f"Wrote {path}, of {path.stat().st_size / 2**20:.0f} MiB.")
    print(f"There, run: tar xf {path.name} && python gpu-kit/scripts/check_gpu.py")


def talking_mouth() -> np.ndarray:
    """The demo clip's, as training stores it."""
    scene, clip = DemoScene("BGR", 352, 288, 1, 60), read_demo_clip()
    tracked = play(open_runtime("cpu"), scene, clip, DEFAULT_MODEL).frames
    crops = [
        cut_grey(picture, face.pose.place(STORED_MOUTH.place), STORED_MOUTH.size)
        for picture, (face,) in zip(scene.pictures(clip), tracked, strict=True)
    ]
    return np.array(crops[-40:])


def check_training(device: str) -> Iterator[Finding]:
    """A new model must learn to tell that mouth from the same one held still."""
    group, talking = ProcessGroup(torch.device(resolve_device(device))), talking_mouth()
    mouths, frames = [talking, talking[:1].repeat(len(talking), axis=0)], len(talking)
    torch.manual_seed(0)
    model = StreamingCrnn(sees_cover=1, slim=1)
    with tempfile.TemporaryDirectory() as folder, scratch_crops(Path(folder)) as store:
        for person, crops in enumerate(mouths):
            speaking, lips = np.full(frames, crops is talking), np.full((frames, 4), np.nan)
            store.append(Footage(crops, np.arange(frames) / FPS, speaking, lips), person)
        sampler, start = Sampler(store, store.runs, 0), time.perf_counter()
        with reporting_gpu_faults():
            fit_crnn(model, sampler, PLAN, group, ResumeFile(Path(folder, "resume"), {}))
    seconds = time.perf_counter() - start
    yield Finding(OK, f"{PLAN.steps} steps took {seconds:.1f} s, with their start and end")
    middle = slice((STORED_SIDE - CROP_SIDE) // 2, (STORED_SIDE + CROP_SIDE) // 2)
    crops = torch.from_numpy(np.array(mouths)[..., middle, middle])
    with torch.no_grad():
        logits = model.sequences(crops, torch.full((2, frames - 1), 1 / FPS))[0]
    moving, still = logits[:, 10:].sigmoid().mean(dim=1).tolist()
    yield Finding(
        OK if moving > still + 0.3 else FAULT,
        f"the model gives the talking mouth {moving:.2f}, and the still one {still:.2f}",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pack",
        type=Path,
        metavar="FILE.tar.gz",
        help="Check nothing, and pack this script, the code and the models for another machine.",
    )
    parser.add_argument(
        "--device",
        choices=["cuda", "cpu"],
        default="cuda",
        help="cpu tries out the script itself, where there is no GPU.",
    )
    arguments = parser.parse_args()
    if arguments.pack:
        pack(arguments.pack)
        return 0
    tune_process()
    settings = Settings(device=arguments.device)
    faults = print_section("CPU", run_check(partial(check_cpu, settings)))
    faults += print_section("GPU", run_check(partial(check_gpu, settings)))
    faults += print_section("Training", run_check(partial(check_training, settings.device)))
    command = [ROOT / "benchmarks/speed.py", "--only", "gpu", "--scenes", BENCHMARK_SCENES]
    ours = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    benchmark = subprocess.run([sys.executable, *command], env=ours, check=False)
    print(f"\nFaults found: {faults}. The benchmark's status: {benchmark.returncode}.")
    return int(bool(faults or benchmark.returncode))


if __name__ == "__main__":
    sys.exit(main())
