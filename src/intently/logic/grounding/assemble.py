"""Read clingo's ground markers back into a `Program`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from intently.errors import did_you_mean
from intently.logic.grounding.instantiate import Instances
from intently.logic.grounding.statements import Statement
from intently.logic.parse import signature, split_term, unquoted
from intently.logic.program import ALWAYS, Choice, Rule, Source

_MARKER = re.compile(r"__([a-z_]+)(\d+)(?:_(\d+))?")
_DEFINING = ("fact", "rule", "option", "input", "name")


@dataclass(frozen=True, slots=True)
class Marker:
    """One ground instance of a statement, or of a part of one."""

    kind: str
    statement: Statement
    arguments: Sequence[str]
    literal: int  # In clingo's numbering.

    @property
    def source(self) -> Source:
        return self.statement.source


class Assembly:
    """The atoms, rules and choices of a program. Declarations are added to it afterwards."""

    def __init__(self, statements: Sequence[Statement], instances: Instances) -> None:
        self.instances = instances
        self.atom_count = 0
        self.atoms: dict[str, int] = {}
        self.previous: dict[int, int] = {}
        self.rules: list[Rule] = []
        self.choices: list[Choice] = []
        self.impossible: set[int] = set()  # Written as a head, but clingo found no way to them.
        self._past: dict[int, int] = {}
        self._numbers: dict[int, int] = {}  # From clingo's numbering to ours.
        self._markers = _markers(statements, instances)
        for marker in self.markers(*_DEFINING):
            self.named(unquoted(marker.arguments[-1]))
        self._dropped = set(instances.defined) - set(map(signature, self.atoms))
        for marker in self.markers("domain"):
            self._numbers[marker.literal] = ALWAYS

    def markers(self, *kinds: str) -> Iterable[Marker]:
        for marker in self._markers:
            if marker.kind in kinds:
                self.instances.progress.statement = marker.statement
                yield marker

    def new_atom(self) -> int:
        self.atom_count += 1
        return self.atom_count

    def named(self, name: str) -> int:
        if name not in self.atoms:
            self.atoms[name] = self.new_atom()
        return self.atoms[name]

    def known(self, symbol: str, marker: Marker) -> int:
        """The atom that a declaration is about."""
        name = unquoted(symbol)
        if name not in self.atoms and signature(name) in self._dropped:
            self.impossible.add(self.named(name))
        if name not in self.atoms:
            problem = f"{name} is not an atom of this book.{did_you_mean(name, self.atoms)}"
            raise marker.statement.error(problem, name.partition("(")[0])
        return self.atoms[name]

    def before(self, atom: int) -> int:
        """The atom for `atom` in the previous frame."""
        if atom not in self._past:
            self._past[atom] = self.new_atom()
            self.previous[self._past[atom]] = atom
        return self._past[atom]

    def atom(self, name: str, source: Source) -> int:
        """The atom with this name, which may be primed. One that nothing defines never holds."""
        name = re.sub(r"^-('+)", r"\1-", name)  # clingo spells the past of -p as -'p.
        if not name.startswith("'"):
            return self.atoms.get(name) or self.new_atom()
        inner = name[1:]
        if inner.startswith("'") and inner not in self.atoms:  # A frame remembers 'p for ''p.
            self.rules.append(Rule(self.named(inner), (self.atom(inner, source),), source))
        return self.before(self.atoms.get(inner) or self.new_atom())

    def stand_for(self, marker: Marker, atom: int) -> None:
        self._numbers[marker.literal] = atom

    def bodies(self, marker: Marker, without: int = 0) -> list[tuple[int, ...]]:
        found = self.instances.bodies.get(marker.literal, ())
        translated = (self._body(set(body) - {without}, marker.statement) for body in found)
        return list(dict.fromkeys(translated))

    def condition(self, marker: Marker) -> int:
        return self.either(self.bodies(marker), marker.source)

    def either(self, bodies: list[tuple[int, ...]], source: Source) -> int:
        """A literal that holds if one of the bodies does."""
        if () in bodies:
            return ALWAYS
        if len(bodies) == 1 and len(bodies[0]) == 1:
            return bodies[0][0]
        helper = self.new_atom()
        self.rules += [Rule(helper, body, source) for body in bodies]
        return helper

    def add_rules(self) -> None:
        for marker in self.markers("fact", "rule", "constraint"):
            head = self.named(unquoted(marker.arguments[0])) if marker.arguments else 0
            self.rules += [Rule(head, body, marker.source) for body in self.bodies(marker)]
        self._add_choices()
        self._add_impossible()
        self._bound_shared_options()
        self._forbid_contradictions()

    def _add_choices(self) -> None:
        options = defaultdict(list)
        for marker in self.markers("option"):
            options[marker.statement, marker.arguments[0]].append(marker)
        for marker in self.markers("choice"):
            offers: dict[int, list[tuple[int, ...]]] = defaultdict(list)
            for option in options[marker.statement, marker.arguments[0]]:
                atom = self.named(unquoted(option.arguments[1]))
                offers[atom] += self.bodies(option, without=marker.literal)
            offered = {atom: self.either(offers[atom], marker.source) for atom in offers}
            self._add_choice(marker, offered)

    def _add_choice(self, marker: Marker, offered: dict[int, int]) -> None:
        lower = max([0, *_integers(marker.arguments[1], marker)])
        upper = min([len(offered), *_integers(marker.arguments[2], marker)])
        body, source = self.condition(marker), marker.source
        if lower > upper:
            self.rules.append(Rule(0, (body,) if body else (), source))
        elif lower == 0 and upper == len(offered):
            self.choices += [Choice((a,), (offered[a],), 0, 1, body, source) for a in offered]
        else:
            self.choices.append(
                Choice(tuple(offered), tuple(offered.values()), lower, upper, body, source)
            )

    def _add_impossible(self) -> None:
        """Keep a rule that clingo dropped, with a body that never holds, for why-not to cite."""
        live = {rule.head for rule in self.rules}
        live.update(option for choice in self.choices for option in choice.options)
        never = 0
        for marker in self.markers("name"):
            if (atom := self.named(unquoted(marker.arguments[0]))) not in live:
                never = never or self.new_atom()
                self.impossible.add(atom)
                self.rules.append(Rule(atom, (never,), marker.source))

    def _bound_shared_options(self) -> None:
        """As in clingo, an upper bound also counts options that hold for another reason."""
        origins = Counter(option for choice in self.choices for option in choice.options)
        origins.update(rule.head for rule in self.rules)
        for choice in self.choices:
            if choice.upper < len(choice.options) and max(origins[o] for o in choice.options) > 1:
                taken = tuple(
                    self.either([(option, offer) if offer else (option,)], choice.source)
                    for option, offer in zip(choice.options, choice.offered, strict=True)
                )
                excess = self.new_atom()
                self.rules += [
                    Rule(excess, taken, choice.source, (1,) * len(taken), choice.upper + 1),
                    Rule(0, (choice.body, excess) if choice.body else (excess,), choice.source),
                ]

    def _forbid_contradictions(self) -> None:
        """As in clingo, no frame holds both p and its classical negation, -p."""
        origins = {unquoted(each.arguments[-1]): each.source for each in self.markers(*_DEFINING)}
        for name, source in origins.items():
            if name.startswith("-") and name[1:] in origins:
                comment = f"{name[1:]} and {name} cannot both hold."
                both = (self.atoms[name[1:]], self.atoms[name])
                self.rules.append(Rule(0, both, replace(source, comment=comment)))

    def _body(self, literals: Iterable[int], statement: Statement) -> tuple[int, ...]:
        translated = {self._literal(literal, statement) for literal in literals}
        return tuple(sorted(translated - {ALWAYS}, key=abs))

    def _literal(self, literal: int, statement: Statement) -> int:
        atom = abs(literal)
        if atom not in self._numbers:
            if atom in self.instances.symbols:
                self._numbers[atom] = self.atom(self.instances.symbols[atom], statement.source)
            else:
                self._add_helper(atom, statement)
        return self._numbers[atom] if literal > 0 else -self._numbers[atom]

    def _add_helper(self, atom: int, statement: Statement) -> None:
        """Copy the definition of an atom that clingo made for an aggregate or a condition."""
        if atom in self.instances.disjunctive:
            raise statement.error(
                "This aggregate or condition depends on the rule's own head, and can turn false as "
                "more atoms hold. Refer to the previous frame with a prime, or write a constraint."
            )
        head = self._numbers[atom] = self.new_atom()
        for body in self.instances.bodies.get(atom, ()):
            self.rules.append(Rule(head, self._body(body, statement), statement.source))
        if atom in self.instances.sums:
            bound, terms = self.instances.sums[atom]
            literals = tuple(self._literal(literal, statement) for literal, _ in terms)
            weights = tuple(weight for _, weight in terms)
            self.rules.append(Rule(head, literals, statement.source, weights, bound))


def _markers(statements: Sequence[Statement], instances: Instances) -> list[Marker]:
    """In order of writing, then of grounding, with the options of each ground choice together."""
    found = []
    choices: dict[tuple[int, str], int] = {}
    for literal, symbol in sorted(instances.symbols.items()):
        if match := _MARKER.match(symbol):
            kind, index, position = match[1], int(match[2]), int(match[3] or 0)
            marker = Marker(kind, statements[index], split_term(symbol)[1], literal)
            drawn = kind in ("choice", "option")
            choice = choices.setdefault((index, marker.arguments[0]), literal) if drawn else 0
            found.append(((index, kind == "name", choice, position), marker))
    return [marker for _, marker in sorted(found, key=lambda entry: entry[0])]


def _integers(term: str, marker: Marker) -> list[int]:
    bounds = split_term(term)[1]
    for bound in bounds:
        if not bound.lstrip("-").isdigit():
            raise marker.statement.error(f"A choice's bound is an integer, not {bound}.", bound)
    return [int(bound) for bound in bounds]
