"""Questions about one row of one subject: why it is believed, and what is in conflict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intently.errors import InputError
from intently.logic.book import RuleBook
from intently.logic.channels import Channel, set_aside
from intently.logic.conflict import Certainty, Conflict, Reading
from intently.logic.evidence import Evidence
from intently.logic.runtime.readings import response
from intently.logic.why import Explainer, Reason
from intently.progress import tracked

_NEGLIGIBLE = 1e-6  # In log odds.


@dataclass(frozen=True, slots=True, eq=False)
class Subject:
    """One subject's evidence, with the readings it is made of and its rows in the user's table."""

    evidence: Evidence
    channels: Sequence[Channel]
    rows: NDArray[np.int64]

    def until(self, at: int) -> "Subject":
        columns = {name: values[: at + 1] for name, values in self.evidence.columns.items()}
        evidence = Evidence.of_one(columns, self.evidence.time_s[: at + 1])
        return Subject(evidence, self.channels, self.rows[: at + 1])

    def reading(self, channel: Channel, at: int) -> Reading:
        value = channel.value(self.evidence.columns, at)
        return Reading(int(self.rows[at]), float(self.evidence.time_s[at]), channel.name, value)


@dataclass(frozen=True, slots=True)
class Support:
    """How much a conclusion owes to one column, over all the subject's rows."""

    reading: Reading  # In the row asked about.
    probability_without: float  # The atom's, had the column been empty.
    log_odds: float  # What the column adds for the conclusion; negative if it speaks against.

    def __str__(self) -> str:
        side = "for" if self.log_odds > 0 else "against"
        reading = self.reading
        what = f"other rows of {reading.column}" if reading.value is None else reading
        return f"{side}: {what} (without that column, {self.probability_without:.3g})"


@dataclass(frozen=True, slots=True, eq=False)
class Explanation:
    atom: str
    probability: float
    reason: Reason  # In the best story among those that agree with the conclusion.
    support: tuple[Support, ...]  # Strongest for the conclusion first.

    def __str__(self) -> str:
        verdict = "holds" if self.reason.holds else "does not hold"
        lines = [f"{self.atom} {verdict}: its probability is {self.probability:.3g}.", ""]
        readings = ["", "Readings:", *(f"  {each}" for each in self.support)] * bool(self.support)
        return "\n".join([*lines, str(self.reason), *readings])


def believed(probability: ArrayLike) -> NDArray[np.bool_]:
    """More likely than not, by more than rounding."""
    return np.asarray(probability) > 0.5 + 1e-12


def log_odds(probability: ArrayLike) -> NDArray[np.float64]:
    clipped = np.clip(probability, 1e-12, 1 - 1e-12)
    return np.log(clipped / (1 - clipped))


def belief(book: RuleBook, subject: Subject, atom: str, at: int) -> tuple[float, NDArray[np.bool_]]:
    """The atom's probability in a row, and which rows are inconsistent."""
    beliefs = book.smooth(subject.evidence, [atom])
    if np.isnan(probability := beliefs.probability[at, 0]):
        raise InputError(
            f"The rules allow no frame at {subject.evidence.time_s[at]:.15g} s, whatever the "
            "readings. Ask for the conflict in that row."
        )
    return float(probability), beliefs.inconsistent


def explain(book: RuleBook, subject: Subject, atom: str, at: int) -> Explanation:
    atom = book.program.names[book.vocabulary.atom(atom)]
    probability, inconsistent = belief(book, subject, atom, at)
    holds = bool(believed(probability))
    heeded = set_aside(subject.evidence, subject.channels, inconsistent)
    story = book.best_story(heeded, book.atoms)
    if story[atom][at] != holds:  # The best single story need not agree with the sum of all.
        stated = np.where(np.arange(len(heeded.time_s)) == at, holds, np.nan)
        columns = {**heeded.columns, f"{atom} ": stated}  # The space keeps it apart from a reading.
        story = book.best_story(Evidence.of_one(columns, heeded.time_s), book.atoms)
    names = np.array(book.atoms)
    before = {*names[story.holds[at - 1]]} if at else set()
    reason = Explainer(book.program).why(atom, {*names[story.holds[at]]}, before)
    support = _support(book, subject, atom, at, probability)
    return Explanation(atom, probability, reason, tuple(sorted(support, key=lambda s: -s.log_odds)))


def _support(
    book: RuleBook, subject: Subject, atom: str, at: int, probability: float
) -> Iterator[Support]:
    everywhere = np.ones(len(subject.rows), np.bool_)
    side = 1 if believed(probability) else -1
    for channel in tracked(subject.channels, "Weighing readings"):
        beliefs = book.smooth(set_aside(subject.evidence, [channel], everywhere), [atom])
        without = float(beliefs.probability[at, 0])
        added = side * float(log_odds(probability) - log_odds(without))
        if abs(added) > _NEGLIGIBLE:
            yield Support(subject.reading(channel, at), without, added)


def conflict(
    book: RuleBook, subject: Subject, inconsistent: NDArray[np.bool_], at: int
) -> Conflict:
    """What clashes in the inconsistent row `at`. Earlier such rows count only with their inputs."""
    from intently.logic.conflict_search import find_conflict  # Only now is clingo needed.

    def certainties(row: int) -> list[Certainty]:
        heeded = (c for c in subject.channels if c.is_input or row == at or not inconsistent[row])
        found = ((channel, tuple(_excluded(book, subject, channel, row))) for channel in heeded)
        return [Certainty(subject.reading(c, row), excludes) for c, excludes in found if excludes]

    time_s = subject.evidence.time_s[: at + 1]
    unresolved = Conflict((), tuple(each.reading for each in certainties(at)), smallest=False)
    return find_conflict(book.program, time_s, certainties) or unresolved


def _excluded(book: RuleBook, subject: Subject, channel: Channel, row: int) -> Iterator[int]:
    for name in channel.columns:
        value = float(subject.evidence.columns[name][row])
        for column in book.vocabulary.meaning(name):
            true_at_0, true_at_1, false_at_0, false_at_1 = response(column)
            if (1 - value) * true_at_0 + value * true_at_1 == 0:
                yield column.atom
            if (1 - value) * false_at_0 + value * false_at_1 == 0:
                yield -column.atom
