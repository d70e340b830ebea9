"""The atoms that the inputs decide, computed as whole columns."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intently.logic.circuit import (
    HELD_FOR,
    PREVIOUS,
    REPEAT,
    RULE,
    TICK_BITS,
    TICKS,
    WITHIN,
    Derivation,
    Floats,
    Integers,
)
from intently.logic.runtime.traversal import inner

Columns = NDArray[np.uint8]
TOLERANCE_S = 1e-6  # Times this close are equal: 0.3 - 0.1 is two tenths of a second.
_SPAN = 1024  # Rows that each step handles before the next takes over.


def clock_count(steps: Derivation) -> int:
    return sum(kind in (PREVIOUS, WITHIN, HELD_FOR) for kind in steps.kind.tolist())


@inner
def _apply_rule(
    steps: Derivation, step: int, columns: Columns, first: int, count: int, sums: Integers
) -> int:
    """Whether the head came to hold anywhere that it did not."""
    begin, head, bound, changed = np.uint64(first), steps.head[step], steps.bound[step], 0
    for offset in range(count):
        sums[offset] = 0
    for term in range(steps.starts[step], steps.starts[step + 1]):
        column, weight = steps.columns[term], steps.weights[term]
        for offset in range(count):
            sums[offset] += weight if columns[column, begin + np.uint64(offset)] else 0
    for offset in range(count):
        holds, held = np.uint8(sums[offset] >= bound), columns[head, begin + np.uint64(offset)]
        columns[head, begin + np.uint64(offset)] = holds | held
        changed |= holds & ~held
    return changed


@inner
def _watch(
    kind: int, seconds: float, holds: bool, age_s: float, clock: float
) -> tuple[bool, float]:
    """A timer's value and its new clock: when its operand last held, or began to hold."""
    if kind == WITHIN:
        clock = age_s if holds else clock
        return age_s - clock <= seconds + TOLERANCE_S, clock
    clock = math.nan if not holds else age_s if math.isnan(clock) else clock
    return age_s - clock >= seconds - TOLERANCE_S, clock


@inner
def _ticks(tick_s: float, age_s: float, elapsed_s: float) -> int:
    now = np.floor((age_s + TOLERANCE_S) / tick_s)
    return int(min(now - np.floor((age_s - elapsed_s + TOLERANCE_S) / tick_s), 2**TICK_BITS - 1))


@inner
def _apply_temporal(
    steps: Derivation,
    step: int,
    columns: Columns,
    first: int,
    count: int,
    times: Floats,
    subjects: Integers,
    clocks: Floats,
) -> None:
    kind, head, bound = steps.kind[step], steps.head[step], steps.bound[step]
    for row in range(first, first + count):
        if kind == TICKS:
            columns[head, row] = (
                _ticks(steps.seconds[step], times[0, row], times[1, row]) >> bound & 1
            )
            continue
        term, subject = steps.starts[step], subjects[row]
        if kind != PREVIOUS:
            holds = columns[steps.columns[term], row] != (steps.weights[term] < 0)
            columns[head, row], clocks[subject, bound] = _watch(
                kind, steps.seconds[step], holds, times[0, row], clocks[subject, bound]
            )
        elif row > 0 and subjects[row - 1] == subject:
            columns[head, row] = columns[steps.columns[term], row - 1]
        else:
            columns[head, row] = clocks[subject, bound] == 1


@njit(cache=True, nogil=True, no_cfunc_wrapper=True)
def derive(
    steps: Derivation, columns: Columns, times: Floats, subjects: Integers, clocks: Floats
) -> None:
    """Complete `columns`, which holds the inputs and is otherwise false.

    `times` has each row's time since its subject's first row, and since the previous one. `clocks`
    (subjects, clocks) is what the steps remember of earlier rows, NaN at first, and is updated.
    """
    rows, sums = len(subjects), np.empty(_SPAN, np.int64)
    for group in range(len(steps.row_by_row)):
        span = 1 if steps.row_by_row[group] else _SPAN
        for first in range(0, rows, span):
            count, step, changed = min(span, rows - first), steps.groups[group], 0
            while step < steps.groups[group + 1]:
                if steps.kind[step] == RULE:
                    changed |= _apply_rule(steps, step, columns, first, count, sums)
                elif steps.kind[step] != REPEAT:
                    _apply_temporal(steps, step, columns, first, count, times, subjects, clocks)
                elif changed:
                    step, changed = steps.bound[step] - 1, 0
                step += 1
    for row in range(rows):
        if row == rows - 1 or subjects[row + 1] != subjects[row]:
            for step in range(len(steps.kind)):
                if steps.kind[step] == PREVIOUS:
                    remembered = columns[steps.columns[steps.starts[step]], row]
                    clocks[subjects[row], steps.bound[step]] = remembered
