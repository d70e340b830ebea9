"""Where in a table a fault lies: from when to when, by the clock or subject after subject."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from intently.logic.audit.statistics import worst_stretch
from intently.logic.circuit import Flags, Floats, Integers

_EDGE_COST = 6.0  # Log odds against a fault that begins, or ends, within the table.


@dataclass(frozen=True, slots=True, eq=False)
class Stretch:
    rows: Flags  # All that the fault may cover.
    score: float  # Log odds of the fault there against health.
    onset: int  # The row at which it most likely began.
    from_start: bool
    end: int | None  # Its last row, unless it lasts.
    by_subject: bool  # Whether it follows the order of subjects rather than the clock.


@dataclass(frozen=True, eq=False)
class Timetable:
    """Rows grouped by subject and sorted by time."""

    time_s: Floats
    subjects: Integers

    @cached_property
    def step_s(self) -> float:
        """The usual time between a subject's rows; 0 if each has only one."""
        steps_s = np.diff(self.time_s)[np.diff(self.subjects) == 0]
        return float(np.median(steps_s)) if len(steps_s) else 0.0

    def search(self, gains: Floats, burstiness: float = 1.0) -> Stretch:
        """The stretch that gains most, given each row's log odds of being faulty."""
        found = [_search(gains, *each, _EDGE_COST * burstiness) for each in self._orders]
        return max(found, key=lambda each: each.score - _EDGE_COST * burstiness * each.by_subject)

    def shifted(self, values: NDArray, lag_s: float) -> NDArray:
        """For each row, what its subject's row `lag_s` later has; NaN if there is no such row."""
        wanted = self._stamps + lag_s
        later = np.searchsorted(self._midpoints, wanted)
        there = np.abs(self._stamps[later] - wanted) <= 0.75 * self.step_s
        return np.where(there & (self.subjects[later] == self.subjects), values[later], np.nan)

    @cached_property
    def _orders(self) -> list[tuple[Integers, bool]]:
        by_clock = [(np.argsort(self.time_s, kind="stable"), False)]
        overlap = (np.diff(self.time_s) < 0).any()
        return [*by_clock, (np.arange(len(self.time_s)), True)] if overlap else by_clock

    @cached_property
    def _stamps(self) -> Floats:
        """One clock on which subjects follow each other."""
        steps_s = np.where(np.diff(self.subjects) == 0, np.diff(self.time_s), 1.0)
        return np.append(0, steps_s.cumsum())

    @cached_property
    def _midpoints(self) -> Floats:
        return (self._stamps[1:] + self._stamps[:-1]) / 2


def _search(gains: Floats, order: Integers, by_subject: bool, edge_cost: float) -> Stretch:
    ordered = np.concatenate(
        [[edge_cost], gains[order], [edge_cost]]
    )  # The table's edges are free.
    first, last, total = worst_stretch(ordered)
    # Rows that speak neither way, between the last sign of health and the fault, may be faulty.
    healthy = np.flatnonzero(ordered < -1e-6)
    earliest = max(healthy[healthy < first].max(initial=0), 0)
    latest = healthy[healthy > last].min(initial=len(order) + 1) - 1
    rows = np.zeros(len(order), np.bool_)
    rows[order[earliest:latest]] = True
    onset = min((earliest + first) // 2, len(order) - 1)
    end = int(order[max(last - 1, 0)]) if latest < len(order) else None
    return Stretch(rows, total - 2 * edge_cost, int(order[onset]), not earliest, end, by_subject)
