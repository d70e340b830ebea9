"""From a component's diagram to arithmetic that leads from each previous state to each next one."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from intently.logic.compiler.arithmetic import ONE, ZERO, Arithmetic, Kind, Term
from intently.logic.compiler.blocks import Guard, Register
from intently.logic.compiler.budget import MAX_STATES, MAX_TERMS, Budget
from intently.logic.compiler.diagram import Function
from intently.logic.compiler.relation import Relation
from intently.logic.program import Source

_END = 0
Target = tuple[int, int]  # A node of the graph, and the bits of the next state set on the way.
Exits = dict[Target, int]  # With the weight of all ways there.


@dataclass(frozen=True, slots=True, eq=False)
class Flattened:
    next_states: dict[int, int]  # From each state's leaf to its next weight; the first is initial.
    total: int


def flatten(
    relation: Relation, normalized: bool, arithmetic: Arithmetic, budget: Budget
) -> Flattened:
    """A component that remembers nothing has no states, only a total."""
    graph = _Graph(relation, arithmetic, budget)
    roots, incoming = _explore(graph, budget)
    remembers = any(isinstance(block, Register) for block in relation.blocks)
    leaves = {state: arithmetic.new_state() if remembers else ONE for state in roots}
    entering = defaultdict(list)
    for state, root in roots.items():
        if root is not None:
            scale = ONE if normalized else arithmetic.inverse(graph.normalizer(root))
            entering[root, 0].append((leaves[state], scale))
    weights = _propagate(graph, incoming, entering, arithmetic)
    ends = {leaf: weights.get((_END, state), (ZERO,))[0] for state, leaf in leaves.items()}
    total = arithmetic.flat_sum((weight, ONE) for weight in ends.values())
    return Flattened(ends if remembers else {}, total)


def _propagate(
    graph: "_Graph",
    incoming: dict[Target, list[tuple[Target, int]]],
    entering: dict[Target, list[Term]],
    arithmetic: Arithmetic,
) -> dict[Target, Term]:
    """The weight that reaches each target, as a node times a factor still to be applied.

    A lone factor that many states share is cheaper to multiply into the edges that follow.
    """
    weights: dict[Target, Term] = {}
    levels = defaultdict(list)
    for target in incoming:
        levels[graph.positions[target[0]]].append(target)
    for position in sorted(levels):
        sums = {target: list(entering.get(target, ())) for target in levels[position]}
        for target, terms in sums.items():
            for origin, weight in incoming[target]:
                node, factor = weights[origin]
                terms.append((node, arithmetic.product([factor, weight])))
        lone = {target: terms[0] for target, terms in sums.items() if len(terms) == 1 and target[0]}
        products = {
            (factor, weight)
            for (node, _), (_, factor) in lone.items()
            for weight in graph.exits[node].values()
            if ONE not in (factor, weight)
        }
        deferred = lone if len(products) < len(lone) else {}
        for target, terms in sums.items():
            weights[target] = deferred.get(target) or (arithmetic.flat_sum(terms), ONE)
    return weights


def _explore(
    graph: "_Graph", budget: Budget
) -> tuple[dict[int, int | None], dict[Target, list[tuple[Target, int]]]]:
    """The root of each reachable state, and the edges into each node with each partial state."""
    roots: dict[int, int | None] = {}
    incoming: dict[Target, list[tuple[Target, int]]] = {}
    pending, edge_count = [(_END, 0)], 0
    while pending:
        node, bits = origin = pending.pop()
        if node == _END and bits not in roots:
            if len(roots) == MAX_STATES:
                raise budget.too_many_states(graph.most_remembered())
            root = roots[bits] = graph.root(bits)
            if root is not None and (root, 0) not in incoming:
                incoming[root, 0] = []
                pending.append((root, 0))
        for (child, more), weight in graph.exits[node].items():
            if (target := (child, bits | more)) not in incoming:
                incoming[target] = []
                pending.append(target)
            incoming[target].append((origin, weight))
        edge_count += len(graph.exits[node])
        budget.tick()
        if edge_count > MAX_TERMS:
            budget.source = graph.most_remembered()
            raise budget.too_large(f"over {MAX_TERMS:,} terms")
    return roots, incoming


class _Graph:
    """The diagram with one node per block and remaining function, and its detours summed away.

    Where several paths join again without setting different bits of the next state, they become one
    edge. Its weight does not depend on the states that pass through, so is computed once a frame.
    """

    def __init__(self, relation: Relation, arithmetic: Arithmetic, budget: Budget) -> None:
        self._relation, self._arithmetic, self._budget = relation, arithmetic, budget
        blocks, diagram = relation.blocks, relation.diagram
        self._registers = [block for block in blocks if isinstance(block, Register)]
        self._register_variables = diagram.all_of(
            diagram.variable(index)
            for each in self._registers
            for index in relation.variables(each)
        )
        self._owners = [at for at, block in enumerate(blocks) for _ in range(block.width)]
        self._owners.append(len(blocks))
        self._next_weighed = list(range(len(blocks) + 1))  # Guards can be skipped; the rest cannot.
        for at in reversed(range(len(blocks))):
            if isinstance(blocks[at], Guard | Register):
                self._next_weighed[at] = self._next_weighed[at + 1]
        self._nodes = {(len(blocks), diagram.true): _END}
        self.positions = [len(blocks)]
        self.exits: list[Exits] = [{}]
        self._normalizers = [ONE]

    def root(self, state: int) -> int | None:
        """Where a frame begins after `state`; None at a dead end."""
        relation, diagram = self._relation, self._relation.diagram
        values = diagram.all_of(
            diagram.equals(relation.variables(each), state >> each.shift)
            for each in self._registers
        )
        function = diagram.restrict(relation.function, values, self._register_variables)
        return None if function == diagram.false else self._node(self._key(0, function))

    def normalizer(self, root: int) -> int:
        """The weight of all frames from `root`, without evidence."""
        arithmetic, known = self._arithmetic, self._normalizers
        needed, pending = set(), [root]
        while pending:
            if (node := pending.pop()) not in needed and known[node] < 0:
                needed.add(node)
                pending += [child for child, _ in self.exits[node]]
        for node in sorted(needed):
            exits = self.exits[node].items()
            terms = [(arithmetic.unweighed(weight), known[child]) for (child, _), weight in exits]
            known[node] = arithmetic.sum(terms, Kind.NORMALIZER)
        return known[root]

    def most_remembered(self) -> Source:
        blocks = self._registers or self._relation.blocks
        bits = Counter(block.source for block in reversed(blocks) for _ in range(block.width))
        return bits.most_common(1)[0][0]

    def _key(self, position: int, function: Function) -> tuple[int, Function]:
        tested = self._owners[self._relation.diagram.top(function)]
        return min(tested, self._next_weighed[position]), function

    def _node(self, root: tuple[int, Function]) -> int:
        """Children are numbered before their parents."""
        pending, opened = [root], {}
        while pending:
            if (key := pending[-1]) in self._nodes:
                pending.pop()
            elif key not in opened:
                opened[key] = self._edges(*key)
                pending += [child for *_, child in opened[key]]
            else:
                edges = [
                    (weight, bits, self._nodes[child]) for weight, bits, child in opened.pop(key)
                ]
                self._nodes[key] = len(self.exits)
                self.exits.append(self._shortcut(edges))
                self.positions.append(key[0])
                self._normalizers.append(-1)
        return self._nodes[root]

    def _edges(
        self, position: int, function: Function
    ) -> list[tuple[int, int, tuple[int, Function]]]:
        block, edges = self._relation.blocks[position], []
        self._budget.source = block.source
        for code, rest in self._relation.diagram.branches(
            function, self._relation.variables(block)
        ):
            self._budget.tick()
            weight, bits = block.edge(code, self._arithmetic)
            if weight != ZERO:
                edges.append((weight, bits, self._key(position + 1, rest)))
        return edges

    def _shortcut(self, edges: list[tuple[int, int, int]]) -> Exits:
        """Skip children with one exit, and the others too if that adds no edges."""
        near = self._ways(edges, widest=1)
        far = self._ways(edges, widest=len(near)) if len(near) > 1 else near
        ways = far if len(far) <= len(near) else near
        return {target: self._arithmetic.sum(terms) for target, terms in ways.items()}

    def _ways(self, edges: list[tuple[int, int, int]], widest: int) -> dict[Target, list[Term]]:
        ways = defaultdict(list)
        for weight, bits, child in edges:
            if child == _END or len(self.exits[child]) > widest:
                ways[child, bits].append((weight, ONE))
            else:
                for (grandchild, more), onward in self.exits[child].items():
                    ways[grandchild, bits | more].append((weight, onward))
        return ways
