"""Starting up, the audio path and training."""

import shutil
import sys
import time
from pathlib import Path

import numpy as np

from timing.bench import VVAD, Bench, row, run, table
from timing.scenes import FPS, USUAL
from vvad_ros.audio.resampling import Resampler
from vvad_ros.audio.sound import Sound
from vvad_ros.detector import SpeakingDetector
from vvad_ros.fusion.listening import Listener
from vvad_ros.media.video import VideoFile
from vvad_ros.runtime import cache
from vvad_ros.settings import Settings

SPEECH = Path(__file__).parents[2] / "test/support/speech.opus"
MAKE_DETECTOR = "from vvad_ros.detector import *; SpeakingDetector(Settings(device='cpu'))"


def measure(bench: Bench) -> None:
    table("Start-up, audio and training", "What", "Cost")
    clip = cache.require(cache.DEMO_CLIP)
    starts = {
        "`vvad --help`": [*VVAD, "--help"],
        "Importing and making a detector": [sys.executable, "-c", MAKE_DETECTOR],
        "`vvad run` on the demo clip, 120 frames": [*VVAD, "run", "--device", "cpu", clip],
    }
    for name, command in starts.items():
        seconds = float(np.median([run(command).wall for _ in range(3)]))
        row(name, f"{seconds:.2f} s")
        if "--help" in command:
            bench.target("vvad --help, s", seconds, 0.3)
    for rate in (16_000, 48_000):
        row(f"Audio VAD and fusion for one face at {rate // 1000} kHz", listening(bench, rate))
    row("`vvad train` on the CPU", training(bench.folder / "site", clip))


def listening(bench: Bench, rate: int) -> str:
    """A minute of a sentence said over and over, in pieces of a frame's length."""
    detector, resampler = SpeakingDetector(Settings(device="cpu")), Resampler()
    seen = [detector.update(image, n / FPS) for n, image in enumerate(bench.footage.frames(USUAL))]
    words = np.concatenate([resampler.convert(s, -1) for s in VideoFile(str(SPEECH)).sounds()])
    pieces = np.resize(np.repeat(words, rate // 16_000), (60 * FPS, rate // FPS, 1))
    listener, waits, start = Listener(), [], time.process_time()
    for n, piece in enumerate(pieces):
        began = time.perf_counter()
        listener.update(seen[n % len(seen)], n / FPS, [Sound(n / FPS, rate, piece)])
        waits.append(1000 * (time.perf_counter() - began))
    load, (p50, p99) = (time.process_time() - start) / 60, np.percentile(waits, [50, 99])
    bench.target(f"audio VAD and fusion at {rate} Hz, % of a core", 100 * load, 1.5)
    return f"{load:.2%} of a core; p50 {p50:.2f} ms, p99 {p99:.2f} ms"


def training(site: Path, clip: Path) -> str:
    """The difference between a short run and a longer one leaves out their start and end."""
    site.mkdir()
    shutil.copy(clip, site / "man.mp4")
    (site / "clips.csv").write_text("file,person\nman.mp4,man\n")
    (site / "speech.csv").write_text("file,start,end\nman.mp4,1.85,4\n")
    command = [*VVAD, "train", site, "--device", "cpu", "--holdout", 0, "--steps"]
    short, long = (run([*command, n, "-o", site / f"{n}.safetensors"]) for n in (5, 65))
    rate, cpu = 60 / (long.wall - short.wall), (long.cpu - short.cpu) / 60
    return f"{rate:.1f} steps a second; {1000 * cpu:.0f} ms of CPU each; {long.megabytes:.0f} MB"
