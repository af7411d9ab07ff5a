"""Cutting labelled mouths with the tracker that runs live."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vvad_ros.core.clock import MAX_INTERVAL
from vvad_ros.core.log import log
from vvad_ros.core.sampling import Size, cut_grey
from vvad_ros.core.spans import Span, stretches, within
from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.crop_store import STORED_MOUTH, CropStore, Footage, scratch_crops
from vvad_ros.errors import VvadError
from vvad_ros.faces.mesh import MeshFit, fit_meshes
from vvad_ros.faces.tracker import FaceTracker, TrackedFace
from vvad_ros.offline.fingerprint import recording_fingerprint
from vvad_ros.runtime.base import Runtime
from vvad_ros.settings import Settings

_SHORTEST_RUN, _LONGEST_RUN = 12, 750  # frames


@dataclass
class _Faces:
    """What is known of a recording's tracks, by id."""

    areas: Counter[int] = field(default_factory=Counter)
    company: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    speakers: dict[Span, int | None] = field(default_factory=dict)  # of spans that have a place

    def main(self) -> set[int]:
        """The face that fills the most of the recording, and whoever is there in its absence."""
        chosen: set[int] = set()
        for face, _ in self.areas.most_common():
            if not self.company[face] & chosen:
                chosen.add(face)
        return chosen


class CropCutter:
    """Whose the labels are is known only at a recording's end, so its mouths wait in `scratch`."""

    def __init__(self, runtime: Runtime, scratch: Path) -> None:
        self._engine, self._scratch = runtime.engine(), scratch

    def cut(self, clips: Sequence[Clip], store: CropStore) -> None:
        people = {name: number for number, name in enumerate(sorted({c.person for c in clips}))}
        for clip in tqdm(clips, "Cutting mouths", unit="clip", disable=None):
            try:
                self._add(clip, people[clip.person], store)
            except VvadError as error:
                log.warning(f"left out {error}")
        if not store.runs:
            raise VvadError("no mouth could be followed in any clip: check them with `vvad run`")

    def _add(self, clip: Clip, person: int, store: CropStore) -> None:
        before, recording = len(store.runs), recording_fingerprint(clip.path)
        with scratch_crops(self._scratch, store.crop) as tracks:
            for footage in _labelled(clip, tracks, self._follow(clip, tracks)):
                store.append(footage, person, recording)
        if len(store.runs) == before:
            raise VvadError(f"{clip.path}: no mouth could be followed where it is labelled")

    def _follow(self, clip: Clip, tracks: CropStore) -> _Faces:
        """Store every track's runs, with its id in place of a person."""
        faces, settings = _Faces(), Settings()
        waiting = sorted(clip.places, key=sum, reverse=True)
        runs: dict[int, list[tuple[np.ndarray, float, bool, np.ndarray]]] = {}
        tracker = FaceTracker(self._engine)
        for frame in clip.frames():
            mouths = tracker.update(frame.picture, frame.time, settings)
            if mouths is None:
                continue
            while waiting and sum(waiting[-1]) / 2 <= frame.time:
                span = waiting.pop()
                faces.speakers[span] = _face_at(clip.places[span], mouths, tracker.size)
            for key, run in list(runs.items()):
                if len(run) == _LONGEST_RUN or not 0 < frame.time - run[-1][1] <= MAX_INTERVAL:
                    tracks.append(Footage(*map(np.array, zip(*runs.pop(key), strict=True))), key)
            visible = [mouth for mouth in mouths if mouth.visible]
            fits: list[MeshFit | None] = [None] * len(visible)
            if tracks.crop == STORED_MOUTH:  # the lips of a fit in every frame teach our own trunk
                self._engine.set_image(frame.picture)
                fits = fit_meshes(self._engine, [mouth.track.search for mouth in visible])
            for (track, box, _), fit in zip(visible, fits, strict=True):
                lips = np.array(fit.lips if fit and fit.sure else [np.nan] * 4, np.float32)
                crop = cut_grey(
                    frame.picture, track.pose.place(tracks.crop.place), tracks.crop.size
                )
                runs.setdefault(track.id, []).append((crop, frame.time, False, lips))
                faces.areas[track.id] += box.width * box.height
                faces.company[track.id].update(mouth.track.id for mouth in visible)
        for key, run in runs.items():
            tracks.append(Footage(*map(np.array, zip(*run, strict=True))), key)
        return faces


def _face_at(place: tuple[float, float], mouths: list[TrackedFace], size: Size) -> int | None:
    point = complex(place[0] * size[0], place[1] * size[1])
    gaps = {m.track.id: abs(complex(*m.box.centre(1, 1)) - point) / m.box.width for m in mouths}
    return min((key for key in gaps if gaps[key] < 1), key=gaps.__getitem__, default=None)


def _labelled(clip: Clip, tracks: CropStore, faces: _Faces) -> Iterator[Footage]:
    """Where speech has places, silence is every face's. Otherwise all is about the main face."""
    main = faces.main()
    for first, length, face in tracks.runs:
        if face not in main and not clip.places:
            continue
        footage = tracks.read(first, length)
        theirs = [
            span
            for span in clip.speech
            if (faces.speakers.get(span) == face if span in clip.places else face in main)
        ]
        speaking = within(theirs, footage.time)
        known = (speaking | ~clip.speaking_at(footage.time)) & ~within(clip.unsure, footage.time)
        for start, stop in stretches(known):
            if stop - start >= _SHORTEST_RUN:
                yield Footage(*(part[start:stop] for part in footage._replace(speaking=speaking)))
