"""How long a face that appears goes unreported, at every moment of a second.

It comes in turn into an empty room, and beside someone who is already followed.
"""

import math

import cv2
import numpy as np

from timing.bench import Bench, row, table
from timing.scenes import FPS, Scene, fill
from vvad_ros.detector import SpeakingDetector
from vvad_ros.runtime.device import open_runtime

#: The image's size, the face's share of its width, and the seconds allowed.
CASES = [
    *(((640, 480), share, 0.5) for share in (0.4, 0.2, 0.1)),
    ((640, 480), 0.06, 1),
    *(((1280, 720), share, 0.5) for share in (0.2, 0.1)),
    *(((1280, 720), share, 1) for share in (0.06, 0.04)),
]


def measure(bench: Bench) -> None:
    table("Newcomers", "Image", "Face, of its width", "Median, s", "Longest, s")
    runtime, random, people = open_runtime("cpu"), np.random.default_rng(0), []
    for clip in bench.footage.people:
        faces = SpeakingDetector(runtime=runtime).update(clip[0], 0).faces
        people += [(clip, face.box) for face in faces[:1]]
    for size, share, allowed in CASES:
        room, delays = next(bench.footage.frames(Scene(*size, 0))), []
        other = fill(people[0][0][0], size[0] // 4, size[0] // 4)
        for arrival in range(1, FPS + 1):
            clip, box = people[arrival % len(people)]
            scale, margin = share * size[0] / box.width, 0.75 * share * size[0]
            lowest = (margin + size[0] // 4, margin)
            centre = random.uniform(lowest, np.subtract(size, margin))
            matrix = np.column_stack(
                [scale * np.eye(2), centre - scale * np.array(box.centre(1, 1))]
            )
            detector, delay, present = SpeakingDetector(runtime=runtime), math.inf, arrival % 2
            for number in range(-arrival - FPS, 3 * FPS):
                image = room.copy()
                if number >= 0:
                    person = clip[min(number, len(clip) - 1)]
                    cv2.warpAffine(person, matrix, size, image, 1, cv2.BORDER_TRANSPARENT)
                if present:
                    image[: len(other), : len(other)] = other
                if len(detector.update(image, number / FPS).faces) > present and number >= 0:
                    delay = number / FPS
                    break
            delays.append(delay)
        name = "{}x{}".format(*size)
        row(name, f"{share:.0%}", f"{np.median(delays):.2f}", f"{max(delays):.2f}")
        bench.target(f"a newcomer {share:.0%} as wide as {name}, s", max(delays), allowed)
