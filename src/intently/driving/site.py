"""The roads of a recording, prepared for measuring road users against them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from intently.roads.junction import Junction
from intently.roads.lane_index import LaneIndex
from intently.roads.path_table import PathTable, tabulate_paths
from intently.roads.structure import find_junctions
from intently.scene import MANEUVERS, LaneMap, LaneUse, SignKind

_YIELDING_SIGNS = (SignKind.STOP, SignKind.GIVE_WAY, SignKind.ROUNDABOUT)
_APART_M = 1e4  # Longer than any path, so that all their stations can share one sorted array.


@dataclass(frozen=True, eq=False)
class Site:
    """Arrays by inbound lane or by path end in an entry for none, which the index -1 reaches."""

    lane_map: LaneMap
    junctions: tuple[Junction, ...]
    drive_on: str

    @staticmethod
    def of(lane_map: LaneMap, drive_on: str | None, near_m: NDArray | None = None) -> "Site":
        """Given `near_m`, only the junctions near those points."""
        side = drive_on or lane_map.drive_on or "right"
        return Site(replace(lane_map, drive_on=side), find_junctions(lane_map, side, near_m), side)

    @cached_property
    def paths(self) -> PathTable:
        return tabulate_paths(self.junctions)

    @cached_property
    def lanes(self) -> LaneIndex:
        return LaneIndex(self.lane_map, margin_m=2.0)

    @cached_property
    def offered(self) -> NDArray[np.bool_]:
        """(inbound lanes + 1, maneuvers): whether the lane's arm has any path for the maneuver."""
        rows = self.paths.rows[:-1]
        arms, arm = np.unique(rows["junction"].astype(np.int64) << 16 | rows["arm"], False, True)
        by_arm = np.zeros((len(arms), len(MANEUVERS)), bool)
        by_arm[arm, rows["maneuver"]] = True
        offered = np.ones((len(self.paths.inbound_lanes) + 1, len(MANEUVERS)), bool)
        offered[rows["inbound"]] = by_arm[arm]
        return offered

    @cached_property
    def must_yield(self) -> NDArray[np.bool_]:
        """(inbound lanes + 1,): whether a sign there says to stop or give way."""
        signs = self.lane_map.signs
        signed = {lane for sign in signs if sign.kind in _YIELDING_SIGNS for lane in sign.lanes}
        return np.array([lane in signed for lane in self.paths.inbound_lanes] + [False])

    @cached_property
    def half_widths_m(self) -> NDArray[np.float32]:
        return np.array([lane.width_m / 2 for lane in self.lanes.lanes], np.float32)

    @cached_property
    def uses(self) -> NDArray[np.int64]:
        """Each lane's use, as its place in `LaneUse`."""
        return np.array([list(LaneUse).index(lane.use) for lane in self.lanes.lanes], np.int64)

    def lane_along(self, path: NDArray[np.integer], station_m: NDArray) -> NDArray[np.int32]:
        """The lane at a station of a path, as an index into `lanes.ids`, or -1."""
        keys, lanes = self._path_lanes
        return lanes[np.searchsorted(keys, path * _APART_M + station_m, side="right")]

    @cached_property
    def _path_lanes(self) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        index = {lane: at for at, lane in enumerate(self.lanes.ids)}
        paths = self.paths.paths
        keys = [at * _APART_M + path.lane_starts_m for at, path in enumerate(paths)]
        lanes = [index.get(lane, -1) for path in paths for lane in path.lanes]
        return np.concatenate([[], *keys]), np.array([-1, *lanes], np.int32)
