"""Matching points to the lanes of a map."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intently.roads.grid import build_grid, find_near
from intently.scene import LaneMap, LaneUse

MARGIN_M = 1.0  # How far outside a lane's edge a point is still a candidate for it.
_TURN_COST_M2 = 6.0  # Crossing a lane at right angles fits as badly as being 2.4 m off its center.


@dataclass(frozen=True, slots=True, eq=False)
class Candidates:
    """Row i may be on any of the lanes `lane[starts[i]:starts[i + 1]]`."""

    starts: NDArray[np.int64]  # (rows + 1,)
    lane: NDArray[np.int32]  # (candidates,), into `LaneIndex.ids`
    station_m: NDArray[np.float32]  # (candidates,), along the centerline
    offset_m: NDArray[np.float32]  # (candidates,), from the centerline; positive on its left
    turn_rad: NDArray[np.float32]  # (candidates,), the row's heading less the lane's; NaN if none

    @property
    def row(self) -> NDArray[np.int64]:
        """Each candidate's row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


class LaneIndex:
    """Finds the lanes under points. `uses` keeps only lanes of those uses."""

    def __init__(
        self,
        lane_map: LaneMap,
        uses: Collection[LaneUse] = tuple(LaneUse),
        margin_m: float = MARGIN_M,
    ) -> None:
        self.lanes = tuple(lane for lane in lane_map.lanes.values() if lane.use in uses)
        self.ids = tuple(lane.id for lane in self.lanes)
        reach_m = [lane.width_m / 2 + margin_m for lane in self.lanes]
        self._grid = build_grid([lane.centerline_m for lane in self.lanes], reach_m)

    def match(
        self, xy_m: NDArray[np.float64], heading_rad: NDArray[np.float64] | None = None
    ) -> Candidates:
        """All lanes that each point is on or just beside. Headings may hold NaN."""
        if heading_rad is None:
            heading_rad = np.full(len(xy_m), np.nan)
        hits = find_near(self._grid, xy_m, heading_rad)
        turn = np.repeat(heading_rad.astype(np.float32), np.diff(hits.starts)) - hits.heading_rad
        turn -= np.float32(2 * np.pi) * np.rint(turn / np.float32(2 * np.pi))
        return Candidates(hits.starts, hits.line, hits.station_m, hits.offset_m, turn)

    def best(
        self,
        candidates: Candidates,
        uses: Collection[LaneUse] = tuple(LaneUse),
        handicap_m2: NDArray[np.float32] | float = 0.0,
    ) -> NDArray[np.int64]:
        """Each row's closest and best aligned candidate among lanes of these uses, or -1.

        The result indexes the arrays of `candidates`. Walkways and crossings have no direction.
        `handicap_m2` is added to each candidate's squared distance.
        """
        allowed = np.array([lane.use in uses for lane in self.lanes], dtype=np.bool_)
        directed = np.array(
            [lane.use in (LaneUse.ROAD, LaneUse.BICYCLE) for lane in self.lanes], dtype=np.bool_
        )
        turn = np.where(directed[candidates.lane], np.nan_to_num(candidates.turn_rad), 0)
        cost = candidates.offset_m**2 + np.float32(_TURN_COST_M2) * (1 - np.cos(turn))
        cost += handicap_m2
        cost[~allowed[candidates.lane]] = np.inf
        return _cheapest(candidates.starts, cost)

    def best_lane(
        self, candidates: Candidates, uses: Collection[LaneUse] = tuple(LaneUse)
    ) -> NDArray[np.int32]:
        """The lane of each row's `best` candidate, as an index into `ids`, or -1."""
        return np.append(candidates.lane, np.int32(-1))[self.best(candidates, uses)]


@njit(cache=True, nogil=True)
def _cheapest(starts: NDArray[np.int64], cost: NDArray[np.float32]) -> NDArray[np.int64]:
    chosen = np.empty(len(starts) - 1, dtype=np.int64)
    for row in range(len(chosen)):
        chosen[row], least = -1, np.inf
        for candidate in range(starts[row], starts[row + 1]):
            if cost[candidate] < least:
                chosen[row], least = candidate, cost[candidate]
    return chosen
