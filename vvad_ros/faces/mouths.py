"""From images and stamps to tracked mouths. The detector and the trainer both run this."""

from typing import NamedTuple

import numpy as np

from vvad_ros.faces.track import Track
from vvad_ros.faces.tracker import FaceTracker
from vvad_ros.pictures import as_picture
from vvad_ros.results import Box
from vvad_ros.runtime.networks import Runtime
from vvad_ros.settings import Settings
from vvad_ros.timeline import Timeline

MIN_INTERVAL = 0.022  # seconds; lips say nothing new sooner, so at 60 fps every other image is read
MAX_INTERVAL = 0.26  # and across a longer gap their motion cannot be read
_LOWER_LIP = 0.1j  # in face widths from the upper one


class Mouth(NamedTuple):
    track: Track
    box: Box
    centre: tuple[float, float]  # of the box, as shares of the image's width and height
    visible: bool  # `track.patch` shows it, large enough and inside the image


class MouthTracker:
    def __init__(self, runtime: Runtime, first_id: int = 1) -> None:
        self._tracker = FaceTracker(runtime, first_id)
        self._timeline = Timeline()
        self._size = (0, 0)
        self.time = 0.0  # of the last image that was read, on the timeline

    def reset(self) -> None:
        self._timeline.reset()

    def update(self, image: np.ndarray, stamp: float, settings: Settings) -> list[Mouth] | None:
        """The mouths in the image; `None` if it came too soon after the last to be read."""
        image = as_picture(image)
        size = (image.shape[1], image.shape[0])
        if not self._timeline.advance(stamp) or size != self._size:
            self._tracker.reset()
        elif self._timeline.now - self.time < MIN_INTERVAL:
            return None
        self._size, self.time = size, self._timeline.now
        mouths = []
        for track in self._tracker.update(image, self.time, settings):
            box, (centre, axis) = track.box(*size), track.pose
            lower = centre + axis * _LOWER_LIP
            inside = all(0 <= p.real < size[0] and 0 <= p.imag < size[1] for p in (centre, lower))
            visible = track.fit is not None and inside and abs(axis) >= settings.min_face_width
            if box.width and box.height:
                mouths.append(Mouth(track, box, box.centre(*size), visible))
        return mouths
