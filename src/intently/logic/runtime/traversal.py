"""One frame of the circuit, up and down, for `LANES` subjects at once.

Going up, every slot gets a weight, by sums or by maxima of products. A weight is a mantissa and an
exponent of its own, both floats, so nothing underflows however long the story or sure the evidence.

Going down, *flow* passes from each slot to the factors of its terms. Shared out by weight, it is
the probability that the story uses the slot. Given whole to one term, it traces a single story.
Flows lie between 0 and 1 and are never scaled up, so plain floats hold them.

Most slots have one or two terms. Those cases have loops of their own, which halves the time.
"""

from typing import Any

from intently.logic.circuit import Circuit, Floats
from intently.logic.runtime.lanes import (
    LANES,
    every,
    exponent_of,
    if_above,
    inner,
    larger,
    load,
    mantissa_of,
    power_of_two,
    store,
)

ZERO_EXPONENT = -1e30  # The weight 0 is 2 to this power, which needs no special cases.
ZERO_BELOW = -1e20
SHARE, BEST, SAMPLE = range(3)  # Ways down.


@inner
def set_weight(values: Floats, slot: int, plain: Any) -> None:
    scale = if_above(plain, every(1.0), every(1.0), every(2.0**64))  # Lifts subnormal floats.
    exponent = exponent_of(plain * scale) - exponent_of(scale)
    store(values, 2 * slot, mantissa_of(plain * scale))
    store(values, 2 * slot + 1, if_above(plain, every(0.0), exponent, every(ZERO_EXPONENT)))


@inner
def _product(factors: Any, values: Floats, term: int) -> tuple[Any, Any]:
    left, right = 2 * factors[0][term], 2 * factors[1][term]
    return load(values, left) * load(values, right), load(values, left + 1) + load(
        values, right + 1
    )


@inner
def _scaled(factors: Any, values: Floats, term: int, scale: Any) -> Any:
    """The term's weight divided by 2 to the `scale`."""
    mantissa, exponent = _product(factors, values, term)
    return mantissa * power_of_two(exponent - scale)


@inner
def _settle(values: Floats, slot: int, total: Any, exponent: Any) -> None:
    store(values, 2 * slot, mantissa_of(total))
    store(values, 2 * slot + 1, exponent + exponent_of(total))


@inner
def ascend(circuit: Circuit, values: Floats, first_run: int, last_run: int, maximize: bool) -> None:
    factors = (circuit.left, circuit.right)
    for run in range(first_run, last_run):
        first, last = circuit.runs[run], circuit.runs[run + 1]
        term = circuit.starts[first] + 0
        count = circuit.starts[first + 1] - term
        if count == 1:
            for slot in range(first, last):
                total, exponent = _product(factors, values, term + slot - first)
                _settle(values, slot, total, exponent)
        elif count == 2:
            for slot in range(first, last):
                one, one_exponent = _product(factors, values, term)
                other, other_exponent = _product(factors, values, term + 1)
                exponent = larger(one_exponent, other_exponent)
                one = one * power_of_two(one_exponent - exponent)
                other = other * power_of_two(other_exponent - exponent)
                _settle(values, slot, larger(one, other) if maximize else one + other, exponent)
                term += 2
        else:
            for slot in range(first, last):
                total, exponent = _product(factors, values, term)
                for later in range(term + 1, term + count):
                    other, other_exponent = _product(factors, values, later)
                    top = larger(exponent, other_exponent)
                    total = total * power_of_two(exponent - top)
                    other = other * power_of_two(other_exponent - top)
                    total, exponent = larger(total, other) if maximize else total + other, top
                _settle(values, slot, total, exponent)
                term += count


@inner
def invert(circuit: Circuit, values: Floats) -> None:
    """One over each normalizer; a dead end stays zero."""
    for slot in range(circuit.first_inverse, circuit.first_frame):
        normalizer = 2 * circuit.left[circuit.starts[slot]]
        exponent = load(values, normalizer + 1)
        negated = if_above(exponent, every(ZERO_BELOW), every(0.0) - exponent, exponent)
        _settle(values, slot, every(1.0) / load(values, normalizer), negated)


@inner
def _pass_on(factors: Any, flows: Floats, term: int, flow: Any) -> None:
    left, right = factors[0][term], factors[1][term]
    store(flows, left, load(flows, left) + flow)
    store(flows, right, load(flows, right) + flow)


@inner
def _share(factors: Any, values: Floats, flows: Floats, term: int, whole: Any) -> None:
    flow, inverse, exponent = whole
    _pass_on(factors, flows, term, flow * (_scaled(factors, values, term, exponent) * inverse))


@inner
def _has_flow(flows: Floats, slot: int) -> bool:
    found = False
    for lane in range(LANES):
        found |= flows[slot * LANES + lane] != 0
    return found


@inner
def descend(
    circuit: Circuit,
    values: Floats,
    flows: Floats,
    first_run: int,
    last_run: int,
    way: int,
    dice: Floats,
) -> None:
    """`dice` has a number in (0, 1] for each slot and lane, and is read only by `SAMPLE`."""
    factors = (circuit.left, circuit.right)
    for run in range(last_run - 1, first_run - 1, -1):
        first, last = circuit.runs[run], circuit.runs[run + 1]
        end = circuit.starts[last] + 0
        count = end - circuit.starts[last - 1]
        if count == 1:
            for slot in range(last - 1, first - 1, -1):
                _pass_on(factors, flows, end + slot - last, load(flows, slot))
        elif last - first == 1 and not _has_flow(flows, first):  # In hindsight, the total.
            continue
        elif way == SHARE:
            for slot in range(last - 1, first - 1, -1):
                whole = (
                    load(flows, slot),
                    every(1.0) / load(values, 2 * slot),
                    load(values, 2 * slot + 1),
                )
                _share(factors, values, flows, end - 1, whole)
                _share(factors, values, flows, end - 2, whole)
                for term in range(end - count, end - 2):
                    _share(factors, values, flows, term, whole)
                end -= count
        else:
            for slot in range(last - 1, first - 1, -1):
                flow, goal, reached = load(flows, slot), load(values, 2 * slot), every(0.0)
                goal = goal * load(dice, slot) if way == SAMPLE else goal
                for term in range(end - count, end - 1):
                    weight = _scaled(factors, values, term, load(values, 2 * slot + 1))
                    reached = reached + weight if way == SAMPLE else weight
                    taken = if_above(goal, reached, every(0.0), flow)
                    _pass_on(factors, flows, term, taken)
                    flow = flow - taken
                _pass_on(factors, flows, end - 1, flow)
                end -= count


@inner
def negate_inverses(circuit: Circuit, flows: Floats) -> None:
    """Flow is the slope of the log-likelihood in a slot's log-weight, so an inverse negates it."""
    for slot in range(circuit.first_inverse, circuit.first_frame):
        normalizer = circuit.left[circuit.starts[slot]]
        store(flows, normalizer, load(flows, normalizer) - load(flows, slot))
