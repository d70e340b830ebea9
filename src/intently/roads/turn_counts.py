"""Which way earlier traffic went, from each lane and stretch of an approach."""

import numpy as np
from numpy.typing import NDArray

from intently.roads.motion import kernel
from intently.roads.passages import STRETCHES, Progress
from intently.scene import MANEUVERS, Tracks

TRAIL_STATE = np.dtype(
    [
        ("visit", np.int32),
        ("lanes", np.int32, (STRETCHES,)),  # One more than the lane taken along each; 0 for none.
        ("earlier", np.float32, (len(MANEUVERS),)),
    ],
    align=True,
)


def no_turns(inbound_lanes: int) -> NDArray[np.float32]:
    return np.zeros((inbound_lanes, STRETCHES, len(MANEUVERS)), np.float32)


def earlier_turns(
    tracks: Tracks, progress: Progress, trails: NDArray, counts: NDArray[np.float32]
) -> NDArray[np.float32]:
    """(rows, maneuvers): how many passages completed by then came from the row's place.

    Past the approach, the place is the last one on it. `trails` (a `TRAIL_STATE` per track) and
    `counts` (from `no_turns`) carry on from earlier calls, and are updated.
    """
    earlier = np.zeros((len(tracks), len(MANEUVERS)), np.float32)
    order = np.argsort(tracks.time_s, kind="stable")
    places = progress.visit, progress.inbound, progress.stretch, progress.left_by
    _count(order, tracks.track, *places, trails, counts, earlier)
    return earlier


@kernel
def _count(
    order: NDArray,
    track: NDArray,
    visit: NDArray,
    inbound: NDArray,
    stretch: NDArray,
    left_by: NDArray,
    trails: NDArray,
    counts: NDArray,
    earlier: NDArray,
) -> None:
    for row in order:
        trail = trails[track[row]]
        if left_by[row] >= 0 or trail.visit != visit[row]:
            for passed in range(STRETCHES):
                if trail.lanes[passed] and trail.visit == visit[row]:
                    counts[trail.lanes[passed] - 1, passed, left_by[row]] += 1
                trail.lanes[passed] = 0
            trail.visit = visit[row]
        if stretch[row] >= 0:
            trail.lanes[stretch[row]] = inbound[row] + 1
        for maneuver in range(earlier.shape[1] if inbound[row] >= 0 else 0):
            if stretch[row] >= 0:
                trail.earlier[maneuver] = counts[inbound[row], stretch[row], maneuver]
            earlier[row, maneuver] = trail.earlier[maneuver]
