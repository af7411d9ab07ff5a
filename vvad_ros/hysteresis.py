"""From a probability that wavers to a flag that does not."""

from vvad_ros.settings import Settings


class Hysteresis:
    def __init__(self) -> None:
        self._speaking = False
        self._low_since: float | None = None

    def update(self, probability: float, time: float, settings: Settings) -> bool:
        if probability >= settings.off_threshold:
            self._low_since = None
            self._speaking |= probability >= settings.on_threshold
        else:
            if self._low_since is None:
                self._low_since = time
            self._speaking &= time - self._low_since < settings.min_silence
        return self._speaking
