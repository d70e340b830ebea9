"""Binary decision diagrams. This is the only module that imports OxiDD."""

from collections.abc import Iterable, Iterator, Sequence

from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import BooleanOperator, DDMemoryError

Function = BDDFunction  # Supports &, | and ~, and compares by meaning.
DiagramFull = DDMemoryError


class Diagram:
    """Functions of `variable_count` variables, in a fixed order, in at most `capacity` nodes."""

    def __init__(self, variable_count: int, capacity: int) -> None:
        self._manager = BDDManager(capacity, capacity // 2, 1)
        self._manager.add_vars(variable_count)
        self.variable_count = variable_count
        self.true, self.false = self._manager.true(), self._manager.false()

    def variable(self, index: int) -> Function:
        return self._manager.var(index)

    def equals(self, variables: range, code: int) -> Function:
        """The variables, lowest bit first, spell `code`."""
        result = self.true
        for bit in reversed(range(len(variables))):
            literal = self._manager.var if code >> bit & 1 else self._manager.not_var
            result = literal(variables[bit]) & result
        return result

    def copies(self, index: int, function: Function) -> Function:
        return self.variable(index).equiv(function)

    def all_of(self, functions: Iterable[Function]) -> Function:
        result = self.true
        for function in self.bottom_up(functions):
            result = function & result
        return result

    def any_of(self, functions: Iterable[Function]) -> Function:
        result = self.false
        for function in self.bottom_up(functions):
            result = function | result
        return result

    def at_least(self, bound: int, terms: Sequence[tuple[Function, int]]) -> Iterator[Function]:
        """Yield the nodes of a weighted sum's comparison as they are made; the last is its root."""
        bound -= sum(weight for _, weight in terms if weight < 0)
        terms = [
            (function, weight) if weight > 0 else (~function, -weight) for function, weight in terms
        ]
        terms.sort(key=lambda term: self.top(term[0]))
        left = [sum(weight for _, weight in terms)]
        for _, weight in terms:
            left.append(left[-1] - weight)
        made: dict[tuple[int, int], Function] = {}

        def known(position: int, need: int) -> Function | None:
            if need <= 0 or need > left[position]:
                return self.true if need <= 0 else self.false
            return made.get((position, need))

        pending = [(0, bound)]
        while (root := known(0, bound)) is None:
            position, need = pending[-1]
            function, weight = terms[position]
            high, low = known(position + 1, need - weight), known(position + 1, need)
            if high is None or low is None:
                pending.append((position + 1, need - weight * (high is None)))
            else:
                made[pending.pop()] = function.ite(high, low)
                yield made[position, need]
        yield root

    def bottom_up(self, functions: Iterable[Function]) -> list[Function]:
        return sorted(functions, key=self.top, reverse=True)

    def top(self, function: Function) -> int:
        """The first variable that the function depends on."""
        variable = function.node_var()
        return self.variable_count if variable is None else variable

    def restrict(self, function: Function, assignment: Function, variables: Function) -> Function:
        return function.apply_exists(BooleanOperator.AND, assignment, variables)

    def branches(self, function: Function, variables: range) -> Iterator[tuple[int, Function]]:
        """Each code of the top `variables` that can satisfy the function, and what then remains."""
        pending = [(0, 0, function)]
        while pending:
            bit, code, rest = pending.pop()
            if rest == self.false:
                continue
            if bit == len(variables):
                yield code, rest
                continue
            tested = rest.node_var() == variables[bit]
            high, low = (tested and rest.cofactors()) or (rest, rest)
            pending += [(bit + 1, code | 1 << bit, high), (bit + 1, code, low)]

    def size(self, function: Function) -> int:
        return function.node_count()

    def count(self, function: Function) -> int:
        return function.sat_count(self.variable_count)
