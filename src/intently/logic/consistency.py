"""Classification by logical consistency alone, the method of DIPLECS deliverable D7.1, section 4.2.

Readings are taken as true or false, now and previously: the four truth values. A frame that fits
the frames accepted so far joins the consistency set; any other is rejected. In each level, the
intentions that remain possible share the probability equally. The circuit is the one that filters,
but only whether a weight is zero is used, so chances, rates and error rates play no part.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from intently.logic.book import RuleBook
from intently.logic.channels import Channel, set_aside
from intently.logic.circuit import Flags, Floats, Integers
from intently.logic.evidence import Evidence
from intently.logic.parse import signature
from intently.logic.runtime.run import Memory, Plan
from intently.logic.runtime.sweep import FILTER
from intently.logic.runtime.traversal import ZERO_EXPONENT


@dataclass(frozen=True, slots=True, eq=False)
class Consistency:
    atoms: tuple[str, ...]
    probability: Floats  # (rows, atoms) pseudo-probabilities
    inconsistent: Flags  # (rows,)
    accepted: Flags  # (rows,) the consistency set, whose size scores a set of sensors


def consistency_set(
    book: RuleBook,
    evidence: Evidence,
    channels: Sequence[Channel],
    atoms: Sequence[str] | None = None,
    classifier: Floats | None = None,
) -> Consistency:
    """Atoms of one predicate form a level. Columns of `evidence` outside `channels` are ignored.

    `classifier` has a probability per row and atom, or NaN for a level that it does not classify.
    With it, a frame is accepted only if each level's likeliest intention is consistent, and the
    answer is then the classifier's, kept to the consistent intentions. Where they disagree the
    logic answers, and in an inconsistent frame the classifier does.
    """
    names = book.names(atoms)
    levels = _levels(names)
    book = book.with_sensors(
        replace(sensor, false_positive=0, false_negative=0, correlation_s=0)
        for sensor in book.program.sensors
    )
    columns = {
        name: values for c in channels for name, values in c.hardened(evidence.columns).items()
    }
    evidence = Evidence(columns, evidence.time_s, evidence.starts)
    scores = (
        np.full((len(evidence.time_s), len(names)), np.nan) if classifier is None else classifier
    )
    stepper = _Stepper(book.plan(columns, names), evidence, channels)
    inconsistent, accepted = (np.zeros(len(scores), np.bool_) for _ in range(2))
    probability = np.empty(scores.shape)
    for step in range(np.diff(evidence.starts).max(initial=0)):
        subjects = np.flatnonzero(np.diff(evidence.starts) > step)
        rows = evidence.starts[subjects] + step
        beliefs, inconsistent[rows] = stepper.attempt(subjects, rows)
        probability[rows], agrees = _combine(beliefs, scores[rows], inconsistent[rows], levels)
        accepted[rows] = agrees & ~inconsistent[rows]
        stepper.keep(subjects, rows, disputed=~agrees & ~inconsistent[rows])
    return Consistency(names, probability, inconsistent, accepted)


def _levels(atoms: Sequence[str]) -> list[list[int]]:
    levels = defaultdict(list)
    for index, atom in enumerate(atoms):
        levels[signature(atom)].append(index)
    return list(levels.values())


def _combine(
    beliefs: Floats, scores: Floats, inconsistent: Flags, levels: list[list[int]]
) -> tuple[Floats, Flags]:
    """The answers for some rows, and whether the classifier agrees with the logic in each."""
    answers, agrees = np.empty(beliefs.shape), np.ones(len(beliefs), np.bool_)
    for level in levels:
        possible, score = beliefs[:, level] > 0, scores[:, level]
        if len(level) == 1:  # A lone atom's rival is its negation.
            possible = np.hstack([possible, beliefs[:, level] < 1 - 1e-12])
            score = np.hstack([score, 1 - score])
        given = ~np.isnan(score).any(axis=1)
        fits = given & possible[np.arange(len(score)), score.argmax(axis=1)]
        weights = np.where(fits[:, None], score * possible, possible)
        weights = np.where((given & inconsistent)[:, None], score, weights)
        totals = weights.sum(axis=1, keepdims=True)
        answers[:, level] = (weights / np.where(totals > 0, totals, 1))[:, : len(level)]
        agrees &= fits | ~given
    return answers, agrees


class _Stepper:
    """Takes all subjects forward together, a frame at a time, so that a frame can be taken back."""

    def __init__(self, plan: Plan, evidence: Evidence, channels: Sequence[Channel]) -> None:
        self.plan, self.evidence, self.channels = plan, evidence, channels
        self.memory = self.trial = plan.new_memory(len(evidence.starts) - 1)

    def attempt(self, subjects: Integers, rows: Integers) -> tuple[Floats, Flags]:
        self.trial = self.memory.of(subjects)
        answers = self.plan.run(self._frames(rows), FILTER, self.trial)
        return answers.flows, answers.status > 0

    def keep(self, subjects: Integers, rows: Integers, disputed: Flags) -> None:
        """Disputed frames pass again, without their readings."""
        self._store(subjects[~disputed], self.trial.of(np.flatnonzero(~disputed)))
        if disputed.any():
            memory = self.memory.of(subjects[disputed])
            blank = set_aside(self._frames(rows[disputed]), self.channels, disputed[disputed])
            self.plan.run(blank, FILTER, memory)
            self._store(subjects[disputed], memory)

    def _frames(self, rows: Integers) -> Evidence:
        columns = {name: values[rows] for name, values in self.evidence.columns.items()}
        return Evidence(columns, self.evidence.time_s[rows], np.arange(len(rows) + 1))

    def _store(self, subjects: Integers, memory: Memory) -> None:
        # Every possible state gets the same weight, so that none fades to zero over time.
        mantissas, exponents = np.moveaxis(memory.states, -1, 0)
        exponents[:] = np.where((mantissas > 0) & (exponents > ZERO_EXPONENT / 2), 0, ZERO_EXPONENT)
        mantissas[:] = 1
        for stored, new in zip(self.memory, memory, strict=True):
            stored[subjects] = new
