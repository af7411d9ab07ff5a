"""The one pipeline behind the node, the command line and the Python API."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vvad_ros.errors import VvadError
from vvad_ros.faces.mouths import MAX_INTERVAL, Mouth, MouthTracker
from vvad_ros.faces.patch import mouth_crop
from vvad_ros.models.checkpoint import describe_checkpoint, model_path
from vvad_ros.regions import parse_regions, region_at
from vvad_ros.results import Face, Speaking
from vvad_ros.runtime.networks import Runtime, open_runtime
from vvad_ros.settings import Settings
from vvad_ros.verdict import Verdict


class _Reading(NamedTuple):
    probability: float
    opening: float
    covered: float


@dataclass
class _Memory:
    """What is remembered of one mouth between images."""

    crop: np.ndarray
    time: float
    state: np.ndarray
    verdict: Verdict = field(default_factory=Verdict)


class SpeakingDetector:
    """Says who is speaking in one camera's images. Use one for each camera, from one thread.

    `runtime` overrides the one that `settings.device` would choose. Ids count from `first_id`.
    """

    def __init__(
        self, settings: Settings | None = None, runtime: Runtime | None = None, first_id: int = 1
    ) -> None:
        self._settings = settings or Settings()
        describe_checkpoint(model_path(self._settings.model))  # it fails before a GPU starts
        self._runtime = runtime or open_runtime(self._settings.device, self._settings.threads)
        self.device = self._runtime.device  #: `cpu` or `cuda`
        self._mouths = MouthTracker(self._runtime, first_id)
        self._crnn = self._runtime.crnn(model_path(self._settings.model))
        self._memories: dict[int, _Memory] = {}
        self._result = Speaking()

    @property
    def settings(self) -> Settings:
        return self._settings

    def adjust(self, **changes: Any) -> None:
        """Change live settings, such as the thresholds or the model, and keep every track.

        If any change is refused, none is made.
        """
        for name, declared in Settings.options().items():
            if name in changes and not declared.live:
                raise VvadError(f"{name} is fixed once a detector exists: make a new detector")
        settings = dataclasses.replace(self._settings, **changes)
        crnn = self._runtime.crnn(model_path(settings.model)) if "model" in changes else self._crnn
        if crnn is not self._crnn:
            self._crnn, self._memories = crnn, {}
        self._settings = settings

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
            blank = np.zeros(self._crnn.state_size, np.float32)
            self._memories[key] = _Memory(crops[key], now, blank)
        if not ready:
            return {}
        *readings, states = self._crnn.step(
            np.array([(memory.crop, crops[key]) for key, memory in ready.items()]),
            np.array([now - memory.time for memory in ready.values()], np.float32),
            np.array([memory.state for memory in ready.values()]),
        )
        for (key, memory), state in zip(ready.items(), states, strict=True):
            memory.crop, memory.time, memory.state = crops[key], now, state
        return dict(zip(ready, map(_Reading, *(r.tolist() for r in readings)), strict=True))

    def _face(self, mouth: Mouth, reading: _Reading | None, now: float) -> Face:
        key, region = mouth.track.id, region_at(parse_regions(self._settings.regions), mouth.centre)
        if reading:
            probability, opening, covered = reading
            speaking = self._memories[key].verdict.update(probability, covered, now, self._settings)
            if speaking is not None:
                return Face(key, speaking, probability, True, mouth.box, opening, region)
        return Face(key, False, 0.0, False, mouth.box, region=region)
