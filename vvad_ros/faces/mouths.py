"""From images and stamps to tracked mouths. The detector and the trainer both run this."""

import weakref
from typing import NamedTuple

import numpy as np

from vvad_ros.faces.track import Track
from vvad_ros.faces.tracker import FaceTracker
from vvad_ros.pictures import Picture, as_picture
from vvad_ros.results import Box
from vvad_ros.runtime.networks import Runtime
from vvad_ros.settings import Settings
from vvad_ros.timeline import Timeline

MIN_INTERVAL = 0.022  # seconds; lips say nothing new sooner, so at 60 fps every other image is read
_LOWER_LIP = 0.1j  # in face widths from the upper one


class Mouth(NamedTuple):
    track: Track
    box: Box
    visible: bool  # it is followed, large enough and inside the image


class MouthTracker:
    """Its tracks have readings once `engine` is given a CRNN."""

    def __init__(self, runtime: Runtime, first_id: int = 1) -> None:
        self.engine = runtime.engine()
        weakref.finalize(self, runtime.release, self.engine)
        self.tracker = FaceTracker(self.engine, first_id)
        self._timeline = Timeline()
        self.size = (0, 0)  # of the last image that was read,
        self.time = 0.0  # and its time on the timeline

    def reset(self) -> None:
        self._timeline.reset()

    def update(
        self, image: np.ndarray | Picture, stamp: float, settings: Settings
    ) -> list[Mouth] | None:
        """The mouths in the image; `None` if it came too soon after the last to be read."""
        picture = as_picture(image)
        if not self._timeline.advance(stamp) or picture.size != self.size:
            self.tracker.reset()
        elif self._timeline.now - self.time < MIN_INTERVAL:
            return None
        self.size, self.time = picture.size, self._timeline.now
        (width, height), mouths = self.size, []
        for track in self.tracker.update(picture, self.time, settings):
            box, (upper, axis) = track.box(width, height), track.pose
            lower = upper + axis * _LOWER_LIP
            visible = (
                track.fit is not None
                and abs(axis) >= settings.min_face_width
                and (0 <= upper.real < width and 0 <= upper.imag < height)
                and (0 <= lower.real < width and 0 <= lower.imag < height)
            )
            if box.width and box.height:
                mouths.append(Mouth(track, box, visible))
        return mouths
