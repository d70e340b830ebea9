"""Rules that hold from frame to frame: the speed limit, the wrong way, and a user's own.

Each stretch of frames in which `violation(rule)` holds is one violation. A subject with none is
judged by its last frame, if the book says there that the rule applies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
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
from intently.logic import Beliefs, Evidence, RuleBook

_TICK_S = 0.2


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


def judge_tracks(
    book: RuleBook, situation: Situation, account: Account, reasoning: Reasoning
) -> list[Verdicts]:
    """Its timers count in seconds, so the book needs only a few of each second's rows."""
    tracks = situation.tracks
    ticks = np.diff(np.floor(tracks.time_s / _TICK_S + 1e-6), prepend=np.nan) != 0
    ticks[tracks.starts[:-1]] = True
    rows = np.flatnonzero(ticks)
    frames = _Frames.of(book, situation, rows, Runs(np.searchsorted(rows, tracks.starts)))
    return frames.verdicts(account, reasoning)


def judge_visits(book: RuleBook, situation: Situation, reasoning: Reasoning) -> list[Verdicts]:
    """For a user's own book, which has also been run as a level."""
    if not cases.rules_in(book):
        return []
    speed_kmh, visits = KMH * situation.motion.speed_mps, situation.visits
    account = Account(speed_kmh, [Fact("its top speed was {:.0f} km/h", speed_kmh)])
    return _Frames.of(book, situation, visits.row, visits).verdicts(account, reasoning)


@dataclass(frozen=True, eq=False)
class _Frames:
    """What a book made of some of the rows."""

    book: RuleBook
    rows: Rows
    time_s: Floats
    subjects: Runs
    holds: Mask  # (rows, book.atoms)
    beliefs: Beliefs | None  # None if the book leaves nothing to chance.

    @staticmethod
    def of(book: RuleBook, situation: Situation, rows: Rows, subjects: Runs) -> "_Frames":
        asked = read_on_request(book, situation)
        concluded = set(book.shown).difference(book.inputs)
        given = evidence_for(book, situation.columns | asked).items()
        columns = {name: values[rows] for name, values in given if name not in concluded}
        evidence = Evidence(columns, situation.tracks.time_s[rows], subjects.starts)
        holds = book.best_story(evidence, book.atoms, situation.live).holds
        believe = book.filter if situation.live else book.smooth
        beliefs = believe(evidence) if book.program.choices else None
        return _Frames(book, rows, evidence.time_s, subjects, holds, beliefs)

    def verdicts(self, account: Account, reasoning: Reasoning) -> list[Verdicts]:
        rules = cases.rules_in(self.book).items()
        return [self._judge(rule, atoms, account, reasoning) for rule, atoms in rules]

    def _judge(self, rule: str, atoms: Atoms, account: Account, reasoning: Reasoning) -> Verdicts:
        first, last, decided = self._stretches(atoms)
        broken = self._chance(atoms.violation)[decided]
        doubts = {words_for(self.book, atom): self._chance(atom)[decided] for atom in atoms.unclear}
        verdict = cases.verdicts_from(broken, sum(doubts.values()))
        gravity = account.gravity[self.rows]
        gravest, charge = _peaks(gravity, first, last), words_for(self.book, atoms.violation)
        reasons = cases.joined(
            cases.why_unjudged(verdict, broken, doubts),
            [charge if each == cases.VIOLATED else "" for each in verdict.tolist()],
            *(fact.clauses(self.rows[gravest]) for fact in account.facts),
        )
        at = np.where(broken > 0.5, first, np.where(gravity[gravest], gravest, last))
        moments = self._explain(atoms, decided, reasoning)
        return Verdicts(rule, self.rows[at], self.time_s[at], verdict, broken, reasons, moments)

    def _chance(self, atom: str) -> Floats:
        if self.beliefs is None:
            return self.holds[:, self.book.atoms.index(atom)].astype(float)
        return self.beliefs[atom]

    def _stretches(self, atoms: Atoms) -> tuple[Rows, Rows, Rows]:
        """The first, last and deciding frame of each violation, then of each subject with none."""
        broken, subjects = self._chance(atoms.violation), self.subjects
        frames = np.flatnonzero(broken > 0.5)
        subject = subjects.of_row[frames]
        opens = (np.diff(frames, prepend=-2) > 1) | (np.diff(subject, prepend=-1) > 0)
        episodes = Runs.opened_by(opens)
        first, last = frames[episodes.first], frames[episodes.last]
        clear = np.zeros(len(subjects), bool)
        if atoms.applies:
            clear = self._chance(atoms.applies)[subjects.last] > 0.5
            clear[subject] = False
        return (
            np.append(first, subjects.first[clear]),
            np.append(last, subjects.last[clear]),
            np.append(_peaks(broken, first, last), subjects.last[clear]),
        )

    def _explain(self, atoms: Atoms, frames: Rows, reasoning: Reasoning) -> NDArray[np.int32]:
        """Each frame is recorded after the one before it, on which its explanation may rest."""
        pairs = np.column_stack([np.maximum(frames - 1, 0), frames]).ravel()
        opens = np.column_stack([np.ones(len(frames), bool), np.isin(frames, self.subjects.first)])
        record = Record(cases.explained(self.book, atoms), self.holds[pairs], {})
        return reasoning.add([record], opens.ravel())[1::2]


def _peaks(values: NDArray, first: Rows, last: Rows) -> Rows:
    spans = zip(first.tolist(), last.tolist(), strict=True)
    return np.array([start + values[start : end + 1].argmax() for start, end in spans], np.int64)
