"""Who is speaking in one camera's images. The node, the commands and the API all run this."""

import dataclasses
from typing import Any

import numpy as np

from vvad_ros.core.geometry import parse_regions, region_at
from vvad_ros.core.log import log
from vvad_ros.core.pictures import Picture
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.faces.mouth_state import MouthStateFilter
from vvad_ros.faces.self_check import self_check
from vvad_ros.faces.tracker import FaceTracker, TrackedFace
from vvad_ros.models.checkpoint import model_path
from vvad_ros.results import Face, Speaking
from vvad_ros.runtime.base import Runtime
from vvad_ros.runtime.device import runtime_for
from vvad_ros.runtime.faults import NotFinite, device_fault
from vvad_ros.settings import Settings

FROZEN = "the camera is frozen: it sends the same picture again and again"

_FROZEN_AFTER = 1.0  # seconds; a shorter hiccup is can't tell, but no fault worth a warning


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
        self._filters: dict[int, MouthStateFilter] = {}
        self._runtime = runtime or runtime_for(self._settings)
        try:
            if cause := self_check(self._runtime, model_path(self._settings.model)):
                self._leave_gpu(cause, first_id)
            else:
                self._start(first_id)
        except RuntimeError as error:
            self._leave_gpu(self._gpu_cause(error), first_id)

    @property
    def device(self) -> str:
        """`cpu` or `cuda`."""
        return self._runtime.device

    @property
    def next_id(self) -> int:
        return self._tracker.next_id

    @property
    def faces_left_out(self) -> int:
        """About how many faces are in view beyond `max_faces`."""
        return self._tracker.left_out

    @property
    def frozen(self) -> bool:
        """The camera has sent the same picture for over a second."""
        return self._tracker.still_for > _FROZEN_AFTER

    @property
    def settings(self) -> Settings:
        return self._settings

    def adjust(self, **changes: Any) -> None:
        """Change live settings, such as the thresholds or the model, and keep every track.

        If any change is refused, none is made.
        """
        options = Settings.options()
        for name in changes:
            if name not in options:
                raise VvadError(f"there is no setting {name}: choose from {', '.join(options)}")
            if not options[name].live:
                raise VvadError(f"{name} is fixed once a detector exists: make a new detector")
        settings = dataclasses.replace(self._settings, **changes)
        if "model" not in changes:
            self._settings = settings
            return
        if cause := self_check(self._runtime, model_path(settings.model)):
            raise VvadError(
                f"the GPU failed with {settings.model} ({cause}): start with device set to cpu"
            )
        try:
            self._set_model(settings.model)
        except RuntimeError as error:
            cause = self._gpu_cause(error)
        self._settings = settings
        if cause:
            self._leave_gpu(cause, self.next_id)

    def reset(self) -> None:
        """Forget every face. Their ids are not given out again."""
        self._tracker.reset()

    def update(self, image: np.ndarray | Picture, time: float) -> Speaking:
        """Judge the next image: BGR, BGRA or grey, 8 or 16 bits, taken at `time` seconds.

        The answer rests on this image and earlier ones. The array is not changed or kept.
        """
        if self._runtime.fault:  # in another detector that shares it
            self._leave_gpu(self._runtime.fault, self.next_id)
        try:
            faces = self._tracker.update(image, time, self._settings)
        except (RuntimeError, NotFinite) as error:
            self.reset()  # the frame was left half done, and a NaN would stay in a face's state
            self._leave_gpu(self._gpu_cause(error), self.next_id)
            return self.update(image, time)
        if faces is not None:
            ids, known = (face.track.id for face in faces), self._filters
            self._filters = {key: known.get(key) or MouthStateFilter() for key in ids}
            self._result = Speaking(tuple(map(self._update_face, faces)), self._tracker.size)
        return self._result

    def _update_face(self, face: TrackedFace) -> Face:
        (track, box, visible), settings = face, self._settings
        regions = parse_regions(settings.regions)
        region = region_at(regions, box.centre(*self._tracker.size)) if regions else ""
        if visible and track.reading:
            probability, opening, covered, lips = track.reading
            state = self._filters[track.id]
            speaking = state.update(probability, covered, self._tracker.time, settings)
            if speaking is not None:
                return Face(track.id, speaking, probability, True, box, opening, region, lips)
        return Face(track.id, False, 0.0, False, box, region=region)

    def _set_model(self, name: str) -> None:
        if (model := self._runtime.load_model(model_path(name))) is not self._engine.model:
            self._engine.set_model(model)
            self._filters = {}

    def _start(self, first_id: int) -> None:
        self._engine = self._runtime.engine(owner=self)
        self._tracker = FaceTracker(self._engine, first_id)
        self._set_model(self._settings.model)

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
            log.warning(self.gpu_fault)
        self._runtime = self._runtime.cpu
        self._start(first_id)
