"""Whether ids hold when the camera pans, and when people come, go and cross.

The scenes are made by pasting the heads of people in a labelled folder's dev split on a wall.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from vvad_ros.core.tables import markdown_table
from vvad_ros.datasets.corpus import of_split, read_folders
from vvad_ros.detector import SpeakingDetector
from vvad_ros.results import Face

FPS, FRAMES, WIDTH, HEIGHT, FACE = 25, 100, 640, 480, 80
PIXELS_A_DEGREE, EXPOSURE = WIDTH / 70, 1 / 60
OVAL = cv2.ellipse(np.zeros((170, 130), np.uint8), (65, 85), (64, 84), 0, 0, 360, 1, -1) > 0

Head = list[np.ndarray]
#: For a frame's number: each head with its left edge on the wall, the nearest last.
Script = Callable[[int], list[tuple[Head, float]]]


def heads(corpus: Path) -> Iterator[Head]:
    """Of each person who is alone and readable from the start to the end of a clip."""
    clips = of_split(read_folders([corpus]), "dev")
    for clip in {clip.person: clip for clip in clips if clip.group == "wild"}.values():
        images = [frame.image for frame in itertools.islice(clip.frames(), FRAMES)]
        if (
            len(images) == FRAMES
            and len(faces := SpeakingDetector().update(images[0], 0).faces) == 1
        ):
            (x, y), scale = faces[0].box.centre(1, 1), FACE / faces[0].box.width
            matrix = np.array([[scale, 0, 65 - scale * x], [0, scale, 85 - scale * y]])
            head = [cv2.warpAffine(image, matrix, OVAL.shape[::-1]) for image in images]
            found = play(lambda n, head=head: [(head, 250)])
            if all(faces[0] and faces[0].id == 1 for faces in found[10:]):
                yield head


def play(
    script: Script, left: Callable[[float], float] = lambda time: 0
) -> list[list[Face | None]]:
    """In each frame, the readable face that is found at each head."""
    random, detector, found = np.random.default_rng(0), SpeakingDetector(), []
    cells = random.integers(60, 180, (12, 32, 3), np.uint8)
    wall = cv2.resize(cells, (2 * WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    for number in range(FRAMES):
        room, start = wall + np.uint8(number % 5), left(number / FPS)
        for head, x in script(number):
            room[150:320, round(x) : round(x) + 130][OVAL] = head[number][OVAL]
        smear = 2 * round(abs(left(number / FPS + EXPOSURE) - start) / 2) + 1
        image = cv2.blur(room[:, round(start) : round(start) + WIDTH], (smear, 1))
        faces = [face for face in detector.update(image, number / FPS).faces if face.observable]
        places = {face.box.centre(1, 1)[0] + start - 65: face for face in faces}
        near = ((f for at, f in places.items() if abs(at - x) < 40) for _, x in script(number))
        found.append([next(each, None) for each in near])
    return found


def outcome(before: list[Face | None], after: list[Face | None]) -> str:
    if None in before + after:
        return "not read"
    old, new = ([face.id for face in faces if face] for faces in (before, after))
    if old == new:
        return "same ids"
    swapped = any(key in old and key != own for key, own in zip(new, old, strict=True))
    return "another's id" if swapped else "a new id"


def meetings(a: Head, b: Head) -> dict[str, Script]:
    def walk(number: int, speed: float) -> float:
        return float(np.clip(255 + speed * (number - FRAMES / 2), 60, 450))

    return {
        "Someone leaves, and is back in 1 s": lambda n: [] if 30 <= n < 55 else [(a, 250)],
        "A stranger takes the place in 1 s": lambda n: (
            [(a if n < 30 else b, 250)] * (not 30 <= n < 55)
        ),
        "Two people cross slowly": lambda n: [(a, walk(n, 4)), (b, walk(n, -4))],
        "Two people cross quickly": lambda n: [(a, walk(n, 8)), (b, walk(n, -8))],
        "One passes in front of another": lambda n: [(a, 250), (b, walk(n, -6))],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    people = list(heads(parser.parse_args().corpus))
    counts: dict[str, Counter[str]] = {}
    for pair in zip(people, people[1:] + people[:1], strict=True):
        for name, script in meetings(*pair).items():
            found = play(script)
            counts.setdefault(name, Counter())[outcome(found[12], found[-1])] += 1
    kinds = ["same ids", "a new id", "another's id", "not read"]
    rows = [[name, *(count[kind] for kind in kinds)] for name, count in counts.items()]
    print(markdown_table([[f"Of {len(people)} scenes", *kinds], *rows]), end="\n\n")

    rows = []
    for speed in (0, 50, 100, 200, 300, 400):
        kept, readable = 0, []

        def left(time: float, speed: int = speed) -> float:
            return float(np.clip((time - 2) * speed * PIXELS_A_DEGREE, 0, 400))

        for head in people:
            found = play(lambda n, head=head: [(head, 460)], left)
            kept += outcome(found[12], found[-1]) == "same ids"
            readable += [bool(faces[0]) for faces in found[2 * FPS : 3 * FPS]]
        rows.append([speed, kept, f"{np.mean(readable):.0%}"])
    print(markdown_table([["Degrees a second", "Ids kept", "Readable in that second"], *rows]))


if __name__ == "__main__":
    main()
