"""Which polylines lie near a point: a spatial hash of their segments, in plain arrays.

Cells are hashed into a table sized by the length of line, so memory does not depend on how far
apart the lines are. A collision only adds segments that the distance test then rejects.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

CELL_M = 3.0
_OPPOSED_COST_M2 = 16.0  # Keeps a vehicle on its own leg of a hairpin.


class Grid(NamedTuple):
    bucket_starts: NDArray[np.int64]  # (buckets + 1,), into `members`; buckets is a power of two
    members: NDArray[np.int32]  # Segments, in increasing order within a bucket.
    segments: NDArray[np.float64]  # (segments, 8): x, y, cos, sin, length, station, heading, reach
    line: NDArray[np.int32]  # (segments,), increasing
    most: int  # No point is near more lines than this.


class Hits(NamedTuple):
    """Point i is near the lines `line[starts[i]:starts[i + 1]]`, in increasing order."""

    starts: NDArray[np.int64]  # (points + 1,)
    line: NDArray[np.int32]  # (hits,)
    station_m: NDArray[np.float32]  # (hits,), of the line's nearest point
    offset_m: NDArray[np.float32]  # (hits,), the distance to it; positive on the line's left
    heading_rad: NDArray[np.float32]  # (hits,), the line's


def build_grid(lines: Sequence[NDArray[np.float64]], reach_m: ArrayLike) -> Grid:
    """Index `lines`, each (points, 2), for points within `reach_m` (one value, or one per line)."""
    sizes = np.array([len(line) for line in lines], dtype=np.int64)
    points = np.concatenate([np.empty((0, 2)), *lines])
    owner = np.repeat(np.arange(len(lines), dtype=np.int32), sizes)
    step = np.diff(points, axis=0)
    length = np.hypot(step[:, 0], step[:, 1]) * (owner[1:] == owner[:-1])
    kept = np.flatnonzero(length > 0)
    step, length, line = step[kept], length[kept], owner[kept]
    travelled = np.cumsum(length) - length
    reach = np.broadcast_to(np.asarray(reach_m, dtype=np.float64), len(lines))[line]
    station = travelled - travelled[np.searchsorted(line, line)]
    heading = np.arctan2(step[:, 1], step[:, 0])
    segments = np.column_stack(
        [points[kept], step / length[:, None], length, station, heading, reach]
    )
    cells = np.sum(length * (2 * reach + CELL_M)) / CELL_M**2
    starts = np.zeros(2 ** math.ceil(math.log2(2 * cells + 2)) + 1, dtype=np.int64)
    _scatter(segments, starts, np.empty(0, dtype=np.int32))
    most = min(len(lines), int(starts.max()))
    np.cumsum(starts, out=starts)
    members = np.empty(starts[-1], dtype=np.int32)
    _scatter(segments, starts, members)
    return Grid(starts, members, segments, line, most)


def find_near(grid: Grid, xy_m: NDArray[np.float64], heading_rad: NDArray[np.float64]) -> Hits:
    """Every line within reach of each point. `heading_rad` may hold NaN."""
    xy_m, heading_rad = np.array(xy_m, np.float64, order="C"), np.array(heading_rad, np.float64)
    starts = np.zeros(len(xy_m) + 1, dtype=np.int64)
    lines: list[NDArray[np.int32]] = []
    places, done = [], 0
    while not lines or done < len(xy_m):
        room = 4 * (len(xy_m) - done) + grid.most
        line, place = np.empty(room, dtype=np.int32), np.empty((3, room), dtype=np.float32)
        first, done = done, _fill(grid, xy_m, heading_rad, done, starts, line, place)
        lines.append(line[: starts[done] - starts[first]])
        places.append(place[:, : len(lines[-1])])
    return Hits(starts, np.concatenate(lines), *np.concatenate(places, axis=1))


@njit(cache=True, nogil=True)
def near(
    grid: Grid,
    x: float,
    y: float,
    heading_rad: float,
    line: NDArray[np.int32],
    place: NDArray[np.float32],
    at: int,
) -> int:
    """For kernels: append the lines within reach of a point, and return the new end.

    From index `at` on, this writes each line to `line` and its station, offset and heading to the
    three rows of `place`; both need room for `grid.most` more. Where a line passes twice, the
    heading (which may be NaN) favors the pass that does not run against it.
    """
    segments = grid.segments
    bucket = _bucket(math.floor(x / CELL_M), math.floor(y / CELL_M), len(grid.bucket_starts) - 1)
    ahead_x, ahead_y = math.cos(heading_rad), math.sin(heading_rad)
    current, least = -1, 0.0
    for member in range(grid.bucket_starts[bucket], grid.bucket_starts[bucket + 1]):
        s = grid.members[member]
        dx, dy, cos, sin = x - segments[s, 0], y - segments[s, 1], segments[s, 2], segments[s, 3]
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        foot = min(max(along, 0.0), segments[s, 4])
        squared = (along - foot) ** 2 + across**2
        if squared > segments[s, 7] ** 2:
            continue
        cost = squared + (_OPPOSED_COST_M2 if ahead_x * cos + ahead_y * sin < -0.5 else 0.0)
        if grid.line[s] != current:
            current = line[at] = grid.line[s]
            at += 1
        elif cost >= least:
            continue
        least = cost
        place[0, at - 1] = segments[s, 5] + foot
        place[1, at - 1] = math.copysign(math.sqrt(squared), across)
        place[2, at - 1] = segments[s, 6]
    return at


@njit(cache=True, nogil=True)
def _fill(
    grid: Grid,
    xy_m: NDArray[np.float64],
    heading_rad: NDArray[np.float64],
    first: int,
    starts: NDArray[np.int64],
    line: NDArray[np.int32],
    place: NDArray[np.float32],
) -> int:
    """Match points from `first` on while there is room; return the first one left."""
    base = starts[first]
    for row in range(first, len(xy_m)):
        at = starts[row] - base
        if at + grid.most > len(line):
            return row
        end = near(grid, xy_m[row, 0], xy_m[row, 1], heading_rad[row], line, place, at)
        starts[row + 1] = base + end
    return len(xy_m)


@njit(cache=True, nogil=True)
def _scatter(
    segments: NDArray[np.float64], ends: NDArray[np.int64], members: NDArray[np.int32]
) -> None:
    """Count each bucket's segments into `ends` or, given room in `members`, fill it backwards."""
    for s in range(len(segments) - 1, -1, -1):
        x, y, cos, sin = segments[s, 0], segments[s, 1], segments[s, 2], segments[s, 3]
        length, margin = segments[s, 4], segments[s, 7] + CELL_M * math.sqrt(0.5)
        west, east = min(x, x + cos * length) - margin, max(x, x + cos * length) + margin
        for column in range(math.ceil(west / CELL_M - 0.5), math.floor(east / CELL_M + 0.5)):
            dx = (column + 0.5) * CELL_M - x
            enter, leave = 0.0, length  # The part of the segment that is near this column.
            if abs(cos) > 1e-9:
                enter = min(max((dx - margin) / cos, 0.0), length)
                leave = min(max((dx + margin) / cos, 0.0), length)
            south = y + min(sin * enter, sin * leave) - margin
            north = y + max(sin * enter, sin * leave) + margin
            for row in range(math.ceil(south / CELL_M - 0.5), math.floor(north / CELL_M + 0.5)):
                dy = (row + 0.5) * CELL_M - y
                foot = min(max(dx * cos + dy * sin, 0.0), length)
                if (dx - foot * cos) ** 2 + (dy - foot * sin) ** 2 > margin**2:
                    continue
                bucket = _bucket(column, row, len(ends) - 1)
                if len(members):
                    ends[bucket] -= 1
                    members[ends[bucket]] = s
                else:
                    ends[bucket] += 1


@njit(cache=True, nogil=True)
def _bucket(column: int, row: int, buckets: int) -> int:
    return (column * 40_503 + row) & (buckets - 1)
