"""The fewest readings that would have to differ for a conclusion to be reversed."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intently.logic.book import RuleBook
from intently.logic.channels import Channel
from intently.logic.evidence import Evidence
from intently.logic.inquiry import Subject, belief, believed, log_odds

MAX_CHANGES = 8
MAX_TRIALS = 20_000  # For each number of changes.
MAX_CELLS = 10_000_000  # Of evidence tried at once.


@dataclass(frozen=True, slots=True)
class Change:
    column: str
    value: float | str
    rows: tuple[int, ...]  # Of the table, from 0.
    start_s: float
    end_s: float

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, str) else f"{self.value:g}"
        once = self.start_s == self.end_s
        when = (
            f"at {self.start_s:.15g} s"
            if once
            else f"from {self.start_s:.15g} to {self.end_s:.15g} s"
        )
        return f"{self.column} had read {value} {when}"


@dataclass(frozen=True, slots=True)
class LeastChange:
    atom: str
    probability: float
    changes: tuple[Change, ...]
    probability_after: float
    exhaustive: bool  # Whether every set of fewer changes was tried.

    def __str__(self) -> str:
        return (
            f"If {' and '.join(map(str, self.changes))}, the probability of {self.atom} "
            f"would be {self.probability_after:.3g}, not {self.probability:.3g}."
        )


@dataclass(frozen=True, slots=True, eq=False)
class _Move:
    channel: Channel
    value: float | str
    columns: dict[str, NDArray]
    differs: NDArray[np.bool_]  # (rows,)


@dataclass(frozen=True, slots=True, order=True)
class _Trial:
    """Moves made together in the rows from `start` to `end`, both included."""

    moves: tuple[int, ...]
    start: int
    end: int


def least_change(book: RuleBook, subject: Subject, atom: str, at: int) -> LeastChange | None:
    """Change ever more columns, over ever more rows around `at`, until the belief crosses 1/2.

    Where there are too many sets to try, the search goes on from those that came nearest.
    """
    search = _Search(book, subject, atom, at)
    last = len(subject.rows) - 1
    reaches = (4**power - 1 for power in range(16))
    frontier = sorted({_Trial((), max(at - reach, 0), min(at + reach, last)) for reach in reaches})
    kept = max(min(MAX_TRIALS, search.batch) // max(len(search.moves), 1), len(frontier))
    exhaustive = complete = True
    for _ in range(MAX_CHANGES):
        if not (trials := search.extended(frontier)):
            break
        after = search.probabilities(trials)
        order = np.argsort(log_odds(after) * (1 if search.holds else -1), kind="stable")
        if found := [trials[index] for index in order if search.reverses(after[index])]:
            return search.result(min(found, key=lambda trial: trial.end - trial.start), exhaustive)
        frontier = [trials[index] for index in order[:kept]]
        exhaustive, complete = complete, complete and len(trials) <= kept
    return None


class _Search:
    def __init__(self, book: RuleBook, subject: Subject, atom: str, at: int) -> None:
        self.book, self.subject, self.atom, self.at = book, subject, atom, at
        self.probability, self.inconsistent = belief(book, subject, atom, at)
        self.holds = believed(self.probability)
        columns = subject.evidence.columns
        self.batch = max(MAX_CELLS // (len(subject.rows) * max(len(columns), 1)), 1)
        self.moves = []
        for channel in subject.channels:
            for value, changed in channel.alternatives(columns):
                shift = np.abs(channel.values(changed) - channel.values(columns))
                differs = shift.max(axis=1) > 1e-12
                if differs.any():
                    self.moves.append(_Move(channel, value, changed, differs))

    def reverses(self, probability: float) -> bool:
        return not np.isnan(probability) and believed(probability) != self.holds

    def extended(self, trials: Sequence[_Trial]) -> list[_Trial]:
        longer = set()
        for trial in trials:
            used = {self.moves[index].channel.name for index in trial.moves}
            for index, move in enumerate(self.moves):
                if (
                    move.channel.name not in used
                    and move.differs[trial.start : trial.end + 1].any()
                ):
                    longer.add(_Trial(tuple(sorted((*trial.moves, index))), trial.start, trial.end))
        return sorted(longer)

    def probabilities(self, trials: Sequence[_Trial]) -> NDArray[np.float64]:
        """The belief after each trial; NaN if it makes a further row inconsistent."""
        starts = range(0, len(trials), self.batch)
        return np.concatenate([self._batch(trials[at : at + self.batch]) for at in starts])

    def _batch(self, trials: Sequence[_Trial]) -> NDArray[np.float64]:
        evidence, count, rows = self.subject.evidence, len(trials), len(self.subject.rows)
        columns = {name: np.tile(values, (count, 1)) for name, values in evidence.columns.items()}
        for index, trial in enumerate(trials):
            span = slice(trial.start, trial.end + 1)
            for move in trial.moves:
                for name, values in self.moves[move].columns.items():
                    columns[name][index, span] = values[span]
        flat = {name: values.ravel() for name, values in columns.items()}
        copies = Evidence(flat, np.tile(evidence.time_s, count), np.arange(count + 1) * rows)
        beliefs = self.book.smooth(copies, [self.atom])
        clashes = (beliefs.inconsistent.reshape(count, rows) & ~self.inconsistent).any(axis=1)
        return np.where(clashes, np.nan, beliefs.probability[self.at :: rows, 0])

    def _narrowed(self, trial: _Trial) -> _Trial:
        """Bisect each end of the span toward the row in question."""

        def narrowest(spans: list[_Trial]) -> _Trial:
            def works(span: _Trial) -> bool:
                return self.reverses(self._batch([span])[0])

            return spans[bisect_left(spans, True, key=works, hi=len(spans) - 1)]

        moves, start, end = trial.moves, trial.start, trial.end
        end = narrowest([_Trial(moves, start, row) for row in range(self.at, end + 1)]).end
        return narrowest([_Trial(moves, row, end) for row in range(self.at, start - 1, -1)])

    def result(self, trial: _Trial, exhaustive: bool) -> LeastChange:
        trial, time_s, changes = self._narrowed(trial), self.subject.evidence.time_s, []
        for move in (self.moves[index] for index in trial.moves):
            at = trial.start + np.flatnonzero(move.differs[trial.start : trial.end + 1])
            if len(at):
                rows, span_s = tuple(self.subject.rows[at].tolist()), time_s[at[[0, -1]]].tolist()
                changes.append(Change(move.channel.name, move.value, rows, *span_s))
        after = float(self._batch([trial])[0])
        return LeastChange(self.atom, self.probability, tuple(changes), after, exhaustive)
