"""Build sums of products, sharing equal ones and folding constants."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

from intently.logic.compiler.budget import MAX_TERMS, Budget

ZERO, ONE = 0, 1
Term = tuple[int, int]


class Kind(IntEnum):
    """What a node is, in the order of the circuit's slots."""

    CONSTANT = 0  # Its value.
    TUNABLE = 1  # Its value, and an index in `Program.weights`.
    STATE = 2  # A number of its own.
    READING = 3  # An atom, and whether this is its weight for true.
    GUARD = 4  # A literal.
    ENTRY = 5  # A table, and a place in its row.
    NORMALIZER = 6  # Terms, added even while the frame is maximized.
    INVERSE = 7  # One term.
    FRAME = 8  # Terms.


class Arithmetic:
    def __init__(self, budget: Budget) -> None:
        self.nodes: list[tuple[Kind, Any]] = []
        self._budget = budget
        self._numbers: dict[tuple[Kind, Any], int] = {}
        self._unweighed: dict[int, int] = {}
        self._moderate: dict[int, float] = {}  # Constants that plain floats can safely multiply.
        self._wholes: set[tuple[Term, ...]] = set()
        self._term_count = self._state_count = 0
        assert (self.constant(0.0), self.constant(1.0)) == (ZERO, ONE)

    def node(self, kind: Kind, content: Any) -> int:
        key = (kind, content)
        if key not in self._numbers:
            self._numbers[key] = len(self.nodes)
            self.nodes.append(key)
            self._term_count += len(content) if kind >= Kind.NORMALIZER else 1
            if self._term_count > MAX_TERMS:
                raise self._budget.too_large(f"over {MAX_TERMS:,} terms")
        return self._numbers[key]

    def constant(self, value: float) -> int:
        value = 1.0 if abs(value - 1) < 1e-15 else float(value)
        node = self.node(Kind.CONSTANT, value)
        if 1e-100 < value < 1e100:
            self._moderate[node] = value
        return node

    def new_state(self) -> int:
        self._state_count += 1
        return self.node(Kind.STATE, self._state_count)

    def declare_whole(self, nodes: Iterable[int]) -> None:
        """Note that these leaves always add up to 1."""
        self._wholes.add(tuple(sorted((node, ONE) for node in nodes if node != ZERO)))

    def product(self, factors: Sequence[int]) -> int:
        """Multiplied by halves, so that products that differ in one factor share the rest."""
        if len(factors) <= 1:
            return factors[0] if factors else ONE
        half = len(factors) // 2
        return self.sum([(self.product(factors[:half]), self.product(factors[half:]))])

    def sum(self, terms: Sequence[Term], kind: Kind = Kind.FRAME) -> int:
        """Terms with the same right factor are multiplied by it once."""
        if len({right for _, right in terms}) == len(terms):
            return self.flat_sum(terms, kind)
        by_right = defaultdict(list)
        for left, right in terms:
            by_right[right].append((left, ONE))
        return self.flat_sum(
            [(self.flat_sum(lefts, kind), right) for right, lefts in by_right.items()], kind
        )

    def inverse(self, node: int) -> int:
        """One over a normalizer, or zero at a dead end."""
        kind, value = self.nodes[node]
        if kind == Kind.CONSTANT and not 0 < value < 1e-300:
            return self.constant(value and 1 / value)
        return self.node(Kind.INVERSE, ((node, ONE),))

    def unweighed(self, root: int) -> int:
        """The node's value without evidence, as part of a normalizer."""
        known, pending = self._unweighed, [root]
        while pending:
            kind, terms = self.nodes[node := pending[-1]]
            if kind != Kind.FRAME:
                known[pending.pop()] = ONE if kind == Kind.READING else node
            elif missing := [factor for term in terms for factor in term if factor not in known]:
                pending += missing
            elif pending.pop() not in known:
                known[node] = self.sum([(known[a], known[b]) for a, b in terms], Kind.NORMALIZER)
        return known[root]

    def cost(self, roots: Iterable[int]) -> int:
        """The number of nodes and terms that evaluating `roots` takes."""
        return sum(1 + len(self.terms(node)) for node in self.needed(roots))

    def terms(self, node: int) -> tuple[Term, ...]:
        kind, content = self.nodes[node]
        return content if kind >= Kind.NORMALIZER else ()

    def needed(self, roots: Iterable[int]) -> set[int]:
        found, pending = set(), list(roots)
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += [factor for term in self.terms(node) for factor in term]
        return found

    def flat_sum(self, terms: Iterable[Term], kind: Kind = Kind.FRAME) -> int:
        self._budget.tick()
        moderate, kept = self._moderate, []
        for left, right in terms:
            if left in moderate and right in moderate:
                kept.append((self.constant(moderate[left] * moderate[right]), ONE))
            elif left != ZERO and right != ZERO:
                kept.append((left, right) if left > right else (right, left))
        if not kept or (len(kept) == 1 and kept[0][1] == ONE):
            return kept[0][0] if kept else ZERO
        content = tuple(sorted(kept))
        if kind == Kind.NORMALIZER:
            if content in self._wholes:
                return ONE
            if all(right == ONE and left in moderate for left, right in content):
                return self.constant(sum(moderate[left] for left, _ in content))
        return self.node(kind, content)
