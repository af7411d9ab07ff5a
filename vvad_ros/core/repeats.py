"""Telling a new image from one that a driver, a frozen camera or a video file shows again."""

from collections import deque
from typing import NamedTuple

from vvad_ros.core.pictures import Picture

_REMEMBERED = 4  # images; a stuck driver can go round its buffers
_GLANCE_ROWS, _DETAIL_SPACING = 3, 4  # no mouth that can be read fits between the detail's rows
_CAREFUL_FOR = 100  # images


class Sample(NamedTuple):
    glance: bytes
    detail: bytes | None


class RepeatFinder:
    """A few rows show that most images are new. Only where those have lately failed to is enough
    kept to prove a repeat, so the first repeat in a long while passes for new."""

    def __init__(self) -> None:
        self._glances, self._details = (deque[bytes](maxlen=_REMEMBERED) for _ in range(2))
        self._careful = 1  # for this many more images

    def sample(self, picture: Picture) -> Sample:
        spacing = picture.size[1] // (_GLANCE_ROWS + 1) + 1
        glance = picture.stored_rows(slice(spacing - 1, None, spacing))
        if self._careful or glance in self._glances:
            return Sample(glance, picture.stored_rows(slice(None, None, _DETAIL_SPACING)))
        return Sample(glance, None)

    def is_repeat(self, sample: Sample) -> bool:
        return sample.detail in self._details

    def add(self, sample: Sample) -> None:
        glance, detail = sample
        self._careful = _CAREFUL_FOR if glance in self._glances else max(self._careful - 1, 0)
        if not self.is_repeat(sample):
            self._glances.append(glance)
            if detail is not None:
                self._details.append(detail)
        if not self._careful and detail is None:
            self._details.clear()
