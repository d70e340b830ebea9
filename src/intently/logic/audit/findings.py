"""The audit from start to finish, and what it finds about each sensor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from intently.errors import InputError
from intently.logic.audit import proposals
from intently.logic.audit.faults import Case, Fault, find_gaps
from intently.logic.audit.inquest import FEWEST_CHECKS, Inquest, mended, varies
from intently.logic.audit.panel import PRESUMED_RATE, Cells, Panel, Rates, convene
from intently.logic.audit.rates import DECIDED_ODDS, estimate
from intently.logic.audit.stretches import Timetable
from intently.logic.book import Atoms, RuleBook
from intently.logic.channels import Channel
from intently.logic.circuit import Flags, Floats
from intently.logic.evidence import Evidence
from intently.logic.program import Sensor
from intently.logic.results import Beliefs

TOLERANCE = 0.03
MAX_CELLS = 100_000_000  # Rows times columns; an audit holds about 70 bytes for each.
_FEWEST_REPORTED = 3.0


@dataclass(frozen=True, slots=True, eq=False)
class SensorAudit:
    """Arrays have a row for each of `panel.members`, and describe the readings as given."""

    panel: Panel
    timetable: Timetable
    rates: Rates  # NaN for a rate that nothing checks.
    checks: Floats  # (sensors, 2) the independent readings that each rate is worth
    shares: Floats  # (sensors, 2) of the checked rows in which the atom is false, and true
    burstiness: Floats
    scores: Floats  # Log odds of the likeliest fault against health.
    blame: Cells  # The probability that each reading is wrong.
    self_checked: Flags  # Whether only the sensor's own other readings check it.
    faults: dict[int, Fault]
    ties: list[list[int]]  # They disagree, and any of them could be the faulty one.
    twins: list[list[int]]  # They share their errors, and only the first has a vote.
    companions: list[list[int]]  # They err or change together, but each keeps its vote.
    confusions: list[proposals.Confusion]
    mended_rates: Rates  # Of the readings once repaired.

    def beliefs(self, atoms: Atoms = None) -> Beliefs:
        """Hindsight from the repaired readings, each weighed by its learned rates."""
        panel = mended(self.panel, self.faults, self.timetable)
        return panel.without(self.silenced).beliefs(self.mended_rates, atoms)

    @property
    def silenced(self) -> set[int]:
        return {sensor for _, *others in self.twins for sensor in others}

    def learned(self, index: int) -> Sensor:
        """The declaration that does most justice to a sensor's readings, unrepaired."""
        declared, fault = self.panel.members[index].sensor, self.faults.get(index)
        rates = np.where(np.isnan(self.rates), self.panel.declared, self.rates)[index]
        if any(index in tie for tie in self.ties):
            rates = self.mended_rates[index]
        rates = rates.clip(PRESUMED_RATE, 1 - PRESUMED_RATE)
        invented, missed = (0.5, 0.5) if index in self.silenced else rates.tolist()
        correlation_s = declared.correlation_s
        backward = fault and fault.kind == "inverted" and fault.stretch.rows.all()
        if self.burstiness[index] > 2 and not backward:
            correlation_s = max(correlation_s, self.timetable.step_s) * self.burstiness[index]
        return replace(
            declared, false_positive=invented, false_negative=missed, correlation_s=correlation_s
        )


def audit_sensors(
    book: RuleBook,
    evidence: Evidence,
    channels: Sequence[Channel] = (),
    tolerance: float = TOLERANCE,
) -> SensorAudit:
    """Learn each sensor's error rates and faults from how its readings fit the rules.

    A sensor is faulty if it errs more than its declaration says, by more than `tolerance`.
    Readings count as yes or no; `channels` say which columns make up a label or distribution.
    """
    if not 0 < tolerance < 0.5:
        raise InputError(f"The tolerance is an error rate between 0 and 0.5, not {tolerance}.")
    if len(evidence.time_s) * len(evidence.columns) > MAX_CELLS:
        raise InputError(f"An audit takes at most {MAX_CELLS:,} readings. Give fewer subjects.")
    given = convene(book, evidence, channels)
    panel = given.hardened()
    inquest, twins = proposals.count_twins_once(panel, tolerance)
    hearing = inquest.fit.hearing
    for first, *others in twins:  # Their odds must not rest on the twin's reading.
        hearing.odds[others] = hearing.odds[first]
    rates, checks, _ = estimate(panel, hearing)
    checks[checks < _FEWEST_REPORTED] = 0
    blame = panel.blame(hearing)
    burstiness = _burstiness(panel, inquest, blame)
    faults = _gaps(panel, inquest) | inquest.faults
    faults |= {other: faults[first] for first, *others in twins for other in others}
    unexplained = [at for at, fault in inquest.faults.items() if not fault.repairable]
    mended_rates = np.minimum(inquest.fit.rates, inquest.allowed)
    mended_rates = np.where(inquest.fit.checked >= FEWEST_CHECKS, inquest.fit.rates, mended_rates)
    mended_rates[unexplained] = inquest.fit.rates[unexplained]
    for tie in inquest.ties:  # The fit's choice among them is arbitrary.
        mended_rates[tie] = inquest.fit.rates[tie].mean()
        unexplained += sorted(set(tie) - inquest.explained)
    self_checked = _self_checked(inquest, checks.sum(axis=1) > 0)
    loose = np.flatnonzero(self_checked | ~checks.any(axis=1)).tolist()
    return SensorAudit(
        panel=given,
        timetable=inquest.timetable,
        rates=np.where(checks > 0, rates, np.nan),
        checks=checks / burstiness[:, None],
        shares=_shares(panel, hearing.odds, checks),
        burstiness=burstiness,
        scores=_scores(inquest, faults),
        blame=blame,
        self_checked=self_checked,
        faults=faults,
        ties=inquest.ties,
        twins=twins,
        companions=proposals.erring_together(panel, inquest)
        + proposals.reading_alike(inquest.panel, loose),
        confusions=proposals.confusions(panel, hearing.belief, unexplained),
        mended_rates=mended_rates,
    )


def _burstiness(panel: Panel, inquest: Inquest, blame: Cells) -> Floats:
    found = np.ones(len(blame))
    for at in np.flatnonzero(blame.sum(axis=1) >= 2):
        odds, allowed = inquest.fit.hearing.odds[at], inquest.allowed[at]
        case = Case(panel.readings[at], panel.news[at], odds, allowed, inquest.timetable)
        found[at] = case.burstiness
    return found


def _gaps(panel: Panel, inquest: Inquest) -> dict[int, Fault]:
    missing = np.isnan(panel.readings)
    gappy = np.flatnonzero(missing.any(axis=1)).tolist()
    found = {sensor: find_gaps(missing[sensor], inquest.timetable) for sensor in gappy}
    return {at: gaps for at, gaps in found.items() if gaps and gaps.score >= inquest.threshold}


def _self_checked(inquest: Inquest, checked: Flags) -> Flags:
    """Which sensors leave nothing known of their atom when they are taken away."""
    panel, found = inquest.panel, np.zeros(len(checked), np.bool_)
    if len(checked) <= proposals.SMALL_PANEL:
        voting = [atom for atom, news in zip(panel.atoms, panel.news, strict=True) if news.any()]
        for at in np.flatnonzero(checked & panel.news.any(axis=1)).tolist():
            if voting.count(panel.atoms[at]) == 1:
                odds = panel.without(panel.kin(at)).hear(inquest.fit.rates).odds[at]
                found[at] = not varies(odds)
    return found


def _shares(panel: Panel, odds: Cells, checks: Floats) -> Floats:
    seen = panel.news > 0
    sides = (seen & (odds <= 1 / DECIDED_ODDS), seen & (odds >= DECIDED_ODDS))
    counts = np.column_stack([np.count_nonzero(side, axis=1) for side in sides]) * (checks > 0)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _scores(inquest: Inquest, faults: dict[int, Fault]) -> Floats:
    scores = np.zeros(len(inquest.allowed))
    for sensor, score in (inquest.scores | {at: f.score for at, f in faults.items()}).items():
        scores[sensor] = max(score, 0)
    return scores
