"""The ground program: a rule book without variables, with each statement's place in its file.

Atoms are numbered from 1. A literal is an atom or, negative, its negation. Where one literal stands
for a whole condition, `ALWAYS` means that there is none.
"""

from collections.abc import Mapping
from dataclasses import dataclass

ALWAYS = 0
NOTHING = 0  # In a rate: the outcome in which none of the choice's options is taken.


@dataclass(frozen=True, slots=True)
class Source:
    file: str
    line: int
    text: str  # The statement as written.
    comment: str = ""  # The comment directly above it, which explanations quote.


@dataclass(frozen=True, slots=True)
class Rule:
    """`head` holds if the body does; a head of 0 makes the rule a constraint."""

    head: int
    body: tuple[int, ...]
    source: Source
    weights: tuple[int, ...] | None = None  # If given, the true literals' sum must reach `bound`.
    bound: int = 0


@dataclass(frozen=True, slots=True)
class Choice:
    """While `body` holds, draw between `lower` and `upper` of the options on offer.

    A choice without bounds is split into one choice per option, each with bounds 0 and 1.
    """

    options: tuple[int, ...]
    offered: tuple[int, ...]  # Per option, the literal under which it is on offer.
    lower: int
    upper: int
    body: int
    source: Source


@dataclass(frozen=True, slots=True)
class Chance:
    """While `body` holds, a fresh draw takes the option `atom` with this probability."""

    atom: int
    probability: float
    body: int
    source: Source


@dataclass(frozen=True, slots=True)
class Rate:
    """While `body` holds, the choice `choice` moves from `start` to `end` at this rate."""

    choice: int  # Index into `Program.choices`; its upper bound is 1.
    start: int
    end: int
    per_second: float
    body: int
    source: Source


@dataclass(frozen=True, slots=True)
class Weight:
    """A frame in which `body` holds has its weight multiplied by `factor`."""

    factor: float
    body: int
    source: Source


@dataclass(frozen=True, slots=True)
class Sensor:
    """The evidence column `name` is a noisy reading of `atom`."""

    name: str
    atom: int
    false_positive: float
    false_negative: float
    correlation_s: float
    source: Source


@dataclass(frozen=True, slots=True)
class Timer:
    """`head` holds if `operand` held at some time ("within") or throughout ("held_for") the past
    `seconds`. `once` and `since` need no clock and are ordinary rules."""

    head: int
    operator: str
    operand: int
    seconds: float
    source: Source


@dataclass(frozen=True, slots=True, eq=False)
class Program:
    atom_count: int
    names: Mapping[int, str]  # Atoms the user wrote, in order of writing; helper atoms have none.
    previous: Mapping[int, int]  # The atom for 'p, to the atom for p.
    inputs: tuple[int, ...]  # Declared `#external`: given by the evidence, never drawn.
    shown: tuple[int, ...]
    rules: tuple[Rule, ...]
    choices: tuple[Choice, ...]
    chances: tuple[Chance, ...]
    rates: tuple[Rate, ...]
    weights: tuple[Weight, ...]
    sensors: tuple[Sensor, ...]
    timers: tuple[Timer, ...]
    phrases: Mapping[int, str]  # Plain words for an atom, from `&say`.
