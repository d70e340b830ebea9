"""Lay out the steps that compute the certain atoms."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from intently.logic.circuit import HELD_FOR, PREVIOUS, REPEAT, RULE, TICKS, WITHIN, Derivation
from intently.logic.compiler.separate import Separated
from intently.logic.dependencies import components
from intently.logic.program import ALWAYS


class _Step(NamedTuple):
    kind: int
    head: int
    terms: tuple[tuple[int, int], ...] = ()  # Atom and weight.
    bound: int = 0
    seconds: float = 0.0


def schedule(book: Separated, wanted: Iterable[int]) -> tuple[Derivation, dict[int, int]]:
    """The derivation of the `wanted` atoms, and the column of each atom that it involves."""
    steps_of: dict[int, list[_Step]] = {}
    pending = sorted(set(wanted) - {ALWAYS})
    while pending:
        if (atom := pending.pop()) and atom not in steps_of:
            steps_of[atom] = list(_steps(book, atom))
            pending += _needs(steps_of[atom])
    needs = {atom: _needs(steps) for atom, steps in steps_of.items()}
    steps: list[_Step] = []
    groups, row_by_row = [0], []
    for atoms in components(needs):
        now = {atom: [] if atom in book.previous else needs[atom] for atom in atoms}
        for stratum in components(now):
            _add_stratum(
                steps, [step for atom in stratum if atom in now for step in steps_of[atom]]
            )
        groups.append(len(steps))
        row_by_row.append(len(atoms) > 1 and not book.previous.keys().isdisjoint(atoms))
    columns = {atom: column for column, atom in enumerate([ALWAYS, *sorted(steps_of)])}
    return _flatten(steps, columns, groups, row_by_row), columns


def _needs(steps: list[_Step]) -> list[int]:
    return [atom for step in steps for atom, _ in step.terms if atom]


def _steps(book: Separated, atom: int) -> Iterator[_Step]:
    for rule in book.rules.get(atom, ()):
        pairs = list(zip(rule.body, rule.weights or [1] * len(rule.body), strict=True))
        bound = len(pairs) if rule.weights is None else rule.bound
        bound -= sum(weight for literal, weight in pairs if literal < 0)  # not a = 1 - a
        terms = tuple(
            (abs(literal), -weight if literal < 0 else weight) for literal, weight in pairs
        )
        yield _Step(RULE, atom, terms, bound)
    if atom in book.previous:
        yield _Step(PREVIOUS, atom, ((book.previous[atom], 1),))
    if timer := book.timers.get(atom):
        operand = (abs(timer.operand), -1 if timer.operand < 0 else 1)
        kind = WITHIN if timer.operator == "within" else HELD_FOR
        yield _Step(kind, atom, (operand,), seconds=timer.seconds)
    if atom in book.clock_bits:
        tick_s, bit = book.clock_bits[atom]
        yield _Step(TICKS, atom, bound=bit, seconds=tick_s)


def _add_stratum(steps: list[_Step], stratum: list[_Step]) -> None:
    """Rules that read each other's heads repeat until nothing changes."""
    first = len(steps)
    steps += stratum
    if not {step.head for step in stratum}.isdisjoint(_needs(stratum)):
        steps.append(_Step(REPEAT, ALWAYS, bound=first))


def _flatten(
    steps: list[_Step], columns: Mapping[int, int], groups: list[int], row_by_row: list[bool]
) -> Derivation:
    clocks = np.cumsum([step.kind in (PREVIOUS, WITHIN, HELD_FOR) for step in steps]) - 1
    bounds = [
        clock if step.kind in (PREVIOUS, WITHIN, HELD_FOR) else step.bound
        for step, clock in zip(steps, clocks, strict=True)
    ]
    return Derivation(
        kind=np.array([step.kind for step in steps], np.int64),
        head=np.array([columns[step.head] for step in steps], np.uint32),
        bound=np.array(bounds, np.int64),
        seconds=np.array([step.seconds for step in steps], np.float64),
        starts=np.cumsum([0, *(len(step.terms) for step in steps)], dtype=np.uint32),
        columns=np.array([columns[atom] for step in steps for atom, _ in step.terms], np.uint32),
        weights=np.array([weight for step in steps for _, weight in step.terms], np.int64),
        groups=np.array(groups, np.int64),
        row_by_row=np.array(row_by_row, np.bool_),
    )
