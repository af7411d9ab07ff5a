"""Whether each device gives the right answers, and how fast."""

import dataclasses
import itertools
import statistics
import time
from collections.abc import Iterator

import numpy as np

from vvad_ros.detector import SpeakingDetector
from vvad_ros.doctor.findings import FAULT, NOTE, OK, Finding
from vvad_ros.faces.self_check import (
    FORMATS,
    FPS,
    DemoScene,
    compare_devices,
    read_demo_clip,
    self_check,
)
from vvad_ros.models.checkpoint import architecture_of, model_path
from vvad_ros.runtime.base import Runtime
from vvad_ros.runtime.device import open_runtime, why_no_gpu
from vvad_ros.runtime.faults import device_fault
from vvad_ros.settings import Settings

#: Every class of picture, sizes from the least to beyond 4K, and more faces than one launch takes.
LONG_SCENES = (
    *(DemoScene(name, 640, 480, 2, 60) for name in FORMATS),
    DemoScene("BGR", 176, 144, 1, 60),
    DemoScene("JPEG", 641, 479, 1, 60),
    DemoScene("grey", 480, 848, 2, 60),
    DemoScene("NV12", 1280, 720, 8, 60),
    DemoScene("YUYV", 1920, 1080, 12, 30),
    DemoScene("JPEG", 1920, 1080, 1, 30),
    DemoScene("JPEG", 4096, 2304, 1, 20),
)
TIMED_SCENES = (DemoScene("BGR", 640, 480, 1, 40), DemoScene("BGR", 1280, 720, 8, 40))

_LISTENING, _TALKING = slice(10, 50), slice(66, 105)  # frames of the demo clip
_LEAST_RIGHT = 0.85
_TIMED_SECONDS = 1.0  # for each scene


def check_cpu(settings: Settings) -> Iterator[Finding]:
    runtime, clip = open_runtime("cpu", settings.threads), read_demo_clip()
    detector = SpeakingDetector(Settings(), runtime)
    flags = [detector.update(image, n / FPS).speaking for n, image in enumerate(clip)]
    silent, spoken = 1 - statistics.fmean(flags[_LISTENING]), statistics.fmean(flags[_TALKING])
    yield Finding(
        OK if min(silent, spoken) >= _LEAST_RIGHT else FAULT,
        f"in the demo clip, the shipped model gets {silent:.0%} of the listening right, "
        f"and {spoken:.0%} of the talking",
    )
    yield from _timings(runtime, settings, clip)


def check_gpu(settings: Settings) -> Iterator[Finding]:
    if settings.device == "cpu":
        yield Finding(NOTE, "it is not checked, since device is cpu")
    elif cause := why_no_gpu():
        yield Finding(FAULT if settings.device == "cuda" else NOTE, cause)
    elif settings.device == "auto" and not architecture_of(model_path(settings.model)).network:
        yield Finding(NOTE, f"it is not checked, since {settings.model} runs only on the CPU")
    else:
        yield Finding(OK, _describe_gpu())
        yield from examine(open_runtime("cuda", settings.threads), settings)


def examine(gpu: Runtime, settings: Settings) -> Iterator[Finding]:
    """The self-check, then the same comparison on many more scenes, and then the speed."""
    checkpoint, start = model_path(settings.model), time.perf_counter()
    if cause := self_check(gpu, checkpoint):
        gpu.fail(cause)
        yield Finding(FAULT, f"the GPU failed ({cause})")
        return
    yield Finding(
        OK, f"it warms up and passes its self-check in {time.perf_counter() - start:.1f} s"
    )
    clip = read_demo_clip()
    try:
        for scene in LONG_SCENES:
            differences, fault = compare_devices(gpu, scene, clip, checkpoint)
            if fault or not differences:
                yield Finding(FAULT, fault)
            else:
                gaps = f"{differences.probability:.3f} in probability"
                gaps += f" and {differences.position:.4f} face widths in position"
                yield Finding(OK, f"{scene}: it agrees with the CPU, to a mean of {gaps}")
    except Exception as error:
        if not (cause := device_fault(error)):
            raise
        gpu.fail(cause)
        yield Finding(FAULT, f"the GPU failed on {scene} ({cause})")
        return
    # With `auto`, a failure now would have the CPU timed in its place.
    yield from _timings(gpu, dataclasses.replace(settings, device="cuda"), clip)


def _timings(runtime: Runtime, settings: Settings, clip: list[np.ndarray]) -> Iterator[Finding]:
    for scene in TIMED_SCENES:
        detector, pictures = SpeakingDetector(settings, runtime), list(scene.pictures(clip))
        frames = enumerate(itertools.cycle(pictures + pictures[::-1]))
        for number, picture in itertools.islice(frames, FPS):  # new faces cost more at first
            detector.update(picture, number / FPS)
        waits, cpu_start = list[float](), time.process_time()
        while sum(waits) < _TIMED_SECONDS:
            (number, picture), start = next(frames), time.perf_counter()
            detector.update(picture, number / FPS)
            waits.append(time.perf_counter() - start)
        cpu = (time.process_time() - cpu_start) / len(waits)
        yield Finding(
            OK,
            f"{scene}: {1000 * statistics.fmean(waits):.2f} ms a frame, "
            f"{1000 * max(waits):.1f} ms at worst, and {1000 * cpu:.2f} ms of CPU",
        )


def _describe_gpu() -> str:
    import torch

    gpu = torch.cuda.get_device_properties(torch.cuda.current_device())
    return (
        f"{gpu.name}, compute capability {gpu.major}.{gpu.minor}, {gpu.total_memory >> 20} MB; "
        f"torch {torch.__version__}, CUDA {torch.version.cuda}, "
        f"cuDNN {torch.backends.cudnn.version()}"
    )
