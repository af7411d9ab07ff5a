"""Who is in view: one track, with one id, for each face. Ids are never reused."""

import math

from vvad_ros.faces.finder import Sighting
from vvad_ros.faces.geometry import separation
from vvad_ros.faces.mesh import Fit
from vvad_ros.faces.track import Track

_SAME_FACE = 0.4  # two mouths closer than this many face widths are one
_SAME_SQUARE = 0.3  # the same, for the larger squares around faces
_SAME_PLACE = 1.0  # a face found this near a lost one takes over its id
_USURPER = 1.15  # a face must be this much wider to take another's place, or equals would swap
_REMEMBERED = 4.0  # seconds; a face that keeps still is seen again within this


class Roster:
    def __init__(self, first_id: int) -> None:
        self.next_id = first_id
        self.clear()

    def clear(self) -> None:
        self.tracks: list[Track] = []  # in order of id
        self._left_out, self._left_out_at = 0, -math.inf
        self._newest = 0  # the last id that has had a place

    def left_out(self, time: float) -> int:
        return self._left_out if time - self._left_out_at < _REMEMBERED else 0

    def smallest_wanted(self, most: int) -> float:
        """The width that a newcomer needs to get a place."""
        if len(self.tracks) < most or not all(track.sure for track in self.tracks):
            return 0
        return _USURPER * min(abs(track.pose.axis) for track in self.tracks)

    def strangers(self, sightings: list[Sighting], time: float, most: int) -> list[Sighting]:
        """The largest of those on no tracked face. The others keep their tracks alive."""
        squares = {track: track.search for track in self.tracks if track.fit}
        new = []
        for sighting in sightings:
            for track, square in squares.items():
                if separation(sighting.search, square) < _SAME_SQUARE:
                    track.seen_at = time
                    break
            else:
                new.append(sighting)
        excess = len(squares) + sum(face.logit > 0 for face in new) - most
        if excess >= self.left_out(time):
            self._left_out, self._left_out_at = excess, time
        smallest = self.smallest_wanted(most)
        wanted = [face for face in new if abs(face.pose.axis) >= smallest]
        return sorted(wanted, key=lambda face: -abs(face.pose.axis))[:most]

    def admit(self, sighting: Sighting, fit: Fit | None, time: float) -> None:
        gaps = {track: separation(track.target, (fit or sighting).pose) for track in self.tracks}
        if any(track.fit and gap < _SAME_FACE for track, gap in gaps.items()):
            return
        if lost := [track for track, gap in gaps.items() if not track.fit and gap < _SAME_PLACE]:
            track = min(lost, key=gaps.__getitem__)
            track.sight(sighting, time)
        elif sighting.sure or (fit and fit.sure):
            track = Track(self.next_id, sighting, time)
            self.next_id += 1
            self.tracks.append(track)
        else:
            return
        track.anchor(fit, time)

    def expire(self, before: float) -> None:
        self.tracks = [track for track in self.tracks if track.sure or track.seen_at >= before]

    def prune(self, most: int) -> None:
        """Drop the younger of two tracks on one face, and the smallest faces beyond the cap."""
        poses = {track: track.target for track in self.tracks}
        kept: list[Track] = []
        for track in sorted(self.tracks, key=lambda track: not track.fit):
            if not track.fit or all(separation(poses[track], poses[k]) > _SAME_FACE for k in kept):
                kept.append(track)
        claims = {t: abs(poses[t].axis) * (_USURPER if t.id <= self._newest else 1) for t in kept}
        kept.sort(key=lambda track: (not track.fit, -claims[track]))
        self.tracks = sorted(kept[:most], key=lambda track: track.id)
        self._newest = self.next_id - 1
