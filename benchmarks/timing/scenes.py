"""Scenes of any size and number of people, tiled from real footage."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vvad_ros.runtime import cache

FPS = 30
LOOP = 120  # frames: half forward and half back, so that a scene repeats without a cut

_CAR_WINDOW = np.s_[:70, 125:]  # of the demo clip: passing scenery


class Scene(NamedTuple):
    width: int
    height: int
    faces: int
    driving: bool = False  # the camera sways and shakes

    def __str__(self) -> str:
        people = {0: "empty", 1: "1 face"}.get(self.faces, f"{self.faces} faces")
        return f"{self.width}x{self.height}, {people}{', driving' if self.driving else ''}"


SCENES = [
    Scene(*size, faces)
    for size in ((640, 480), (1280, 720), (1920, 1080))
    for faces in (0, 1, 4, 8)
]
USUAL, CROWD, DRIVING = Scene(640, 480, 1), Scene(1280, 720, 8), Scene(640, 480, 4, True)
SCENES.insert(4, DRIVING)


def read(path: Path) -> list[np.ndarray]:
    capture, frames = cv2.VideoCapture(str(path)), []
    while len(frames) < 2 * LOOP and (image := capture.read()[1]) is not None:
        frames.append(image)
    if not frames:
        raise SystemExit(f"cannot read {path} as a video")
    return frames


class Footage:
    """Each tile shows the next video. One that is used again starts at another moment."""

    def __init__(self, videos: list[Path] | None) -> None:
        demo = read(cache.require(cache.DEMO_CLIP))
        self.people = [read(path) for path in videos] if videos else [demo]
        self._room = [image[_CAR_WINDOW] for image in demo]

    def frames(self, scene: Scene, count: int = LOOP) -> Iterator[np.ndarray]:
        rows = 1 + (scene.faces > 1)
        columns = max(1, scene.faces // rows)
        wide, tall = scene.width // columns, scene.height // rows
        for number in range(count):
            moment = min(number % LOOP, -number % LOOP)
            tiles = []
            for tile in range(rows * columns):
                again, person = divmod(tile, len(self.people))
                clip = self.people[person] if scene.faces else self._room
                turn = (moment + 25 * again) % (2 * len(clip))
                tiles.append(fill(clip[min(turn, 2 * len(clip) - 1 - turn)], wide, tall))
            image = cv2.vconcat([cv2.hconcat(tiles[n * columns :][:columns]) for n in range(rows)])
            if moment < number % LOOP:  # or the way back would begin with repeats, which cost less
                image ^= 1
            yield driven(image, number) if scene.driving else image


def driven(image: np.ndarray, number: int) -> np.ndarray:
    """As from a wheeled base: a slow sway, a little roll, and vibration of 5 to 11 Hz."""
    sway, roll, *shakes = np.sin(2 * np.pi * np.array([1, 4, 21, 29, 37, 43]) * number / LOOP)
    matrix = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), 1.5 * roll, 1)
    matrix[:, 2] += 40 * sway + 1.5 * sum(shakes[:2]), 3 * sum(shakes[2:])
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def fill(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Centred and as large as fits, with its edges drawn out to the rest."""
    scale = min(width / image.shape[1], height / image.shape[0])
    shift = np.array([width, height]) / 2 - scale * np.array(image.shape[1::-1]) / 2
    matrix = np.column_stack([scale * np.eye(2), shift])
    return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
