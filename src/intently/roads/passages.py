"""Following each road user along the paths of the junctions that it visits.

A visit ties a stretch of track to one junction and, if its approach was seen, one entry arm. Every
path from that arm stays a candidate: this module measures how well each maneuver fits, and the rule
book decides. No row looks at a later one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.roads.grid import Grid, near
from intently.roads.junction import REACH_M
from intently.roads.motion import Motion, kernel
from intently.roads.path_table import PathTable
from intently.scene import Tracks
from intently.threads import run_each

Floats = NDArray[np.float64]

# A misfit is a squared distance from a path, in units of how far traffic usually strays from it.
_USUAL_OFFSET_M = 0.9
_USUAL_TURN_RAD = 0.2
_SAME_LANE_MISFIT = 4.0
_JOINS_BELOW = 12.0
_LOST_ABOVE = 60.0
_PATIENCE = 100.0  # Misfit times meters: how long a visit survives while another fits better.
_ARM_SEEN_M = 3.0  # This far into the neutral area, the entry arm is still plain.
_EXIT_M = 30.0  # The exit lasts at most this far once another junction lies ahead.
_LOOK_AHEAD_M = 50.0
_ALIGNED_RAD = 0.06
_STRETCH_M = 10.0
STRETCHES = int(REACH_M / _STRETCH_M)  # Turns are counted by lane and by stretch of the approach.

_POSE = np.dtype(
    [(name, np.float64) for name in ("x_m", "y_m", "heading_rad", "offset_weight", "turn_weight")]
    + [("track", np.int32), ("drives", np.bool_), ("cycles", np.bool_), ("steady", np.bool_)],
    align=True,
)
VISIT_STATE = np.dtype(
    [
        ("visit", np.int32),
        ("active", np.bool_),
        ("entered", np.bool_),
        ("junction", np.int32),
        ("arm", np.int32),  # -1 if the approach was not seen.
        ("inbound", np.int32),
        ("linked", np.uint8, (4,)),
        ("doubt", np.float64),
        ("seen", np.bool_),
        ("x_m", np.float64),
        ("y_m", np.float64),
    ],
    align=True,
)


class Progress(NamedTuple):
    """Where each row stands in its visit. Paths index `PathTable.rows`; -1 is none."""

    visit: NDArray[np.int32]  # (rows,), counted along the track; stretches between visits count too
    junction: NDArray[np.int32]  # (rows,), -1 between visits
    inbound: NDArray[np.int32]  # (rows,), the lane it approaches or entered by; -1 if not seen
    path: NDArray[np.int32]  # (rows,), the best fitting
    station_m: Floats  # (rows,), along that path
    offset_m: Floats  # (rows,), positive on its left
    moved_m: Floats  # (rows,), since the track's previous row
    misfit: NDArray[np.float32]  # (rows, maneuvers, 2), of the best legal and physical path
    candidate: NDArray[np.int32]  # (rows, maneuvers, 2), those paths
    candidate_station_m: NDArray[np.float32]  # (rows, maneuvers, 2)
    linked: NDArray[np.bool_]  # (rows, maneuvers), which the map allows from that inbound lane
    stretch: NDArray[np.int8]  # (rows,), of the approach, counted back from the entry; else -1
    left_by: NDArray[np.int8]  # (rows,), the maneuver of the exit, once clearly on it; else -1


def follow_paths(
    table: PathTable,
    tracks: Tracks,
    motion: Motion,
    drives: NDArray[np.bool_],
    cycles: NDArray[np.bool_],
    states: NDArray,
) -> Progress:
    """Follow the rows that `drives` or `cycles`; only the latter may use cycle paths.

    `states` (a `VISIT_STATE` per track) carries on from earlier calls, and is updated.
    """
    rows = len(tracks)
    progress = Progress(
        np.zeros(rows, np.int32),
        np.full(rows, -1, np.int32),
        np.full(rows, -1, np.int32),
        np.full(rows, -1, np.int32),
        np.full(rows, np.nan),
        np.full(rows, np.nan),
        np.zeros(rows),
        np.full((rows, 4, 2), np.inf, np.float32),
        np.full((rows, 4, 2), -1, np.int32),
        np.zeros((rows, 4, 2), np.float32),
        np.zeros((rows, 4), np.bool_),
        np.full(rows, -1, np.int8),
        np.full(rows, -1, np.int8),
    )
    poses = np.empty(rows, _POSE)
    poses["x_m"], poses["y_m"], poses["heading_rad"] = *motion.xy_m.T, motion.heading_rad
    poses["offset_weight"] = 1 / (_USUAL_OFFSET_M**2 * (1 + cycles) + motion.position_sigma_m**2)
    poses["turn_weight"] = 1 / (_USUAL_TURN_RAD**2 * (1 + cycles) + motion.heading_sigma_rad**2)
    poses["steady"] = motion.heading_sigma_rad < _ALIGNED_RAD / 2
    poses["track"], poses["drives"], poses["cycles"] = tracks.track, drives, cycles

    def follow(batch: slice) -> None:
        room, span = table.grid.most + 1, tracks.starts[[batch.start, batch.stop]]
        hits = _Hits(np.empty(room, np.int32), np.empty((3, room), np.float32), np.empty(room))
        _follow(table.grid, table.rows, *span, poses, hits, states, progress)

    run_each(follow, tracks.batches())
    return progress


class _Hits(NamedTuple):
    path: NDArray[np.int32]
    place: NDArray[np.float32]  # Station, offset and heading.
    misfit: Floats


@kernel
def _follow(
    grid: Grid,
    paths: NDArray,
    first: int,
    end: int,
    poses: NDArray,
    hits: _Hits,
    states: NDArray,
    progress: Progress,
) -> None:
    for row in range(first, end):
        pose = poses[row]
        state = states[pose.track]
        if state.seen:
            progress.moved_m[row] = math.hypot(pose.x_m - state.x_m, pose.y_m - state.y_m)
        state.seen, state.x_m, state.y_m = True, pose.x_m, pose.y_m
        count = _match(grid, paths, pose, 0.0, hits) if pose.drives or pose.cycles else 0
        best = _choose_visit(paths, hits, count, state, progress.moved_m[row])
        if best >= 0:
            path, station_m = paths[hits.path[best]], hits.place[0, best]
            progress.path[row], progress.station_m[row] = hits.path[best], station_m
            progress.offset_m[row] = hits.place[1, best]
            _keep_candidates(paths, hits, count, state, progress, row)
            if state.arm >= 0 and (station_m < path.entry_m or state.inbound < 0):
                to_go_m = path.entry_m - station_m
                if pose.steady and to_go_m > _STRETCH_M:
                    _look_ahead(grid, paths, pose, to_go_m, hits, state, progress, row)
                _note_place(paths, state, to_go_m, progress, row)
            state.entered |= station_m > path.entry_m
            if station_m > path.exit_m + _ARM_SEEN_M:
                progress.left_by[row] = path.maneuver
        progress.visit[row] = state.visit
        if state.active:
            progress.junction[row], progress.inbound[row] = state.junction, state.inbound
        for maneuver in range(4 if state.active and state.inbound >= 0 else 0):
            progress.linked[row, maneuver] = state.linked[maneuver]


@kernel
def _match(grid: Grid, paths: NDArray, pose: np.record, ahead_m: float, hits: _Hits) -> int:
    """Find and score the paths near a point `ahead_m` in front of the pose."""
    x, y, heading = pose.x_m, pose.y_m, pose.heading_rad
    if ahead_m > 0:
        x, y = x + ahead_m * math.cos(heading), y + ahead_m * math.sin(heading)
    count = near(grid, x, y, heading, hits.path, hits.place, 0)
    for hit in range(count):
        misfit = hits.place[1, hit] ** 2 * pose.offset_weight
        if not math.isnan(heading):
            misfit += _turn_rad(heading, hits.place[2, hit]) ** 2 * pose.turn_weight
        barred = paths[hits.path[hit]].for_bicycles and not pose.cycles
        hits.misfit[hit] = math.inf if barred else misfit
    return count


@kernel
def _turn_rad(heading_rad: float, other_rad: float) -> float:
    turn = abs(heading_rad - other_rad)
    return min(turn, 2 * math.pi - turn)


@kernel
def _look_ahead(
    grid: Grid,
    paths: NDArray,
    pose: np.record,
    to_go_m: float,
    hits: _Hits,
    state: np.record,
    progress: Progress,
    row: int,
) -> None:
    """If the vehicle points straight down a lane ahead, take the candidates from there instead.

    Where lanes open, maps often link them across the road, while drivers hold their course.
    """
    count = _match(grid, paths, pose, min(to_go_m - _STRETCH_M / 2, _LOOK_AHEAD_M), hits)
    for hit in range(count):
        aligned = _turn_rad(pose.heading_rad, hits.place[2, hit]) < _ALIGNED_RAD
        if (
            aligned
            and hits.misfit[hit] < _SAME_LANE_MISFIT
            and _belongs(paths[hits.path[hit]], state)
        ):
            for maneuver in range(4):
                for kind in range(2):
                    progress.misfit[row, maneuver, kind] = math.inf
            _keep_candidates(paths, hits, count, state, progress, row)
            return


@kernel
def _note_place(
    paths: NDArray, state: np.record, to_go_m: float, progress: Progress, row: int
) -> None:
    """Note the lane on this stretch of the approach, and where the map leads from it."""
    least = math.inf
    for kind in range(2):
        for maneuver in range(4):
            if progress.misfit[row, maneuver, kind] < least:
                least = progress.misfit[row, maneuver, kind]
                state.inbound = paths[progress.candidate[row, maneuver, kind]].inbound
    progress.stretch[row] = min(max(int(to_go_m / _STRETCH_M), 0), STRETCHES - 1)
    for maneuver in range(4):
        state.linked[maneuver] = progress.misfit[row, maneuver, 0] < least + _SAME_LANE_MISFIT


@kernel
def _belongs(path: np.record, state: np.record) -> bool:
    same_arm = state.arm < 0 or path.arm == state.arm
    return state.active and path.junction == state.junction and same_arm


@kernel
def _choose_visit(paths: NDArray, hits: _Hits, count: int, state: np.record, moved_m: float) -> int:
    """Carry on the visit, end it or start another. Returns the best hit within it, or -1."""
    own, own_misfit = -1, _LOST_ABOVE
    rival, rival_misfit = -1, _JOINS_BELOW
    for hit in range(count):
        path, station_m = paths[hits.path[hit]], hits.place[0, hit]
        misfit = hits.misfit[hit] + (0.0 if path.legal else 0.01)
        if _belongs(path, state) and (state.arm >= 0 or station_m > path.entry_m - _ARM_SEEN_M):
            # The way out of a U-turn runs beside the way in, and can only come after it.
            in_order = state.entered or station_m < path.exit_m or moved_m > _ARM_SEEN_M
            if in_order and misfit < own_misfit:
                own, own_misfit = hit, misfit
        elif not (state.active and path.junction == state.junction and station_m > path.entry_m):
            inside = path.entry_m + _ARM_SEEN_M < station_m < path.exit_m
            misfit += station_m > path.exit_m  # Between two junctions, the one ahead matters.
            if misfit < rival_misfit and (path.legal or not inside):
                rival, rival_misfit = hit, misfit
    worse_by = own_misfit - rival_misfit - 6 if rival >= 0 else 10.0 if own < 0 else -10.0
    state.doubt = max(0.0, state.doubt + worse_by * moved_m)
    jumped = own >= 0 and state.entered and moved_m > _STRETCH_M
    if jumped and hits.place[0, own] < paths[hits.path[own]].entry_m:
        rival, state.doubt = own, _PATIENCE  # Back on the approach: it was never in the junction.
    if state.active and state.doubt < _PATIENCE and not _next_is_nearer(paths, hits, own, rival):
        return own
    if state.active or rival >= 0:
        state.visit += 1
    state.active, state.entered, state.inbound, state.doubt = rival >= 0, False, -1, 0.0
    if rival >= 0:
        path = paths[hits.path[rival]]
        state.junction = path.junction
        state.arm = path.arm if hits.place[0, rival] < path.entry_m + _ARM_SEEN_M else -1
    return rival


@kernel
def _next_is_nearer(paths: NDArray, hits: _Hits, own: int, rival: int) -> bool:
    """Whether the road user has left its junction and should attend to the one ahead."""
    if own < 0 or rival < 0:
        return False
    behind_m = hits.place[0, own] - paths[hits.path[own]].exit_m
    ahead = paths[hits.path[rival]]
    ahead_m = ahead.stop_line_m - hits.place[0, rival]
    not_passed = hits.place[0, rival] < ahead.entry_m + _ARM_SEEN_M
    return not_passed and behind_m > max(1.0, min(_EXIT_M, ahead_m / 2))


@kernel
def _keep_candidates(
    paths: NDArray, hits: _Hits, count: int, state: np.record, progress: Progress, row: int
) -> None:
    for hit in range(count):
        path = paths[hits.path[hit]]
        kind = 0 if path.legal else 1
        if _belongs(path, state) and hits.misfit[hit] < progress.misfit[row, path.maneuver, kind]:
            progress.misfit[row, path.maneuver, kind] = hits.misfit[hit]
            progress.candidate[row, path.maneuver, kind] = hits.path[hit]
            progress.candidate_station_m[row, path.maneuver, kind] = hits.place[0, hit]
