"""Separate what the inputs decide from what stays uncertain."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from intently.logic.circuit import TICK_BITS, TICKS_PER_TIMER
from intently.logic.program import ALWAYS, Program, Rule, Source, Timer


@dataclass(frozen=True, slots=True)
class Condition:
    """A conjunction, as one certain literal and the uncertain rest."""

    guard: int
    rest: tuple[int, ...]


def reachable(roots: Iterable[int], graph: Mapping[int, Iterable[int]]) -> set[int]:
    found, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += graph.get(node, ())
    return found


class Separated:
    """A program rewritten so that few certain literals meet uncertain ones.

    The certain part of each uncertain rule becomes one helper atom, and timers over uncertain atoms
    become ordinary rules over a coarse clock.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.previous = dict(program.previous)
        self.rules: dict[int, list[Rule]] = defaultdict(list)  # By head; constraints under 0.
        self.timers: dict[int, Timer] = {}  # Over certain atoms, by head.
        self.clock_bits: dict[int, tuple[float, int]] = {}  # The tick's length, and which bit.
        self.choices_of: dict[int, list[int]] = defaultdict(list)  # By option.
        for index, choice in enumerate(program.choices):
            for option in choice.options:
                self.choices_of[option].append(index)
        self.uncertain = reachable(self.choices_of, _users(program))
        self._atom_count, self._inputs = program.atom_count, frozenset(program.inputs)
        self._guards: dict[frozenset[tuple[int, ...]], int] = {}
        self._clocks: dict[float, list[int]] = {}
        self._add_rules(program.rules)
        for timer in program.timers:
            if timer.head in self.uncertain:
                self._add_coarse_timer(timer)
            else:
                self.timers[timer.head] = timer

    def new_atom(self, uncertain: bool = False) -> int:
        self._atom_count += 1
        if uncertain:
            self.uncertain.add(self._atom_count)
        return self._atom_count

    def is_certain(self, literal: int) -> bool:
        return abs(literal) not in self.uncertain

    def constant(self, atom: int) -> bool | None:
        """The value of a certain atom that is a fact or that nothing defines."""
        if atom in self.rules:
            facts = (not rule.body and rule.weights is None for rule in self.rules[atom])
            return True if any(facts) else None
        varying = (self.previous, self.timers, self.clock_bits, self._inputs)
        return None if any(atom in atoms for atoms in varying) else False

    def condition(self, literal: int, source: Source) -> Condition:
        """Unfold atoms that have a single rule, to bring their certain literals to the surface."""
        certain, rest, unfolded, pending = set(), set(), set(), [literal] if literal else []
        while pending:
            literal = pending.pop()
            if self.is_certain(literal):
                certain.add(literal)
            elif literal not in unfolded and self._is_conjunction(literal):
                unfolded.add(literal)
                pending += self.rules[literal][0].body
            else:
                rest.add(literal)
        return Condition(self._guard([tuple(certain)], source), tuple(sorted(rest)))

    def _is_conjunction(self, literal: int) -> bool:
        rules = self.rules.get(literal, ()) if literal not in self.choices_of else ()
        return len(rules) == 1 and rules[0].weights is None

    def _add_rules(self, rules: Sequence[Rule]) -> None:
        alike = defaultdict(list)
        for rule in rules:
            if rule.weights is not None or (rule.head and self.is_certain(rule.head)):
                self.rules[rule.head].append(rule)
            else:
                rest = sorted(literal for literal in rule.body if not self.is_certain(literal))
                alike[rule.head, tuple(rest)].append(rule)
        for (head, body), group in alike.items():
            parts = [tuple(filter(self.is_certain, rule.body)) for rule in group]
            guard = self._guard(parts, group[0].source)
            self.rules[head].append(replace(group[0], body=(*body, guard) if guard else body))

    def _guard(self, bodies: list[tuple[int, ...]], source: Source) -> int:
        """A certain literal that holds if one of the bodies does."""
        key = frozenset(tuple(sorted(body)) for body in bodies)
        if () in key:
            return ALWAYS
        if len(key) == len(bodies[0]) == 1:
            return bodies[0][0]
        if key not in self._guards:
            head = self._guards[key] = self.new_atom()
            self.rules[head] = [Rule(head, body, source) for body in sorted(key)]
        return self._guards[key]

    def _add_coarse_timer(self, timer: Timer) -> None:
        """Count ticks since the operand last held (`within`) or began to hold (`held_for`)."""

        def add(head: int, *body: int) -> None:
            self.rules[head].append(Rule(head, body, timer.source))

        if timer.seconds == 0:
            return add(timer.head, timer.operand)
        within = timer.operator == "within"
        holds = self.new_atom(uncertain=True)
        add(holds, timer.operand)
        ages = [self.new_atom(uncertain=True) for _ in range(TICKS_PER_TIMER + within)]
        add(ages[0], holds, *([] if within else [-self._before(holds)]))
        for age, earlier in enumerate(map(self._before, ages)):
            for ticks, later in enumerate(ages[age:]):
                add(later, -holds if within else holds, earlier, *self._ticks(timer, ticks))
        if not within:
            return add(timer.head, holds, *(-age for age in ages))
        for age in ages:
            add(timer.head, age)
        return None

    def _before(self, atom: int) -> int:
        primed = self.new_atom(uncertain=True)
        self.previous[primed] = atom
        return primed

    def _ticks(self, timer: Timer, count: int) -> list[int]:
        """Literals that hold if the timer's clock ticked `count` times since the previous frame."""
        tick_s = timer.seconds / TICKS_PER_TIMER
        if tick_s not in self._clocks:
            bits = self._clocks[tick_s] = [self.new_atom() for _ in range(TICK_BITS)]
            self.clock_bits |= {atom: (tick_s, bit) for bit, atom in enumerate(bits)}
        return [
            atom if count >> bit & 1 else -atom for bit, atom in enumerate(self._clocks[tick_s])
        ]


def _users(program: Program) -> dict[int, list[int]]:
    users = defaultdict(list)
    for rule in program.rules:
        for literal in rule.body if rule.head else ():
            users[abs(literal)].append(rule.head)
    for primed, atom in program.previous.items():
        users[atom].append(primed)
    for timer in program.timers:
        users[abs(timer.operand)].append(timer.head)
    return users
