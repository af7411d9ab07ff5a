"""One system watching one scene, in its own process. It also runs in MediaPipe's environment."""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

FPS = WARM_UP = 30

#: From an image and its time to a flag for each face.
System = Callable[[np.ndarray, float], list[bool]]


def ours(name: str) -> System:
    from vvad_ros.detector import SpeakingDetector
    from vvad_ros.settings import Settings

    if name == "eager":
        import torch

        from vvad_ros.runtime.cuda.engine import TorchRuntime

        eager = TorchRuntime("cuda", torch.float32, graphs=False)
        detector = SpeakingDetector(Settings(device="cuda"), eager)
    else:
        detector = SpeakingDetector(Settings(device=name))
    return lambda image, stamp: [face.speaking for face in detector.update(image, stamp).faces]


def mediapipe(most: int) -> System:
    """With the cheapest of lip rules: a gap between them."""
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh(max_num_faces=most)

    def look(rgb: np.ndarray, _: float) -> list[bool]:
        faces = mesh.process(rgb).multi_face_landmarks or ()
        return [face.landmark[14].y - face.landmark[13].y > 0.005 for face in faces]

    return look


def raw_frames(path: Path, width: int, height: int, count: int) -> Iterator[np.ndarray]:
    """Each is written to one buffer, as by a camera's driver."""
    image = np.empty((height, width, 3), np.uint8)
    with path.open("rb", buffering=0) as file:
        for _ in range(count):
            if not file.readinto(image):
                file.seek(0)
                file.readinto(image)
            yield image


def video_frames(path: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(path))
    while (image := capture.read()[1]) is not None:
        yield image


def measure(system: System, frames: Iterator[np.ndarray], rgb: bool, paced: bool) -> dict:
    """CPU time is over all threads, less what this one spends between calls."""
    waits, flags, inside, began = [], [], 0.0, time.perf_counter()
    for number, image in enumerate(frames):
        if rgb:
            cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)
        if paced:
            time.sleep(max(0, began + number / FPS - time.perf_counter()))
        if number == WARM_UP:
            before = time.process_time() - time.thread_time()
        start, start_cpu = time.perf_counter(), time.thread_time()
        flags.append(system(image, number / FPS))
        if number >= WARM_UP:
            inside += time.thread_time() - start_cpu
            waits.append(1000 * (time.perf_counter() - start))
    elsewhere = time.process_time() - time.thread_time() - before
    return {
        "cpu": 1000 * (inside + elsewhere) / len(waits),
        "mean": np.mean(waits),
        "worst": max(waits),
        **dict(zip(("p50", "p99"), np.percentile(waits, [50, 99]), strict=True)),
        "found": np.mean([len(faces) for faces in flags[WARM_UP:]]),
        "flags": flags,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", choices=["cpu", "cuda", "eager", "mediapipe"])
    parser.add_argument("file", type=Path, help="raw BGR frames, or with no FRAMES, a video")
    for name in ("width", "height", "faces"):
        parser.add_argument(name, type=int)
    parser.add_argument("frames", type=int, nargs="?")
    parser.add_argument("--paced", action="store_true")
    a = parser.parse_args()
    cv2.setNumThreads(0)
    peer = a.system == "mediapipe"
    system = mediapipe(max(4, a.faces)) if peer else ours(a.system)
    count = WARM_UP + (a.frames or 0)
    frames = raw_frames(a.file, a.width, a.height, count) if a.frames else video_frames(a.file)
    print(json.dumps(measure(system, frames, peer, a.paced)))


if __name__ == "__main__":
    main()
