"""Readings, and conflicts between readings and rules."""

from collections import defaultdict
from dataclasses import dataclass

from intently.logic.program import Source
from intently.logic.why import cite


@dataclass(frozen=True, slots=True)
class Reading:
    """A cell of the evidence."""

    row: int  # Of the table, from 0.
    time_s: float
    column: str
    value: float | str | None  # A group reads its likeliest member; None is unobserved.

    def __str__(self) -> str:
        value = f"{self.value:g}" if isinstance(self.value, float) else self.value or "nothing"
        return f"{self.column} reads {value} at {self.time_s:.15g} s"


@dataclass(frozen=True, slots=True)
class Certainty:
    """A reading that rules something out."""

    reading: Reading
    excludes: tuple[int, ...]  # Literals, none of which can hold.


@dataclass(frozen=True, slots=True)
class Conflict:
    """Rules and readings that cannot all be right, though any fewer of them can."""

    rules: tuple[Source, ...]
    readings: tuple[Reading, ...]
    smallest: bool  # False if the search stopped before it proved that no conflict is smaller.

    def __str__(self) -> str:
        rules = (line for source in self.rules for line in cite(source))
        alike = defaultdict(list)
        for reading in self.readings:
            alike[reading.column, reading.value].append(reading)
        readings = (
            f"{first}, and in {len(later)} more rows up to {later[-1].time_s:.15g} s"
            if later
            else str(first)
            for first, *later in alike.values()
        )
        unresolved = (
            []
            if self.rules or self.smallest
            else ["(with rules or earlier rows that the search did not reach)"]
        )
        return "\n".join([*readings, *rules, *unresolved])
