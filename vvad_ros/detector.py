"""The one pipeline behind the node, the command line and the Python API."""

import dataclasses
from typing import Any

import numpy as np

from vvad_ros.errors import VvadError, first_line
from vvad_ros.faces.mouths import Mouth, MouthTracker
from vvad_ros.models.checkpoint import model_path
from vvad_ros.pictures import Picture
from vvad_ros.regions import parse_regions, region_at
from vvad_ros.results import Face, Speaking
from vvad_ros.runtime.engine import Reader
from vvad_ros.runtime.networks import Runtime, open_runtime, runtime_for
from vvad_ros.settings import Settings
from vvad_ros.verdict import Verdict


class SpeakingDetector:
    """Says who is speaking in one camera's images. Use one for each camera, from one thread.

    `runtime` overrides the one that `settings.device` would choose. Ids count from `first_id`.
    """

    def __init__(
        self, settings: Settings | None = None, runtime: Runtime | None = None, first_id: int = 1
    ) -> None:
        self._settings = settings or Settings()
        self.gpu_fault = ""  #: why it has left the GPU for the CPU, if it has
        self._result = Speaking()
        runtime = runtime or runtime_for(self._settings)
        try:
            self._start(runtime, first_id)
        except RuntimeError as error:
            self._leave_gpu(error, first_id)

    def _start(self, runtime: Runtime, first_id: int) -> None:
        self._runtime = runtime
        self._mouths = MouthTracker(runtime, first_id)
        self._reader: Reader | None = None
        self._use(self._settings.model)

    def _leave_gpu(self, error: RuntimeError, first_id: int) -> None:
        """Torch raises every fault of CUDA as this. Most leave the GPU useless to the process."""
        if self.device == "cpu":
            raise error
        self.gpu_fault = f"the GPU failed, so the CPU took over ({first_line(error)})"
        self._start(open_runtime("cpu", self._settings.threads), first_id)

    @property
    def device(self) -> str:
        """`cpu` or `cuda`."""
        return self._runtime.device

    @property
    def next_id(self) -> int:
        return self._mouths.tracker.next_id

    @property
    def faces_left_out(self) -> int:
        """About how many faces are in view beyond `max_faces`."""
        return self._mouths.tracker.left_out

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
        if "model" in changes:
            try:
                self._use(settings.model)
            except RuntimeError as error:  # such as a GPU with no room for it
                raise VvadError(f"cannot load {settings.model} ({first_line(error)})") from error
        self._settings = settings

    def _use(self, model: str) -> None:
        if (reader := self._runtime.reader(model_path(model))) is not self._reader:
            self._mouths.engine.use(reader)
            self._reader = reader
            self._verdicts: dict[int, Verdict] = {}

    def reset(self) -> None:
        """Forget every face. Their ids are not given out again."""
        self._mouths.reset()

    def update(self, image: np.ndarray | Picture, time: float) -> Speaking:
        """Judge the next image: BGR, BGRA or grey, 8 or 16 bits, taken at `time` seconds.

        The answer rests on this image and earlier ones. The array is not changed or kept.
        """
        try:
            mouths = self._mouths.update(image, time, self._settings)
        except RuntimeError as error:
            self._leave_gpu(error, self.next_id)
            return self.update(image, time)
        if mouths is not None:
            known = self._verdicts
            self._verdicts = {m.track.id: known.get(m.track.id) or Verdict() for m in mouths}
            self._result = Speaking(tuple(map(self._face, mouths)), self._mouths.size)
        return self._result

    def _face(self, mouth: Mouth) -> Face:
        (track, box, visible), settings = mouth, self._settings
        regions = parse_regions(settings.regions)
        region = region_at(regions, box.centre(*self._mouths.size)) if regions else ""
        if visible and track.reading:
            probability, opening, covered = track.reading
            verdict = self._verdicts[track.id]
            speaking = verdict.update(probability, covered, self._mouths.time, settings)
            if speaking is not None:
                return Face(track.id, speaking, probability, True, box, opening, region)
        return Face(track.id, False, 0.0, False, box, region=region)
