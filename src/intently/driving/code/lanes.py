"""What the lanes under a road user say of it: their direction, their limit, their use."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.driving.code.regulations import regulations_of
from intently.driving.runs import Mask
from intently.driving.situation import Columns, Floats, Situation
from intently.roads.lane_index import Candidates
from intently.roads.motion import kernel

_WITH_RAD = math.radians(60)
_AGAINST_RAD = math.radians(135)
_EDGE_M = 0.5  # A map's lane edges may be off by this much.
_OWN_SIDE_M = 3.0  # From an oncoming lane, this far sideways is in reach of the proper one.


class _Under(NamedTuple):
    with_lane: Mask  # On a traffic lane, in its direction.
    against_lane: Mask  # On one, and against every one, outside a junction.
    inferred_lane: Mask
    in_road: Mask
    limit_mps: Floats  # The highest of the lanes that it may be following.
    crossing: NDArray[np.int32]  # The pedestrian crossing that it is on or beside, or -1.


def lanes_under(situation: Situation) -> Columns:
    """The situation's columns, with those of `_Under` and `two_way_road` among them."""
    if "with_lane" not in situation.columns:
        under = _look(situation, situation.lanes, situation.motion.position_sigma_m)
        situation.columns |= under._asdict()
        situation.columns["two_way_road"] = _two_way(situation, under.against_lane)
    return situation.columns


def _two_way(situation: Situation, against: Mask) -> Mask:
    """For rows against their lane: whether one in their own direction runs beside it."""
    found, rows = np.zeros(len(against), bool), np.flatnonzero(against & situation.motorized)
    if len(rows):
        heading_rad = situation.motion.heading_rad[rows]
        left = np.column_stack([-np.sin(heading_rad), np.cos(heading_rad)])
        sideways_m = _OWN_SIDE_M * (1 if situation.site.drive_on == "left" else -1)
        beside = situation.site.lanes.match(
            situation.motion.xy_m[rows] + sideways_m * left, heading_rad
        )
        found[rows] = _look(situation, beside, np.full(len(rows), np.inf)).with_lane
    return found


def _look(situation: Situation, candidates: Candidates, sigma_m: Floats) -> _Under:
    rows = len(sigma_m)
    with_lane, against, inferred, in_road = np.zeros((4, rows), bool)
    limit_mps, crossing = np.full(rows, np.nan), np.full(rows, -1, np.int32)
    under = _Under(with_lane, against, inferred, in_road, limit_mps, crossing)
    lanes = regulations_of(situation.site).lanes
    _gather(
        candidates.starts, candidates.lane, candidates.offset_m, candidates.turn_rad, sigma_m,
        lanes, under,
    )  # fmt: skip
    return under


@kernel
def _gather(
    starts: NDArray,
    lane: NDArray,
    offset_m: NDArray,
    turn_rad: NDArray,
    sigma_m: Floats,
    lanes: NDArray,
    under: _Under,
) -> None:
    for row in range(len(sigma_m)):
        opposed = excused = False
        for at in range(starts[row], starts[row + 1]):
            here, turn = lanes[lane[at]], abs(turn_rad[at])
            outside_m = abs(offset_m[at]) - here.half_width_m
            if here.crossing:
                under.crossing[row] = lane[at]
            if not here.road or outside_m > _EDGE_M + sigma_m[row]:
                continue
            under.in_road[row] |= outside_m < 0
            under.inferred_lane[row] |= here.inferred
            opposed |= outside_m < 0
            excused |= here.in_junction or not turn > _AGAINST_RAD
            if turn < _WITH_RAD:
                under.with_lane[row] = True
                if here.limit_mps > under.limit_mps[row] or math.isnan(under.limit_mps[row]):
                    under.limit_mps[row] = here.limit_mps
        under.against_lane[row] = opposed and not excused
