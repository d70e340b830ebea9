"""Which kind of fault best explains where a sensor differs from what was expected of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from intently.logic.audit.rates import DECIDED_ODDS
from intently.logic.audit.statistics import burstiness, count_runs
from intently.logic.audit.stretches import Stretch, Timetable
from intently.logic.circuit import Flags, Floats

DECISIVE = 8.0  # Log odds needed to accuse a lone sensor; more among many.
_UNSTUCK = -7.0  # Log odds, against being stuck, of one reading that differs.
_FEWEST_WRONG = 12  # Independent errors, below which "stuck" or "inverted" may be one mishap.
_FEWEST_LATE_CHANGES = 5
_MOST_LAG_ROWS = 200
_NOISE_LEVELS = (0.06, 0.12, 0.25, 0.5)
_LEAST_GAP_SHARE = 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Fault:
    kind: str  # "noisy", "stuck", "inverted", "dropping_out" or "lagging"
    stretch: Stretch
    score: float  # The stretch's, less what errors that run together count twice.
    lag_s: float | None = None
    blank: bool = False  # Whether it drops out to empty cells, rather than to 0.

    @property
    def repairable(self) -> bool:
        return self.kind in ("stuck", "inverted", "lagging")

    def repaired(self, readings: NDArray, timetable: Timetable) -> NDArray:
        if self.lag_s is not None:
            return np.where(self.stretch.rows, timetable.shifted(readings, self.lag_s), readings)
        fixed = 1 - readings if self.kind == "inverted" else np.nan
        return np.where(self.stretch.rows, fixed, readings)


@dataclass(frozen=True, eq=False)
class Case:
    """One sensor's readings beside the odds that everything else gives its atom."""

    readings: NDArray  # (rows,) 0, 1 or NaN
    news: NDArray
    odds: NDArray
    allowed: Floats  # The false-positive and false-negative rate of a healthy sensor.
    timetable: Timetable

    @cached_property
    def expected(self) -> Flags:
        return self.odds > 1

    @cached_property
    def weights(self) -> Floats:
        return self.news * (self._firmness >= DECIDED_ODDS).astype(np.float64)

    @cached_property
    def wrong(self) -> Flags:
        return self._differs(self.readings)

    @cached_property
    def burstiness(self) -> float:
        return self._burstiness(self.wrong)

    def diagnose(self, noise: Fault) -> Fault:
        """The likeliest fault, however weak the case for it: the given `noise`, or a pattern."""
        found = [noise, *self._freezes(), *self._inversions(), *self._lags()]
        return max(found, key=lambda fault: fault.stretch.score)

    def noise(self) -> Fault:
        """The likeliest fault that has no repair."""
        sides = (~self.expected, self.expected)
        seen = [self.weights[self.wrong & at].sum() / (self.weights[at].sum() + 1) for at in sides]
        levels = [*np.multiply.outer(_NOISE_LEVELS, [(1, 1), (1, 0), (0, 1)]).reshape(-1, 2), seen]
        usable = [np.maximum(np.divide(at, max(sum(at) / 0.9, 1)), self.allowed) for at in levels]
        gains = (self._log_likelihood(self.wrong, rates) - self._healthy for rates in usable)
        stretches = (self.timetable.search(each, self.burstiness) for each in gains)
        stretch = max(stretches, key=lambda each: each.score)
        fault = Fault("noisy", stretch, stretch.score / self.burstiness)
        wrong = self.wrong & stretch.rows
        silent = np.count_nonzero(wrong & self.expected) > 0.8 * np.count_nonzero(wrong)
        if silent and self._burstiness(wrong, among=self.expected & stretch.rows) > 3:
            return replace(fault, kind="dropping_out")
        return fault

    def _freezes(self) -> Iterator[Fault]:
        for value in (0, 1):
            gains = np.where(self.readings == 1 - value, _UNSTUCK, -self._healthy * self.wrong)
            stretch = self.timetable.search(gains)
            yield from self._confirmed(Fault("stuck", stretch, stretch.score))

    def _inversions(self) -> Iterator[Fault]:
        flipped = self._log_likelihood(self._differs(1 - self.readings), self.allowed)
        stretch = self.timetable.search(flipped - self._healthy)
        inside = self.readings[stretch.rows & self.wrong]
        if min(count_runs(inside == 0), count_runs(inside == 1)) >= 2:
            yield from self._confirmed(Fault("inverted", stretch, stretch.score))

    def _confirmed(self, fault: Fault) -> Iterator[Fault]:
        """The fault, if it is more than one of the sensor's usual bursts of errors."""
        usual = self._burstiness(self.wrong & ~fault.stretch.rows)
        if self.weights[self.wrong & fault.stretch.rows].sum() >= _FEWEST_WRONG * usual:
            yield replace(fault, score=fault.score / usual)

    def _lags(self) -> Iterator[Fault]:
        """Only rows in which the lag changes what is expected speak for or against it."""
        known = np.where(self._firmness >= DECIDED_ODDS, self.expected, np.nan)
        for lag_s in self._likely_lags_s():
            wrong = self.wrong ^ (self.timetable.shifted(known, -lag_s) == ~self.expected)
            gains = self._log_likelihood(wrong, self.allowed) - self._healthy
            stretch = self.timetable.search(gains)
            if count_runs(self.wrong & ~wrong & stretch.rows) >= _FEWEST_LATE_CHANGES:
                score = stretch.score / self._burstiness(wrong & stretch.rows)
                yield Fault("lagging", stretch, score, lag_s)

    def _likely_lags_s(self) -> list[float]:
        """The few shifts that best line up the changes in readings with those expected."""
        if not self.timetable.step_s:
            return []
        inside = np.diff(self.timetable.subjects) == 0
        read = np.nan_to_num(np.diff(_held(self.readings))) * inside
        expected = np.nan_to_num(np.diff(1 - 1 / (1 + self.odds))) * inside
        reach = min(_MOST_LAG_ROWS, len(read) // 4)
        matches = np.correlate(np.pad(read, reach), expected, "valid")
        matches[reach] = 0
        best = np.argsort(-matches)[:3]
        return ((best[matches[best] > 1] - reach) * self.timetable.step_s).round(9).tolist()

    def _differs(self, readings: NDArray) -> Flags:
        return (readings == ~self.expected) & (self.weights > 0)

    def _burstiness(self, wrong: Flags, among: Flags | bool = True) -> float:
        checked = (self.weights > 0) & among
        return burstiness(wrong[checked], self.weights[checked])

    def _log_likelihood(self, wrong: Flags, rates: Floats) -> Floats:
        rate = np.where(self.expected, rates[1], rates[0])
        chance = (rate + self._doubt * (1 - rate)).clip(1e-6, 1 - 1e-6)
        return self.weights * np.log(np.where(wrong, chance, 1 - chance))

    @cached_property
    def _healthy(self) -> Floats:
        return self._log_likelihood(self.wrong, self.allowed)

    @cached_property
    def _firmness(self) -> NDArray:
        odds = np.nan_to_num(self.odds, nan=1).clip(1e-9, 1e9)
        return np.maximum(odds, 1 / odds)

    @cached_property
    def _doubt(self) -> NDArray:
        """The chance that the expectation is itself wrong, taken generously."""
        return 1 / (1 + self._firmness / 1.5)


def find_gaps(missing: Flags, timetable: Timetable) -> Fault | None:
    """A stretch with far more empty cells than the sensor left before it."""
    if not _LEAST_GAP_SHARE <= missing.mean() < 1:
        return None
    usual, ones = missing.mean() / 2, np.ones(len(missing))
    for _ in range(2):
        during = (usual + 0.1, (1 + usual) / 2)
        gains = [np.log(np.where(missing, at / usual, (1 - at) / (1 - usual))) for at in during]
        stretch = max(map(timetable.search, gains), key=lambda each: each.score)
        outside = missing[~stretch.rows]
        usual = min((outside.sum() + 1) / (len(outside) + 2), 0.89)
    excess = missing[stretch.rows].sum() - usual * stretch.rows.sum()
    if stretch.from_start or len(outside) < 0.05 * len(missing):
        return None
    if excess < _LEAST_GAP_SHARE * len(missing):
        return None
    score = stretch.score / burstiness(outside, ones[: len(outside)])
    return Fault("dropping_out", stretch, score, blank=True)


def threshold(sensors: int) -> float:
    """The score at which one of so many sensors is accused."""
    return DECISIVE + math.log(sensors)


def _held(readings: NDArray) -> NDArray:
    """Each empty cell takes the last reading."""
    return readings[np.maximum.accumulate(np.arange(len(readings)) * ~np.isnan(readings))]
