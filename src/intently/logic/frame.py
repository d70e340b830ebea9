"""One frame of a story: which literals of a program hold, given its named atoms."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from intently.logic.dependencies import components
from intently.logic.program import ALWAYS, Choice, Program, Rule


class Definitions:
    """A program, indexed by the atoms that its statements define."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.numbers = {name: atom for atom, name in program.names.items()}
        self.inputs = set(program.inputs)
        self.timers = {timer.head: timer for timer in program.timers}
        self.rules: defaultdict[int, list[Rule]] = defaultdict(list)  # Constraints are under 0.
        self.choices: defaultdict[int, list[Choice]] = defaultdict(list)
        for rule in program.rules:
            self.rules[rule.head].append(rule)
        for choice in program.choices:
            for option in choice.options:
                self.choices[option].append(choice)
        graph = {
            head: {abs(literal) for rule in rules for literal in rule.body}
            for head, rules in self.rules.items()
            if head
        }
        self.strata = components(graph)
        self.stratum_of = {atom: stratum for stratum in self.strata for atom in stratum}


def fires(rule: Rule, holds: Callable[[int], bool]) -> bool:
    if rule.weights is None:
        return all(map(holds, rule.body))
    terms = zip(rule.body, rule.weights, strict=True)
    return sum(weight for literal, weight in terms if holds(literal)) >= rule.bound


class Frame:
    def __init__(self, definitions: Definitions, now: Collection[str], before: Collection[str]):
        self.definitions, self.now, self.before = definitions, now, before
        self._values: dict[int, bool] = {}
        self._supports: dict[int, tuple[Rule, tuple[int, ...]]] = {}

    def holds(self, literal: int) -> bool:
        if literal == ALWAYS:
            return True
        atom = abs(literal)
        if atom not in self._values:
            self._values[atom] = self._value(atom)
        return self._values[atom] == (literal > 0)

    def _value(self, atom: int) -> bool:
        program = self.definitions.program
        if atom in program.names:
            return program.names[atom] in self.now
        if atom in program.previous:
            return program.names.get(program.previous[atom]) in self.before
        return any(fires(rule, self.holds) for rule in self.definitions.rules[atom])

    def offering(self, atom: int) -> list[Choice]:
        """The choices that could take `atom` in this frame."""
        return [
            choice
            for choice in self.definitions.choices[atom]
            if self.holds(choice.body) and self.holds(choice.offered[choice.options.index(atom)])
        ]

    def support(self, atom: int) -> tuple[Rule, tuple[int, ...]] | None:
        """A rule that derives `atom` without going in a circle, and the literals that it uses."""
        if atom not in self._supports:
            stratum = self.definitions.stratum_of.get(atom, [atom])
            self._supports |= self._derive(stratum, self.holds, self._is_drawn)
        return self._supports.get(atom)

    def _is_drawn(self, atom: int) -> bool:
        return self.holds(atom) and bool(self.offering(atom))

    def _derive(
        self, stratum: list[int], outside: Callable[[int], bool], given: Callable[[int], bool]
    ) -> dict[int, tuple[Rule, tuple[int, ...]]]:
        """The least fixed point of one group of mutually recursive atoms."""
        known = {atom: given(atom) for atom in stratum}
        found: dict[int, tuple[Rule, tuple[int, ...]]] = {}

        def holds(literal: int) -> bool:
            return known[literal] if literal in known else outside(literal)

        count = -1
        while count < len(found):
            count = len(found)
            for atom in stratum:
                for rule in self.definitions.rules[atom]:
                    if atom not in found and not known[atom] and fires(rule, holds):
                        found[atom], known[atom] = (rule, tuple(filter(holds, rule.body))), True
        return found

    def broken_if(self, taken: int, dropped: Iterable[int]) -> list[Rule]:
        """The constraints that would break if the frame took one option in place of others."""
        definitions = self.definitions
        values = {atom: self._is_drawn(atom) for atom in list(definitions.choices)}
        values |= dict.fromkeys(dropped, False) | {taken: True}

        def holds(literal: int) -> bool:
            atom = abs(literal)
            return values[atom] == (literal > 0) if atom in values else self.holds(literal)

        def given(atom: int) -> bool:
            return values.get(atom, False)

        for stratum in definitions.strata:
            if definitions.rules[stratum[0]]:
                derived = self._derive(stratum, holds, given)
                values |= {atom: atom in derived or given(atom) for atom in stratum}
        return [rule for rule in definitions.rules[0] if fires(rule, holds)]
