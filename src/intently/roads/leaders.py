"""The road user directly ahead."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intently.roads.motion import Motion
from intently.scene import Tracks

_HORIZON_M = 60.0
_HALF_LANE_M = 1.9
_OLDEST_S = 0.5


def find_leaders(
    tracks: Tracks, motion: Motion, junction: NDArray[np.int32], elapsed_s: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each row's leader (a row, or -1) and the gap between their bumpers (or infinity).

    Only rows at the same `junction` are compared, and those at -1 not at all. A row sees the
    samples logged since its own previous one, `elapsed_s` ago, so clocks need not tick together.
    """
    rows = np.flatnonzero(junction >= 0)
    rows = rows[np.lexsort((tracks.time_s[rows], junction[rows]))]
    since_s = tracks.time_s - np.clip(0.99 * elapsed_s, 1e-6, _OLDEST_S)
    heading = motion.heading_rad[rows]
    poses = np.column_stack([motion.xy_m[rows], np.cos(heading), np.sin(heading)])
    leader, distance_m = np.full(len(tracks), -1), np.full(len(tracks), np.inf)
    _nearest_ahead(rows, junction, tracks.track, tracks.time_s, since_s, poses, leader, distance_m)
    return leader, distance_m - (tracks.length_m + tracks.length_m[leader]) / 2


@njit(cache=True, nogil=True)
def _nearest_ahead(
    rows: NDArray,
    junction: NDArray,
    track: NDArray,
    time_s: NDArray,
    since_s: NDArray,
    poses: NDArray,
    leader: NDArray,
    distance_m: NDArray,
) -> None:
    first = end = 0
    for at, row in enumerate(rows):
        if at == end:
            while junction[rows[first]] != junction[row]:
                first += 1
            while end < len(rows) and junction[rows[end]] == junction[row]:
                if time_s[rows[end]] > time_s[row]:
                    break
                end += 1
        cos, sin, nearest_m = poses[at, 2], poses[at, 3], _HORIZON_M
        for other in range(end - 1, first - 1, -1):
            if time_s[rows[other]] < since_s[row]:
                break
            dx, dy = poses[other, 0] - poses[at, 0], poses[other, 1] - poses[at, 1]
            ahead_m = dx * cos + dy * sin
            if not (1.0 < ahead_m < nearest_m) or track[rows[other]] == track[row]:
                continue
            # On a bend, the chord between two cars in one lane halves the angle between them.
            chord_x, chord_y = cos + poses[other, 2], sin + poses[other, 3]
            chord = math.sqrt(chord_x**2 + chord_y**2)
            if chord > 1.7 and abs(dy * chord_x - dx * chord_y) < _HALF_LANE_M * chord:
                leader[row], distance_m[row], nearest_m = rows[other], ahead_m, ahead_m
