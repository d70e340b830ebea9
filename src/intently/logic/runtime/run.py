"""Prepare rows for the kernels, and share subjects out among threads."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.errors import InputError
from intently.logic.circuit import Compiled, Floats, Integers
from intently.logic.evidence import Binding, Evidence
from intently.logic.program import Program
from intently.logic.runtime.certain import Columns, clock_count, derive
from intently.logic.runtime.lanes import LANES
from intently.logic.runtime.readings import check_range, fold
from intently.logic.runtime.sweep import CONSISTENT, Results, Rows, Task, scratch_for, sweep
from intently.logic.runtime.tables import look_up
from intently.logic.runtime.traversal import BEST, ZERO_EXPONENT

_CHUNK_ROWS = 1 << 15  # A thread prepares about this many rows at a time, which bounds the memory.
_THREADED_WORK = 500_000  # Rows times terms, below which a thread costs more than it saves.


class Memory(NamedTuple):
    """All that subjects carry from one row to the next. The first axis is the subject."""

    times_s: Floats  # (subjects, 2) of the first row and the last; NaN before there is one
    clocks: Floats  # (subjects, clocks) of the derivation
    last_read_s: Floats  # (subjects, sensors)
    states: Floats  # (subjects, states, 2)

    def of(self, subjects: slice | Integers) -> "Memory":
        return Memory(*(array[subjects] for array in self))


@dataclass(frozen=True, slots=True, eq=False)
class Answers:
    flows: Floats  # (rows, marks) or empty
    holds: NDArray[np.bool_]  # (rows, marks) or empty
    status: NDArray[np.uint8]  # (rows,)
    log_weight: Floats  # (subjects,)
    tape: Floats  # (rows, slots) or empty


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """A compiled view, with the columns that feed it and the slots to report."""

    program: Program
    compiled: Compiled
    binding: Binding
    marks: Integers

    def __post_init__(self) -> None:
        for atom in self.program.inputs:
            if atom in self.compiled.columns and atom not in self.binding.inputs:
                raise InputError(
                    f"The evidence has no column for the input {self.program.names[atom]!r}. Add "
                    "one of 0s and 1s, or make the atom a choice if it can be unobserved."
                )

    def rebound(self, binding: Binding) -> "Plan":
        """The same circuit with other columns, if it has leaves for them."""
        two_sided = binding.two_sided()
        for atom, (column, *_) in binding.readings.items():
            if atom not in (
                self.compiled.false_slots if atom in two_sided else self.compiled.true_slots
            ):
                raise InputError(
                    f"The stream did not expect the column {column.name!r}. Name it in the stream's "
                    "`columns`, or include it, empty if need be, in the first step."
                )
        return replace(self, binding=binding)

    def check(self, evidence: Evidence) -> None:
        """Refuse the values that `run` would."""
        self._inputs(evidence.columns, 0, len(evidence.time_s))
        columns = [column for each in self.binding.readings.values() for column in each]
        if columns:
            check_range(
                np.array([evidence.columns[each.name] for each in columns], np.float64), columns, 0
            )

    def new_memory(self, subjects: int) -> Memory:
        initial = self.compiled.circuit.initial
        states = np.ones((subjects, len(initial), 2))
        states[:, :, 1] = np.where(initial, 0.0, ZERO_EXPONENT)
        widths = (2, clock_count(self.compiled.derivation), len(self.program.sensors))
        times_s, clocks, last_read_s = (np.full((subjects, width), np.nan) for width in widths)
        return Memory(times_s, clocks, last_read_s, states)

    def sensor_clocks(self, memory: Memory) -> dict[object, Floats]:
        keys = [(sensor.name, sensor.atom) for sensor in self.program.sensors]
        return dict(zip(keys, memory.last_read_s.T, strict=True))

    def run(
        self,
        evidence: Evidence,
        task: Task,
        memory: Memory | None = None,
        *,
        status: NDArray[np.uint8] | None = None,
        floor: float = 0.0,
        taped: bool = False,
    ) -> Answers:
        """Answer every row. Subjects go on from `memory`, if given, and it is updated."""
        rows, subjects = len(evidence.time_s), len(evidence.starts) - 1
        answers = Answers(
            flows=np.empty((rows * task.shares, len(self.marks))),
            holds=np.empty((rows * bool(task.story), len(self.marks)), np.bool_),
            status=np.zeros(rows, np.uint8) if status is None else status,
            log_weight=np.zeros(subjects),
            tape=np.zeros((rows, (len(self.compiled.circuit.starts) - 1) * taped)),
        )

        def run_chunk(chunk: slice) -> None:
            own = memory.of(chunk) if memory else self.new_memory(chunk.stop - chunk.start)
            self._run_chunk(evidence, chunk, task, own, answers, floor)

        work = rows * (len(self.compiled.circuit.left) + len(evidence.columns))
        _each(run_chunk, _chunks(evidence.starts, _cores() if work > _THREADED_WORK else 1))
        return answers

    def _run_chunk(
        self,
        evidence: Evidence,
        chunk: slice,
        task: Task,
        memory: Memory,
        out: Answers,
        floor: float,
    ) -> None:
        first, last = int(evidence.starts[chunk.start]), int(evidence.starts[chunk.stop])
        starts = evidence.starts[chunk.start : chunk.stop + 1] - first
        subjects = np.repeat(np.arange(len(starts) - 1), starts[1:] - starts[:-1])
        columns = {name: values[first:last] for name, values in evidence.columns.items()}
        time_s = evidence.time_s[first:last]
        times = _advance_times(time_s, starts, subjects, memory.times_s)
        certain = self._inputs(columns, first, last - first)
        if len(self.compiled.derivation.kind):
            derive(self.compiled.derivation, certain, times, subjects, memory.clocks)
        clocks = self.sensor_clocks(memory)
        *readings, log_scale = fold(
            self.compiled, self.binding, columns, first, time_s, subjects, clocks, floor
        )
        entries = look_up(self.compiled.tables, certain, times[1])
        status = out.status[first:last]
        outputs = (out.flows[first:last], out.holds[first:last], status, out.tape[first:last])
        if len(self.compiled.circuit.initial) > 1:
            out.log_weight[chunk] = self._sweep(
                task, first, starts, (*readings, certain, *entries), outputs, memory.states
            )
        else:  # Nothing is remembered, so each row can have a lane to itself.
            task = task._replace(hindsight=False, maximize=task.story == BEST and not task.shares)
            states = np.tile([[1.0, 0.0]], (len(status), 1, 1))
            each_row = np.arange(len(status) + 1)
            by_row = self._sweep(
                task, first, each_row, (*readings, certain, *entries), outputs, states
            )
            out.log_weight[chunk] = np.bincount(subjects, by_row, len(starts) - 1)
        if log_scale.any():
            heeded = log_scale * (status == CONSISTENT)
            out.log_weight[chunk] += np.bincount(subjects, heeded, len(starts) - 1)

    def _sweep(
        self,
        task: Task,
        first: int,
        starts: Integers,
        leaves: tuple,
        outputs: tuple,
        states: Floats,
    ) -> Floats:
        lengths = starts[1:] - starts[:-1]
        flows, holds, status, tape = outputs
        results = Results(self.marks, flows, holds, status, np.zeros(len(lengths)), states, tape)
        scratch = scratch_for(self.compiled.circuit, int(lengths.max()), task.hindsight)
        rows = Rows(first, starts, np.argsort(-lengths, kind="stable"), *leaves)
        sweep(self.compiled.circuit, task, rows, results, scratch)
        return results.log_weight

    def _inputs(self, columns: Mapping[str, NDArray], first_row: int, rows: int) -> Columns:
        certain = np.zeros((len(self.compiled.columns), rows), np.uint8)
        certain[0] = 1
        for atom, name in self.binding.inputs.items():
            values = columns[name]
            if values.dtype != np.bool_ and (wrong := (values != 0) & (values != 1)).any():
                raise InputError(
                    f"Evidence column {name!r}, row {first_row + wrong.argmax()}: an input is 0 or "
                    f"1, not {values[wrong.argmax()]:g}. If it can be uncertain or unobserved, make "
                    "it a choice instead of #external."
                )
            if atom in self.compiled.columns:
                certain[self.compiled.columns[atom]] = values
        return certain


def _advance_times(time_s: Floats, starts: Integers, subjects: Integers, known_s: Floats) -> Floats:
    """Each row's time since its subject's first row and since the previous; updates `known_s`."""
    present = np.flatnonzero(starts[1:] > starts[:-1])
    firsts = starts[present]
    known = known_s[present]
    known = np.where(np.isnan(known), time_s[firsts, None], known)
    times = np.empty((2, len(time_s)))
    times[1, 1:] = time_s[1:] - time_s[:-1]
    times[1, firsts] = time_s[firsts] - known[:, 1]
    times[1] = np.rint(times[1] * 1e12) / 1e12  # Steps equal but for rounding share one table row.
    known_s[present, 0], known_s[present, 1] = known[:, 0], time_s[starts[present + 1] - 1]
    times[0] = time_s - known_s[subjects, 0]
    return times


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _chunks(starts: Integers, threads: int) -> list[slice]:
    """Runs of subjects with about equally many rows, each with enough subjects to fill the lanes."""
    rows, subjects = int(starts[-1]), len(starts) - 1
    if threads == 1 and rows <= _CHUNK_ROWS:
        return [slice(0, subjects)] if rows else []
    count = min(threads * -(-rows // (threads * _CHUNK_ROWS)), -(-subjects // LANES))
    cuts = np.searchsorted(starts, np.arange(1, count) * rows // count) // LANES * LANES
    bounds = sorted({0, subjects, *cuts.tolist()})
    return [slice(first, last) for first, last in pairwise(bounds) if starts[last] > starts[first]]


def _each(function: Callable[[slice], None], chunks: Sequence[slice]) -> None:
    if len(chunks) <= 1:
        return function(chunks[0]) if chunks else None
    with ThreadPoolExecutor(_cores()) as pool:
        for _ in pool.map(function, chunks):
            pass
    return None
