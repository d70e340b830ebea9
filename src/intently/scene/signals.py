"""Traffic lights, and the lanes they govern."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Light(IntEnum):
    UNKNOWN = 0
    RED = 1
    RED_AMBER = 2
    GREEN = 3
    AMBER = 4
    OFF = 5  # Dark or flashing: the signs and priority rules apply.


@dataclass(frozen=True, slots=True, eq=False)
class Signal:
    """One light's log, as recorded, on the tracks' clock."""

    id: str
    time_s: NDArray[np.float64]  # (samples,), increasing; may start below zero
    state: NDArray[np.int8]  # (samples,), a Light
    inferred: NDArray[np.bool_] | None = None  # (samples,); in a cleaned log, what was not logged


@dataclass(frozen=True, slots=True)
class Binding:
    """`signal` governs traffic that leaves the inbound `lane` to make `maneuver`."""

    lane: str
    maneuver: str | None  # None for every maneuver.
    signal: str
    source: str  # "map", "table" or "inferred"
    probability: float = 1.0
    turn_on_red: bool | None = None  # None leaves it to the jurisdiction.
