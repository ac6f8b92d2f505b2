"""All the faces of one stream. When in doubt a face gets a new id, never someone else's."""

import math

from mer_sdk.arrays import Image
from mer_sdk.faces.finding import close_look, glance, in_frame, is_cropped, scan, settle
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.surroundings import Surroundings
from mer_sdk.faces.track import Track
from mer_sdk.faces.yunet import Detector
from mer_sdk.frames.frame import MAX_GAP_S

# Between scans: usually, and while there is nobody or somebody has just been lost.
_WAITS_S, _EAGER_WAITS_S = (0.5, 0.2), (0.09, 0.0)
_FULL_WAIT_S, _FULL_SEARCH_WAIT_S = 5.0, 0.9  # likewise, between full scans
_MAX_MISSES = 2
_REMEMBER_LOST_S = 2.0
_CORNERS = (-0.55 - 0.2j, 0.55 - 0.2j, -0.45 + 1.05j, 0.45 + 1.05j)


class Tracker:
    """Runs the detector a few times a second, and follows each face by alignment in between."""

    def __init__(self, detector: Detector, max_faces: int, *, eager: bool = False) -> None:
        self._detector, self._max_faces = detector, max_faces
        self._usual_wait_s, self._search_wait_s = _EAGER_WAITS_S if eager else _WAITS_S
        self.ids_given = 0
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._scanned_s = self._searched_s = -math.inf
        self._surroundings = Surroundings()

    def update(self, grey: Image, time_s: float) -> list[Track]:
        """The faces in this frame. A face that comes back has its old id but is a new object."""
        self._lost = [track for track in self._lost if time_s - track.seen_s < _REMEMBER_LOST_S]
        earlier, self._tracks = self._tracks, []
        for track in earlier:
            if self._keeps(track, grey, time_s):
                self._tracks.append(track)
            else:
                self._lost.append(track)

        settled = bool(self._tracks) and not self._lost
        wait_s = self._usual_wait_s if settled else self._search_wait_s
        if time_s - self._scanned_s >= wait_s and len(self._tracks) < self._max_faces:
            self._scanned_s = time_s
            self._admit(self._scan(grey, time_s, settled=settled), grey, time_s)
        return self._tracks

    def _keeps(self, track: Track, grey: Image, time_s: float) -> bool:
        if time_s - track.seen_s > MAX_GAP_S or not track.follow(grey, time_s):
            return False
        if not _in_frame(track.pose, grey) or self._is_taken(track.pose):
            return False
        if track.needs_check():
            found = close_look(self._detector, grey, track.pose)
            track.confirm(found, cropped=is_cropped(track.pose, grey))
        return track.misses < _MAX_MISSES

    def _scan(self, grey: Image, time_s: float, *, settled: bool) -> list[Pose]:
        """Seldom in full. Once settled, it looks only at where someone may have come in."""
        changed = self._surroundings.changed(grey, [track.pose for track in self._tracks])
        if time_s - self._searched_s >= (_FULL_WAIT_S if settled else _FULL_SEARCH_WAIT_S):
            self._searched_s = time_s
            return scan(self._detector, grey)
        if not settled:
            return scan(self._detector, grey, hasty=True)
        return [pose for region in changed for pose in glance(self._detector, grey, region)]

    def _admit(self, sightings: list[Pose], grey: Image, time_s: float) -> None:
        for rough in sightings:
            if len(self._tracks) == self._max_faces:
                return
            if self._is_taken(rough) or (landmarks := settle(self._detector, grey, rough)) is None:
                continue
            track = Track(self.ids_given, grey, landmarks, time_s)
            if self._is_taken(track.pose) or not _in_frame(track.pose, grey):
                continue
            if earlier := next((lost for lost in self._lost if lost.resembles(track)), None):
                self._lost.remove(earlier)
                track.id = earlier.id
            else:
                self.ids_given += 1
            self._tracks.append(track)

    def _is_taken(self, pose: Pose) -> bool:
        return any(track.pose.distance(pose) < 1 for track in self._tracks)


def _in_frame(pose: Pose, grey: Image) -> bool:
    return all(in_frame(pose(corner), grey) for corner in _CORNERS)
