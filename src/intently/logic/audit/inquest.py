"""Who is to blame: from conflicts among readings to a fault for each sensor, or a tie."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from intently.logic.audit.faults import Case, Fault, threshold
from intently.logic.audit.panel import PRESUMED_RATE, Panel, Rates
from intently.logic.audit.rates import estimate, expected_rates, fit_rates
from intently.logic.audit.statistics import wilson_interval
from intently.logic.audit.stretches import Timetable

_BELIEVED_RATE = 1e-7
_FEWEST_ERRORS = 2.5
_MOST_ROUNDS = 5
_RIVAL_SHARE = (
    0.2  # Of a suspect's conflicts, that another would have to take over to be its rival.
)
_MOST = 0.6
_AMPLE_CHECKS = 100.0
FEWEST_CHECKS = 20.0  # Of the rate that a sensor is convicted for.


@dataclass(frozen=True, slots=True, eq=False)
class Dispute:
    """A suspect, and who would be wrong instead if it were right."""

    suspect: int
    conflicts: NDArray[np.bool_]  # (rows,)
    noise: Fault  # What it is convicted of, if no repair is found.
    patterned: bool  # Whether its errors suggest a repair.
    rivals: dict[int, float]  # The share of the conflicts that each would take over.
    contrary_rates: Rates | None = None  # Everyone's, if it were right.

    @property
    def parties(self) -> list[int]:
        return sorted({self.suspect, *self.rivals})

    @property
    def outvoted(self) -> bool:
        """Whether any one rival would take over most of the conflicts."""
        return max(self.rivals.values(), default=0) > _MOST


class Inquest:
    """Fit the rates, repair what can be repaired, and fit again until only noise is left."""

    def __init__(self, panel: Panel, tolerance: float) -> None:
        self.panel = panel  # With the repairs so far.
        self.timetable = Timetable(panel.inputs.time_s, panel.subjects)
        self.allowed = np.minimum(panel.declared + tolerance, 0.999)
        self.threshold = threshold(len(panel.members))
        self.faults: dict[int, Fault] = {}
        self.ties: list[list[int]] = []  # Sensors that disagree; any could be the faulty one.
        self.scores: dict[int, float] = {}  # Of all that make errors, accused or not.
        self.explained: set[int] = set()  # Parties to a dispute that a repair would settle.
        disputes = self._disputes()
        for _ in range(_MOST_ROUNDS):
            if not self._repair(disputes):
                break
            disputes = self._disputes()
        self._judge([dispute for dispute in disputes if not self._settled(dispute.suspect)])

    def case(self, sensor: int, odds: NDArray, leeway: float = 1.0) -> Case:
        readings, news = self.panel.readings[sensor], self.panel.news[sensor]
        allowed = np.minimum(self.allowed[sensor] * leeway, 0.999)
        return Case(readings, news, odds, allowed, self.timetable)

    def _disputes(self) -> list[Dispute]:
        """Fit afresh. A suspect is at odds with the others as fitted, or was so as they were
        presumed, and has not been cleared by the fit."""
        panel = self.panel
        opening = panel.hear(panel.presumed)
        self.fit = fit = fit_rates(panel, panel.presumed, opening)
        self.errors = panel.blame(fit.hearing).sum(axis=1)
        first, suspects = estimate(panel, opening), {}
        erring = (self.errors >= _FEWEST_ERRORS) & first.checked.any(axis=1)
        for at in (at for at in np.flatnonzero(erring).tolist() if not self._settled(at)):
            case = self.case(at, _softened(fit.hearing.odds[at], fit.bias[at]))
            if not case.wrong.any() and (fit.rates[at] <= self.allowed[at]).all():
                continue
            noise = case.noise()
            self.scores[at], fault = noise.score, case.diagnose(noise)
            if fault.score < self.threshold and (fit.rates[at] > self.allowed[at]).any():
                case = self.case(at, _softened(opening.odds[at], first.bias[at]), leeway=2)
                fault = case.diagnose(noise := case.noise())
            if fault.score >= self.threshold:
                suspects[at] = Dispute(at, case.wrong, noise, fault.repairable, {})
        ranked = sorted(suspects.values(), key=lambda dispute: -dispute.noise.score)
        return [self._with_rivals(dispute) for dispute in ranked]

    def _with_rivals(self, dispute: Dispute) -> Dispute:
        """A suspect has none if believing it takes many more errors than doubting it."""
        suspect = dispute.suspect
        own = self.panel.kin(suspect)
        rates = np.maximum(self.fit.rates, self.panel.presumed)
        rates[own] = _BELIEVED_RATE
        hearing = self.panel.hear(rates)
        blame, conflicts = self.panel.blame(hearing), dispute.conflicts
        errors, there = blame.sum(axis=1), blame[:, conflicts].sum(axis=1)
        before, after = (each * self.panel.mistakes for each in (self.errors, errors))
        shares = there / conflicts.sum() - (errors - there) / max((~conflicts).sum(), 1)
        shares[own] = 0
        rivals = {at: shares[at] for at in np.flatnonzero(shares > _RIVAL_SHARE).tolist()}
        if not rivals or max(after[own].sum(), (after - before).sum()) > before[own].sum() / 2:
            return dispute
        contrary = expected_rates(self.panel, hearing, rates)
        contrary[own] = PRESUMED_RATE
        return replace(dispute, rivals=rivals, contrary_rates=contrary)

    def _repair(self, disputes: list[Dispute]) -> bool:
        repairs: dict[int, Fault] = {}
        heard: set[int] = set()
        for dispute in disputes:
            parties = dispute.parties
            if heard.isdisjoint(parties) and (culprits := self._culprits(dispute, parties)):
                heard.update(parties)
                if set(culprits) <= set(self.panel.kin(min(culprits))):
                    repairs |= self._whole_label(culprits)
                else:
                    self._tie(set(parties))
        self.faults |= repairs
        self.explained |= heard
        self.panel = mended(self.panel, repairs, self.timetable)
        return bool(repairs)

    def _whole_label(self, culprits: dict[int, Fault]) -> dict[int, Fault]:
        """A label that is stuck or late is so in all its answers."""
        sensor, fault = max(culprits.items(), key=lambda item: item[1].score)
        others = [] if fault.kind == "inverted" else self.panel.kin(sensor)
        return dict.fromkeys(others, fault) | culprits

    def _culprits(self, dispute: Dispute, parties: list[int]) -> dict[int, Fault]:
        """Those with the most telling fault that can be repaired, each judged by all the others.

        A stuck sensor gives itself away. Of two that are out of step, the later one is at fault.
        """
        suspect = dispute.suspect
        examined = [rival for rival, share in dispute.rivals.items() if share > _MOST]
        examined += [suspect] * bool(examined or dispute.patterned or self._bursty(suspect))
        rates = self.fit.rates.copy()
        rates[parties] = np.minimum(rates[parties], self.allowed[parties])
        found: dict[int, Fault] = {}
        for sensor in (sensor for sensor in examined if sensor not in self.faults):
            odds = self.panel.without(self.panel.kin(sensor)).hear(rates).odds[sensor]
            case = self.case(sensor, odds)
            fault = case.diagnose(case.noise()) if varies(odds) else None
            # The odds are not softened here, so the case must be twice as strong.
            if fault and fault.repairable and fault.score >= 2 * self.threshold:
                covered = case.wrong[fault.stretch.rows].sum() / dispute.conflicts.sum()
                found |= {sensor: fault} if sensor == suspect or covered > _MOST else {}
        ranks = {at: 2 * (f.kind == "stuck") + ((f.lag_s or 0) > 0) for at, f in found.items()}
        return {at: fault for at, fault in found.items() if ranks[at] == max(ranks.values())}

    def _judge(self, disputes: list[Dispute]) -> None:
        open_disputes = [dispute for dispute in disputes if self._may_be_right(dispute)]
        in_doubt = {sensor for dispute in open_disputes for sensor in dispute.parties}
        for dispute in (dispute for dispute in disputes if dispute not in open_disputes):
            if len(dispute.rivals) > 1 and set(dispute.rivals) <= in_doubt and dispute.outvoted:
                open_disputes.append(dispute)  # No one is convicted on the word of such witnesses.
            else:
                self._convict(dispute, self.scores[dispute.suspect] >= self.threshold)
        for dispute in open_disputes:
            if not set(dispute.rivals) <= set(self.faults):
                self._tie(set(dispute.parties))
            elif self._excess(dispute.suspect)[1] >= _AMPLE_CHECKS:
                self._convict(dispute, plain=False)  # Their faults do not account for it.

    def _convict(self, dispute: Dispute, plain: bool) -> None:
        """If its rates are surely above those allowed, or it is `plain`ly faulty for a stretch."""
        deviations, checks = self._excess(dispute.suspect)
        if deviations > 3 or (plain and checks >= FEWEST_CHECKS):
            self.faults[dispute.suspect] = dispute.noise

    def _excess(self, sensor: int) -> tuple[float, float]:
        """By how many standard errors its worse rate is too high, and what that rests on."""
        rates, checked = self.fit.rates[sensor], self.fit.checked[sensor]
        excess = rates - self.allowed[sensor]
        return (excess * np.sqrt(checked / rates)).max(), checked[excess.argmax()]

    def _may_be_right(self, dispute: Dispute) -> bool:
        """One word against another stands unless something else vouches for the rival. Against
        several, see whether a fit that starts by believing the suspect goes on believing it."""
        panel, suspect, rivals = self.panel, dispute.suspect, list(dispute.rivals)
        if (contrary := dispute.contrary_rates) is None:
            return False
        if set(rivals) <= set(panel.kin(rivals[0])):
            rates = np.maximum(self.fit.rates, panel.presumed)
            alone = estimate(panel, panel.without(panel.kin(suspect)).hear(rates))
            highest = wilson_interval(alone.rates[rivals], alone.checked[rivals])[1]
            if not (highest < contrary[rivals]).any():
                return True
            if not self._bursty(suspect):  # A rival can vouch for itself only against brief errors.
                return False
        elif not dispute.outvoted:  # It alone explains conflicts that would take several faults.
            return False
        again = fit_rates(panel, contrary, panel.hear(contrary))
        return panel.blame(again.hearing)[suspect].sum() < self.errors[suspect] / 3

    def _bursty(self, sensor: int) -> bool:
        return self.case(sensor, self.fit.hearing.odds[sensor]).burstiness > 2

    def _tie(self, parties: set[int]) -> None:
        """A party whose opponents are all convicted is in the clear."""
        apart = [tie for tie in self.ties if parties.isdisjoint(tie)]
        joined = parties.union(*(tie for tie in self.ties if tie not in apart)) - set(self.faults)
        self.ties = [*apart, sorted(joined)] if len(joined) > 1 else apart

    def _settled(self, sensor: int) -> bool:
        return sensor in self.faults or any(sensor in tie for tie in self.ties)


def mended(panel: Panel, faults: dict[int, Fault], timetable: Timetable) -> Panel:
    repairable = {at: fault for at, fault in faults.items() if fault.repairable}
    repairs = {
        at: fault.repaired(panel.readings[at], timetable) for at, fault in repairable.items()
    }
    return panel.with_readings(repairs) if repairs else panel


def varies(odds: NDArray) -> bool:
    """Whether anything but the book's chance speaks."""
    low, high = np.fmin.reduce(odds), np.fmax.reduce(odds)
    return bool(high > 4 * low or high < 1e-3 or low > 1e3)


def _softened(odds: NDArray, bias: float) -> NDArray:
    """The bias may weaken what is expected of a sensor, but never firms it up."""
    return (odds * bias).clip(np.minimum(odds, 1), np.maximum(odds, 1))
