"""Chances and transition probabilities that vary by row, computed once per distinct situation."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from intently.errors import InputError
from intently.logic.circuit import Floats, Integers, Table, draw_probabilities
from intently.logic.runtime.certain import Columns
from intently.logic.runtime.lanes import inner

MAX_TABLE_BYTES = 1 << 30


def look_up(
    tables: Sequence[Table], certain: Columns, elapsed_s: Floats
) -> tuple[Floats, Integers]:
    """All tables' rows end to end, and where each table's row for each evidence row starts."""
    starts, parts, filled = np.empty((len(tables), len(elapsed_s)), np.int64), [np.empty(0)], 0
    for table, start in zip(tables, starts, strict=True):
        examples = _number_situations(table, certain, elapsed_s, start)
        _check_size(table, len(examples))
        if table.moves:
            part = _transitions(table, certain, elapsed_s, examples)
        else:
            part = _chances(table, certain[:, examples])
        start *= math.prod(part.shape[1:])
        start += filled
        filled += part.size
        parts.append(part.ravel())
    return np.concatenate(parts), starts


def _check_size(table: Table, situations: int) -> None:
    outcomes = len(table.offer_guards) + 1
    if situations * len(table.active) * outcomes ** (1 + table.moves) * 8 > MAX_TABLE_BYTES:
        raise InputError(
            f"A choice with {outcomes - 1} options meets {situations:,} different time steps and "
            "inputs, whose probabilities need over 1 GB. Round the times, say to milliseconds."
        )


def _chances(table: Table, certain: Columns) -> Floats:
    def holding(guards: Integers) -> np.ndarray:
        return ((guards < 0) != certain[np.abs(guards)].T)[:, None, :]

    offered, active = (
        holding(table.offer_guards) & table.offered,
        holding(table.guards) & table.active,
    )
    stated = np.full(offered.shape, np.nan)
    for statement, (outcome, value) in enumerate(zip(table.end, table.value, strict=True)):
        stated[active[..., statement], outcome - 1] = value
    return draw_probabilities(offered, stated, table.may_abstain)


@inner
def _holds(certain: Columns, guard: int, row: int) -> bool:
    return certain[abs(guard), row] != (guard < 0)


@inner
def _alike(table: Table, certain: Columns, elapsed_s: Floats, row: int, other: int) -> bool:
    differ = table.moves and elapsed_s[row] != elapsed_s[other]
    for guards in (table.guards, table.offer_guards):
        for index in range(len(guards)):
            column = np.uint64(abs(guards[index]))
            differ |= certain[column, np.uint64(row)] != certain[column, np.uint64(other)]
    return not differ


@njit(cache=True, nogil=True, no_cfunc_wrapper=True)
def _number_situations(
    table: Table, certain: Columns, elapsed_s: Floats, numbers: Integers
) -> Integers:
    """Give rows with the same guards and time step one number. Returns a row for each number."""
    examples, count = np.empty(len(numbers), np.int64), 0
    buckets = np.empty(2 * len(numbers) + 1, np.int64)
    for bucket in range(len(buckets)):
        buckets[bucket] = -1
    for row in range(len(numbers)):
        if row > 0 and _alike(table, certain, elapsed_s, row, row - 1):
            numbers[row] = numbers[row - 1]
            continue
        key = np.int64(elapsed_s[row] % 1e6 * 1e12) if table.moves else np.int64(0)
        for guards in (table.guards, table.offer_guards):
            for index in range(len(guards)):
                key = key * 3 + certain[abs(guards[index]), row]
        bucket = int(key * 0x2545F4914F6CDD1D >> 24) % len(buckets)
        while buckets[bucket] >= 0:
            if _alike(table, certain, elapsed_s, row, examples[buckets[bucket]]):
                break
            bucket = (bucket + 1) % len(buckets)
        else:
            buckets[bucket], examples[count] = count, row
            count += 1
        numbers[row] = buckets[bucket]
    return examples[:count]


@inner
def _exponential(table: Table, rates: Floats, seconds: float, work: Floats, result: Floats) -> None:
    """exp(Q seconds), by uniformization and squaring.

    No term is negative, so a tiny probability keeps all its digits and an impossible move stays 0.
    """
    size, term, following, staying = len(result), work[0], work[1], work[2, 0]
    for outcome in range(size):
        staying[outcome] = 0.0
    fastest = 0.0
    for index in range(len(rates)):
        staying[table.start[index]] -= rates[index]
        fastest = max(fastest, -staying[table.start[index]])
    squarings = 0
    while fastest * seconds > 1:
        seconds, squarings = seconds / 2, squarings + 1
    for start in range(size):
        for end in range(size):
            result[start, end] = term[start, end] = start == end
    order, converged = 0, False
    while not converged:
        order, converged = order + 1, True
        step = seconds / order
        for start in range(size):
            for end in range(size):
                following[start, end] = term[start, end] * (fastest + staying[end])
            for index in range(len(rates)):
                following[start, table.end[index]] += term[start, table.start[index]] * rates[index]
            for end in range(size):
                term[start, end] = following[start, end] * step
                result[start, end] += term[start, end]
                converged &= not term[start, end] > 1e-17 * result[start, end]
    for squaring in range(squarings + 1):
        for start in range(size):
            total = 0.0
            for end in range(size):
                term[start, end] = 0.0 if squaring else result[start, end]
                for middle in range(size if squaring else 0):
                    term[start, end] += result[start, middle] * result[middle, end]
                total += term[start, end]
            for end in range(size):
                term[start, end] /= total  # The factor exp(-fastest seconds), without its rounding.
        for start in range(size):
            for end in range(size):
                result[start, end] = term[start, end]


@njit(cache=True, nogil=True, no_cfunc_wrapper=True)
def _transitions(table: Table, certain: Columns, elapsed_s: Floats, rows: Integers) -> Floats:
    size, contexts = len(table.offer_guards) + 1, len(table.active)
    result = np.empty((len(rows), contexts, size, size))
    rates, work = np.empty(len(table.value)), np.empty((3, size, size))
    for situation, row in enumerate(rows):
        for context in range(contexts):
            for index in range(len(rates)):
                holds = table.active[context, index] and _holds(certain, table.guards[index], row)
                rates[index] = table.value[index] if holds else 0.0
            _exponential(table, rates, elapsed_s[row], work, result[situation, context])
            for option in range(size - 1):
                if not _holds(certain, table.offer_guards[option], row):
                    for start in range(size):
                        result[situation, context, start, option + 1] = 0.0
    return result
