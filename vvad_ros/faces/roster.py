"""Who is in view: one track, with one id, for each face. Ids are never reused."""

import itertools

from vvad_ros.faces.finder import Sighting
from vvad_ros.faces.geometry import separation
from vvad_ros.faces.mesh import Fit
from vvad_ros.faces.track import Track

_SAME_FACE = 0.4  # two mouths closer than this many face widths are one
_SAME_SQUARE = 0.3  # the same, for the larger squares around faces
_SAME_PLACE = 1.0  # a face found this near a lost one takes over its id


class Roster:
    def __init__(self, first_id: int) -> None:
        self._ids = itertools.count(first_id)
        self.tracks: list[Track] = []  # in order of id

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
        return sorted(new, key=lambda sighting: -abs(sighting.pose.axis))[:most]

    def admit(self, sighting: Sighting, fit: Fit | None, time: float) -> None:
        gaps = {track: separation(track.target, (fit or sighting).pose) for track in self.tracks}
        if any(track.fit and gap < _SAME_FACE for track, gap in gaps.items()):
            return
        if lost := [track for track, gap in gaps.items() if not track.fit and gap < _SAME_PLACE]:
            track = min(lost, key=gaps.__getitem__)
            track.sight(sighting, time)
        elif sighting.sure or (fit and fit.sure):
            track = Track(next(self._ids), sighting, time)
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
        kept.sort(key=lambda track: (not track.fit, -abs(poses[track].axis)))
        self.tracks = sorted(kept[:most], key=lambda track: track.id)
