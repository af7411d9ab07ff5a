"""The arrays that the detector takes, and the one form that it works on."""

import cv2
import numpy as np

from vvad_ros.errors import VvadError

MAX_SIDE = 8192


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise VvadError(f"the image is empty ({width}x{height}): check the camera driver")
    if max(width, height) > MAX_SIDE:
        raise VvadError(
            f"the image is {width}x{height}, over the limit of {MAX_SIDE} a side: scale it down"
        )


def as_picture(image: np.ndarray) -> np.ndarray:
    """8-bit BGR or grey, from 8- or 16-bit BGR, BGRA or grey. Copies only if it must."""
    if not isinstance(image, np.ndarray):
        raise VvadError(f"an image must be a NumPy array, not {type(image).__name__}")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (1, 3, 4):
        raise VvadError(
            f"an image must be height x width, with 1, 3 or 4 channels last, not {image.shape}"
        )
    if image.dtype.kind != "u" or image.itemsize > 2:
        raise VvadError(f"an image must be uint8 or uint16, not {image.dtype}: convert it")
    check_size(image.shape[1], image.shape[0])
    if channels == 1:
        image = image.reshape(image.shape[:2])
    if image.itemsize == 2:
        image = image.astype(np.uint16, copy=False)  # in this machine's byte order
    if channels == 4:
        image = cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    if image.itemsize == 2:
        # Sensors put 10 or 12 bits in 16, and scaling by 65535 would leave such a picture black.
        bits = max(8, int(image.max()).bit_length())
        image = cv2.convertScaleAbs(image, alpha=255 / (2**bits - 1))
    return image
