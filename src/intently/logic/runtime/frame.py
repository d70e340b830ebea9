"""One row of evidence in each lane: load it, weigh it, and report on it.

The kernels see these records through `lanes.bare`, so each array is a flat pointer.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.logic.circuit import Circuit, Flags, Floats, Integers
from intently.logic.runtime.lanes import LANES, every, gather, if_above, inner, larger, load, store
from intently.logic.runtime.traversal import (
    BEST,
    SAMPLE,
    SHARE,
    ZERO_BELOW,
    ZERO_EXPONENT,
    ascend,
    descend,
    invert,
    negate_inverses,
    set_weight,
)

# What became of a row. Each is tried in turn until some story fits.
CONSISTENT, SET_ASIDE, RESTARTED, SKIPPED = range(4)
AS_READ, COMPLEMENT, FOLDED = range(3)  # How a leaf's weight comes from its series.


class Task(NamedTuple):
    """What to find out. Hindsight gives shares or a story; live inference can give both."""

    hindsight: bool = False
    maximize: bool = False  # Whether each state carries its best story, rather than the sum of all.
    shares: bool = True  # Whether to report flows.
    story: int = SHARE  # `BEST` or `SAMPLE`, to report a story.
    seed: int = 0
    taped: bool = False
    tuning: bool = False  # Whether flow continues through the normalizers.
    slopes: bool = False
    floor: float = 0.0  # No reading weighs less.


class Rows(NamedTuple):
    """The leaves' weights in each row."""

    first: int  # The first row's place in the whole batch.
    length: int
    stride: int
    readings: Floats  # (series, stride); NaN is unobserved
    wires: Integers  # (reading slots, 2) each one's series, or -1 for none, and how it is read
    certain: NDArray[np.uint8]  # (columns, rows)
    entries: Floats  # Every table's rows, end to end.
    entry_starts: Integers  # (tables, rows) into `entries`


class Results(NamedTuple):
    mark_count: int
    marks: Integers  # A slot, or minus a certain column.
    flows: Floats  # (rows, marks)
    holds: Flags  # (rows, marks)
    status: NDArray[np.uint8]  # (rows,) the first to try, then the one that fitted
    tape: Floats  # (rows, slots) the logarithm of every weight
    log_weights: Floats  # (rows,) a subject's add up to its total
    stride: int
    # (series, stride) For the whole batch: the log-likelihood's slope in each reading, NaN where
    # that has a weight of 0; for a folded series, the slope in its logarithm.
    slopes: Floats


class Scratch(NamedTuple):
    """The last axis of each array is the lane."""

    values: Floats  # (slots, 2) mantissa and exponent
    flows: Floats  # (slots,)
    dice: Floats  # (slots,) for a sum, a random number; for a reading, what divides its slope
    carried: Floats  # (states + 1,) flow from the next frame, in step with `Circuit.results`
    active: Floats  # 0 in a lane that has ended, and repeats its last row
    counted: Floats  # 0 there too, and in a skipped row
    restarted: Floats
    rows: Integers  # The current one.
    loaded: Integers  # (tables,) the entries now in `values`


@inner
def _load_leaves(
    circuit: Circuit, rows: Rows, results: Results, scratch: Scratch, floor: float
) -> None:
    values, one, infinite = scratch.values, every(1.0), every(np.inf)
    set_aside = gather(results.status, 0, scratch.rows, 0)
    least = if_above(set_aside, every(0.0), infinite, every(-1.0))  # NaN is never above it.
    for leaf in range(circuit.first_guard - circuit.first_reading):
        slot, series, how = (
            circuit.first_reading + leaf,
            rows.wires[2 * leaf],
            rows.wires[2 * leaf + 1],
        )
        if series >= 0:
            reading = gather(rows.readings, series * rows.stride, scratch.rows, 0)
            weight = one - reading if how == COMPLEMENT else reading
            floored = weight if how == FOLDED else larger(weight, every(floor))
            set_weight(values, slot, if_above(weight, least, floored, one))
            store(
                scratch.dice,
                slot,
                if_above(weight, least, one if how == FOLDED else floored, infinite),
            )
    for leaf in range(circuit.table_slots[0] - circuit.first_guard):
        holds = gather(rows.certain, abs(circuit.guards[leaf]) * rows.length, scratch.rows, 0)
        fails = holds if circuit.guards[leaf] < 0 else one - holds
        store(values, 2 * (circuit.first_guard + leaf) + 1, fails * every(ZERO_EXPONENT))
    for table in range(circuit.table_count):
        stale = False
        for lane in range(LANES):
            start = rows.entry_starts[table * rows.length + scratch.rows[lane]]
            stale |= scratch.loaded[lane + table * LANES] != start
            scratch.loaded[lane + table * LANES] = start
        for slot in range(circuit.table_slots[table], circuit.table_slots[table + 1] * stale):
            entry = gather(rows.entries, circuit.table_offsets[slot], scratch.loaded, table)
            set_weight(values, slot, entry)


@inner
def gate(results: Results, scratch: Scratch) -> None:
    status, zero = gather(results.status, 0, scratch.rows, 0), every(0.0)
    counted = if_above(status, every(float(RESTARTED)), zero, load(scratch.active, 0))
    store(scratch.counted, 0, counted)
    store(scratch.restarted, 0, if_above(status, every(float(SET_ASIDE)), counted, zero))


@inner
def weigh(
    circuit: Circuit,
    task: Task,
    rows: Rows,
    results: Results,
    scratch: Scratch,
    history: Floats,
    at: int,
) -> None:
    """Weigh the current rows, from the states at place `at` of the history, until a story fits."""
    values, states, zero = scratch.values, circuit.state_count, every(0.0)
    total = 2 * circuit.results[states] + 1
    unsettled = True
    while unsettled:
        gate(results, scratch)
        restarted = load(scratch.restarted, 0)
        for state in range(states):
            slot, kept = 2 * (circuit.first_state + state), 2 * (states * at + state)
            initial = every((1 - circuit.initial[state]) * ZERO_EXPONENT)
            store(values, slot, if_above(restarted, zero, every(1.0), load(history, kept)))
            store(values, slot + 1, if_above(restarted, zero, initial, load(history, kept + 1)))
        _load_leaves(circuit, rows, results, scratch, task.floor)
        for stage in range(2):
            first_run = circuit.frame_run if stage else 0
            last_run = circuit.run_count if stage else circuit.frame_run - 1
            ascend(circuit, values, first_run, last_run, task.maximize and stage == 1)
            if stage == 0:
                invert(circuit, values)
        unsettled = False
        for lane in range(LANES):
            if scratch.counted[lane] and values[total * LANES + lane] < ZERO_BELOW:
                results.status[scratch.rows[lane]] += 1
                unsettled = True


@inner
def end_stories(circuit: Circuit, scratch: Scratch) -> None:
    """No frame follows, so all flow starts at the total."""
    for state in range(circuit.state_count + 1):
        store(scratch.carried, state, every(1.0 if state == circuit.state_count else 0.0))


@inner
def _flow_back(circuit: Circuit, scratch: Scratch, way: int, tuning: bool) -> None:
    """Take the carried flow down through the frame, and carry on what reaches the states."""
    values, flows, carried, states = (
        scratch.values,
        scratch.flows,
        scratch.carried,
        circuit.state_count,
    )
    counted, restarted = load(scratch.counted, 0), load(scratch.restarted, 0)
    for slot in range(circuit.runs[circuit.run_count]):
        store(flows, slot, every(0.0))
    for state in range(states + 1):
        slot = circuit.results[state]
        store(flows, slot, load(flows, slot) + load(carried, state) * counted)
    for stage in range(1 + tuning):
        first_run = 0 if stage else circuit.frame_run
        last_run = circuit.frame_run - 1 if stage else circuit.run_count
        if stage:
            negate_inverses(circuit, flows)
        descend(circuit, values, flows, first_run, last_run, way, scratch.dice)
    for state in range(states + 1):
        arrived = restarted
        if state < states:
            arrived = load(flows, circuit.first_state + state) * (every(1.0) - restarted)
        store(carried, state, if_above(counted, every(0.0), arrived, load(carried, state)))


@inner
def _roll(scratch: Scratch, first_sum: int, slots: int, seed: int, first_row: int) -> None:
    """SplitMix64 of the seed, row and slot, so that a sample does not depend on lane or thread."""
    for index in range(first_sum * LANES, slots * LANES):
        counter = (first_row + scratch.rows[index % LANES]) * slots + index // LANES
        word = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
        word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        scratch.dice[index] = (((word ^ word >> np.uint64(31)) >> np.uint64(11)) + 1.0) * 2.0**-53


@inner
def _report(rows: Rows, results: Results, scratch: Scratch, way: int, most: float) -> None:
    """Rounding could take a probability past 1, so flows are cut at `most`."""
    for lane in range(LANES):
        row, counted = scratch.rows[lane], scratch.counted[lane]
        for index in range(results.mark_count if scratch.active[lane] else 0):
            mark = results.marks[index]
            if mark < 0:
                flow = float(rows.certain[row - mark * rows.length])
            else:
                flow = min(scratch.flows[mark * LANES + lane], most) if counted else np.nan
            if way == SHARE:
                results.flows[row * results.mark_count + index] = flow
            else:
                results.holds[row * results.mark_count + index] = flow > 0.5


@inner
def _report_slopes(circuit: Circuit, rows: Rows, results: Results, scratch: Scratch) -> None:
    for leaf in range(circuit.first_guard - circuit.first_reading):
        slot, series, how = (
            circuit.first_reading + leaf,
            rows.wires[2 * leaf],
            rows.wires[2 * leaf + 1],
        )
        if series >= 0:
            slope = load(scratch.flows, slot) / load(scratch.dice, slot)
            store(scratch.flows, slot, every(0.0) - slope if how == COMPLEMENT else slope)
            for lane in range(LANES):
                if scratch.counted[lane]:
                    at = series * results.stride + rows.first + scratch.rows[lane]
                    results.slopes[at] += scratch.flows[slot * LANES + lane]


@inner
def logarithm(weights: Floats, slot: int, lane: int) -> float:
    at = 2 * slot * LANES + lane
    return math.log(weights[at]) + weights[at + LANES] * math.log(2.0)


@inner
def answer(circuit: Circuit, task: Task, rows: Rows, results: Results, scratch: Scratch) -> None:
    """Report what the task asks about the rows just weighed."""
    slots = circuit.runs[circuit.run_count]
    for index in range(slots * LANES * task.taped):
        slot, lane = divmod(index, LANES)
        if scratch.counted[lane]:
            results.tape[scratch.rows[lane] * slots + slot] = logarithm(scratch.values, slot, lane)
    if not (results.mark_count or task.slopes):
        return
    for way in range(SHARE if task.shares else max(task.story, BEST), task.story + 1):
        if way == SAMPLE:
            _roll(scratch, circuit.first_frame, slots, task.seed, rows.first)
        if way == BEST and not task.maximize:
            ascend(circuit, scratch.values, circuit.frame_run, circuit.run_count, way == BEST)
        if not task.hindsight:
            end_stories(circuit, scratch)
        _flow_back(circuit, scratch, way, task.tuning)
        _report(rows, results, scratch, way, np.inf if task.tuning else 1.0)
    if task.slopes:
        _report_slopes(circuit, rows, results, scratch)
