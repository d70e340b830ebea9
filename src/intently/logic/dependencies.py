"""What depends on what within a frame, and the cycles that would leave a frame undefined."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from intently.logic.program import Program, Source

_ADVICE = {
    "negation": "Negation is not stratified: {}. Write a choice, such as 1 {{ a; b }} 1, or refer "
    "to the previous frame with a prime.",
    "choice": "A choice depends on its own outcome: {}. Refer to the previous frame with a prime, "
    "or move the condition to a constraint.",
    "timer": "A time operator depends on its own result: {}. Give it the previous frame's atom, "
    "with a prime.",
}


@dataclass(frozen=True, slots=True)
class Cycle:
    source: Source
    message: str


@dataclass(frozen=True, slots=True)
class _Edge:
    start: int  # An atom, or minus one more than the index of a choice.
    end: int
    source: Source
    kind: str = ""  # A key of `_ADVICE`, if the edge may not lie on a cycle.


def components(graph: Mapping[int, Iterable[int]]) -> list[list[int]]:
    """Strongly connected components, each after all those it points to (Tarjan's algorithm)."""
    found: list[list[int]] = []
    low: dict[int, float] = {}
    open_nodes: list[int] = []
    for root in graph:
        if root in low:
            continue
        low[root] = len(open_nodes)
        path = [(root, len(open_nodes), iter(graph[root]))]
        open_nodes.append(root)
        while path:
            node, position, successors = path[-1]
            for successor in successors:
                if successor not in low:
                    low[successor] = len(open_nodes)
                    path.append((successor, len(open_nodes), iter(graph.get(successor, ()))))
                    open_nodes.append(successor)
                    break
                low[node] = min(low[node], low[successor])
            else:
                path.pop()
                if low[node] == position:
                    found.append(open_nodes[position:])
                    del open_nodes[position:]
                    low.update(dict.fromkeys(found[-1], float("inf")))
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
    return found


def dependency_graph(program: Program) -> dict[int, list[int]]:
    """What each atom's value rests on, across frames too. Negative nodes stand for choices."""
    graph = defaultdict(list, {primed: [atom] for primed, atom in program.previous.items()})
    for edge in _edges(program):
        graph[edge.start].append(edge.end)
    for index, choice in enumerate(program.choices):
        graph[-index - 1] += choice.options
    return graph


def forbidden_cycle(program: Program) -> Cycle | None:
    """A cycle through negation, a choice or a timer, if there is one."""
    edges = list(_edges(program))
    graph = defaultdict(list)
    for edge in edges:
        graph[edge.start].append(edge.end)
    home = {node: index for index, nodes in enumerate(components(graph)) for node in nodes}
    cyclic = [edge for edge in edges if home[edge.start] == home[edge.end]]
    culprit = max(cyclic, key=lambda edge: ["", *_ADVICE].index(edge.kind), default=None)
    if culprit is None or not culprit.kind:
        return None
    steps = _describe([culprit, *_path(cyclic, culprit.end, culprit.start)], program)
    return Cycle(culprit.source, _ADVICE[culprit.kind].format(steps))


def _edges(program: Program) -> Iterator[_Edge]:
    for rule in program.rules:
        for literal in rule.body if rule.head else ():
            yield _Edge(rule.head, abs(literal), rule.source, "negation" * (literal < 0))
    for timer in program.timers:
        yield _Edge(timer.head, abs(timer.operand), timer.source, "timer")
    drawn_by = defaultdict(list)
    conditions = [(rate.choice, rate.body, rate.source) for rate in program.rates]
    for index, choice in enumerate(program.choices):
        conditions += [(index, each, choice.source) for each in (choice.body, *choice.offered)]
        for option in choice.options:
            drawn_by[option].append(index)
            yield _Edge(option, -index - 1, choice.source)
    for chance in program.chances:
        conditions += [(index, chance.body, chance.source) for index in drawn_by[chance.atom]]
    for index, literal, source in conditions:
        if literal:
            yield _Edge(-index - 1, abs(literal), source, "choice")


def _path(edges: list[_Edge], start: int, end: int) -> list[_Edge]:
    leaving = defaultdict(list)
    for edge in edges:
        leaving[edge.start].append(edge)
    reached_by: dict[int, _Edge] = {}
    queue = deque([start])
    while end != start and end not in reached_by:
        for edge in leaving[queue.popleft()]:
            if edge.end not in reached_by:
                reached_by[edge.end] = edge
                queue.append(edge.end)
    path: list[_Edge] = []
    while end != start:
        path.append(reached_by[end])
        end = path[-1].start
    return path[::-1]


def _describe(cycle: list[_Edge], program: Program) -> str:
    """The cycle from one named atom to the next, such as 'a needs not b (line 1), b needs a'."""
    first = next(index for index, edge in enumerate(cycle) if edge.start in program.names)
    steps, start, negated = [], cycle[first].start, False
    for edge in cycle[first:] + cycle[:first]:
        negated |= edge.kind == "negation"
        if edge.end in program.names:
            end = "not " * negated + program.names[edge.end]
            steps.append(f"{program.names[start]} depends on {end} (line {edge.source.line})")
            start, negated = edge.end, False
    return ", ".join(steps if len(steps) <= 12 else [*steps[:10], "...", steps[-1]])
