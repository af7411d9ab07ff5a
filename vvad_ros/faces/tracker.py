"""The order of a frame's work: detectors start tracks, flow moves them, and the mesh corrects them.

Routine detection passes and mesh fits run in the background, and are always applied at the next
frame, so that a replay gives the same answers at any speed. A new or lost face is fitted at once.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vvad_ros.core.clock import MAX_INTERVAL, Clock, Tick
from vvad_ros.core.geometry import Pose
from vvad_ros.core.pictures import Picture, as_picture
from vvad_ros.core.repeats import RepeatFinder
from vvad_ros.core.sampling import Size, halvings_for
from vvad_ros.faces.appearance import Look, look_of
from vvad_ros.faces.camera_motion import CameraMotion
from vvad_ros.faces.detection import Detection, FaceDetector, View
from vvad_ros.faces.mesh import MeshFit, fit_meshes, start_mesh_fits
from vvad_ros.faces.track import MouthReading, Track
from vvad_ros.faces.track_set import TrackSet
from vvad_ros.results import Box
from vvad_ros.runtime.engine import Engine, StepInputs
from vvad_ros.runtime.faults import check_finite
from vvad_ros.settings import Settings

MIN_INTERVAL = 0.022  # seconds; lips say nothing new sooner, so at 60 fps every other image is read

_FITS_A_SECOND = 7  # shared by all faces, the neediest first,
_FITS_A_FACE = 1  # but at least this many for each
_DETAIL = 96  # pixels a face; what the mesh is shown, and more than a patch holds
_LOWER_LIP = 0.1j  # in face widths from the upper one
_FAST = 0.1  # face widths a frame; from this on, the flow needs the camera's motion
_TURNING = 0.5  # of the image a second
_MOST_RESENDS = 10  # of one image with one stamp; any more take time, so that a freeze shows


class TrackedFace(NamedTuple):
    track: Track
    box: Box
    visible: bool  # its mouth is followed, large enough and inside the image


class _PendingJobs(NamedTuple):
    """The work that was started on one image, for the next to collect."""

    fitting: list[Track]
    fits: Callable[[], list[MeshFit | None]] | None = None
    detections: Callable[[], list[Detection]] | None = None
    looks: Sequence[Look | None] = ()  # of those tracks, where they need one
    unmatched: Sequence[Detection] = ()  # the new faces that it found, once it is collected


class _Plan(NamedTuple):
    """What to start on an image. It is made before anything changes, as decoding can refuse it."""

    picture: Picture  # decoded as far as the plan needs
    view: View | None
    to_fit: list[Track]
    fit_budget: float  # that is left


class FaceTracker:
    """The detector and the crop cutter both run this. With a model in `engine`, it reads mouths."""

    def __init__(self, engine: Engine, first_id: int = 1) -> None:
        self._engine, self._tracks = engine, TrackSet(first_id)
        self.size = (0, 0)  #: of the last image that was read,
        self.time = -math.inf  #: and its time, in seconds from the first image of the scene
        self._now = 0.0  # the same time for the last image that came, read or not
        self._changed_at = 0.0  # and for the last one that was new
        self._resends = 0
        self.reset()

    @property
    def next_id(self) -> int:
        return self._tracks.next_id

    @property
    def left_out(self) -> int:
        return self._tracks.left_out(self.time)

    @property
    def still_for(self) -> float:
        """The seconds for which the camera has shown no new image."""
        return self._now - self._changed_at

    def reset(self) -> None:
        self._clock = Clock()
        self._forget_scene()

    def update(
        self, image: np.ndarray | Picture, stamp: float, settings: Settings
    ) -> list[TrackedFace] | None:
        """The faces in the image, by id; `None` if it came too soon to be read, or is a repeat.

        An image that is refused changes nothing.
        """
        picture = as_picture(image)
        tick, interval = self._clock.peek(stamp)
        now = round(self._now + round(interval, 5), 5)
        if tick is Tick.JUMP or picture.size != self.size:
            picture, now = picture.reduced(0, colour=True), 0.0
            self._forget_scene(settings.rotate)
        elif now - self.time < MIN_INTERVAL:
            self._move_on(stamp, interval, now)
            return None
        sample = self._repeats.sample(picture)
        is_repeat, is_stale = self._repeats.is_repeat(sample), now - self._changed_at > MAX_INTERVAL
        is_resent = is_repeat and stamp == self._clock.stamp and self._resends < _MOST_RESENDS
        if is_resent or (is_repeat and not is_stale):
            self._repeats.add(sample)
            self._resends += is_resent
            if not is_resent:
                self._move_on(stamp, interval, now)
            return None

        self._collect_pending_jobs(settings)
        plan = self._plan(picture, now, settings)
        self._repeats.add(sample)
        self._move_on(stamp, interval, now)
        if not is_repeat:
            self._changed_at, self._resends = now, 0
        self.size, self._is_stale = picture.size, is_stale
        self._read(plan, settings)
        shown = [t for t in self._tracks.tracks if not (t.in_doubt or self._tracks.is_hidden(t))]
        faces = [self._describe(track, settings) for track in shown]
        return [face for face in faces if face.box.width and face.box.height]

    def _move_on(self, stamp: float, interval: float, now: float) -> None:
        self._clock.take(stamp, interval)
        self._now = now

    def _forget_scene(self, rotate: int = 0) -> None:
        self._tracks.clear()
        self._detector, self._pending = FaceDetector(self._engine, rotate), _PendingJobs([])
        self._now, self.time, self._fit_budget = 0.0, -math.inf, 0.0
        self._repeats, self._changed_at, self._resends = RepeatFinder(), 0.0, 0
        self._camera, self._is_turning, self._scene_speed = CameraMotion(), False, 0.0
        self._is_stale = False  # the last new image before this one is too old to show motion

    def _plan(self, picture: Picture, now: float, settings: Settings) -> _Plan:
        view = self._choose_view(picture.size, now, settings)
        to_fit, fit_budget = self._share_fit_budget(now)
        if self.time > -math.inf:  # a scene's first image has been decoded whole
            unmatched = self._pending.unmatched
            halvings = 0 if unmatched else self._spare_halvings(view)
            picture = picture.reduced(halvings, colour=bool(unmatched or view or to_fit))
        return _Plan(picture, view, to_fit, fit_budget)

    def _read(self, plan: _Plan, settings: Settings) -> None:
        tracks, elapsed, is_first = self._tracks, self._now - self.time, self.time == -math.inf
        picture, view, to_fit, self._fit_budget = plan
        was_fitting, unmatched = bool(self._pending.fitting), self._pending.unmatched
        self._engine.set_image(picture)
        self._camera.see(picture)
        self.time = self._now
        if is_first and view:  # at once, so that even a single image gets an answer
            detections = self._start_detection(view, picture)()
            unmatched, view = tracks.match(detections, self.time, settings.max_faces), None

        # Follow the known faces and read their mouths. Then fit those that are lost or new.
        lost, shift = self._follow(elapsed)
        unmatched = [detection.shifted(shift) for detection in unmatched]
        for track in lost:
            track.lose(self.time)
        lost += [t for t in tracks.tracks if not t.fit and t.urgency(self.time) >= 1]
        if lost or unmatched or was_fitting or len(tracks.tracks) > settings.max_faces:
            self._recover(picture, lost, unmatched, elapsed, settings)
        tracks.expire(self.time - settings.forget_after)

        to_fit = [
            track for track in to_fit if track.fit and track in tracks.tracks and track not in lost
        ]
        self._pending = _PendingJobs(
            to_fit,
            start_mesh_fits(self._engine, [track.search for track in to_fit]) if to_fit else None,
            self._start_detection(view, picture) if view else None,
            [look_of(picture, t.target) if t.needs_look(self.time) else None for t in to_fit],
        )
        self._engine.set_image(None)

    def _follow(self, elapsed: float) -> tuple[list[Track], complex]:
        """Move every track. Returns those that the flow lost, and the scene's shift if it was
        needed. While the faces move little, the flow follows the camera's motion by itself."""
        tracks = self._tracks.tracks
        followed = [track for track in tracks if track.fit and track.slot]
        self._tracks.note_crossings(elapsed)
        easy = len(followed) == len(tracks) > 0 and all(track.speed < _FAST for track in tracks)
        is_measured = self._is_turning or not easy
        shift = self._camera.shift() if is_measured else 0j
        self._scene_speed = abs(shift) / elapsed
        for track in tracks if is_measured else ():
            track.shift(shift)
            if not track.fit:
                track.drift(elapsed)
        if lost := self._step(followed, elapsed, follow=True):
            # A face may also keep its place while the scene shifts, if the camera follows it.
            other = -shift if is_measured else (shift := self._camera.shift())
            for track in lost if other else ():
                track.shift(other)
            lost = self._step(lost, elapsed, follow=True) if other else lost
            for track in lost if is_measured else ():
                track.shift(shift)
        share = shift / max(self.size)
        self._detector.follow(share)
        self._is_turning = abs(share) > _TURNING * elapsed
        return lost, shift

    def _collect_pending_jobs(self, settings: Settings) -> None:
        """They are the last image's, so it makes no difference whether this one is then refused."""
        fitting, fits, detections, looks, unmatched = self._pending
        if fits:
            for track, fit, look in zip(fitting, fits(), looks, strict=True):
                if not fit:
                    track.miss(self.time)
                elif look is None:
                    track.apply_mesh_fit(fit, self.time, None)
                else:
                    self._tracks.correct(track, fit, look, self.time, not self._is_turning)
        if detections:
            unmatched = self._tracks.match(detections(), self.time, settings.max_faces)
        if fits or detections:
            self._pending = _PendingJobs(fitting, unmatched=unmatched)

    def _choose_view(self, size: Size, now: float, settings: Settings) -> View | None:
        if not self._detector.is_due(now + (now - self.time), self._is_turning):
            return None
        smallest = 0 if self.left_out else self._tracks.smallest_wanted(settings.max_faces)
        return self._detector.next_view(size, [t.sure for t in self._tracks.tracks], smallest)

    def _start_detection(self, view: View, picture: Picture) -> Callable[[], list[Detection]]:
        tracks = self._tracks.tracks
        known = [track.search for track in tracks] if all(t.sure for t in tracks) else []
        return self._detector.start(view, picture, known, self.time)

    def _share_fit_budget(self, now: float) -> tuple[list[Track], float]:
        """The tracks that get a routine mesh fit, and what is then left of the budget."""
        tracks = self._tracks.tracks
        rate = max(_FITS_A_SECOND, _FITS_A_FACE * len(tracks))
        budget = min(self._fit_budget, 1) + min(now - self.time, MAX_INTERVAL) * rate
        if budget < 1:
            return [], budget
        urgencies = {track: track.urgency(now) for track in tracks if track.fit}
        due = [track for track, urgency in urgencies.items() if urgency >= 1]
        due = sorted(due, key=urgencies.__getitem__, reverse=True)[: int(budget)]
        return due, budget - len(due)

    def _spare_halvings(self, view: View | None) -> int:
        """How often the image could be halved, and still show all that this frame needs."""
        spacings = [abs(track.pose.axis) / _DETAIL for track in self._tracks.tracks]
        return halvings_for(min([*spacings, view.spacing if view else max(self.size)]))

    def _recover(
        self,
        picture: Picture,
        lost: list[Track],
        unmatched: Sequence[Detection],
        elapsed: float,
        settings: Settings,
    ) -> None:
        tracks, engine, sharp = self._tracks, self._engine, not self._is_turning
        lost = [t for t in lost if self._is_inside(t.pose.origin) and not tracks.is_hidden(t)]
        for track, fit in zip(lost, fit_meshes(engine, [t.search for t in lost]), strict=True):
            if fit and not track.fit:
                tracks.correct(track, fit, look_of(picture, fit.pose), self.time, sharp)
            elif not track.fit:
                track.miss(self.time)
        rough = fit_meshes(engine, [detection.search for detection in unmatched])
        # A second pass, centred by the first, starts the crop where it will stay.
        fine = iter(fit_meshes(engine, [fit.pose.place(fit.search) for fit in rough if fit]))
        for detection, fit in zip(unmatched, rough, strict=True):
            fit = (next(fine) or fit) if fit else None
            tracks.admit(
                detection, fit, look_of(picture, (fit or detection).pose), self.time, sharp
            )
        tracks.prune(settings.max_faces, self.time)
        uncut = [track for track in tracks.tracks if track.fit and track.cut_at < self.time]
        for track in uncut:
            tracks.assign_slot(track)
        self._step(uncut, elapsed, follow=False)

    def _step(self, tracks: list[Track], elapsed: float, follow: bool) -> list[Track]:
        """Move, cut and read `tracks`. Returns those that the flow lost."""
        if not tracks:
            return []
        intervals = [self.time - track.cut_at for track in tracks]
        moves = [track.next_move(elapsed, follow) for track in tracks]
        inputs = StepInputs(
            np.array([track.slot for track in tracks]),
            np.array([(*move.start, *move.last_motion, *move.pull) for move in moves]),
            np.array([move.rigid for move in moves]),
            np.array([[min(interval, MAX_INTERVAL)] for interval in intervals], np.float32),
        )
        report, lost = self._engine.step(inputs, follow), []
        check_finite("mouth", report)
        for track, move, interval, row in zip(
            tracks, moves, intervals, report.tolist(), strict=True
        ):
            x, y, across, down, followed, *reading = row
            if not followed:
                lost.append(track)
                continue
            track.apply_move(
                move, Pose(complex(x, y), complex(across, down)), self.time, self._scene_speed
            )
            if interval > MAX_INTERVAL or self._is_stale:
                track.reading = None
                self._engine.clear_state(track.slot)
            elif reading:
                track.reading = MouthReading(*reading)
        return lost

    def _describe(self, track: Track, settings: Settings) -> TrackedFace:
        upper_lip, axis = track.pose
        visible = (
            track.fit is not None
            and track.confirmed
            and not track.blurred
            and abs(axis) >= settings.min_face_width
            and self._is_inside(upper_lip)
            and self._is_inside(upper_lip + axis * _LOWER_LIP)
        )
        return TrackedFace(track, track.box(*self.size), visible)

    def _is_inside(self, point: complex) -> bool:
        return 0 <= point.real < self.size[0] and 0 <= point.imag < self.size[1]
