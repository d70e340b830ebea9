"""What the map and its signs lay down for each inbound lane."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from intently.driving.site import Site
from intently.roads.geometry import Pose, pose_at
from intently.roads.junction import Junction, Path
from intently.roads.links import BANNED_BY
from intently.scene import MANEUVERS, Lane, LaneUse, SignKind

_RANKING = (SignKind.STOP, SignKind.GIVE_WAY, SignKind.PRIORITY, SignKind.ROUNDABOUT)
_RANKING_REACH_M = 40.0  # A lane that ends farther back yields to something else.
_PER_WAY = ("banned", "no_entry", "one_way_against", "unlinked", "restricted", "inferred")

# banned(M): by a sign. no_entry(M), one_way_against(M): of the road that M leads to.
# unlinked(M): there is such a road, but no lane of this arm leads there.
# restricted(M): only some of the arm's lanes do. inferred(M): traffic, not a map, says so.
FLAGS = (
    *(f"sign({kind})" for kind in SignKind),
    *(f"{flag}({way})" for flag in _PER_WAY for way in MANEUVERS),
    "roundabout",
    "inferred_junction",
)

LANE_ROW = np.dtype(
    [
        ("half_width_m", np.float64),
        ("limit_mps", np.float64),
        ("road", np.bool_),
        ("crossing", np.bool_),
        ("in_junction", np.bool_),  # Roundabouts aside.
        ("inferred", np.bool_),
    ],
    align=True,
)


class Regulations(NamedTuple):
    """Arrays by inbound lane end in an entry for none, which the index -1 reaches."""

    flags: NDArray[np.bool_]  # (inbound lanes + 1, FLAGS)
    # (inbound lanes + 1, maneuvers): to the nearest lane for each, positive on the left
    to_lane_m: NDArray[np.float64]
    limit_mps: NDArray[np.float64]  # (inbound lanes + 1,), the last posted on the approach
    heading_rad: NDArray[np.float64]  # (inbound lanes + 1,), at the entry
    lanes: NDArray  # (site.lanes,) of LANE_ROW


_KEPT: WeakKeyDictionary[Site, Regulations] = WeakKeyDictionary()


def regulations_of(site: Site) -> Regulations:
    if site not in _KEPT:
        _KEPT[site] = _survey(site)
    return _KEPT[site]


def _survey(site: Site) -> Regulations:
    index = {lane: at for at, lane in enumerate(site.paths.inbound_lanes)}
    found = Regulations(
        np.zeros((len(index) + 1, len(FLAGS)), bool),
        np.full((len(index) + 1, len(MANEUVERS)), np.nan),
        np.full(len(index) + 1, np.nan),
        np.full(len(index) + 1, np.nan),
        _lane_rows(site),
    )
    signs = defaultdict(set)
    for sign in site.lane_map.signs:
        for lane in sign.lanes:
            signs[lane].add(sign.kind)
    for junction in site.junctions:
        for number in range(len(junction.arms)):
            arm = _Arm(junction, number, site.lane_map.lanes, signs)
            for lane, pose in arm.poses.items():
                flags, at = set(arm.flags(lane)), index[lane]
                found.flags[at] = [flag in flags for flag in FLAGS]
                found.to_lane_m[at] = [arm.to_lane_m(lane, way) for way in MANEUVERS]
                found.limit_mps[at] = arm.limit_mps(lane)
                found.heading_rad[at] = np.angle(pose.toward)
    return found


class _Arm:
    """The ways into a junction from one arm."""

    def __init__(
        self,
        junction: Junction,
        number: int,
        lanes: Mapping[str, Lane],
        signs: Mapping[str, set[SignKind]],
    ) -> None:
        self._junction, self._lanes, self._signs = junction, lanes, signs
        paths = [path for path in junction.paths if path.entry_arm == number]
        self._paths = {path.inbound: path for path in paths}  # Any one shows the approach.
        roads = [path for path in paths if path.use == LaneUse.ROAD]
        self._ways = {way: [path for path in roads if path.maneuver == way] for way in MANEUVERS}
        self.poses = {lane: _entry_pose(path) for lane, path in self._paths.items()}
        self._lanes_for = {way: self._permitted(way) for way in MANEUVERS}
        self._passed = {kind for lane in self._paths for kind in self._signs_on(lane, np.inf)}
        self._road_lanes = {path.inbound for path in roads}

    def flags(self, lane: str) -> Iterable[str]:
        ranking = {kind for kind in self._signs_on(lane, _RANKING_REACH_M) if kind in _RANKING}
        yield from (f"sign({kind})" for kind in ranking | self._passed.difference(_RANKING))
        if self._junction.kind == "roundabout":
            yield "roundabout"
        if self._junction.inferred:
            yield "inferred_junction"
        for way, paths in self._ways.items():
            lawful = [path for path in paths if path.legal]
            own = [path for path in lawful if path.inbound == lane] or lawful or paths
            holds = {
                "banned": BANNED_BY.get(way) in self._passed,
                "no_entry": paths and all(map(self._meets_no_entry, paths)),
                "one_way_against": paths and all(path.wrong_way for path in paths),
                "unlinked": paths and not lawful,
                "restricted": lawful and self._lanes_for[way] < self._road_lanes,
                "inferred": self._junction.inferred or (own and all(map(self._inferred, own))),
            }
            yield from (f"{flag}({way})" for flag in _PER_WAY if holds[flag])

    def to_lane_m(self, lane: str, way: str) -> float:
        here = self.poses[lane]
        sideways = (here.local(self.poses[other].at).imag for other in self._lanes_for[way])
        return min(sideways, key=abs, default=np.nan)

    def limit_mps(self, lane: str) -> float:
        limits = (self._lanes[name].speed_limit_mps for name in self._approach(lane, np.inf)[::-1])
        return next(filter(None, limits), np.nan)

    def _permitted(self, way: str) -> set[str]:
        """The lanes with a link or an arrow for it. Other lanes' arrows overrule a link."""
        arrows = {lane: self._lanes[lane].arrows for lane in self._paths}
        painted = {path.inbound for path in self._ways[way] if way in arrows[path.inbound]}
        linked = {path.inbound for path in self._ways[way] if path.legal}
        return painted | {lane for lane in linked if not (painted and arrows[lane])}

    def _approach(self, lane: str, reach_m: float) -> list[str]:
        path = self._paths[lane]
        starts_m = path.lane_starts_m.tolist()
        spans = zip(path.lanes, starts_m, [*starts_m[1:], np.inf], strict=True)
        names = [name for name, _, end_m in spans if name and end_m > path.entry_m - reach_m]
        return names[: names.index(lane) + 1] if lane in names else [lane]

    def _signs_on(self, lane: str, reach_m: float) -> set[SignKind]:
        return {kind for name in self._approach(lane, reach_m) for kind in self._signs[name]}

    def _meets_no_entry(self, path: Path) -> bool:
        return not path.wrong_way and SignKind.NO_ENTRY in self._signs[path.outbound]

    def _inferred(self, path: Path) -> bool:
        return any(self._lanes[name].inferred for name in path.lanes if name)


def _entry_pose(path: Path) -> Pose:
    station_m = max(path.entry_m - 1, 0)
    return pose_at(path.points_m, station_m, station_m + 1)


def _lane_rows(site: Site) -> NDArray:
    rings = _lanes_inside([each for each in site.junctions if each.kind == "roundabout"])
    inside = _lanes_inside(site.junctions)
    rows = [
        (
            lane.width_m / 2,
            lane.speed_limit_mps or np.nan,
            lane.use == LaneUse.ROAD,
            lane.use == LaneUse.CROSSING,
            (lane.in_junction or lane.id in inside) and lane.id not in rings,
            lane.inferred,
        )
        for lane in site.lanes.lanes
    ]
    return np.array(rows, LANE_ROW)


def _lanes_inside(junctions: Sequence[Junction]) -> set[str]:
    return {
        lane
        for junction in junctions
        for path in junction.paths
        for lane, start_m in zip(path.lanes, path.lane_starts_m.tolist(), strict=True)
        if start_m < path.exit_m - 0.5 and path.entry_m - 0.5 < start_m and lane != path.inbound
    }
