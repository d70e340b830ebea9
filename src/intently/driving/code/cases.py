"""Holding cases against a rule book. A case is judged once, and is one frame of its book.

A book of the code shows `applies(rule)`, `violation(rule)` and `unclear(rule, why)`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.driving.books import predicate_of
from intently.driving.code.comparisons import SURE, Measures, compare, measured_for
from intently.driving.code.law import Law
from intently.driving.code.warnings import words_for
from intently.driving.explanations import Book, Reasoning, Record
from intently.driving.levels import evidence_for
from intently.driving.runs import Mask, Rows
from intently.driving.situation import Columns, Floats
from intently.logic import Evidence, RuleBook
from intently.logic.parse import split_term, unquoted

VERDICTS = ("violated", "cannot_judge", "complied")  # From the gravest.
VIOLATED, CANNOT_JUDGE, COMPLIED = range(3)


class Fact:
    """A clause of the reason for a verdict. It is left out where one of its values is missing."""

    def __init__(self, words: str, *values: NDArray, where: Mask | None = None) -> None:
        self._words, self._values, self._where = words, values, where

    def clauses(self, cases: Rows) -> list[str]:
        stated = np.ones(len(cases), bool) if self._where is None else self._where[cases]
        columns = [values[cases] for values in self._values]
        for values in columns:
            stated &= values != None if values.dtype == object else np.isfinite(values)  # noqa: E711
        rows = zip(stated.tolist(), *(values.tolist() for values in columns), strict=True)
        return [self._words.format(*row[1:]) if row[0] else "" for row in rows]


@dataclass(frozen=True, eq=False)
class Cases:
    row: Rows  # The row of the tracks that stands for each.
    time_s: Floats
    readings: Columns
    measures: Measures = field(default_factory=dict)
    subject: object = None  # What the measures are taken of.
    facts: Sequence[Fact] = ()
    group: Rows | None = None  # Of the cases in one group, only the gravest is reported.
    causes: Mapping[str, Fact] = field(default_factory=dict)  # Said in place of a book's doubt.


class Verdicts(NamedTuple):
    rule: str
    row: Rows
    time_s: Floats
    verdict: NDArray[np.integer]  # Into VERDICTS.
    probability: Floats
    reason: list[str]
    explanation: NDArray[np.int32]


class Atoms(NamedTuple):
    """What a book shows about one rule."""

    applies: str | None  # Without it, the rule always applies.
    violation: str
    unclear: tuple[str, ...]


def rules_in(book: RuleBook) -> dict[str, Atoms]:
    shown = [atom for atom in book.shown if atom not in book.inputs]
    found = {}
    for violation in (atom for atom in shown if predicate_of(atom) == "violation"):
        if name := next(iter(split_term(violation)[1]), None):
            about = [atom for atom in shown if split_term(atom)[1][:1] == [name]]
            applies = next((atom for atom in about if predicate_of(atom) == "applies"), None)
            unclear = tuple(atom for atom in about if predicate_of(atom) == "unclear")
            label = ":".join(map(unquoted, split_term(violation)[1]))
            found[label] = Atoms(applies, violation, unclear)
    return found


def judge_cases(book: RuleBook, cases: Cases, law: Law, reasoning: Reasoning) -> list[Verdicts]:
    count = len(cases.row)
    measured = measured_for(book, cases.measures, cases.subject)
    laws = {atom: np.full(count, atom in law.facts) for atom in book.inputs if atom[:4] == "law("}
    columns = evidence_for(book, cases.readings | laws | compare(book, measured))
    evidence = Evidence(columns, np.zeros(count), np.arange(count + 1))
    beliefs = book.filter(evidence, book.atoms)
    holds = book.best_story(evidence, book.atoms).holds
    facts = [
        *cases.facts,
        *(Fact(m.words, m.value, where=m.told) for m in measured.values() if m.words),
    ]
    found = []
    for rule, atoms in rules_in(book).items():
        broken = beliefs[atoms.violation]
        doubts = {words_for(book, atom): beliefs[atom] for atom in atoms.unclear}
        verdict = verdicts_from(broken, sum(doubts.values()))
        applies = beliefs[atoms.applies] > 0.5 if atoms.applies else np.ones(count, bool)
        kept = _gravest(np.flatnonzero(applies), verdict, broken, cases.group)
        if len(kept):
            record = Record(explained(book, atoms), holds[kept], {})
            moments = reasoning.add([record], np.ones(len(kept), bool))
            why = why_unjudged(verdict[kept], broken[kept], {w: p[kept] for w, p in doubts.items()})
            for atom in cases.causes.keys() & atoms.unclear:
                vague, told = words_for(book, atom), cases.causes[atom].clauses(kept)
                why = [
                    (new if old == vague else "") or old for old, new in zip(why, told, strict=True)
                ]
            reasons = joined(why, *(fact.clauses(kept) for fact in facts))
            row, time_s = cases.row[kept], cases.time_s[kept]
            found.append(Verdicts(rule, row, time_s, verdict[kept], broken[kept], reasons, moments))
    return found


def verdicts_from(broken: Floats, unclear: Floats | float) -> NDArray[np.integer]:
    sure = [broken >= SURE, broken + unclear <= 1 - SURE]
    return np.select(sure, [VIOLATED, COMPLIED], CANNOT_JUDGE)


def explained(book: RuleBook, atoms: Atoms) -> Book:
    """A violation or a doubt is explained by why it holds, and compliance by why neither does."""
    return Book(book.program, (atoms.violation, *atoms.unclear), (atoms.violation,))


def why_unjudged(verdict: NDArray, broken: Floats, doubts: dict[str, NDArray]) -> list[str]:
    """The likeliest of the book's doubts, where a case cannot be judged."""
    reasons = [""] * len(verdict)
    for at in np.flatnonzero(verdict == CANNOT_JUDGE).tolist():
        words = max(doubts, key=lambda words: doubts[words][at], default=None)
        if words is None or doubts[words][at] < min(broken[at], 0.5):
            words = f"the readings are too close to call ({broken[at]:.0%} for a violation)"
        reasons[at] = words
    return reasons


def joined(*clauses: Sequence[str]) -> list[str]:
    return ["; ".join(dict.fromkeys(filter(None, each))) for each in zip(*clauses, strict=True)]


def _gravest(cases: Rows, verdict: NDArray, broken: Floats, group: Rows | None) -> Rows:
    if group is None:
        return cases
    cases = cases[np.lexsort((-broken[cases].round(2), verdict[cases]))]
    return cases[np.unique(group[cases], return_index=True)[1]]
