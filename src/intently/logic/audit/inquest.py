"""Who is to blame: from conflicts among readings to a fault for each sensor, or a tie."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from intently.logic.audit.faults import Case, Fault, threshold
from intently.logic.audit.panel import Hearing, Panel, Rates
from intently.logic.audit.rates import Fit, estimate, fit_rates
from intently.logic.audit.stretches import Timetable
from intently.logic.circuit import Floats

_BELIEVED_RATE = 1e-7
_FEWEST_ERRORS = 2.5
_MOST_ROUNDS = 5


@dataclass(frozen=True, slots=True, eq=False)
class Tie:
    """Sensors that disagree, any of which could be the faulty one."""

    sensors: tuple[int, ...]
    kind: str


@dataclass(eq=False)
class Inquest:
    """Fit the rates, mend what can be mended, and fit again until only noise is left."""

    panel: Panel  # With the repairs so far.
    tolerance: float
    faults: dict[int, Fault] = field(default_factory=dict)
    ties: list[Tie] = field(default_factory=list)
    scores: dict[int, float] = field(default_factory=dict)  # Of sensors under any suspicion.

    def __post_init__(self) -> None:
        self.timetable = Timetable(self.panel.inputs.time_s, self.panel.subjects)
        self.allowed = np.minimum(self.panel.declared + self.tolerance, 0.999)
        self.threshold = threshold(len(self.panel.members))
        self._refit()

    def conclude(self) -> "Inquest":
        disputes = self._disputes()
        for _ in range(_MOST_ROUNDS):
            if not self._repair(disputes):
                break
            self._refit()
            disputes = self._disputes()
        for suspect, (rivals, contrary) in disputes.items():
            if any(suspect in tie.sensors for tie in self.ties) or suspect in self.faults:
                continue
            if rivals and self._acquitted(suspect, contrary):
                self.ties.append(Tie(tuple(sorted({suspect, *rivals})), self.suspects[suspect].kind))
            elif self._exceeds(suspect):
                self.faults[suspect] = self.suspects[suspect]
        return self

    def case(self, sensor: int, odds: Floats, leeway: float = 1.0) -> Case:
        readings, news = self.panel.readings[sensor], self.panel.news[sensor]
        allowed = np.minimum(self.allowed[sensor] * leeway, 0.999)
        return Case(readings, news, odds, allowed, self.timetable)

    def _refit(self) -> None:
        """Suspects are at odds with the others as fitted, or as presumed and are still not clear."""
        panel = self.panel
        opening = panel.hear(panel.presumed)
        self.fit: Fit = fit_rates(panel, panel.presumed, opening)
        self.errors = panel.blame(self.fit.hearing).sum(axis=1)
        first = estimate(panel, opening, panel.presumed)
        self.suspects: dict[int, Fault] = {}
        self._plain: set[int] = set()
        for sensor in np.flatnonzero((self.errors >= _FEWEST_ERRORS) & first.checked.any(axis=1)):
            fault = self.case(sensor, self._odds(self.fit, sensor)).diagnose()
            self.scores[sensor] = fault.score if fault else 0.0
            if self.scores[sensor] >= self.threshold:
                self._plain.add(sensor)
            elif (self.fit.rates[sensor] > self.allowed[sensor]).any():
                fault = self.case(sensor, opening.odds[sensor] * first.bias[sensor], 2).diagnose()
            if fault and fault.score >= self.threshold:
                self.suspects[int(sensor)] = fault

    def _odds(self, fit: Fit, sensor: int) -> Floats:
        """The bias may soften what speaks against a sensor, but never firms it up."""
        odds = fit.hearing.odds[sensor]
        biased = odds * fit.bias[sensor]
        return np.where(odds > 1, biased.clip(1, odds), biased.clip(odds, 1))

    def _disputes(self) -> dict[int, tuple[list[int], tuple[Rates, Hearing] | None]]:
        ranked = sorted(self.suspects, key=lambda sensor: -self.suspects[sensor].score)
        settled = {*self.faults, *(sensor for tie in self.ties for sensor in tie.sensors)}
        return {sensor: self._rivals(sensor) for sensor in ranked if sensor not in settled}

    def _rivals(self, suspect: int) -> tuple[list[int], tuple[Rates, Hearing] | None]:
        """Who would be wrong if the suspect were right, unless that takes many more errors."""
        own = self.panel.kin(suspect)
        rates = np.maximum(self.fit.rates, self.panel.presumed)
        rates[own] = _BELIEVED_RATE
        hearing = self.panel.hear(rates)
        errors, stake = self.panel.blame(hearing).sum(axis=1), self.errors[own].sum()
        added = errors - self.errors
        if errors[own].sum() > stake / 2 or added.sum() > stake / 2:
            return [], None
        rivals = np.flatnonzero(added > 0.2 * self.errors[suspect]).tolist()
        return rivals, (rates, hearing) if rivals else None

    def _repair(self, disputes: dict) -> bool:
        repairs: dict[int, Fault] = {}
        heard: set[int] = set()
        for suspect, (rivals, _) in disputes.items():
            parties = [suspect, *rivals]
            if heard.isdisjoint(parties) and (culprits := self._culprits(parties)):
                heard.update(parties)
                if len({self.panel.kin(sensor)[0] for sensor in culprits}) == 1:
                    repairs |= culprits
                else:
                    self.ties.append(Tie(tuple(sorted(parties)), culprits.popitem()[1].kind))
        self.faults |= repairs
        if repairs:
            self.panel = mended(self.panel, repairs, self.timetable)
        return bool(repairs)

    def _culprits(self, parties: Sequence[int]) -> dict[int, Fault]:
        """Those with the most telling fault that can be repaired, each judged by all the others.

        A stuck sensor gives itself away. Of two that are out of step, the later one is at fault.
        """
        rates = self.fit.rates.copy()
        rates[parties] = np.minimum(rates[parties], self.allowed[parties])
        found = {}
        for sensor in (sensor for sensor in parties if sensor not in self.faults):
            odds = self.panel.without(self.panel.kin(sensor)).hear(rates).odds[sensor]
            fault = self.case(sensor, odds).diagnose() if varies(odds) else None
            if fault and fault.repairable and fault.score >= self.threshold:
                found[sensor] = fault
        ranks = {at: 2 * (f.kind == "stuck") + ((f.lag_s or 0) > 0) for at, f in found.items()}
        return {at: fault for at, fault in found.items() if ranks[at] == max(ranks.values())}

    def _acquitted(self, suspect: int, contrary: tuple[Rates, Hearing]) -> bool:
        """Whether a fit that starts by believing the suspect goes on believing it."""
        rates, hearing = contrary
        own = self.panel.kin(suspect)
        rates = estimate(self.panel, hearing, rates, rounds=1).rates.clip(1e-6, 0.5)
        rates[own] = np.minimum(self.panel.presumed[own], 1e-3)
        again = fit_rates(self.panel, rates, self.panel.hear(rates))
        return self.panel.blame(again.hearing)[suspect].sum() < self.errors[suspect] / 3

    def _exceeds(self, suspect: int) -> bool:
        """Whether the suspect's own errors, and not only its witnesses', are more than allowed."""
        if suspect in self._plain:
            return True
        rates, checked, _ = estimate(self.panel, self.fit.hearing, self.fit.rates)
        margin = 3 * np.sqrt(rates[suspect] / (checked[suspect] + 1e-9))
        return bool((rates[suspect] - margin > self.allowed[suspect]).any())


def mended(panel: Panel, faults: dict[int, Fault], timetable: Timetable) -> Panel:
    repairs = {at: fault for at, fault in faults.items() if fault.repairable}
    return panel.with_readings(
        {at: fault.repaired(panel.readings[at], timetable) for at, fault in repairs.items()}
    )


def varies(odds: Floats) -> bool:
    """Whether anything but the book's chance speaks."""
    low, high = np.fmin.reduce(odds), np.fmax.reduce(odds)
    return bool(high > 4 * low or high < 1e-3 or low > 1e3)
