"""Whole stories: the traversal frame after frame, forward and then, for hindsight, back."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from intently.logic.circuit import Circuit, Flags, Floats, Integers
from intently.logic.runtime.lanes import LANES, every, if_above, load, store
from intently.logic.runtime.traversal import (
    BEST,
    SAMPLE,
    SHARE,
    ZERO_EXPONENT,
    ascend,
    descend,
    descend_normalizers,
    inner,
    invert,
    is_zero,
    widen,
)

# What became of a row. Each is tried in turn until some story fits.
CONSISTENT, SET_ASIDE, RESTARTED, SKIPPED = range(4)
HISTORY_BYTES = 1 << 25  # Past this, hindsight keeps checkpoints and goes forward a second time.


class Task(NamedTuple):
    """What to find out. Hindsight gives shares or a story; live inference can give both."""

    hindsight: bool = False
    maximize: bool = False  # Whether each state carries its best story, rather than the sum of all.
    shares: bool = True  # Whether to report flows.
    story: int = 0  # `BEST` or `SAMPLE`, to report a story.
    tuning: bool = False  # Whether flow continues through the normalizers.
    seed: int = 0


FILTER = Task()
SMOOTH = Task(hindsight=True)
BEST_STORY = Task(hindsight=True, maximize=True, shares=False, story=BEST)


class Rows(NamedTuple):
    first_row: int  # In the whole batch.
    starts: Integers  # (subjects + 1,)
    order: Integers  # (subjects,) longest first, so that neighboring lanes end together
    readings: Floats  # (series, rows); NaN is unobserved
    series: Integers  # (reading slots,) each one's series, or -1 for none
    complemented: Flags  # (reading slots,) whether its weight is 1 minus the reading
    certain: NDArray[np.uint8]  # (columns, rows)
    entries: Floats  # Every table's rows, end to end.
    entry_starts: Integers  # (tables, rows) into `entries`


class Results(NamedTuple):
    marks: Integers  # (answers,) a slot, or minus a certain column
    flows: Floats  # (rows, answers) or empty
    holds: Flags  # (rows, answers) or empty
    status: NDArray[np.uint8]  # (rows,) the first to try, then the one that fitted
    log_weight: Floats  # (subjects,)
    states: Floats  # (subjects, states, 2) mantissa and exponent, before and then after the rows
    tape: Floats  # (rows, slots) or empty: the logarithm of every weight


class Scratch(NamedTuple):
    values: Floats  # (slots, 2, LANES), flat, like the rest
    flows: Floats  # (slots, LANES)
    dice: Floats  # (slots, LANES)
    carried: Floats  # (states + 1, LANES) flow from the next frame, in step with `Circuit.results`
    gates: Floats  # (2, LANES) whether the lane's row counts, and whether it restarted
    banked: Floats  # (LANES,) the log-weight of the stories before the last restart
    history: Floats  # (span + 1, states, 2, LANES) the states before each row of a span
    checkpoints: Floats  # (spans, states, 2, LANES)
    rows: Integers  # (LANES,) the current row; a lane that has ended repeats its last
    active: Flags  # (LANES,)
    loaded: Integers  # (tables, LANES) the entries now in `values`
    span: int


def scratch_for(circuit: Circuit, longest: int, hindsight: bool) -> Scratch:
    slots, states = len(circuit.starts) - 1, len(circuit.initial)
    frame = 2 * states
    fitting = max(HISTORY_BYTES // (8 * LANES * frame), math.isqrt(longest))
    span = max(min(fitting, longest), 1) if hindsight else 1
    checkpoints = -(-longest // span) * frame if hindsight else 0
    vectors = (2 * slots, slots, slots, states + 1, 2, 1, (span + 1) * frame, checkpoints)
    return Scratch._make(
        (
            *map(_aligned, vectors),
            np.zeros(LANES, np.int64),
            np.zeros(LANES, np.bool_),
            np.full(LANES * len(circuit.table_slots), -1),
            span,
        )
    )


def _aligned(vectors: int) -> Floats:
    """Starting on a cache line, so that no vector straddles two."""
    array = np.empty(vectors * LANES + 8)
    skipped = -array.ctypes.data % 64 // 8
    return array[skipped : skipped + vectors * LANES]


@inner
def _copy(source: Floats, first: int, target: Floats, at: int, vectors: int) -> None:
    for index in range(vectors):
        store(target, at + index, load(source, first + index))


@inner
def _seek(rows: Rows, scratch: Scratch, group: int, step: int) -> None:
    for lane in range(LANES):
        subject = rows.order[min(group + lane, len(rows.order) - 1)]
        row, end = rows.starts[subject] + step, rows.starts[subject + 1]
        scratch.active[lane] = row < end and group + lane < len(rows.order)
        scratch.rows[lane] = max(min(row, end - 1), 0)


@inner
def _load_leaves(circuit: Circuit, rows: Rows, results: Results, scratch: Scratch) -> None:
    values = scratch.values
    for lane in range(LANES):
        row = np.uint64(scratch.rows[lane])
        heeded = results.status[row] == CONSISTENT
        for leaf in range(len(rows.series)):
            series, weight = rows.series[leaf], 1.0
            if series >= 0 and heeded:
                reading = rows.readings[series, row]
                weight = 1.0 - reading if rows.complemented[leaf] else reading
            at = np.uint64((circuit.first_reading + leaf) * 2 * LANES + lane)
            values[at] = weight if weight == weight else 1.0
        for leaf in range(len(circuit.guards)):
            guard = circuit.guards[leaf]
            at = np.uint64((circuit.first_guard + leaf) * 2 * LANES + lane)
            values[at] = rows.certain[abs(guard), row] != (guard < 0)
    widen(values, circuit.first_reading, circuit.table_slots[0])
    for table in range(len(rows.entry_starts)):
        stale = False
        for lane in range(LANES):
            start = rows.entry_starts[table, scratch.rows[lane]]
            stale |= scratch.loaded[table * LANES + lane] != start
            scratch.loaded[table * LANES + lane] = start
        if stale:
            for lane in range(LANES):
                start = scratch.loaded[table * LANES + lane]
                for slot in range(circuit.table_slots[table], circuit.table_slots[table + 1]):
                    entry = rows.entries[np.uint64(start + circuit.table_offsets[slot])]
                    values[np.uint64(slot * 2 * LANES + lane)] = entry
            widen(values, circuit.table_slots[table], circuit.table_slots[table + 1])


@inner
def _evaluate(
    circuit: Circuit, rows: Rows, results: Results, scratch: Scratch, at: int, maximize: bool
) -> None:
    """Weigh the current rows, from the states at place `at` of the history, until a story fits."""
    values, states, slots = scratch.values, len(circuit.initial), len(circuit.starts) - 1
    unsettled = True
    while unsettled:
        _copy(scratch.history, 2 * states * at, values, 2 * circuit.first_state, 2 * states)
        for lane in range(LANES):
            if results.status[scratch.rows[lane]] == RESTARTED:
                for state in range(states):
                    place = (circuit.first_state + state) * 2 * LANES + lane
                    values[place] = 1.0
                    values[place + LANES] = 0.0 if circuit.initial[state] else ZERO_EXPONENT
        _load_leaves(circuit, rows, results, scratch)
        ascend(circuit, values, circuit.first_normalizer, circuit.first_inverse, False)
        invert(circuit, values)
        ascend(circuit, values, circuit.first_frame, slots, maximize)
        unsettled = False
        for lane in range(LANES):
            row = scratch.rows[lane]
            stuck = scratch.active[lane] and is_zero(values, circuit.results[states], lane)
            if stuck and results.status[row] < SKIPPED:
                results.status[row] += 1
                unsettled = True
    for lane in range(LANES):
        status = results.status[scratch.rows[lane]]
        scratch.gates[lane] = scratch.active[lane] and status != SKIPPED
        scratch.gates[LANES + lane] = scratch.active[lane] and status == RESTARTED


@inner
def _advance(circuit: Circuit, scratch: Scratch, at: int, to: int) -> None:
    """Write the next states into the history. A lane whose row does not count keeps its states."""
    states, counts = len(circuit.initial), load(scratch.gates, 0)
    for state in range(states):
        for part in range(2):
            new = load(scratch.values, 2 * circuit.results[state] + part)
            old = load(scratch.history, 2 * (states * at + state) + part)
            kept = if_above(counts, every(0.0), new, old)
            store(scratch.history, 2 * (states * to + state) + part, kept)


@inner
def _end_stories(circuit: Circuit, scratch: Scratch) -> None:
    """No frame follows, so all flow starts at the total."""
    for state in range(len(circuit.results)):
        store(scratch.carried, state, every(1.0 if state == len(circuit.initial) else 0.0))


@inner
def _roll(scratch: Scratch, seed: int, first_row: int) -> None:
    """SplitMix64 of the seed, row and slot, so that a sample does not depend on its lane."""
    slots = len(scratch.dice) // LANES
    for index in range(len(scratch.dice)):
        counter = (first_row + scratch.rows[index % LANES]) * slots + index // LANES
        word = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
        word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        scratch.dice[index] = (((word ^ word >> np.uint64(31)) >> np.uint64(11)) + 1.0) * 2.0**-53


@inner
def _flow_back(circuit: Circuit, scratch: Scratch, way: int, tuning: bool) -> None:
    """Take the carried flow down through the frame, and carry on what reaches the states."""
    flows, carried = scratch.flows, scratch.carried
    states, slots = len(circuit.initial), len(circuit.starts) - 1
    counts, restarted = load(scratch.gates, 0), load(scratch.gates, 1)
    for slot in range(slots):
        store(flows, slot, every(0.0))
    for state in range(states + 1):
        slot = circuit.results[state]
        store(flows, slot, load(flows, slot) + load(carried, state) * counts)
    descend(circuit, scratch.values, flows, circuit.first_frame, slots, way, scratch.dice)
    if tuning:
        descend_normalizers(circuit, scratch.values, flows)
    for state in range(states + 1):
        arrived = restarted
        if state < states:
            arrived = load(flows, circuit.first_state + state) * (every(1.0) - restarted)
        store(carried, state, if_above(counts, every(0.0), arrived, load(carried, state)))


@inner
def _answer(
    circuit: Circuit, task: Task, rows: Rows, results: Results, scratch: Scratch, way: int
) -> None:
    if way == SAMPLE:
        _roll(scratch, task.seed, rows.first_row)
    _flow_back(circuit, scratch, way, task.tuning)
    for lane in range(LANES):
        row = np.uint64(scratch.rows[lane])
        for answer in range(len(results.marks) * scratch.active[lane]):
            mark = results.marks[answer]
            if mark < 0:
                flow = np.float64(rows.certain[np.uint64(-mark), row])
            elif scratch.gates[lane]:
                flow = scratch.flows[np.uint64(mark * LANES + lane)]
            else:
                flow = np.nan
            if way != SHARE:
                results.holds[row, answer] = flow > 0.5
            else:
                results.flows[row, answer] = 1.0 if flow > 1.0 and not task.tuning else flow


@inner
def _log_weight(values: Floats, slot: int, lane: int) -> float:
    at = 2 * slot * LANES + lane
    return math.log(values[at]) + values[at + LANES] * math.log(2.0)


@inner
def _record(circuit: Circuit, rows: Rows, results: Results, scratch: Scratch, group: int) -> None:
    """Keep each subject's total weight so far."""
    for lane in range(LANES):
        if scratch.gates[lane]:
            subject = rows.order[group + lane]
            if scratch.gates[LANES + lane]:
                scratch.banked[lane] = results.log_weight[subject]
            total = _log_weight(scratch.values, circuit.results[len(circuit.initial)], lane)
            results.log_weight[subject] = scratch.banked[lane] + total
            for slot in range(results.tape.shape[1]):
                results.tape[scratch.rows[lane], slot] = _log_weight(scratch.values, slot, lane)


@inner
def _swap_states(rows: Rows, results: Results, scratch: Scratch, group: int, at: int) -> None:
    """Fetch the subjects' states into the history if `at` is negative, else hand them back."""
    states = results.states.shape[1]
    for lane in range(LANES):
        subject = rows.order[min(group + lane, len(rows.order) - 1)]
        for index in range(2 * states):
            place = (2 * states * max(at, 0) + index) * LANES + lane
            if at < 0:
                scratch.history[place] = results.states[subject, index >> 1, index & 1]
            elif group + lane < len(rows.order):
                results.states[subject, index >> 1, index & 1] = scratch.history[place]


@inner
def _forward(
    circuit: Circuit,
    task: Task,
    rows: Rows,
    results: Results,
    scratch: Scratch,
    group: int,
    steps: int,
) -> None:
    frame, after = 2 * len(circuit.initial), 0
    _swap_states(rows, results, scratch, group, -1)
    store(scratch.banked, 0, every(0.0))
    for step in range(steps):
        at = step % scratch.span
        if task.hindsight and at == 0:
            _copy(
                scratch.history,
                after * frame,
                scratch.checkpoints,
                step // scratch.span * frame,
                frame,
            )
            _copy(scratch.history, after * frame, scratch.history, at, frame)
        after = at + task.hindsight
        _seek(rows, scratch, group, step)
        _evaluate(circuit, rows, results, scratch, at, task.maximize)
        _advance(circuit, scratch, at, after)
        _record(circuit, rows, results, scratch, group)
        if len(results.marks) and (task.shares or task.story) and not task.hindsight:
            for way in range(SHARE if task.shares else task.story, task.story + 1):
                if way == BEST and not task.maximize:
                    slots = len(circuit.starts) - 1
                    ascend(circuit, scratch.values, circuit.first_frame, slots, way == BEST)
                _end_stories(circuit, scratch)
                _answer(circuit, task, rows, results, scratch, way)
    _swap_states(rows, results, scratch, group, after)


@inner
def _backward(
    circuit: Circuit,
    task: Task,
    rows: Rows,
    results: Results,
    scratch: Scratch,
    group: int,
    steps: int,
) -> None:
    frame, span = 2 * len(circuit.initial), scratch.span
    _end_stories(circuit, scratch)
    for step in range(steps - 1, -1, -1):
        at = step % span
        if at == span - 1 and step < steps - 1:
            _copy(scratch.checkpoints, step // span * frame, scratch.history, 0, frame)
            for earlier in range(at):
                _seek(rows, scratch, group, step - at + earlier)
                _evaluate(circuit, rows, results, scratch, earlier, task.maximize)
                _advance(circuit, scratch, earlier, earlier + 1)
        _seek(rows, scratch, group, step)
        _evaluate(circuit, rows, results, scratch, at, task.maximize)
        _answer(circuit, task, rows, results, scratch, task.story)


@njit(cache=True, nogil=True, _nrt=False, no_cfunc_wrapper=True)
def sweep(circuit: Circuit, task: Task, rows: Rows, results: Results, scratch: Scratch) -> None:
    """Fill in `results`. Time is proportional to rows times terms."""
    for slot in range(circuit.first_state):
        store(scratch.values, 2 * slot, every(circuit.constants[slot]))
    widen(scratch.values, 0, circuit.first_state)
    for group in range(0, len(rows.order), LANES):
        steps = rows.starts[rows.order[group] + 1] - rows.starts[rows.order[group]]
        _forward(circuit, task, rows, results, scratch, group, steps)
        if task.hindsight:
            _backward(circuit, task, rows, results, scratch, group, steps)
