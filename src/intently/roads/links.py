"""Links that the map lacks: turns made so regularly that the map, not each driver, is at fault."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from intently.roads.geometry import cut
from intently.roads.junction import Junction, Path
from intently.scene import Lane, LaneMap, LaneUse, SignKind

# The largest share of a lane's drivers who are taken to offend in each way.
_FORBIDDEN_TURN = 0.05
_WRONG_LANE = 0.10  # The map allows the turn from another lane.
_WRONG_WAY = 0.15
_SIGNIFICANCE = 0.01
_FEWEST = 5  # Vehicles; two will do from a lane that the map leaves with no way out.
_JOINS_M = 10.0

BANNED_BY = {
    "left": SignKind.NO_LEFT_TURN,
    "right": SignKind.NO_RIGHT_TURN,
    "u_turn": SignKind.NO_U_TURN,
}


@dataclass(frozen=True, slots=True, eq=False)
class MissingLink:
    junction: str
    path: Path  # The physical path that traffic takes.
    vehicles: int  # That took it,
    passages: int  # out of all from its inbound lane.


def find_missing_links(
    lane_map: LaneMap, junctions: Iterable[Junction], passages: pl.DataFrame
) -> tuple[MissingLink, ...]:
    """The physical paths driven more often than offenders can account for, by a binomial test.

    `passages` has a row for every complete passage of a motor vehicle, legal or not, with its
    `junction`, inbound `lane` and `exit_arm`. A turn that a sign forbids is never missing.
    """
    driven = Counter(passages.select("junction", "lane", "exit_arm").drop_nulls().iter_rows())
    signed = {(lane, sign.kind) for sign in lane_map.signs for lane in sign.lanes}
    found = []
    for junction in junctions:
        legal = [path for path in junction.paths if path.legal and path.use == LaneUse.ROAD]
        for path in junction.paths:
            vehicles = driven[junction.id, path.inbound, path.exit_arm]
            bans = {
                (path.inbound, BANNED_BY.get(path.maneuver)),
                (path.outbound, SignKind.NO_ENTRY),
            }
            if path.legal or not vehicles or bans & signed:
                continue
            total = sum(driven[junction.id, path.inbound, arm] for arm in range(len(junction.arms)))
            if _is_regular(path, legal, vehicles, total):
                found.append(MissingLink(junction.id, path, vehicles, total))
    return tuple(found)


def with_links(lane_map: LaneMap, links: Iterable[MissingLink]) -> LaneMap:
    """The map with an inferred lane for each link. Its junctions must then be found again."""
    lanes = dict(lane_map.lanes)
    named = {lane.junction for lane in lanes.values()}
    for link in links:
        path, inbound = link.path, lanes[link.path.inbound]
        points = cut(path.points_m, path.lane_starts_m[path.lanes.index("")], path.exit_m)
        outbound = lanes[path.outbound]
        if path.wrong_way:  # The street is two-way after all.
            outbound = _opposite(outbound, path)
            lanes[outbound.id] = outbound
        name = f"{inbound.id}>{outbound.id}"
        joins = math.dist(points[-1], outbound.centerline_m[0]) < _JOINS_M
        lanes[name] = Lane(
            name,
            points,
            inbound.width_m,
            successors=(outbound.id,) if joins else (),
            in_junction=True,
            junction=link.junction if link.junction in named else None,
            inferred=True,
        )
        if math.dist(points[0], inbound.centerline_m[-1]) < _JOINS_M:
            arrows = inbound.arrows and inbound.arrows | {path.maneuver}
            successors = (*inbound.successors, name)
            lanes[inbound.id] = replace(inbound, successors=successors, arrows=arrows)
    return replace(lane_map, lanes=lanes)


def _is_regular(path: Path, legal: Sequence[Path], vehicles: int, total: int) -> bool:
    if not any(other.inbound == path.inbound for other in legal) and not path.wrong_way:
        return vehicles >= 2 and _chance_of_at_least(vehicles, total, _FORBIDDEN_TURN) < 0.05
    served = any((p.entry_arm, p.exit_arm) == (path.entry_arm, path.exit_arm) for p in legal)
    rate = _WRONG_WAY if path.wrong_way else _WRONG_LANE if served else _FORBIDDEN_TURN
    return vehicles >= _FEWEST and _chance_of_at_least(vehicles, total, rate) < _SIGNIFICANCE


def _chance_of_at_least(hits: int, trials: int, rate: float) -> float:
    logs = (
        math.lgamma(trials + 1) - math.lgamma(k + 1) - math.lgamma(trials - k + 1)
        + k * math.log(rate) + (trials - k) * math.log1p(-rate)
        for k in range(hits, trials + 1)
    )  # fmt: skip
    return sum(map(math.exp, logs))


def _opposite(lane: Lane, path: Path) -> Lane:
    points = cut(path.points_m, path.exit_m, math.inf)
    return Lane(f"{lane.id}:opposite", points, lane.width_m, in_junction=False, inferred=True)
