"""One component's frames as a Boolean function of its blocks, for one order of the blocks."""

from collections.abc import Sequence
from itertools import accumulate

from intently.logic.compiler.blocks import Block, Cut, Guard, Register
from intently.logic.compiler.budget import Budget
from intently.logic.compiler.diagram import Diagram, Function
from intently.logic.compiler.model import Component, Model
from intently.logic.dependencies import components
from intently.logic.program import ALWAYS, Rule, Source


class Relation:
    """Raises `DiagramFull` if the diagram outgrows `capacity` nodes."""

    def __init__(
        self, model: Model, part: Component, blocks: Sequence[Block], capacity: int, budget: Budget
    ) -> None:
        self.blocks = blocks
        firsts = [0, *accumulate(block.width for block in blocks)]
        self.diagram = Diagram(firsts[-1], capacity)
        self._variables = dict(zip(blocks, map(range, firsts, firsts[1:]), strict=False))
        self._model, self._budget = model, budget
        self._atoms = {ALWAYS: self.diagram.true}
        for block in blocks:
            if isinstance(block, Guard):
                self._atoms[block.vertex] = self.diagram.variable(self.variables(block)[0])
        cuts, ties = {block.literal: block for block in blocks if isinstance(block, Cut)}, []
        for atoms in components(part.needs):
            self._define([atom for atom in atoms if atom in part.needs])
            if cut := cuts.get(atoms[0]):
                (index,) = self.variables(cut)
                ties.append((self.diagram.copies(index, self.holds(cut.literal)), cut.source))
                self._atoms[cut.literal] = self.diagram.variable(index)
        self.function = self._conjoin(part, ties)
        self.size = self.diagram.size(self.function)

    def variables(self, block: Block) -> range:
        return self._variables[block]

    def holds(self, *literals: int) -> Function:
        return self.diagram.all_of(map(self._literal, literals))

    def at_least(self, bound: int, terms: Sequence[tuple[Function, int]]) -> Function:
        for function in self.diagram.at_least(bound, terms):  # noqa: B007
            self._budget.tick()
        return function

    def _literal(self, literal: int) -> Function:
        atom = abs(literal)
        if atom not in self._atoms:
            known = self._model.book.constant(atom)
            self._atoms[atom] = self.diagram.true if known else self.diagram.false
        return ~self._atoms[atom] if literal < 0 else self._atoms[atom]

    def _body(self, rule: Rule) -> Function:
        self._budget.charge(rule.source)
        if rule.weights is None:
            return self.holds(*rule.body)
        terms = zip(map(self._literal, rule.body), rule.weights, strict=True)
        return self.at_least(rule.bound, list(terms))

    def _define(self, atoms: list[int]) -> None:
        """Atoms that support each other get the least fixed point, as in a stable model."""
        self._atoms |= dict.fromkeys(atoms, self.diagram.false)
        changed = True
        while changed:
            changed = False
            for atom in atoms:
                earlier, self._atoms[atom] = self._atoms[atom], self._definition(atom)
                changed |= len(atoms) > 1 and earlier != self._atoms[atom]

    def _definition(self, atom: int) -> Function:
        model = self._model
        if recalled := model.recalled.get(atom):
            if isinstance(recalled, Register):
                return self.diagram.variable(self.variables(recalled)[0])
            return recalled.took(self, model.book.previous[atom])
        drawn = [draw.takes(self, atom) for draw in model.draws_of.get(atom, ())]
        return self.diagram.any_of([*drawn, *map(self._body, model.book.rules.get(atom, ()))])

    def _conjoin(self, part: Component, ties: list[tuple[Function, Source]]) -> Function:
        """From the last variable up, which keeps the intermediate diagrams small."""
        demands = ties + [(~self._body(rule), rule.source) for rule in part.constraints]
        for block in self.blocks:
            self._budget.charge(block.source)
            demands += [(function, block.source) for function in block.relation(self)]
        result = self.diagram.true
        for function, source in sorted(demands, key=lambda demand: -self.diagram.top(demand[0])):
            self._budget.charge(source)
            result &= function
        return result
