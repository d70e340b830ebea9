"""Whole stories: frame after frame, forward and then, for hindsight, back."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from intently.logic.circuit import Circuit, Floats, Integers
from intently.logic.runtime.frame import (
    Results,
    Rows,
    Scratch,
    Task,
    answer,
    end_stories,
    gate,
    logarithm,
    weigh,
)
from intently.logic.runtime.lanes import LANES, bare, every, if_above, inner, load, store
from intently.logic.runtime.traversal import BEST, set_weight

HISTORY_BYTES = 1 << 27  # Past this, hindsight keeps checkpoints and goes forward a second time.
_FIRST, _APART = np.int64(0), np.False_  # For a literal, Numba would compile a function again.

FILTER = Task()
SMOOTH = Task(hindsight=True)
BEST_STORY = Task(hindsight=True, maximize=True, shares=False, story=BEST)


class Subjects(NamedTuple):
    number: int
    starts: Integers  # (subjects + 1,)
    order: Integers  # (subjects,) longest first, so that neighboring lanes end together
    states: Floats  # (subjects, states, 2) mantissa and exponent, before and then after the rows


class Past(NamedTuple):
    """States' weights, each a frame of (states, 2, LANES).

    A subject alone in its group has the lanes to itself. Its history packs `LANES` consecutive
    rows into each frame, and on the way back they are weighed together.
    """

    capacity: int  # Frames in the history.
    current: Floats
    history: Floats  # The states before each row since the last checkpoint.
    checkpoints: Floats
    total: Floats  # (2, LANES) the weight since the last restart


def sweep(
    circuit: Circuit, task: Task, starts: Integers, states: Floats, rows: Rows, results: Results
) -> None:
    """Fill in `results` and update the subjects' `states`, in time proportional to rows x terms."""
    if circuit.state_count == 1:  # Nothing is remembered, so each row can have a lane to itself.
        task = task._replace(hindsight=False, maximize=task.story == BEST and not task.shares)
        starts, states = np.arange(rows.length + 1), np.zeros((rows.length, 1, 2))
        states[:, :, 0], order = 1, starts[:-1]
    else:
        order = np.argsort(starts[:-1] - starts[1:], kind="stable")
    slots, frame = len(circuit.starts) - 1, 2 * circuit.state_count
    longest = int(starts[order[0] + 1] - starts[order[0]]) if task.hindsight else 1
    capacity = min(max(HISTORY_BYTES // (8 * LANES * frame), math.isqrt(longest)), longest)
    past = _vectors(frame, capacity * frame, -(-longest // capacity) * frame, 2)
    floats = _vectors(2 * slots, slots, slots, circuit.state_count + 1, 1, 1, 1)
    integers = np.full((1 + circuit.table_count) * LANES, -1)
    scratch = Scratch._make((*floats, integers[:LANES], integers[LANES:]))
    subjects = Subjects(len(order), starts, order, states)
    _sweep(circuit, task, subjects, rows, results, scratch, Past(capacity, *past))


def _vectors(*counts: int) -> list[Floats]:
    """Arrays that each start on a cache line, so that no vector straddles two."""
    sizes = [-(-count * LANES // 8) * 8 for count in counts]
    memory, arrays = np.empty(sum(sizes) + 8), []
    start = -memory.__array_interface__["data"][0] % 64 // 8
    for size in sizes:
        arrays.append(memory[start : start + size])
        start += size
    return arrays


@inner
def _copy(source: Floats, first: int, target: Floats, at: int, frame: int) -> None:
    for index in range(frame):
        store(target, at * frame + index, load(source, first * frame + index))


@inner
def _seek(subjects: Subjects, scratch: Scratch, group: int, step: int, packed: bool) -> None:
    """Point each lane at its subject's row `step`, or if `packed` at one subject's next rows."""
    for lane in range(LANES):
        member = group if packed else group + lane
        subject = subjects.order[min(member, subjects.number - 1)]
        row, end = subjects.starts[subject] + step + lane * packed, subjects.starts[subject + 1]
        scratch.active[lane] = row < end and member < subjects.number
        scratch.rows[lane] = max(min(row, end - 1), 0)


@inner
def _remember(past: Past, frame: int, place: int, alone: bool) -> None:
    """Add the current states to the history."""
    at, lane = divmod(place, LANES if alone else 1)
    if lane == 0:
        _copy(past.current, _FIRST, past.history, at, frame)
    for index in range(frame if lane else 0):
        past.history[(at * frame + index) * LANES + lane] = past.current[index * LANES]


@inner
def _advance(circuit: Circuit, scratch: Scratch, past: Past) -> None:
    """Make the next states current. A lane whose row does not count keeps its states."""
    counted = load(scratch.counted, 0)
    for index in range(2 * circuit.state_count):
        new = load(scratch.values, 2 * circuit.results[index >> 1] + (index & 1))
        store(past.current, index, if_above(counted, every(0.0), new, load(past.current, index)))


@inner
def _tally(circuit: Circuit, results: Results, scratch: Scratch, past: Past) -> None:
    """Keep the total weight so far; a restart first books that of the story it ends."""
    for lane in range(LANES):
        if scratch.restarted[lane]:
            results.log_weights[scratch.rows[lane]] += logarithm(past.total, _FIRST, lane)
    for part in range(2):
        new = load(scratch.values, 2 * circuit.results[circuit.state_count] + part)
        kept = if_above(load(scratch.counted, 0), every(0.0), new, load(past.total, part))
        store(past.total, part, kept)


@inner
def _begin(subjects: Subjects, past: Past, frame: int, group: int) -> None:
    for lane in range(LANES):
        subject = subjects.order[min(group + lane, subjects.number - 1)]
        past.total[lane], past.total[LANES + lane] = 1.0, 0.0
        for index in range(frame):
            past.current[index * LANES + lane] = subjects.states[subject * frame + index]


@inner
def _end(subjects: Subjects, results: Results, past: Past, frame: int, group: int) -> None:
    for lane in range(min(LANES, subjects.number - group)):
        subject = subjects.order[group + lane]
        if subjects.starts[subject] < subjects.starts[subject + 1]:
            results.log_weights[subjects.starts[subject + 1] - 1] += logarithm(
                past.total, _FIRST, lane
            )
        for index in range(frame):
            subjects.states[subject * frame + index] = past.current[index * LANES + lane]


@inner
def _hand_down(circuit: Circuit, results: Results, scratch: Scratch, lane: int) -> None:
    """Among packed rows, single out the one in `lane`, and give it the flow of the row after."""
    for other in range(LANES):
        scratch.active[other] = other == lane
    gate(results, scratch)
    for state in range(circuit.state_count + 1):
        store(scratch.carried, state, every(scratch.carried[state * LANES + (lane + 1) % LANES]))


@inner
def _sweep_group(
    circuit: Circuit,
    task: Task,
    subjects: Subjects,
    rows: Rows,
    results: Results,
    scratch: Scratch,
    past: Past,
    group: int,
) -> None:
    steps = subjects.starts[subjects.order[group] + 1] - subjects.starts[subjects.order[group]]
    frame, alone = 2 * circuit.state_count, group == subjects.number - 1
    packing = LANES if alone else 1
    span = past.capacity * packing
    _begin(subjects, past, frame, group)
    for step in range(steps):
        if task.hindsight:
            if step % span == 0:
                _copy(past.current, _FIRST, past.checkpoints, step // span, frame)
            _remember(past, frame, step % span, alone)
        _seek(subjects, scratch, group, step, _APART)
        weigh(circuit, task, rows, results, scratch, past.current, _FIRST)
        _advance(circuit, scratch, past)
        _tally(circuit, results, scratch, past)
        if not task.hindsight:
            answer(circuit, task, rows, results, scratch)
    _end(subjects, results, past, frame, group)
    end_stories(circuit, scratch)
    for first in range((steps - 1) // span * span if task.hindsight else -1, -1, -span):
        last = min(first + span, steps)
        _copy(past.checkpoints, first // span, past.current, _FIRST, frame)
        for step in range(first, last if last < steps else first):
            _remember(past, frame, step - first, alone)
            _seek(subjects, scratch, group, step, _APART)
            weigh(circuit, task, rows, results, scratch, past.current, _FIRST)
            _advance(circuit, scratch, past)
        for step in range(last - 1, first - 1, -1):
            at, lane = divmod(step - first, packing)
            if lane == packing - 1 or step == last - 1:
                _seek(subjects, scratch, group, step - lane, alone)
                weigh(circuit, task, rows, results, scratch, past.history, at)
            if alone:
                _hand_down(circuit, results, scratch, lane)
            answer(circuit, task, rows, results, scratch)


@njit(cache=True, nogil=True, _nrt=False, no_cfunc_wrapper=True)
def _sweep(
    circuit: Circuit,
    task: Task,
    subjects: Subjects,
    rows: Rows,
    results: Results,
    scratch: Scratch,
    past: Past,
) -> None:
    for slot in range(circuit.first_normalizer):
        constant = circuit.constants[slot] if slot < circuit.first_state else 1.0
        set_weight(bare(scratch).values, slot, every(constant))
    for group in range(0, subjects.number, LANES):
        _sweep_group(
            bare(circuit),
            task,
            bare(subjects),
            bare(rows),
            bare(results),
            bare(scratch),
            bare(past),
            group,
        )
