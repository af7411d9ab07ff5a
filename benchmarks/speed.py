"""Time a frame through the Python API, beside MediaPipe's face mesh if a Python with it is given.

Scenes are copies of the demo clip's face, each at another moment; videos can be added.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

FRAMES = 300
SCENES = [(640, 480, 0), (640, 480, 1), (640, 480, 4), (1280, 720, 8), (1920, 1080, 1)]
TARGET_MS = {"640x480, 1 face": 2.5}


def read(path: Path) -> list[np.ndarray]:
    capture, frames = cv2.VideoCapture(str(path)), []
    while len(frames) < FRAMES and (image := capture.read()[1]) is not None:
        frames.append(image)
    return frames


def scene(clip: list[np.ndarray], width: int, height: int, faces: int) -> np.ndarray:
    clip = clip + clip[::-1]  # there and back, so that it loops without a cut
    rows = 1 + (faces > 1)
    columns = max(1, faces // rows)
    wide, tall = width // columns, height // rows
    frames = np.full((FRAMES, height, width, 3), 110, np.uint8)
    for number, face in np.ndindex(FRAMES, faces):
        image = clip[(number + 25 * face) % len(clip)]
        scale = max(wide / image.shape[1], tall / image.shape[0]) * 1.01
        y, x = face // columns * tall, face % columns * wide
        frames[number, y : y + tall, x : x + wide] = cv2.resize(image, None, fx=scale, fy=scale)[
            :tall, :wide
        ]
    return frames


def measure(
    count_faces: Callable[[np.ndarray, float], int], frames: np.ndarray
) -> dict[str, float]:
    """CPU time is over all of the process's threads. The first second warms up."""
    cpu, wall, faces = [], [], []
    for number, image in enumerate(frames):
        start_cpu, start_wall = time.process_time(), time.perf_counter()
        faces.append(count_faces(image, number / 30))
        cpu.append(1000 * (time.process_time() - start_cpu))
        wall.append(1000 * (time.perf_counter() - start_wall))
    p50, p99 = np.percentile(wall[30:], [50, 99])
    return {"cpu": np.mean(cpu[30:]), "p50": p50, "p99": p99, "faces": np.mean(faces[30:])}


def ours(frames: np.ndarray, device: str) -> dict[str, float]:
    from vvad_ros.detector import SpeakingDetector
    from vvad_ros.settings import Settings

    detector = SpeakingDetector(Settings(device=device))
    return measure(lambda image, stamp: len(detector.update(image, stamp).faces), frames)


def mediapipe(frames: np.ndarray, most: int) -> dict[str, float]:
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh(max_num_faces=most)
    rgb = np.ascontiguousarray(frames[..., ::-1])
    return measure(lambda image, _: len(mesh.process(image).multi_face_landmarks or ()), rgb)


def in_peer(python: str, frames: np.ndarray, most: int) -> dict[str, float]:
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, frames)
        command = [python, __file__, "--as-peer", file.name, str(most)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def cases(videos: list[Path]) -> Iterator[tuple[str, np.ndarray, int]]:
    from vvad_ros.runtime import cache

    clip = read(cache.require(cache.DEMO_CLIP))
    for width, height, faces in SCENES:
        name = f"{width}x{height}, {faces} face{'s' * (faces != 1)}"
        yield name, scene(clip, width, height, faces), max(4, faces)
    for video in videos:
        yield video.name, np.array(read(video)), 4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--peer", metavar="PYTHON", help="an interpreter with mediapipe 0.10.21")
    parser.add_argument("--as-peer", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    if arguments.as_peer:
        print(json.dumps(mediapipe(np.load(arguments.as_peer[0]), int(arguments.as_peer[1]))))
        return 0
    missed = False
    for name, frames, most in cases(arguments.videos):
        result = ours(frames, arguments.device)
        line = "{:20} {cpu:5.2f} ms CPU  p50 {p50:5.2f}  p99 {p99:5.2f}  {faces:.1f} found".format(
            name, **result
        )
        if arguments.peer:
            peer = in_peer(arguments.peer, frames, most)
            line += " | MediaPipe {cpu:5.2f} ms CPU  {faces:.1f} found".format(**peer)
            line += f"  ratio {result['cpu'] / peer['cpu']:.2f}"
        if arguments.device == "cpu" and result["cpu"] > TARGET_MS.get(name, np.inf):
            line, missed = f"{line}  OVER THE TARGET OF {TARGET_MS[name]} ms", True
        print(line, flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
