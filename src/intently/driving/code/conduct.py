"""Rules that hold from frame to frame: the speed limit, the wrong way, and a user's own.

Each stretch of frames in which `violation(rule)` holds is one violation. A subject with none is
judged by its last frame, if the book says there that the rule applies.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.driving.code import cases
from intently.driving.code.cases import Atoms, Fact, Verdicts
from intently.driving.code.comparisons import KMH
from intently.driving.code.lanes import lanes_under
from intently.driving.code.readings import limit_mps, read_on_request
from intently.driving.code.warnings import words_for
from intently.driving.explanations import Reasoning, Record
from intently.driving.levels import evidence_for
from intently.driving.runs import Mask, Rows, Runs
from intently.driving.situation import Floats, Situation
from intently.logic import Evidence, RuleBook


class Account(NamedTuple):
    """How to describe a rule's verdicts: by the facts of the row with the highest `gravity`."""

    gravity: Floats
    facts: Sequence[Fact]


def speed_limit(situation: Situation) -> Account:
    speed_kmh, limit_kmh = KMH * situation.motion.speed_mps, KMH * limit_mps(situation)
    return Account(
        speed_kmh - np.nan_to_num(limit_kmh, nan=1e4),
        [Fact("it reached {:.0f} km/h", speed_kmh), Fact("the limit is {:.0f} km/h", limit_kmh)],
    )


def wrong_way(situation: Situation) -> Account:
    columns, speed_kmh = lanes_under(situation), KMH * situation.motion.speed_mps
    against, two_way = columns["against_lane"] & situation.rolling, columns["two_way_road"]
    words = "it drove at up to {:.0f} km/h "
    return Account(
        speed_kmh * against,
        [
            Fact(words + "against a one-way road", speed_kmh, where=against & ~two_way),
            Fact(words + "in the oncoming lane", speed_kmh, where=against & two_way),
            Fact("it never drove against a lane", where=~against),
        ],
    )


def any_rule(situation: Situation) -> Account:
    speed_kmh = KMH * situation.motion.speed_mps
    return Account(speed_kmh, [Fact("its top speed was {:.0f} km/h", speed_kmh)])


def judge_conduct(
    book: RuleBook,
    situation: Situation,
    subjects: Runs,
    describe: Callable[[Situation], Account],
    reasoning: Reasoning,
) -> list[Verdicts]:
    rules = cases.rules_in(book)
    if not rules:
        return []
    columns = read_on_request(book, situation)
    own = set(book.shown).difference(book.inputs)  # A level's conclusions are not evidence for it.
    columns |= {name: values for name, values in situation.columns.items() if name not in own}
    evidence = Evidence(evidence_for(book, columns), situation.tracks.time_s, subjects.starts)
    holds = book.best_story(evidence, book.atoms, situation.live).holds
    believe = book.filter if situation.live else book.smooth
    beliefs = believe(evidence) if book.program.choices else None
    account = describe(situation)

    def chance(atom: str) -> NDArray:
        return holds[:, book.atoms.index(atom)] if beliefs is None else beliefs[atom]

    found = []
    for rule, atoms in rules.items():
        first, last, decided = _stretches(atoms, chance, subjects)
        if len(first):
            gravest = _peaks(account.gravity, first, last)
            broken = chance(atoms.violation)[decided].astype(float)
            doubts = {words_for(book, atom): 1.0 * chance(atom)[decided] for atom in atoms.unclear}
            verdict = cases.verdicts_from(broken, sum(doubts.values()))
            reasons = cases.joined(
                cases.why_unjudged(verdict, broken, doubts),
                [
                    words_for(book, atoms.violation) * (each == cases.VIOLATED)
                    for each in verdict.tolist()
                ],
                *(fact.clauses(gravest) for fact in account.facts),
            )
            row = np.where(broken > 0.5, first, np.where(account.gravity[gravest], gravest, last))
            moments = _explain(book, atoms, holds, decided, subjects, reasoning)
            time_s = situation.tracks.time_s[row]
            found.append(Verdicts(rule, row, time_s, verdict, broken, reasons, moments))
    return found


def _stretches(
    atoms: Atoms, chance: Callable[[str], NDArray], subjects: Runs
) -> tuple[Rows, Rows, Rows]:
    """The first, last and deciding row of each violation, then of each subject that has none."""
    broken = chance(atoms.violation)
    rows = np.flatnonzero(broken > 0.5)
    subject = subjects.of_row[rows]
    episodes = Runs.opened_by((np.diff(rows, prepend=-2) > 1) | (np.diff(subject, prepend=-1) > 0))
    first, last = rows[episodes.first], rows[episodes.last]
    clear = np.zeros(len(subjects), bool)
    if atoms.applies:
        clear = chance(atoms.applies)[subjects.last] > 0.5
        clear[subject] = False
    return (
        np.append(first, subjects.first[clear]),
        np.append(last, subjects.last[clear]),
        np.append(_peaks(broken, first, last), subjects.last[clear]),
    )


def _peaks(values: NDArray, first: Rows, last: Rows) -> Rows:
    spans = zip(first.tolist(), last.tolist(), strict=True)
    return np.array([start + values[start : end + 1].argmax() for start, end in spans], np.int64)


def _explain(
    book: RuleBook, atoms: Atoms, holds: Mask, rows: Rows, subjects: Runs, reasoning: Reasoning
) -> NDArray[np.int32]:
    """Each row is recorded after the one before it, on which its explanation may rest."""
    pairs = np.column_stack([np.maximum(rows - 1, 0), rows]).ravel()
    opens = np.column_stack([np.ones(len(rows), bool), np.isin(rows, subjects.first)]).ravel()
    return reasoning.add([Record(cases.explained(book, atoms), holds[pairs], {})], opens)[1::2]
