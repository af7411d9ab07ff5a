"""From the CRNN's readings of one mouth to speaking, silent or can't tell."""

from vvad_ros.core.clock import MAX_INTERVAL
from vvad_ros.core.hysteresis import Hysteresis
from vvad_ros.settings import Settings

_COVERED, _UNCOVERED, _UNCOVERED_FOR = 0.8, 0.3, 0.05


class MouthStateFilter:
    def __init__(self) -> None:
        self._speech, self._cover = Hysteresis(), Hysteresis()
        self._time = 0.0

    def update(
        self, probability: float, covered: float, time: float, settings: Settings
    ) -> bool | None:
        """Whether it is speaking; `None` while it is covered."""
        if time - self._time > MAX_INTERVAL:  # it was out of sight
            self._speech, self._cover = Hysteresis(), Hysteresis()
        # A reading speaks for the time since the last. Waiting for a second one at a low frame
        # rate would miss whole pauses.
        hold, self._time = settings.min_silence - (time - self._time), time
        if self._cover.update(covered, time, _COVERED, _UNCOVERED, _UNCOVERED_FOR):
            self._speech = Hysteresis()
            return None
        return self._speech.update(
            probability, time, settings.on_threshold, settings.off_threshold, hold
        )
