"""Who is in view: one track, with one id, for each face. Ids are never reused."""

import math

from vvad_ros.core.geometry import separation
from vvad_ros.faces.detection import Detection
from vvad_ros.faces.mesh import MeshFit
from vvad_ros.faces.track import Track
from vvad_ros.runtime.engine import SLOTS

_SAME_FACE = 0.4  # two mouths closer than this many face widths are one
_SAME_SQUARE = 0.3  # the same, for the larger squares around faces
_SAME_PLACE = 1.0  # a face found this near a lost one takes over its id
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
        if len(self.tracks) < max_faces or not all(track.sure for track in self.tracks):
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
                    track.seen_at = time
                    break
            else:
                unmatched.append(detection)
        excess = len(squares) + sum(face.logit > 0 for face in unmatched) - max_faces
        if excess >= self.left_out(time):
            self._left_out, self._left_out_at = excess, time
        smallest = self.smallest_wanted(max_faces)
        wanted = [face for face in unmatched if abs(face.pose.axis) >= smallest]
        return sorted(wanted, key=lambda face: -abs(face.pose.axis))[:max_faces]

    def admit(self, detection: Detection, fit: MeshFit | None, time: float) -> None:
        """Give an unmatched face to a lost track nearby, or else to a new one."""
        gaps = {track: separation(track.target, (fit or detection).pose) for track in self.tracks}
        if any(track.fit and gap < _SAME_FACE for track, gap in gaps.items()):
            return
        if lost := [track for track, gap in gaps.items() if not track.fit and gap < _SAME_PLACE]:
            track = min(lost, key=gaps.__getitem__)
            track.apply_detection(detection, time)
        elif detection.sure or (fit and fit.sure):
            track = Track(self.next_id, detection, time)
            self.next_id += 1
            self.tracks.append(track)
        else:
            return
        track.apply_mesh_fit(fit, time)

    def assign_slot(self, track: Track) -> None:
        if not track.slot:
            track.slot = min(set(range(1, SLOTS)) - {other.slot for other in self.tracks})

    def expire(self, before: float) -> None:
        self.tracks = [track for track in self.tracks if track.sure or track.seen_at >= before]

    def prune(self, max_faces: int) -> None:
        """Drop the younger of two tracks on one face, and the smallest faces beyond the cap."""
        poses = {track: track.target for track in self.tracks}
        kept: list[Track] = []
        for track in sorted(self.tracks, key=lambda track: not track.fit):
            if not track.fit or all(separation(poses[track], poses[k]) > _SAME_FACE for k in kept):
                kept.append(track)

        def claim(track: Track) -> tuple[bool, float]:
            advantage = _WIDER_BY if track.id <= self._newest_kept else 1
            return bool(track.fit), abs(poses[track].axis) * advantage

        best = sorted(kept, key=claim, reverse=True)[:max_faces]
        self.tracks = sorted(best, key=lambda track: track.id)
        self._newest_kept = self.next_id - 1
