"""Keeping one track, with one id, for each face in view."""

import itertools

import numpy as np

from vvad_ros.faces.finder import FaceFinder, Sighting
from vvad_ros.faces.geometry import separation
from vvad_ros.faces.mesh import Fit, fit_meshes
from vvad_ros.faces.track import Track
from vvad_ros.runtime.networks import Runtime
from vvad_ros.settings import Settings

_SAME_FACE = 0.4  # two mouths closer than this many face widths are one
_SAME_SQUARE = 0.3  # the same, for the larger squares around faces
_SAME_PLACE = 1.0  # a face found this near a lost one takes over its id


class FaceTracker:
    """The detectors start tracks and the mesh keeps them in place. Ids are never reused."""

    def __init__(self, runtime: Runtime, first_id: int = 1) -> None:
        self._finder = FaceFinder(runtime.face("short_range"), runtime.face("full_range"))
        self._mesh = runtime.face("mesh")
        self._ids = itertools.count(first_id)
        self._tracks: list[Track] = []
        self._time = 0.0

    def reset(self) -> None:
        self._finder.reset()
        self._tracks = []

    def update(self, image: np.ndarray, time: float, settings: Settings) -> list[Track]:
        """Advance to the next image, of the same size as the last. Tracks come in order of id."""
        for track in self._tracks:
            track.follow(image)
        due = [track for track in self._tracks if track.due(time)]
        fits = fit_meshes(self._mesh, image, [track.search for track in due])
        for track, fit in zip(due, fits, strict=True):
            track.anchor(fit, time)
        self._tracks = [t for t in self._tracks if not t.stale(time, settings.forget_after)]
        self._search(image, time, settings.max_faces)
        for track in self._tracks:
            track.settle(image, time - self._time)
        self._time = time
        self._prune(settings.max_faces)
        return list(self._tracks)

    def _search(self, image: np.ndarray, time: float, max_faces: int) -> None:
        new = []
        for sighting in self._finder.update(image, time):
            for track in self._tracks:
                if track.fit and separation(sighting.search, track.search) < _SAME_SQUARE:
                    track.seen_at = time
                    break
            else:
                new.append(sighting)
        new = sorted(new, key=lambda sighting: -abs(sighting.pose.axis))[:max_faces]
        rough = fit_meshes(self._mesh, image, [sighting.search for sighting in new])
        # A second pass, centred by the first, starts the crop where it will stay.
        fine = iter(fit_meshes(self._mesh, image, [f.pose.place(f.search) for f in rough if f]))
        for sighting, fit in zip(new, rough, strict=True):
            self._admit(sighting, (next(fine) or fit) if fit else None, time)

    def _admit(self, sighting: Sighting, fit: Fit | None, time: float) -> None:
        gaps = {track: separation(track.pose, (fit or sighting).pose) for track in self._tracks}
        if any(track.fit and gap < _SAME_FACE for track, gap in gaps.items()):
            return
        if lost := [track for track, gap in gaps.items() if not track.fit and gap < _SAME_PLACE]:
            track = min(lost, key=gaps.__getitem__)
            track.sight(sighting, time)
        elif sighting.sure or (fit and fit.sure):
            track = Track(next(self._ids), sighting, time)
            self._tracks.append(track)
        else:
            return
        track.anchor(fit, time)

    def _prune(self, max_faces: int) -> None:
        """Drop the younger of two tracks on one face, and the smallest faces beyond the cap."""
        kept: list[Track] = []
        for track in sorted(self._tracks, key=lambda track: (not track.fit, track.id)):
            if not track.fit or all(separation(track.pose, k.pose) > _SAME_FACE for k in kept):
                kept.append(track)
        kept.sort(key=lambda track: (not track.fit, -abs(track.pose.axis)))
        self._tracks = sorted(kept[:max_faces], key=lambda track: track.id)
