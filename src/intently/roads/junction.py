"""A junction's structure: arms, crossings, the neutral area and the paths through it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intently.scene import LaneUse

REACH_M = 250.0  # How far along its roads a junction's approach and exit extend, at most.


@dataclass(frozen=True, slots=True, eq=False)
class Arm:
    heading_rad: float  # Away from the junction.
    inbound: tuple[str, ...]  # Lanes that end at the neutral area, left to right for the driver.
    outbound: tuple[str, ...]  # Lanes that start at it, likewise.
    road: bool = True  # False if it is only a cycle track.


@dataclass(frozen=True, slots=True, eq=False)
class Path:
    """One way through a junction, with the road before and after it.

    A legal path follows the map's links. A physical path is a smooth curve that a vehicle could
    drive although the map has no such link. Stations are distances along `points_m`.
    """

    entry_arm: int
    exit_arm: int
    inbound: str
    outbound: str  # An inbound lane, if the path goes the wrong way up a one-way arm.
    maneuver: str
    legal: bool
    use: LaneUse  # ROAD or BICYCLE
    points_m: NDArray[np.float64]  # (points, 2), no two in a row alike
    stop_line_m: float  # The map's stop line if it has one, else `entry_m`.
    entry_m: float  # Where the neutral area begins.
    exit_m: float  # Where it ends.
    lanes: tuple[str, ...]  # In order; "" for a stretch that is on no lane of the map.
    lane_starts_m: NDArray[np.float64]  # (lanes,), the station at which each begins
    wrong_way: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Junction:
    id: str
    kind: str  # "crossroads", "t_junction", "roundabout" or "other"
    center_m: tuple[float, float]
    neutral_area_m: NDArray[np.float64]  # (points, 2), a closed outline
    arms: tuple[Arm, ...]  # Counterclockwise.
    crossings: tuple[str, ...]  # Lanes on which pedestrians cross its arms.
    paths: tuple[Path, ...]
    inferred: bool = False  # Deduced from traffic rather than from a map.
