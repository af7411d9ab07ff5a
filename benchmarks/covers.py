"""How often a covered mouth is reported as "can't tell", on the corpus's dev people.

Each cover is drawn over the mouth after the first half second, and moves with the head.
"""

import argparse
import itertools
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from vvad_ros.core.geometry import Pose
from vvad_ros.datasets.corpus import read_corpus
from vvad_ros.detector import SpeakingDetector
from vvad_ros.faces.tracker import FaceTracker
from vvad_ros.runtime.device import open_runtime
from vvad_ros.settings import Settings

FRAMES, COVERED_FROM, JUDGED_FROM = 60, 0.5, 0.65
OVAL = 0.06j + np.array(
    [0.3 * z.real + 0.17j * z.imag for z in np.exp(1j * np.arange(0, 6.3, 0.3))]
)
MASK = np.array([-0.45 - 0.2j, -0.33j, 0.45 - 0.2j, 0.36 + 0.25j, 0.42j, -0.36 + 0.25j])
BAR = np.array([-0.28 - 0.1j, 0.28 - 0.1j, 0.28 + 0.2j, -0.28 + 0.2j])


def covers(image: np.ndarray, pose: Pose) -> dict[str, np.ndarray]:
    def drawn(shape: np.ndarray, fill: object) -> np.ndarray:
        corners = (pose.origin + pose.axis * shape).view(float).reshape(-1, 2).astype(np.int32)
        inside = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [corners], 1)
        return np.where(inside[..., None], fill, image).astype(np.uint8)

    down = pose.axis * 0.85j
    shift = np.array([[1, 0, down.real], [0, 1, down.imag]])
    forehead = cv2.warpAffine(image, shift, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    return {
        "nothing": image,
        "a patch of the person's forehead": drawn(OVAL, forehead),
        "a light blue mask": drawn(MASK, (225, 195, 160)),
        "a black bar": drawn(BAR, 10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    settings, runtime = Settings(model=arguments.model), open_runtime("cpu")
    people = {clip.person: clip for clip in read_corpus(arguments.corpus) if clip.split == "dev"}
    results = defaultdict(list)
    for clip in people.values():
        tracker = FaceTracker(runtime.engine())
        detectors = defaultdict(lambda: SpeakingDetector(settings, runtime))
        for frame in itertools.islice(clip.frames(), FRAMES):
            time, image = frame.time, frame.image
            mouths = [m for m in tracker.update(image, time, settings) or [] if m.visible]
            for name, covered in covers(image, mouths[0].track.pose).items() if mouths else ():
                result = detectors[name].update(covered if time >= COVERED_FROM else image, time)
                if time >= JUDGED_FROM:
                    results[name].append((not result.observable, result.speaking))
    for name, flags in results.items():
        print("{:34} can't tell {:6.1%}  speaking {:6.1%}".format(name, *np.mean(flags, axis=0)))


if __name__ == "__main__":
    main()
