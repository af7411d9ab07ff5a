"""Cutting a corpus's mouths with the tracker that runs live."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from vvad_ros.errors import VvadError
from vvad_ros.faces.mesh import fit_meshes
from vvad_ros.faces.mouths import MAX_INTERVAL, MouthTracker
from vvad_ros.faces.patch import mouth_crop
from vvad_ros.media.inputs import open_source
from vvad_ros.runtime.networks import Runtime
from vvad_ros.settings import Settings
from vvad_ros.training.corpus import Clip
from vvad_ros.training.crops import STORED_SIDE, CropSet

_SHORTEST_RUN = 12  # frames


class _Sample(NamedTuple):
    crop: np.ndarray
    time: float
    lips: np.ndarray
    area: int


class CropCutter:
    def __init__(self, runtime: Runtime) -> None:
        self._mouths = MouthTracker(runtime)
        self._mesh = runtime.face("mesh")

    def cut(self, clips: Sequence[Clip]) -> CropSet:
        people = sorted({clip.person for clip in clips})
        runs = []
        for clip in tqdm(clips, "Cutting mouths", unit="clip", disable=None):
            found = list(self.runs(clip, people.index(clip.person)))
            if not found:
                tqdm.write(f"{clip.path}: no mouth could be followed; left out", sys.stderr)
            runs += found
        if not runs:
            raise VvadError("no mouth could be followed in any clip: check them with `vvad run`")
        return CropSet.join(runs)

    def runs(self, clip: Clip, person: int) -> Iterator[CropSet]:
        samples = self._main_face(clip)
        times = np.array([sample.time for sample in samples], np.float32)
        steps = np.diff(times)
        breaks = np.flatnonzero((steps <= 0) | (steps > MAX_INTERVAL)) + 1
        for part in np.split(np.arange(len(times)), breaks):
            if len(part) >= _SHORTEST_RUN:
                yield CropSet(
                    crops=np.array([samples[index].crop for index in part]),
                    time=times[part],
                    speaking=clip.speaking_at(times[part]),
                    lips=np.array([samples[index].lips for index in part], np.float32),
                    run=np.zeros(len(part), np.int32),
                    person=np.full(len(part), person, np.int32),
                )

    def _main_face(self, clip: Clip) -> list[_Sample]:
        """The labels are about the face that fills the most of the clip."""
        settings = Settings()
        tracks = defaultdict(list)
        self._mouths.reset()
        for frame in open_source(str(clip.path)):
            for track, box, _, visible in (
                self._mouths.update(frame.image, frame.time, settings) or []
            ):
                if visible:
                    # Only training fits the mesh on every frame: its lips teach the trunk.
                    (fit,) = fit_meshes(self._mesh, frame.image, [track.search])
                    lips = fit.lips if fit and fit.sure else np.full(4, np.nan)
                    crop = mouth_crop(track.patch, STORED_SIDE).copy()
                    tracks[track.id].append(_Sample(crop, frame.time, lips, box.width * box.height))
        return max(tracks.values(), key=lambda samples: sum(s.area for s in samples), default=[])
