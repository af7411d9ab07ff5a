"""The one pipeline behind the node, the command line and the Python API."""

import dataclasses
import logging
from typing import Any

import numpy as np

from vvad_ros.errors import GpuError, VvadError
from vvad_ros.faces.mouths import Mouth, MouthTracker
from vvad_ros.models.checkpoint import model_path
from vvad_ros.pictures import Picture
from vvad_ros.regions import parse_regions, region_at
from vvad_ros.results import Face, Speaking
from vvad_ros.runtime.engine import Reader
from vvad_ros.runtime.faults import NotFinite, device_fault
from vvad_ros.runtime.networks import Runtime, runtime_for
from vvad_ros.settings import Settings
from vvad_ros.verdict import Verdict

_log = logging.getLogger(__name__)


class SpeakingDetector:
    """Says who is speaking in one camera's images. Use one for each camera, from one thread.

    `runtime` overrides the one that `settings.device` would choose. Ids count from `first_id`.
    A GPU must pass a self-check first, and the CPU takes over from one that fails.
    """

    def __init__(
        self, settings: Settings | None = None, runtime: Runtime | None = None, first_id: int = 1
    ) -> None:
        self._settings = settings or Settings()
        self.gpu_fault = ""  #: why it has left the GPU for the CPU, if it has
        self._result = Speaking()
        self._runtime = runtime or runtime_for(self._settings)
        try:
            if cause := self._runtime.fault or self._self_check(self._settings.model):
                self._leave_gpu(cause, first_id)
            else:
                self._start(first_id)
        except RuntimeError as error:
            self._leave_gpu(self._gpu_cause(error), first_id)

    def _start(self, first_id: int) -> None:
        self._mouths = MouthTracker(self._runtime, first_id)
        self._reader: Reader | None = None
        self._use(self._settings.model)

    def _self_check(self, model: str) -> str:
        if self.device == "cpu":
            return ""
        from vvad_ros.selfcheck.agreement import self_check

        return self_check(self._runtime, model_path(model))

    def _gpu_cause(self, error: Exception) -> str:
        """Raises the error again unless it is the GPU's."""
        if self.device == "cpu" or not (cause := device_fault(error)):
            raise error
        return cause

    def _leave_gpu(self, cause: str, first_id: int) -> None:
        """For good, since most faults leave the GPU useless to the process."""
        is_news = not self._runtime.fault
        self._runtime.fail(cause)
        if self._settings.device == "cuda":
            raise GpuError(
                f"device is cuda, but the GPU failed ({cause}): check it with `vvad doctor`, "
                "or set device to cpu or auto"
            )
        self.gpu_fault = f"the GPU failed, so the CPU took over ({cause})"
        if is_news:
            _log.warning(self.gpu_fault)
        self._runtime = self._runtime.cpu
        self._start(first_id)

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
        if "model" not in changes:
            self._settings = settings
            return
        if cause := self._runtime.fault or self._self_check(settings.model):
            raise VvadError(
                f"the GPU failed with {settings.model} ({cause}): start with device set to cpu"
            )
        try:
            self._use(settings.model)
        except RuntimeError as error:
            cause = self._gpu_cause(error)
        self._settings = settings
        if cause:
            self._leave_gpu(cause, self.next_id)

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
        if self._runtime.fault:  # in another detector that shares it
            self._leave_gpu(self._runtime.fault, self.next_id)
        try:
            mouths = self._mouths.update(image, time, self._settings)
        except (RuntimeError, NotFinite) as error:
            self.reset()  # the frame was left half done, and a NaN would stay in a face's state
            self._leave_gpu(self._gpu_cause(error), self.next_id)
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
