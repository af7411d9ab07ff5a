"""Scenes made of the demo clip's real face."""

import cv2
import numpy as np

FPS = 30
LISTENING, TALKING = slice(10, 50), slice(66, 105)


def play(detector, images, start=0.0, fps=FPS):
    return [detector.update(image, start + n / fps) for n, image in enumerate(images)]


def share_speaking(results):
    return np.mean([result.speaking for result in results])


def ids(results):
    return {face.id for result in results for face in result.faces}


def scene(size, *pieces):
    """A grey room with each (image, x, y, scale) pasted in."""
    canvas = np.full((size[1], size[0], 3), 110, np.uint8)
    for image, x, y, scale in pieces:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        place = canvas[y : y + image.shape[0], x : x + image.shape[1]]
        place[:] = image[: place.shape[0], : place.shape[1]]
    return canvas


def audience(image, large):
    """Thirty faces at 720p, of which those numbered in `large` are larger."""
    head = image[20:105, 35:110]
    places = ((k % 6 * 212, k // 6 * 144, 1.65 if k in large else 1.3) for k in range(30))
    return scene((1280, 720), *((head, *place) for place in places))


def moved(image, x=0.0, y=0.0, degrees=0.0, scale=1.0):
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    matrix[:, 2] += x, y
    return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
