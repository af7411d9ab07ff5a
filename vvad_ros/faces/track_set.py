"""Who is in view: one track, with one id, for each face. Ids are never reused, and when it is in
doubt whose a face is, the face gets a new one."""

import itertools
import math

from vvad_ros.core.geometry import Pose, separation, size_ratio
from vvad_ros.faces.appearance import Look
from vvad_ros.faces.detection import Detection
from vvad_ros.faces.mesh import MeshFit
from vvad_ros.faces.track import Track
from vvad_ros.runtime.engine import SLOTS

_SAME_FACE = 0.4  # two mouths closer than this many face widths are one
_SAME_SQUARE = 0.3  # the same, for the larger squares around faces
_REACH = 1.2  # face widths; a face that is further from where a track is expected is not its own
_SAME_SIZE = 1.8  # nor is one that is this many times as wide, or as narrow
_SAME_PLACE = 0.6  # face widths; a lost face this near is where it was expected
_OVERLAPPING = 0.9  # two faces this near cannot both be seen whole
_PASSING = 1.5  # from this near, one face may begin to hide another
# The most that a look may differ from a track's: after an absence; the same for a detector's rough
# placing; and where the face has had no time to leave, so that only a hand or a turn can change it.
_RETURNED, _ROUGHLY, _STAYED = 1.15, 1.5, 3.3
_UNMISTAKABLE, _FAR = 0.8, 3.0  # so close a likeness counts at this many face widths too
_A_MOMENT = 0.55  # seconds
_BENEFIT_OF_DOUBT = 0.5  # seconds for a face that comes out from behind something to look itself
_WIDER_BY = 1.15  # a face must be this much wider to take another's place, or equals would swap
_REMEMBERED = 4.0  # seconds; a face that keeps still is seen again within this


class TrackSet:
    def __init__(self, first_id: int) -> None:
        self.next_id = first_id
        self.clear()

    def clear(self) -> None:
        self.tracks: list[Track] = []  # in order of id
        self._left_out, self._left_out_at = 0, -math.inf
        self._newest_kept = 0  # the last id that has had a place

    def left_out(self, time: float) -> int:
        """How many faces were lately seen and not followed, for lack of room."""
        return self._left_out if time - self._left_out_at < _REMEMBERED else 0

    def smallest_wanted(self, max_faces: int) -> float:
        """The width that a newcomer needs to get a place."""
        if len(self.tracks) < max_faces or not all(track.confirmed for track in self.tracks):
            return 0
        return _WIDER_BY * min(abs(track.pose.axis) for track in self.tracks)

    def match(self, detections: list[Detection], time: float, max_faces: int) -> list[Detection]:
        """Mark the tracks that were detected as seen. Returns the largest unmatched detections."""
        if not detections:
            return []
        squares = {track: track.search for track in self.tracks if track.fit}
        unmatched = []
        for detection in detections:
            for track, square in squares.items():
                if separation(detection.search, square) < _SAME_SQUARE:
                    track.detected_in(detection.search, time)
                    break
            else:
                unmatched.append(detection)
        excess = len(squares) + sum(face.logit > 0 for face in unmatched) - max_faces
        if excess >= self.left_out(time):
            self._left_out, self._left_out_at = excess, time
        smallest = self.smallest_wanted(max_faces)
        wanted = [face for face in unmatched if abs(face.pose.axis) >= smallest]
        return sorted(wanted, key=lambda face: -abs(face.pose.axis))[:max_faces]

    def correct(self, track: Track, fit: MeshFit, look: Look, time: float, sharp: bool) -> None:
        """The mesh has found a face where a track is, which may be someone else's.

        Unless the image is `sharp`, a face that looks different gets no new id yet.
        """
        distance = track.appearance.distance(look)
        rivals = [t for t in self.tracks if t is not track and _is_near(t, fit.pose)]
        rival = min(rivals, key=lambda t: t.appearance.distance(look), default=None)
        taken = rival and rival.fit and separation(rival.target, fit.pose) < _SAME_FACE
        if (taken and not track.fit) or (track.course.expected and not fit.sure):
            track.miss(time)  # it is behind that face, or the fit is of parts of both
        elif rival and distance > max(rival.appearance.distance(look), _RETURNED):
            track.lose(time)
            self.admit(fit, look, time, sharp)
        elif distance <= _limit(track, fit, time) or (track.fit and not sharp):
            track.apply_mesh_fit(fit, time, look if sharp else None)
        else:
            track.lose(time)
            self.admit(fit, look, time, sharp)

    def admit(self, fit: MeshFit, look: Look, time: float, sharp: bool) -> None:
        """Give an unmatched face to the lost track that it looks like, or else to a new one."""
        pose = fit.pose
        for track in self.tracks:
            gap = separation(track.target, pose) if track.fit else math.inf
            if not fit.rough and gap < _FAR and _has_slipped(track, gap, look):
                track.lose(time)
            elif gap < (_REACH if fit.rough else _SAME_FACE):
                return
        distances = {t: t.appearance.distance(look) for t in self.tracks if not t.fit}
        near = [t for t in distances if _is_near(t, pose)]
        alike = [t for t in near if distances[t] <= _limit(t, fit, time)]
        unmistakable = (t for t in distances if distances[t] <= _UNMISTAKABLE)
        alike += [t for t in unmistakable if separation(t.target, pose) < _FAR]
        if alike:
            track = min(alike, key=distances.__getitem__)
            track.move_to(fit, time)
        elif near and not (sharp and fit.sure and _have_waited(near, time)):
            return
        elif fit.confirmed:
            self.tracks = [track for track in self.tracks if track not in near]
            track = Track(self.next_id, fit, time)
            track.appearance.add(look, time)
            self.next_id += 1
            self.tracks.append(track)
        else:
            return
        track.apply_mesh_fit(fit, time, look)

    def assign_slot(self, track: Track) -> None:
        if not track.slot:
            track.slot = min(set(range(1, SLOTS)) - {other.slot for other in self.tracks})

    def expire(self, before: float) -> None:
        self.tracks = [track for track in self.tracks if track.sure or track.awaited_at >= before]

    def note_crossings(self, elapsed: float) -> None:
        followed = [track for track in self.tracks if track.fit]
        walking = [track for track in followed if track.course.is_walking(track.pose)]
        passing = {
            track
            for pair in itertools.product(walking, followed)
            if pair[0] is not pair[1] and separation(pair[0].pose, pair[1].pose) < _PASSING
            for track in pair
        }
        for track in followed:
            track.course.pass_by(track.pose, track in passing, elapsed)

    def is_hidden(self, track: Track) -> bool:
        """It is lost, and another face is where it is expected."""
        return not track.fit and any(
            other.fit and separation(other.pose, track.pose) < _SAME_PLACE for other in self.tracks
        )

    def prune(self, max_faces: int, time: float) -> None:
        """Of two tracks on one face, one is lost. The smallest faces beyond the cap are dropped."""
        poses = {track: track.target for track in self.tracks}
        kept: list[Track] = []
        for track in sorted((t for t in self.tracks if t.fit), key=lambda t: t.unlikeness):
            if all(separation(poses[track], poses[other]) > _SAME_FACE for other in kept):
                kept.append(track)
            else:
                track.lose(time)

        def claim(track: Track) -> tuple[bool, float]:
            advantage = _WIDER_BY if track.id <= self._newest_kept else 1
            return bool(track.fit), abs(poses[track].axis) * advantage

        best = sorted(self.tracks, key=claim, reverse=True)[:max_faces]
        self.tracks = sorted(best, key=lambda track: track.id)
        self._newest_kept = self.next_id - 1


def _is_near(track: Track, pose: Pose) -> bool:
    """Whether a face could be that track's."""
    return separation(track.target, pose) < _REACH and size_ratio(track.pose, pose) < _SAME_SIZE


def _has_slipped(track: Track, gap: float, look: Look) -> bool:
    """Whether the flow has left a track's face, which is this one, `gap` face widths away."""
    if not track.sure and gap < _REACH:
        return True
    suspect = gap < _OVERLAPPING or track.unlikeness > _RETURNED
    return gap >= _SAME_FACE and suspect and track.appearance.distance(look) <= _UNMISTAKABLE


def _have_waited(tracks: list[Track], time: float) -> bool:
    return min(track.doubt(time) for track in tracks) >= _BENEFIT_OF_DOUBT


def _limit(track: Track, fit: MeshFit, time: float) -> float:
    """The most that a face's look may differ from a track's."""
    absent = time - max(track.cut_at, track.seen_at)
    if track.fit or (absent <= _A_MOMENT and separation(track.target, fit.pose) < _SAME_PLACE):
        return _STAYED
    return _ROUGHLY if fit.rough else _RETURNED
