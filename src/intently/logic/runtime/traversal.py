"""One frame of the circuit, up and down, for `LANES` subjects at once.

Going up, every slot gets a weight, by sums or by maxima of products. A weight is a mantissa and an
exponent of its own, both floats, so nothing underflows however long the story or sure the evidence.

Going down, *flow* passes from each slot to the factors of its terms. Shared out by weight, it is the
probability that the story uses the slot. Given whole to one term, it traces a single story. Flows
lie between 0 and 1 and are never scaled up, so plain floats hold them.
"""

from typing import Any

import numpy as np
from numba import njit

from intently.logic.circuit import Circuit, Floats
from intently.logic.runtime.lanes import (
    LANES,
    every,
    exponent_of,
    if_above,
    larger,
    load,
    mantissa_of,
    power_of_two,
    store,
)

ZERO_EXPONENT = -1e30  # The weight 0 is 2 to this power, which needs no special cases.
ZERO_BELOW = -1e20
SHARE, BEST, SAMPLE = range(3)  # Ways down.

# These functions allocate nothing, and counting references would cost more than some of them do.
inner = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")


@inner
def widen(values: Floats, first: int, last: int) -> None:
    """Split plain floats, left in the slots' mantissas, into mantissa and exponent."""
    for slot in range(first, last):
        plain = load(values, 2 * slot)
        scale = if_above(plain, every(1.0), every(1.0), every(2.0**64))  # No subnormals.
        exponent = exponent_of(plain * scale) - exponent_of(scale)
        store(values, 2 * slot, mantissa_of(plain * scale))
        store(values, 2 * slot + 1, if_above(plain, every(0.0), exponent, every(ZERO_EXPONENT)))


@inner
def _exponent(circuit: Circuit, values: Floats, term: int) -> Any:
    return load(values, 2 * circuit.left[np.uint64(term)] + 1) + load(
        values, 2 * circuit.right[np.uint64(term)] + 1
    )


@inner
def _mantissa(circuit: Circuit, values: Floats, term: int) -> Any:
    return load(values, 2 * circuit.left[np.uint64(term)]) * load(
        values, 2 * circuit.right[np.uint64(term)]
    )


@inner
def _scaled(circuit: Circuit, values: Floats, term: int, exponent: Any) -> Any:
    """The term's weight divided by 2 to the `exponent`."""
    shift = power_of_two(_exponent(circuit, values, term) - exponent)
    return _mantissa(circuit, values, term) * shift


@inner
def ascend(circuit: Circuit, values: Floats, first: int, last: int, maximize: bool) -> None:
    for slot in range(max(first, 0), last):
        start, stop = np.int64(circuit.starts[slot]), np.int64(circuit.starts[slot + 1])
        exponent = _exponent(circuit, values, start)
        if stop - start == 1:
            total = _mantissa(circuit, values, start)
        else:
            for term in range(start + 1, stop):
                exponent = larger(exponent, _exponent(circuit, values, term))
            total = every(0.0)
            for term in range(start, stop):
                weight = _scaled(circuit, values, term, exponent)
                total = larger(total, weight) if maximize else total + weight
        store(values, 2 * slot, mantissa_of(total))
        store(values, 2 * slot + 1, exponent + exponent_of(total))


@inner
def invert(circuit: Circuit, values: Floats) -> None:
    """One over each normalizer; a dead end stays zero."""
    for slot in range(circuit.first_inverse, circuit.first_frame):
        normalizer = circuit.left[circuit.starts[slot]]
        inverse, exponent = (
            every(1.0) / load(values, 2 * normalizer),
            load(values, 2 * normalizer + 1),
        )
        negated = if_above(exponent, every(ZERO_BELOW), exponent_of(inverse) - exponent, exponent)
        store(values, 2 * slot, mantissa_of(inverse))
        store(values, 2 * slot + 1, negated)


@inner
def _pass_on(circuit: Circuit, flows: Floats, term: int, flow: Any) -> None:
    left, right = circuit.left[np.uint64(term)], circuit.right[np.uint64(term)]
    store(flows, left, load(flows, left) + flow)
    store(flows, right, load(flows, right) + flow)


@inner
def descend(
    circuit: Circuit, values: Floats, flows: Floats, first: int, last: int, way: int, dice: Floats
) -> None:
    """`dice` has a number in (0, 1] for each slot and lane, and is read only by `SAMPLE`."""
    for slot in range(last - 1, max(first, 0) - 1, -1):
        start, stop = np.int64(circuit.starts[slot]), np.int64(circuit.starts[slot + 1])
        flow = load(flows, slot)
        mantissa, exponent = load(values, 2 * slot), load(values, 2 * slot + 1)
        if stop - start == 1:
            _pass_on(circuit, flows, start, flow)
        elif way == SHARE:
            flow = flow / mantissa
            for term in range(start, stop):
                _pass_on(circuit, flows, term, flow * _scaled(circuit, values, term, exponent))
        else:
            goal = mantissa * load(dice, slot) if way == SAMPLE else mantissa
            reached = every(0.0)
            for term in range(start, stop - 1):
                weight = _scaled(circuit, values, term, exponent)
                reached = reached + weight if way == SAMPLE else weight
                taken = if_above(goal, reached, every(0.0), flow)
                _pass_on(circuit, flows, term, taken)
                flow = flow - taken
            _pass_on(circuit, flows, stop - 1, flow)


@inner
def descend_normalizers(circuit: Circuit, values: Floats, flows: Floats) -> None:
    """Flow is the slope of the log-likelihood in a slot's log-weight, so an inverse negates it."""
    for slot in range(circuit.first_inverse, circuit.first_frame):
        normalizer = circuit.left[circuit.starts[slot]]
        store(flows, normalizer, load(flows, normalizer) - load(flows, slot))
    descend(circuit, values, flows, circuit.first_normalizer, circuit.first_inverse, SHARE, flows)


@inner
def is_zero(values: Floats, slot: int, lane: int) -> bool:
    return values[(2 * slot + 1) * LANES + lane] < ZERO_BELOW
