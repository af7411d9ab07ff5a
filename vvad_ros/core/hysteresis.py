"""From a probability that wavers to a flag that does not."""


class Hysteresis:
    def __init__(self) -> None:
        self._flag = False
        self._low_since: float | None = None

    def update(self, probability: float, time: float, on: float, off: float, hold: float) -> bool:
        """True from `on` upward, until the probability has been below `off` for `hold` seconds."""
        if probability >= off:
            self._low_since = None
            self._flag |= probability >= on
        else:
            if self._low_since is None:
                self._low_since = time
            self._flag &= time - self._low_since < hold
        return self._flag
