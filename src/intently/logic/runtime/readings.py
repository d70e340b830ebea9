"""Fold each atom's columns of evidence into one weight for true and one for false."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intently.errors import InputError
from intently.logic.circuit import Compiled, Flags, Floats, Integers
from intently.logic.evidence import Binding, Column

_LEAST_LOG_RATIO = -700.0  # However many sensors agree, the other value stays possible.


class Folded(NamedTuple):
    readings: Floats  # (series, rows)
    series: Integers  # (reading slots,)
    complemented: Flags  # (reading slots,)
    log_scale: Floats  # (rows,) what the readings were divided by


def fold(
    compiled: Compiled,
    binding: Binding,
    columns: Mapping[str, NDArray],
    first_row: int,
    time_s: Floats,
    subjects: Integers,
    last_read_s: Mapping[object, Floats],
    floor: float = 0.0,
) -> Folded:
    """A lone column is read as it is; several, or a sensor's, are multiplied in log space.

    `last_read_s` has, for each sensor, each subject's time of last reading, and is updated. With a
    `floor`, no weight is smaller than that.
    """
    circuit, rows = compiled.circuit, len(time_s)
    lone, joint = {}, {}
    for atom, each in binding.readings.items():
        as_is = len(each) == 1 and not each[0].sensor and (each[0].is_entry or not floor)
        (lone if as_is else joint)[atom] = each
    readings = np.empty((len(lone) + 2 * len(joint), rows))
    series = np.full(circuit.first_guard - circuit.first_reading, -1)
    complemented, log_scale = np.zeros(len(series), np.bool_), np.zeros(rows)

    def connect(slots: Mapping[int, int], atom: int, index: int, complement: bool = False) -> None:
        if atom in slots:
            leaf = slots[atom] - circuit.first_reading
            series[leaf], complemented[leaf] = index, complement

    for index, (atom, (column,)) in enumerate(lone.items()):
        readings[index] = np.maximum(columns[column.name], floor) if floor else columns[column.name]
        connect(compiled.true_slots, atom, index)
        connect({} if column.is_entry else compiled.false_slots, atom, index, complement=True)
    check_range(readings[: len(lone)], [column for (column,) in lone.values()], first_row)
    for index, (atom, each) in zip(range(len(lone), len(readings), 2), joint.items(), strict=True):
        logs = readings[index : index + 2]
        logs[:] = 0
        for column in each:
            values = np.array(columns[column.name], np.float64)
            check_range(values[None], [column], first_row)
            power = tempering(column, values, time_s, subjects, last_read_s)
            _add_logs(logs, values, power, *response(column), floor)
        _exponentiate(logs, log_scale)
        connect(compiled.true_slots, atom, index)
        connect(compiled.false_slots, atom, index + 1)
    return Folded(readings, series, complemented, log_scale)


def response(column: Column) -> tuple[float, float, float, float]:
    """The weight for true at the readings 0 and 1, then the weight for false; linear between."""
    if sensor := column.sensor:
        missed, invented = float(sensor.false_negative), float(sensor.false_positive)
        return missed, 1 - missed, 1 - invented, invented
    return 0.0, 1.0, 1.0, float(column.is_entry)


def tempering(
    column: Column,
    values: Floats,
    time_s: Floats,
    subjects: Integers,
    last_read_s: Mapping[object, Floats],
) -> Floats:
    """The power of each reading's likelihood: how much of it is news since the one before."""
    if not column.sensor or not column.sensor.correlation_s:
        return np.ones(len(values))
    last = last_read_s[column.name, column.atom]
    return _powers(values, time_s, subjects, last, float(column.sensor.correlation_s))


def check_range(values: Floats, columns: list[Column], first_row: int) -> None:
    lowest = np.fmin.reduce(values, axis=1, initial=0)
    highest = np.fmax.reduce(values, axis=1, initial=0)
    for index in np.flatnonzero((lowest < 0) | (highest > 1)):
        column, series = columns[index], values[index]
        wrong = (series < 0) | (np.isinf(series) if column.is_entry else series > 1)
        if wrong.any():
            allowed = "a finite number from 0 up" if column.is_entry else "a number from 0 to 1"
            raise InputError(
                f"Evidence column {column.name!r}, row {first_row + wrong.argmax()}: "
                f"{series[wrong.argmax()]:g} is not {allowed}. Rescale it, or leave it empty."
            )


@njit(cache=True, nogil=True, no_cfunc_wrapper=True)
def _powers(
    values: Floats, time_s: Floats, subjects: Integers, last_read_s: Floats, correlation_s: float
) -> Floats:
    powers = np.empty(len(values))
    for row in range(len(values)):
        share = (time_s[row] - last_read_s[subjects[row]]) / correlation_s
        powers[row] = share if share < 1 else 1.0  # NaN before the first reading.
        if not math.isnan(values[row]):
            last_read_s[subjects[row]] = time_s[row]
    return powers


@njit(cache=True, nogil=True, no_cfunc_wrapper=True)
def _add_logs(
    logs: Floats,
    values: Floats,
    powers: Floats,
    true_at_0: float,
    true_at_1: float,
    false_at_0: float,
    false_at_1: float,
    floor: float,
) -> None:
    for side, at_0, at_1 in ((0, true_at_0, true_at_1), (1, false_at_0, false_at_1)):
        log_0, log_1 = math.log(max(at_0, floor)), math.log(max(at_1, floor))
        for row in range(len(values) if at_0 != 1 or at_1 != 1 else 0):
            value = values[row]
            if powers[row] > 0 and not math.isnan(value):
                log = log_1 if value == 1 else log_0
                if value != 0 and value != 1:
                    log = math.log(max((1 - value) * at_0 + value * at_1, floor))
                logs[side, row] += powers[row] * log


@njit(cache=True, nogil=True, no_cfunc_wrapper=True)
def _exponentiate(logs: Floats, log_scale: Floats) -> None:
    for row in range(len(log_scale)):
        top = max(logs[0, row], logs[1, row])
        for side in range(2):
            log = logs[side, row]
            if log == -math.inf:
                logs[side, row] = 0.0
            else:
                logs[side, row] = 1.0 if log == top else math.exp(max(log - top, _LEAST_LOG_RATIO))
        log_scale[row] += top if top > -math.inf else 0.0
