"""From who is speaking in each frame to the starts and ends of turns."""

from dataclasses import dataclass

from vvad_ros.results import Turn
from vvad_ros.settings import FusionSettings

_MAX_BACKDATING = 1.0  # seconds by which a voice may have begun before its face is sure


@dataclass
class _Speech:
    began: float
    last: float
    total: float = 0.0
    announced: bool = False


class TurnTracker:
    def __init__(self) -> None:
        self._speech: dict[int, _Speech] = {}
        self._lateness = 0.0

    @property
    def idle(self) -> bool:
        return not self._speech

    def update(
        self,
        time: float,
        elapsed: float,
        speakers: dict[int, float],
        settings: FusionSettings,
        offset: float = 0.0,
    ) -> list[Turn]:
        """`speakers` maps each who speaks now to when the voice that is heard began.

        If the sound's stamps are early by `offset`, or late, a turn is widened to cover them too.
        """
        turns, before = [], settings.turn_margin + max(offset, 0)
        self._lateness = max(-offset, 0)
        for speaker, voice_began in speakers.items():
            began = voice_began if 0 <= time - voice_began <= _MAX_BACKDATING else time
            speech = self._speech.setdefault(speaker, _Speech(began - before, time))
            speech.last, speech.total = max(speech.last, time), speech.total + elapsed
            if not speech.announced and speech.total >= settings.min_turn:
                speech.announced = True
                turns.append(Turn(speaker, speech.began, None))
        paused = [key for key, s in self._speech.items() if time - s.last > settings.turn_pause]
        return self._end(paused, settings) + turns

    def finish(self, settings: FusionSettings) -> list[Turn]:
        """End every open turn."""
        return self._end(list(self._speech), settings)

    def _end(self, speakers: list[int], settings: FusionSettings) -> list[Turn]:
        margin = min(settings.turn_margin + self._lateness, settings.turn_pause)
        ended = {speaker: self._speech.pop(speaker) for speaker in speakers}
        return [Turn(key, s.began, s.last + margin) for key, s in ended.items() if s.announced]
