"""The order of a frame's work: the detectors start tracks, flow moves them, the mesh anchors them.

Routine looks and fits run beside the frames, and are always applied at the next one, so that a
replay gives the same answers at any speed. Only a new or slipped face is fitted at once.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vvad_ros.faces.finder import FaceFinder, Sighting
from vvad_ros.faces.geometry import Pose
from vvad_ros.faces.mesh import Fit, fit_meshes, start_fitting
from vvad_ros.faces.roster import Roster
from vvad_ros.faces.sampling import halvings_for
from vvad_ros.faces.step import Orders
from vvad_ros.faces.track import Reading, Track
from vvad_ros.faces.views import View
from vvad_ros.pictures import Picture
from vvad_ros.runtime.engine import SLOTS, Engine
from vvad_ros.runtime.faults import check_finite
from vvad_ros.settings import Settings

MAX_INTERVAL = 0.26  # seconds; across a longer gap, the lips' motion cannot be read

_FITS_A_SECOND = 8  # shared by all faces, the neediest first,
_FITS_A_FACE = 1  # but at least this many for each
_DETAIL = 96  # pixels a face; what the mesh is shown, and more than a patch holds


class _Survey(NamedTuple):
    """The work that was started on one image, for the next to collect."""

    tracks: list[Track]
    fits: Callable[[], list[Fit | None]]
    sightings: Callable[[], list[Sighting]]


class FaceTracker:
    def __init__(self, engine: Engine, first_id: int = 1) -> None:
        self._engine, self._finder, self._roster = engine, FaceFinder(), Roster(first_id)
        self.reset()

    def reset(self) -> None:
        self._finder.reset()
        self._roster.clear()
        self._survey = _Survey([], list, list)
        self._time, self._allowance = -math.inf, 0.0

    @property
    def next_id(self) -> int:
        return self._roster.next_id

    @property
    def left_out(self) -> int:
        """How many faces were lately seen and not followed, for lack of room."""
        return self._roster.left_out(self._time)

    def update(self, picture: Picture, time: float, settings: Settings) -> list[Track]:
        """Advance to the next image, of the same size as the last. Tracks come in order of id."""
        roster, first, elapsed = self._roster, self._time < 0, time - self._time
        refitted, strangers = self._survey.tracks, self._collect(settings)
        view, due = self._plan(picture, time, settings), self._due(time, elapsed)
        detail = 0 if strangers or first else self._halvings(view)
        picture.prepare(detail, colour=bool(strangers or view or due))
        self._engine.show(picture)
        self._time = time
        if first:  # so that even one image gets an answer
            sightings = self._look(view, picture)()
            strangers, view = roster.strangers(sightings, time, settings.max_faces), None

        slipped = self._step([track for track in roster.tracks if track.fit], elapsed, follow=True)
        slipped += [track for track in roster.tracks if not track.fit and track.urgency(time) >= 1]
        if slipped or strangers or refitted or len(roster.tracks) > settings.max_faces:
            self._mend(slipped, strangers, elapsed, settings)
        roster.expire(time - settings.forget_after)

        due = [track for track in due if track in roster.tracks and track not in slipped]
        fits = start_fitting(self._engine, [track.search for track in due])
        self._survey = _Survey(due, fits, self._look(view, picture))
        self._engine.show(None)
        return roster.tracks

    def _collect(self, settings: Settings) -> list[Sighting]:
        """Apply the last image's survey, and return the faces that it saw for the first time."""
        survey = self._survey
        for track, fit in zip(survey.tracks, survey.fits(), strict=True):
            track.anchor(fit, self._time)
        sightings = survey.sightings()
        return sightings and self._roster.strangers(sightings, self._time, settings.max_faces)

    def _plan(self, picture: Picture, time: float, settings: Settings) -> View | None:
        sure = [track.sure for track in self._roster.tracks]
        smallest = 0 if self.left_out else self._roster.smallest_wanted(settings.max_faces)
        return self._finder.plan(picture.size, time, time - self._time, sure, smallest)

    def _look(self, view: View | None, picture: Picture) -> Callable[[], list[Sighting]]:
        if not view:
            return list
        tracks = self._roster.tracks
        known = [track.search for track in tracks] if all(t.sure for t in tracks) else []
        return self._finder.start(self._engine, view, picture, known, self._time)

    def _due(self, time: float, elapsed: float) -> list[Track]:
        """The tracks to give a routine fit."""
        tracks = self._roster.tracks
        earned = min(elapsed, MAX_INTERVAL) * max(_FITS_A_SECOND, _FITS_A_FACE * len(tracks))
        self._allowance = min(self._allowance, 1) + earned
        if self._allowance < 1:
            return []
        urgent = {t: urgency for t in tracks if t.fit and (urgency := t.urgency(time)) >= 1}
        due = sorted(urgent, key=urgent.__getitem__, reverse=True)[: int(self._allowance)]
        self._allowance -= len(due)
        return due

    def _halvings(self, view: View | None) -> int:
        """How much of the image's resolution this frame has no use for."""
        steps = [abs(track.pose.axis) / _DETAIL for track in self._roster.tracks]
        return halvings_for(min([*steps, view.step if view else 2**16]))

    def _mend(
        self, slipped: list[Track], strangers: list[Sighting], elapsed: float, settings: Settings
    ) -> None:
        roster, engine = self._roster, self._engine
        for track, fit in zip(
            slipped, fit_meshes(engine, [t.search for t in slipped]), strict=True
        ):
            track.anchor(fit, self._time)
        rough = fit_meshes(engine, [sighting.search for sighting in strangers])
        # A second pass, centred by the first, starts the crop where it will stay.
        fine = iter(fit_meshes(engine, [fit.pose.place(fit.search) for fit in rough if fit]))
        for sighting, fit in zip(strangers, rough, strict=True):
            roster.admit(sighting, (next(fine) or fit) if fit else None, self._time)
        roster.prune(settings.max_faces)
        uncut = [track for track in roster.tracks if track.fit and track.cut_at < self._time]
        for track in uncut:
            track.slot = track.slot or min(
                set(range(SLOTS)) - {0, *(t.slot for t in roster.tracks)}
            )
        self._step(uncut, elapsed, follow=False)

    def _step(self, tracks: list[Track], elapsed: float, follow: bool) -> list[Track]:
        """Move, cut and read `tracks`. Returns those that the flow lost."""
        if not tracks:
            return []
        intervals = [self._time - track.cut_at for track in tracks]
        poses, rigid = zip(*[track.order(elapsed, follow) for track in tracks], strict=True)
        orders = Orders(
            np.array([track.slot for track in tracks]),
            np.array(poses),
            np.array(rigid),
            np.array([[min(interval, MAX_INTERVAL)] for interval in intervals], np.float32),
        )
        report, slipped = self._engine.step(orders, follow), []
        check_finite("mouth", report)
        for track, interval, row in zip(tracks, intervals, report.tolist(), strict=True):
            x, y, across, down, followed, *reading = row
            if not followed:
                slipped.append(track)
                continue
            track.arrive(Pose(complex(x, y), complex(across, down)), self._time)
            if interval > MAX_INTERVAL:
                track.reading = None
                self._engine.forget(track.slot)
            elif reading:
                track.reading = Reading(*reading)
        return slipped
