"""The one pipeline behind the node, the command line and the Python API."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.errors import VvadError
from vvad_ros.faces.mouths import MAX_INTERVAL, Mouth, MouthTracker
from vvad_ros.faces.patch import mouth_crop
from vvad_ros.hysteresis import Hysteresis
from vvad_ros.models.checkpoint import describe_checkpoint, model_path
from vvad_ros.regions import parse_regions, region_at
from vvad_ros.results import Face, Speaking
from vvad_ros.runtime.networks import Runtime, open_runtime
from vvad_ros.settings import Settings


class _Reading(NamedTuple):
    probability: float
    opening: float


@dataclass
class _Memory:
    """What is remembered of one mouth between images."""

    crop: np.ndarray
    time: float
    state: np.ndarray
    hysteresis: Hysteresis = field(default_factory=Hysteresis)


class SpeakingDetector:
    """Says who is speaking in one camera's images. Use one for each camera, from one thread.

    `runtime` overrides the one that `settings.device` would choose. Ids count from `first_id`.
    """

    def __init__(
        self, settings: Settings | None = None, runtime: Runtime | None = None, first_id: int = 1
    ) -> None:
        self._settings = settings or Settings()
        checkpoint = model_path(self._settings.model)
        description = describe_checkpoint(checkpoint)  # a wrong path fails before a GPU starts
        runtime = runtime or open_runtime(self._settings.device, self._settings.threads)
        self.device = runtime.device  #: `cpu` or `cuda`
        self._mouths = MouthTracker(runtime, first_id)
        self._crnn = runtime.crnn(checkpoint)
        self._state_size = description["architecture"]["state_size"]
        self._memories: dict[int, _Memory] = {}
        self._result = Speaking()

    @property
    def settings(self) -> Settings:
        return self._settings

    def adjust(self, **changes: Any) -> None:
        """Change live settings, such as the thresholds, and keep every track."""
        for name, declared in Settings.options().items():
            if name in changes and not declared.live:
                raise VvadError(f"{name} is fixed once a detector exists: make a new detector")
        self._settings = dataclasses.replace(self._settings, **changes)

    def reset(self) -> None:
        """Forget every face. Their ids are not given out again."""
        self._mouths.reset()
        self._memories = {}

    def update(self, image: np.ndarray, time: float) -> Speaking:
        """Judge the next image: BGR, BGRA or grey, 8 or 16 bits, taken at `time` seconds.

        The answer rests on this image and earlier ones. The array is not changed or kept.
        """
        mouths = self._mouths.update(image, time, self._settings)
        if mouths is not None:
            now = self._mouths.time
            readings = self._step(mouths, now)
            faces = tuple(self._face(m, readings.get(m.track.id), now) for m in mouths)
            self._result = Speaking(faces, (image.shape[1], image.shape[0]))
        return self._result

    def _step(self, mouths: list[Mouth], now: float) -> dict[int, _Reading]:
        """One step of the CRNN, in one batch, for each mouth that has an earlier crop."""
        crops = {m.track.id: mouth_crop(m.track.patch) for m in mouths if m.visible}
        self._memories = {
            m.track.id: memory
            for m in mouths
            if (memory := self._memories.get(m.track.id)) and now - memory.time <= MAX_INTERVAL
        }
        ready = {key: self._memories[key] for key in crops if key in self._memories}
        for key in crops.keys() - ready.keys():
            self._memories[key] = _Memory(crops[key], now, np.zeros(self._state_size, np.float32))
        if not ready:
            return {}
        probabilities, openings, states = self._crnn(
            np.array([(memory.crop, crops[key]) for key, memory in ready.items()]),
            np.array([now - memory.time for memory in ready.values()], np.float32),
            np.array([memory.state for memory in ready.values()]),
        )
        for (key, memory), state in zip(ready.items(), states, strict=True):
            memory.crop, memory.time, memory.state = crops[key], now, state
        return dict(
            zip(ready, map(_Reading, probabilities.tolist(), openings.tolist()), strict=True)
        )

    def _face(self, mouth: Mouth, reading: _Reading | None, now: float) -> Face:
        key, region = mouth.track.id, region_at(parse_regions(self._settings.regions), mouth.centre)
        if reading is None:
            return Face(key, False, 0.0, False, mouth.box, region=region)
        probability, opening = reading
        settings = self._settings
        speaking = self._memories[key].hysteresis.update(
            probability, now, settings.on_threshold, settings.off_threshold, settings.min_silence
        )
        return Face(key, speaking, probability, True, mouth.box, opening, region)
