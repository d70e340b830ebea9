"""Where a junction's paths meet each other, and where they pass over pedestrian crossings."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from intently.roads.geometry import cut, heading_at, line_strings, point_at, wrap
from intently.roads.grid import build_grid, find_near
from intently.roads.junction import Junction
from intently.scene import LaneMap

CLEARANCE_M = 2.0  # Vehicles on paths closer than this would touch.
_STEP_M = 0.5
_MEET_M = 0.35  # Sampled every `_STEP_M`, paths that meet come at least this close.
_BEYOND_M = 2.0  # Paths that merge as they leave the neutral area are compared this far past it.
_NEARBY_M = 20.0  # A crossing lies no farther than this along a path from the neutral area.


class Conflicts(NamedTuple):
    """One entry for each place where `path` meets `other`, and one the other way about."""

    path: NDArray[np.int64]  # Into `Junction.paths`, increasing.
    other: NDArray[np.int64]
    merges: NDArray[np.bool_]  # They go on together, at least for a while; otherwise they cross.
    station_m: NDArray[np.float64]  # Along `path`, where the two lines meet.
    other_station_m: NDArray[np.float64]  # The same place along `other`.
    begin_m: NDArray[np.float64]  # Along `path`, where it comes within `CLEARANCE_M`
    end_m: NDArray[np.float64]  # and where it is clear again, or has left the junction.


class Crossings(NamedTuple):
    """One entry for each place where a path passes over a pedestrian crossing."""

    path: NDArray[np.int64]  # Into `Junction.paths`, increasing.
    crossing: NDArray[np.int64]  # Into `Junction.crossings`.
    station_m: NDArray[np.float64]  # Along the path, at the middle of the crossing's width.
    crossing_station_m: NDArray[np.float64]  # The same place along the crossing.


def find_conflicts(junction: Junction) -> Conflicts:
    """Paths from different inbound lanes that cross or merge, to within about half a meter."""
    paths = junction.paths
    along = [np.arange(path.entry_m, path.exit_m + _BEYOND_M, _STEP_M) for path in paths]
    sampled = list(zip(paths, along, strict=True))
    xy = np.concatenate([np.empty((0, 2)), *(point_at(p.points_m, at) for p, at in sampled)])
    heading = np.concatenate([[], *(heading_at(p.points_m, at) for p, at in sampled)])
    lines = [cut(path.points_m, path.entry_m, path.exit_m + _BEYOND_M) for path in paths]
    hits = find_near(build_grid(lines, CLEARANCE_M), xy, np.full(len(xy), np.nan))

    sample = np.repeat(np.arange(len(xy)), np.diff(hits.starts))
    path = np.repeat(np.arange(len(paths)), [len(at) for at in along])[sample]
    inbound = np.unique([p.inbound for p in paths], return_inverse=True)[1]
    order = np.lexsort((sample, hits.line, path))
    order = order[inbound[path[order]] != inbound[hits.line[order]]]
    sample, path, other = sample[order], path[order], hits.line[order].astype(np.int64)
    station = np.concatenate([[], *along])[sample]
    other_station = hits.station_m[order] + np.array([p.entry_m for p in paths])[other]
    turn = np.abs(wrap(heading[sample] - hits.heading_rad[order]))

    # A run is a stretch of one path that stays near one other.
    begins = (np.diff(sample, prepend=-2) != 1) | (np.diff(other, prepend=-1) != 0)
    begins |= np.diff(path, prepend=-1) != 0
    run, first = np.cumsum(begins) - 1, np.flatnonzero(begins)
    last = np.append(first[1:], len(run)) - 1
    meets = np.abs(hits.offset_m[order]) < _MEET_M
    met, at = np.unique(run[meets], return_index=True)
    at = np.flatnonzero(meets)[at]
    together_m = _STEP_M * np.bincount(run, meets & (turn < 0.1))[met]
    outbound = np.unique([p.outbound for p in paths], return_inverse=True)[1]
    leaves = station[last[met]] > np.array([p.exit_m for p in paths])[path[at]]
    merges = (together_m > 5) | (leaves & (outbound[path[at]] == outbound[other[at]]))
    return Conflicts(
        path[at], other[at], merges, station[at], other_station[at],
        station[first[met]], station[last[met]],
    )  # fmt: skip


def find_crossings(junction: Junction, lane_map: LaneMap) -> Crossings:
    first_m = np.array([max(path.entry_m - _NEARBY_M, 0) for path in junction.paths])
    paths = line_strings(
        [
            cut(path.points_m, start_m, path.exit_m + _NEARBY_M)
            for path, start_m in zip(junction.paths, first_m, strict=True)
        ]
    )
    crossings = line_strings([lane_map.lanes[name].centerline_m for name in junction.crossings])
    path, crossing = shapely.STRtree(crossings).query(paths, predicate="intersects")
    shared = shapely.intersection(paths[path], crossings[crossing])
    places, pair = shapely.get_coordinates(shared, return_index=True)
    path, crossing, points = path[pair], crossing[pair], shapely.points(places)
    return Crossings(
        path,
        crossing,
        first_m[path] + shapely.line_locate_point(paths[path], points),
        shapely.line_locate_point(crossings[crossing], points),
    )
