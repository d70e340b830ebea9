"""The atoms that the inputs decide, computed as whole columns."""

import math
from typing import NamedTuple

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
from intently.logic.runtime.lanes import bare, inner

Columns = NDArray[np.uint8]
TOLERANCE_S = 1e-6  # Times this close are equal: 0.3 - 0.1 is two tenths of a second.
_SPAN = 1024  # Rows that each step handles before the next takes over.


def clock_count(steps: Derivation) -> int:
    return sum(kind in (PREVIOUS, WITHIN, HELD_FOR) for kind in steps.kind.tolist())


class _Sheet(NamedTuple):
    length: int
    columns: Columns  # (columns, rows)
    times: Floats  # (2, rows)
    subjects: Integers  # (rows,)
    clock_count: int
    clocks: Floats  # (subjects, clocks)
    sums: Integers  # (_SPAN,)


def derive(
    steps: Derivation, columns: Columns, times: Floats, subjects: Integers, clocks: Floats
) -> None:
    """Complete `columns`, which holds the inputs and is otherwise false.

    `times` has each row's time since its subject's first row, and since the previous one. `clocks`
    (subjects, clocks) is what the steps remember of earlier rows, NaN at first, and is updated.
    """
    if len(steps.kind):
        sums = np.empty(_SPAN, np.int64)
        _derive(
            steps, _Sheet(len(subjects), columns, times, subjects, clocks.shape[1], clocks, sums)
        )


@inner
def _apply_rule(steps: Derivation, step: int, sheet: _Sheet, first: int, count: int) -> int:
    """Whether the head came to hold anywhere that it did not."""
    columns, sums, bound, changed = sheet.columns, sheet.sums, steps.bound[step], 0
    head = steps.head[step] * sheet.length + first
    for offset in range(count):
        sums[offset] = 0
    for term in range(steps.starts[step], steps.starts[step + 1]):
        column, weight = steps.columns[term] * sheet.length + first, steps.weights[term]
        for offset in range(count):
            sums[offset] += weight if columns[column + offset] else 0
    for offset in range(count):
        holds, held = np.uint8(sums[offset] >= bound), columns[head + offset]
        columns[head + offset] = holds | held
        changed |= holds & ~held
    return changed


@inner
def _ticks(tick_s: float, age_s: float, elapsed_s: float) -> int:
    now = np.floor((age_s + TOLERANCE_S) / tick_s)
    return int(min(now - np.floor((age_s - elapsed_s + TOLERANCE_S) / tick_s), 2**TICK_BITS - 1))


@inner
def _temporal(steps: Derivation, step: int, sheet: _Sheet, row: int) -> bool:
    """A timer's clock is when its operand last held, or began to hold."""
    kind, seconds, age_s = steps.kind[step], steps.seconds[step], sheet.times[row]
    if kind == TICKS:
        return _ticks(seconds, age_s, sheet.times[sheet.length + row]) >> steps.bound[step] & 1 == 1
    term, clocks = steps.starts[step], sheet.clocks
    operand = steps.columns[term] * sheet.length + row
    clock = sheet.subjects[row] * sheet.clock_count + steps.bound[step]
    if kind == PREVIOUS:
        follows = row > 0 and sheet.subjects[row - 1] == sheet.subjects[row]
        return sheet.columns[operand - 1] == 1 if follows else clocks[clock] == 1
    holds = sheet.columns[operand] != (steps.weights[term] < 0)
    if kind == WITHIN:
        clocks[clock] = age_s if holds else clocks[clock]
        return age_s - clocks[clock] <= seconds + TOLERANCE_S
    if not holds or math.isnan(clocks[clock]):
        clocks[clock] = age_s if holds else math.nan
    return age_s - clocks[clock] >= seconds - TOLERANCE_S


@inner
def _in_row(steps: Derivation, step: int, sheet: _Sheet, row: int) -> int:
    """One step in one row, without the cost of setting up a loop over rows."""
    if steps.kind[step] == RULE:
        total = 0
        for term in range(steps.starts[step], steps.starts[step + 1]):
            total += steps.weights[term] * sheet.columns[steps.columns[term] * sheet.length + row]
        holds = total >= steps.bound[step]
    else:
        holds = _temporal(steps, step, sheet, row)
    head = steps.head[step] * sheet.length + row
    changed = holds and not sheet.columns[head]
    sheet.columns[head] |= holds
    return int(changed)


@njit(cache=True, nogil=True, _nrt=False, no_cfunc_wrapper=True)
def _derive(derivation: Derivation, arrays: _Sheet) -> None:
    steps, sheet, rows = bare(derivation), bare(arrays), arrays.length
    for group in range(len(derivation.row_by_row)):
        span = 1 if steps.row_by_row[group] else _SPAN
        for first in range(0, rows, span):
            count, step, changed = min(span, rows - first), steps.groups[group], 0
            while step < steps.groups[group + 1]:
                if steps.kind[step] == REPEAT:
                    step, changed = steps.bound[step] - 1 if changed else step, 0
                elif steps.kind[step] == RULE and count > 1:
                    changed |= _apply_rule(steps, step, sheet, first, count)
                else:
                    for row in range(first, first + count):
                        changed |= _in_row(steps, step, sheet, row)
                step += 1
    for row in range(rows):
        if row == rows - 1 or sheet.subjects[row + 1] != sheet.subjects[row]:
            for step in range(len(derivation.kind)):
                if steps.kind[step] == PREVIOUS:
                    clock = sheet.subjects[row] * sheet.clock_count + steps.bound[step]
                    sheet.clocks[clock] = sheet.columns[
                        steps.columns[steps.starts[step]] * rows + row
                    ]
