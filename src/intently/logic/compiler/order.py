"""Candidate orders for a component's blocks. No heuristic suits every book, so several race."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from intently.logic.compiler.blocks import Block, Cut, Register
from intently.logic.compiler.budget import MAX_VARIABLES
from intently.logic.compiler.draws import Draw
from intently.logic.compiler.model import Component
from intently.logic.dependencies import components

Graph = Mapping[int, Sequence[int]]


def candidate_orders(part: Component, with_cuts: bool) -> Iterator[list[Block]]:
    """Each orders the draws in its own way, and puts every other block where it is first needed."""
    groups = components(part.needs)
    depth = _highest(groups, part.needs, {}, step=1)

    def deep_first(vertices: Iterable[int]) -> list[int]:
        return sorted(vertices, key=lambda vertex: -depth[vertex])

    sinks = sorted(part.sinks(), key=lambda reads: -max(map(depth.__getitem__, reads), default=0))
    read = [vertex for reads in sinks for vertex in deep_first(reads)]
    written = [block.vertex for block in part.blocks if isinstance(block, Draw)]
    by_depth = _after_needs(read + written, {v: deep_first(part.needs[v]) for v in part.needs})
    orders = [_after_needs(written, part.needs)]
    if len(written) > 1:
        orders += [by_depth, _state_first(part, groups, written), _narrowest_first(part, by_depth)]
        orders.append(_narrowest_first(part, _after_needs(written + read, part.needs)))
    draws = set(written)
    for order in dict.fromkeys(tuple(filter(draws.__contains__, order)) for order in orders):
        blocks = _arrange(part, groups, order, by_depth)
        cuts = _cuts(part, groups, order, depth) if with_cuts else []
        if cuts and len(cuts) + sum(block.width for block in blocks) <= MAX_VARIABLES:
            yield _arrange(replace(part, blocks=part.blocks + cuts), groups, order, by_depth)
        yield blocks


def _cuts(
    part: Component, groups: list[list[int]], draws: Sequence[int], depth: Mapping[int, int]
) -> list[Block]:
    """Deep atoms that are read again after later draws, such as the carry in long addition.

    Built on their whole definitions, each link of such a chain would copy all the links before it.
    """
    ranks = {vertex: rank for rank, vertex in enumerate(draws)}
    last_draw = _highest(groups, part.needs, ranks)
    carried = {
        need
        for vertex, needs in part.needs.items()
        for need in needs
        if depth[need] > 2 and need not in ranks and 0 <= last_draw[need] < last_draw[vertex]
    }
    atoms = [group[0] for group in groups if len(group) == 1 and group[0] in carried]
    return [Cut(source=part.blocks[0].source, reads=[atom], literal=atom) for atom in atoms]


def _state_first(part: Component, groups: list[list[int]], written: list[int]) -> list[int]:
    """The draws that decide the next state; each other draw follows the last one it is tied to.

    There it can be summed away into the weights of edges that many states share.
    """
    writers, draws = (
        [each.writer for each in part.blocks if isinstance(each, Register)],
        set(written),
    )
    deciding = _after_needs([*sorted(draws.intersection(writers)), *writers], part.needs)
    ranks = {vertex: rank for rank, vertex in enumerate(deciding) if vertex in draws}
    below = _highest(groups, part.needs, ranks)
    tied: dict[int, int] = defaultdict(int)
    for reads in part.sinks():
        last = max(map(below.__getitem__, reads), default=0)
        tied.update({vertex: max(tied[vertex], last) for vertex in reads})
    for vertex in (vertex for group in reversed(groups) for vertex in group):
        for need in part.needs.get(vertex, ()):
            tied[need] = max(tied[need], tied[vertex], below[vertex])
    return sorted(written, key=lambda draw: ranks.get(draw, tied[draw] + 0.5))


def _after_needs(roots: Iterable[int], graph: Graph) -> list[int]:
    """Depth first, each vertex after what it reads."""
    order: list[int] = []
    seen = set()
    path = [(0, iter(roots))]
    while path:
        vertex, needs = path[-1]
        need = next((need for need in needs if need not in seen), None)
        if need is None:
            path.pop()
            order.append(vertex)
        else:
            seen.add(need)
            path.append((need, iter(graph.get(need, ()))))
    return order[:-1]


def _highest(
    groups: list[list[int]], graph: Graph, own: Mapping[int, int], step: int = 0
) -> dict[int, int]:
    """For each vertex its `own` number, or `step` more than the highest among what it reads."""
    found: dict[int, int] = defaultdict(lambda: -1)
    for group in groups:
        below = [found[need] for vertex in group for need in graph.get(vertex, ())]
        highest = max(below, default=-1) + step
        found.update({vertex: own.get(vertex, highest) for vertex in group})
    return found


def _narrowest_first(part: Component, vertices: list[int]) -> list[int]:
    """Grow from the first vertex, always to the one most tied to those placed and least to others.

    Ties between vertices are rules; this keeps few rules half-decided at any point.
    """
    rules = [{vertex, *needs} for vertex, needs in part.needs.items() if needs]
    rules += [set(reads) for reads in part.sinks()]
    rules_of = defaultdict(list)
    for rule in rules:
        for vertex in rule if len(rule) > 1 else ():
            rules_of[vertex].append(rule)
    rank = {vertex: position for position, vertex in enumerate(vertices)}
    pull = dict.fromkeys(vertices, 0.0)
    queue = [(0.0, position, vertex) for vertex, position in rank.items()]
    order = []
    while queue:
        *_, vertex = heapq.heappop(queue)
        if pull.pop(vertex, None) is None:
            continue
        order.append(vertex)
        for rule in rules_of[vertex]:
            rule.discard(vertex)
            for other in rule if len(rule) <= 32 else ():
                if other in pull:
                    pull[other] += 1 / len(rule) / len(rules_of[other]) ** 0.5
                    heapq.heappush(queue, (-pull[other], rank[other], other))
    return order


def _arrange(
    part: Component, groups: list[list[int]], draws: Sequence[int], ties: list[int]
) -> list[Block]:
    """Draw `n` stands at `2 n + 1`. What it reads stands just before, what reads it just after."""
    places = {vertex: 2 * rank + 1 for rank, vertex in enumerate(draws)}
    last_draw = _highest(groups, part.needs, places)
    needed_at: dict[int, int] = defaultdict(lambda: 2 * len(draws))
    for reads in part.sinks():
        last = max((last_draw[vertex] for vertex in reads), default=-1)
        for vertex in reads:
            needed_at[vertex] = min(needed_at[vertex], last + 1)
    for vertex in (vertex for group in reversed(groups) for vertex in group):
        place = needed_at[vertex] if last_draw[vertex] < 0 else last_draw[vertex] + 1
        for need in part.needs.get(vertex, ()):
            needed_at[need] = min(
                needed_at[need], places[vertex] - 1 if vertex in places else place
            )
    tie = defaultdict(int, {vertex: position for position, vertex in enumerate(ties)})

    def key(block: Block) -> tuple[int, int, int]:
        if block.vertex:
            return places.get(block.vertex, needed_at[block.vertex]), tie[block.vertex], 0
        last = max((last_draw[vertex] for vertex in block.reads), default=-1)
        return last + 1, max((tie[vertex] for vertex in block.reads), default=0), 1

    return sorted(part.blocks, key=key)
