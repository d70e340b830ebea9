"""The compiler's stages, in order."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import prod
from typing import TypeVar

from intently.logic.circuit import Compiled, View
from intently.logic.compiler.arithmetic import Arithmetic
from intently.logic.compiler.budget import MAX_DIAGRAM_NODES, MAX_VARIABLES, Budget
from intently.logic.compiler.diagram import DiagramFull
from intently.logic.compiler.flatten import Flattened, flatten
from intently.logic.compiler.layout import lay_out
from intently.logic.compiler.model import Component, Model
from intently.logic.compiler.order import candidate_orders
from intently.logic.compiler.relation import Relation
from intently.logic.compiler.separate import Separated
from intently.logic.program import ALWAYS, Choice, Program, Rule, Source

Result = TypeVar("Result")

_CAPACITIES = (1 << 15, 1 << 18, MAX_DIAGRAM_NODES)
_SMALL_DIAGRAM = 40  # No other order is worth trying.
_CHEAP_TO_FLATTEN = 10_000  # Nodes and terms.


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes a million small tuples and no cycles; scanning them costs it a fifth."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def compile_program(program: Program, view: View, spent_s: float = 0.0) -> Compiled:
    budget = Budget(spent_s)
    arithmetic = Arithmetic(budget)
    model = Model(Separated(program), view, arithmetic)

    def cheapest(part: Component, relations: list[Relation]) -> Flattened:
        """The smallest diagram need not give the least arithmetic, so try the others too."""
        found = []
        for relation in relations:
            if relation.size <= 4 * relations[0].size:
                flat = flatten(relation, part.normalized, arithmetic, budget)
                found.append((arithmetic.cost([flat.total]), flat))
                if found[0][0] > _CHEAP_TO_FLATTEN:
                    break
        return min(found, key=lambda entry: entry[0])[1]

    parts = [_race(model, part, budget, cheapest) for part in model.components()]
    return lay_out(model, parts, arithmetic, view.weighed | view.favored | view.asked)


def count_frames(program: Program) -> int:
    """The number of first frames, over all values of the inputs."""
    budget = Budget()
    model = Model(Separated(_first_frame(program)), View(), Arithmetic(budget))

    def count(part: Component, relations: list[Relation]) -> int:
        return relations[0].diagram.count(relations[0].function)

    return prod(_race(model, part, budget, count) for part in model.components())


def _race(
    model: Model,
    part: Component,
    budget: Budget,
    use: Callable[[Component, list[Relation]], Result],
) -> Result:
    """Build the orders in ever larger diagrams, and `use` the first to fit, smallest first."""
    if sum(block.width for block in part.blocks) > MAX_VARIABLES:
        budget.source = part.blocks[-1].source
        raise budget.too_large(f"over {MAX_VARIABLES:,} variables that depend on each other")
    orders = list(candidate_orders(part, with_cuts=False))
    for capacity in _CAPACITIES:
        finished = []
        for blocks in orders:
            with suppress(DiagramFull):
                finished.append(Relation(model, part, blocks, capacity, budget))
                if finished[-1].size <= _SMALL_DIAGRAM or capacity == _CAPACITIES[-1]:
                    break
        with suppress(DiagramFull):
            if finished:
                return use(part, sorted(finished, key=lambda relation: relation.size))
        if capacity == _CAPACITIES[0]:
            orders = list(candidate_orders(part, with_cuts=True))
    raise budget.too_large(f"over {MAX_DIAGRAM_NODES:,} nodes in its decision diagram")


def _first_frame(program: Program) -> Program:
    """Without a past, and with each input as a free choice."""
    nowhere = Source("<rules>", 1, "")
    inputs = [Choice((atom,), (ALWAYS,), 0, 1, ALWAYS, nowhere) for atom in program.inputs]
    timers = [
        Rule(timer.head, (timer.operand,) if timer.operand else (), timer.source)
        for timer in program.timers
        if timer.operator == "within" or timer.seconds == 0
    ]
    return replace(
        program,
        previous={},
        inputs=(),
        rules=(*program.rules, *timers),
        choices=(*program.choices, *inputs),
        chances=(),
        rates=(),
        weights=(),
        timers=(),
    )
