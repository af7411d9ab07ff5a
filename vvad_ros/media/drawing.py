"""Drawing boxes, ids and who is speaking on a picture."""

from collections.abc import Iterable

import cv2
import numpy as np

from vvad_ros.results import CANT_TELL, SILENT, SPEAKING, Face

#: RGB. They differ in lightness too, and the label says the same in words.
COLOURS = {SPEAKING: (0, 200, 110), SILENT: (215, 215, 215), CANT_TELL: (240, 160, 0)}
HEX_COLOURS = {state: "#" + bytes(rgb).hex() for state, rgb in COLOURS.items()}

_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate(image: np.ndarray, faces: Iterable[Face]) -> np.ndarray:
    """A BGR copy of a BGR or grey picture, with the faces marked."""
    canvas = image.copy() if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    scale = max(0.35, max(canvas.shape) / 1800)
    stroke = max(1, round(1.8 * scale))
    for face in faces:
        x, y, width, height = face.box
        if not width:  # a speaker who is out of view
            continue
        colour = COLOURS[face.state][::-1]
        cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, stroke * (2 + face.speaking))
        label = f"{face.id} {face.state}"
        (across, ascent), descent = cv2.getTextSize(label, _FONT, scale, stroke)
        across, tall = across + 4, ascent + descent + 3
        left, top = max(0, min(x, canvas.shape[1] - across)), max(0, y - tall)
        cv2.rectangle(canvas, (left, top), (left + across, top + tall), colour, cv2.FILLED)
        origin = (left + 2, top + ascent + 2)
        cv2.putText(canvas, label, origin, _FONT, scale, (0, 0, 0), stroke, cv2.LINE_AA)
    return canvas
