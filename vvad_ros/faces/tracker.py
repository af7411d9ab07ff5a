"""The order of a frame's work: detectors start tracks, flow moves them, and the mesh corrects them.

Routine detection passes and mesh fits run in the background, and are always applied at the next
frame, so that a replay gives the same answers at any speed. A new or lost face is fitted at once.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vvad_ros.core.clock import MAX_INTERVAL, Clock, Tick
from vvad_ros.core.geometry import IDENTITY
from vvad_ros.core.pictures import Picture, as_picture
from vvad_ros.core.repeats import RepeatFinder
from vvad_ros.core.sampling import Size, halvings_for
from vvad_ros.faces.appearance import Look, look_of
from vvad_ros.faces.camera_motion import CameraMotion
from vvad_ros.faces.detection import Detection, FaceDetector, View
from vvad_ros.faces.fitting import FaceFitter
from vvad_ros.faces.mesh import MeshFit
from vvad_ros.faces.track import MouthReading, Track
from vvad_ros.faces.track_set import TrackSet
from vvad_ros.results import Box
from vvad_ros.runtime.engine import Engine, MouthInput
from vvad_ros.runtime.faults import NotFinite
from vvad_ros.settings import Settings

MIN_INTERVAL = 0.022  # seconds; lips say nothing new sooner, so at 60 fps every other image is read

_FITS_A_SECOND = 6  # shared by all faces, the neediest first,
_FITS_A_FACE = 0.75  # but at least this many for each
_DETAIL = 96  # pixels a face; what the mesh is shown, and more than a patch holds
_LOWER_LIP = 0.1j  # in face widths from the upper one
_FAST = 0.1  # face widths a frame; from this on, the flow needs the camera's motion
_TURNING = 0.5  # of the image a second
_MOST_RESENDS = 10  # of one image with one stamp; any more take time, so that a freeze shows


class TrackedFace(NamedTuple):
    track: Track
    box: Box
    visible: bool  # its mouth is followed, large enough and inside the image


class _PendingFit(NamedTuple):
    track: Track
    result: Callable[[], MeshFit | None]
    look: Look | None  # if the track needs one


class _Findings(NamedTuple):
    """What the last image's jobs have left for this one."""

    unmatched: Sequence[Detection] = ()  # new faces
    missed: Sequence[Track] = ()  # the mesh was sure of them, and has now failed
    moved: bool = False  # some fit may have put two tracks on one face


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
        self._detector = FaceDetector(self._engine, rotate)
        self._fitter, self._findings = FaceFitter(self._engine, rotate), _Findings()
        self._pending_fits: list[_PendingFit] = []
        self._pending_pass: Callable[[], list[Detection]] | None = None
        self._now, self.time, self._fit_budget = 0.0, -math.inf, 0.0
        self._repeats, self._changed_at, self._resends = RepeatFinder(), 0.0, 0
        self._camera, self._is_turning, self._scene_speed = CameraMotion(), False, 0.0
        self._is_stale = False  # the last new image before this one is too old to show motion

    def _plan(self, picture: Picture, now: float, settings: Settings) -> _Plan:
        view = self._choose_view(picture.size, now, settings)
        to_fit, fit_budget = self._share_fit_budget(now)
        if self.time > -math.inf:  # a scene's first image has been decoded whole
            unmatched = self._findings.unmatched
            halvings = 0 if unmatched else self._spare_halvings(view)
            picture = picture.reduced(halvings, colour=bool(unmatched or view or to_fit))
        return _Plan(picture, view, to_fit, fit_budget)

    def _read(self, plan: _Plan, settings: Settings) -> None:
        tracks, elapsed, is_first = self._tracks, self._now - self.time, self.time == -math.inf
        picture, view, to_fit, self._fit_budget = plan
        (unmatched, missed, moved), self._findings = self._findings, _Findings()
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
        lost = [t for t in tracks.tracks if t in lost or t in missed or t.cannot_wait(self.time)]
        if lost or unmatched or moved or len(tracks.tracks) > settings.max_faces:
            self._recover(picture, lost, unmatched, elapsed, settings)
        tracks.expire(self.time - settings.forget_after)

        self._pending_fits = [
            _PendingFit(
                track,
                self._fitter.start(track.search, close_up=not track.sure),
                look_of(picture, track.target) if track.needs_look(self.time) else None,
            )
            for track in to_fit
            if track.fit and track in tracks.tracks and track not in lost
        ]
        self._pending_pass = self._start_detection(view, picture) if view else None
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
                track.shift(track.course.drift(track.pose, elapsed))
        if lost := self._step(followed, elapsed):
            # A face may also keep its place while the scene shifts, if the camera follows it.
            other = -shift if is_measured else (shift := self._camera.shift())
            for track in lost if other else ():
                track.shift(other)
            lost = self._step(lost, elapsed) if other else lost
            for track in lost if is_measured else ():
                track.shift(shift)
        share = shift / max(self.size)
        self._detector.follow(share)
        self._is_turning = abs(share) > _TURNING * elapsed
        return lost, shift

    def _collect_pending_jobs(self, settings: Settings) -> None:
        """They are the last image's, so it makes no difference whether this one is then refused."""
        if not (self._pending_fits or self._pending_pass):
            return
        tracks, missed, unmatched = self._tracks, [], []
        for track, result, look in self._pending_fits:
            if not (fit := result()):
                if track.sure:
                    missed.append(track)
                else:
                    track.miss(self.time)
            elif look is None:
                track.apply_mesh_fit(fit, self.time, None)
            else:
                tracks.correct(track, fit, look, self.time, not self._is_turning)
        if self._pending_pass:
            unmatched = tracks.match(self._pending_pass(), self.time, settings.max_faces)
        self._findings = _Findings(unmatched, missed, bool(self._pending_fits))
        self._pending_fits, self._pending_pass = [], None

    def _choose_view(self, size: Size, now: float, settings: Settings) -> View | None:
        smallest = self._tracks.smallest_wanted(settings.max_faces)
        if not self._detector.is_due(now + (now - self.time), self._is_turning, smallest > 0):
            return None
        confirmed = [track.confirmed for track in self._tracks.tracks]
        return self._detector.next_view(size, confirmed, 0 if self.left_out else smallest)

    def _start_detection(self, view: View, picture: Picture) -> Callable[[], list[Detection]]:
        tracks = self._tracks.tracks
        known = [track.search for track in tracks] if all(t.confirmed for t in tracks) else []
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
        tracks, sharp = self._tracks, not self._is_turning
        lost = [t for t in lost if self._is_inside(t.pose.origin) and not tracks.is_hidden(t)]
        for track in lost:
            if fit := self._fitter.fit(track.search):
                tracks.correct(track, fit, look_of(picture, fit.pose), self.time, sharp)
            else:
                track.miss(self.time)
        for detection in unmatched:
            if fit := self._fitter.fit(detection.search, is_new=True):
                tracks.admit(fit, look_of(picture, fit.pose), self.time, sharp)
            elif all(track.confirmed for track in tracks.tracks):  # or it may be a hidden one's
                self._detector.reject(detection, self.time)
        tracks.prune(settings.max_faces, self.time)
        uncut = [track for track in tracks.tracks if track.fit and track.cut_at < self.time]
        for track in uncut:
            tracks.assign_slot(track)
            track.restart()
        self._step(uncut, elapsed, follow=False)

    def _step(self, tracks: list[Track], elapsed: float, follow: bool = True) -> list[Track]:
        """Move, cut and read `tracks`. Returns those that the flow lost."""
        if not tracks:
            return []
        asked, time = [track.flow_input() for track in tracks], self.time
        lost, moved, mouths = [], [], []
        for track, inputs, flow in zip(tracks, asked, self._engine.flow(asked), strict=True):
            if motion := track.motion_in(inputs, flow) if follow else IDENTITY:
                interval = time - track.cut_at
                track.move(motion, time, elapsed if follow else 0, self._scene_speed)
                moved.append((track, interval))
                mouths.append(MouthInput(track.slot, track.pose, min(interval, MAX_INTERVAL)))
            else:
                lost.append(track)
        readings = self._engine.read(mouths) if mouths else []
        for (track, interval), reading in zip(moved, readings, strict=True):
            if not math.isfinite(sum(reading)):
                raise NotFinite("mouth")
            if interval > MAX_INTERVAL or self._is_stale:
                track.reading = None
                self._engine.clear_state(track.slot)
            elif reading:
                track.reading = MouthReading(reading[0], reading[1], reading[2], tuple(reading[3:]))
        return lost

    def _describe(self, track: Track, settings: Settings) -> TrackedFace:
        upper_lip, axis = track.pose
        visible = (
            track.fit is not None
            and not track.obscured
            and not track.blurred
            and abs(axis) >= settings.min_face_width
            and self._is_inside(upper_lip)
            and self._is_inside(upper_lip + axis * _LOWER_LIP)
        )
        return TrackedFace(track, track.box(*self.size), visible)

    def _is_inside(self, point: complex) -> bool:
        return 0 <= point.real < self.size[0] and 0 <= point.imag < self.size[1]
