"""Rewrite statements so that their meaning and their origin survive clingo's grounding.

clingo merges equal rules, forgets where they came from and drops atoms that no rule derives. So
statement 7 derives a marker instead, such as `__rule7(head) :- body`, and a bridge rule passes
the head on. Each ground instance of a marker is one ground instance of the statement.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from clingo.ast import AST, ASTType, ComparisonOperator, Sign

from intently.errors import did_you_mean
from intently.logic.grounding.statements import Statement
from intently.logic.parse import STRING

# Per theory atom: the numbers of arguments that it takes, those that are atoms, and an example.
DECLARATIONS = {
    "chance": ((2,), (0,), '&chance(cough, "0.8")'),
    "weight": ((1,), (), '&weight("2.5")'),
    "rate": ((3,), (0, 1), '&rate(light(red), light(green), "0.03")'),
    "persist": ((2,), (0,), '&persist(parked, "0.1")'),
    "sensor": ((4, 5), (1,), '&sensor(camera, red, "0.02", "0.1", "0.5")'),
    "say": (range(2, 100), (0,), '&say(turn(M), "it turns {}", M)'),
}
OPERATORS = {
    "once": ((1,), (0,), "&once(stopped)"),
    "since": ((2,), (0, 1), "&since(slow, warned)"),
    "within": ((2,), (0,), '&within(green, "1.5")'),
    "held_for": ((2,), (0,), "&held_for(stopped, 2)"),
}
_WORD = re.compile(rf"{STRING}|([_']*[A-Za-z][\w']*)")
_SIGNS = {Sign.NoSign: "", Sign.Negation: "not ", Sign.DoubleNegation: "not not "}
_BOUNDS = {  # What `count OP term` says, as terms for the least and the greatest count.
    ComparisonOperator.LessEqual: (None, "{}"),
    ComparisonOperator.LessThan: (None, "{}-1"),
    ComparisonOperator.GreaterEqual: ("{}", None),
    ComparisonOperator.GreaterThan: ("{}+1", None),
    ComparisonOperator.Equal: ("{}", "{}"),
}
_FLIPPED = {
    ComparisonOperator.LessEqual: ComparisonOperator.GreaterEqual,
    ComparisonOperator.LessThan: ComparisonOperator.GreaterThan,
    ComparisonOperator.GreaterEqual: ComparisonOperator.LessEqual,
    ComparisonOperator.GreaterThan: ComparisonOperator.LessThan,
}

Signature = tuple[str, int]


def words(text: str) -> list[str]:
    """The names and variables in rule text, outside its strings."""
    return [word for word in _WORD.findall(text) if word]


def variables(text: str) -> set[str]:
    return {word for word in words(text) if word.lstrip("_'")[0].isupper()}


def global_variables(body: Iterable[AST]) -> set[str]:
    """The variables of a body, other than those local to an aggregate or a condition."""
    parts = []
    for atom in (literal.atom for literal in body if literal.ast_type == ASTType.Literal):
        if atom.ast_type in (ASTType.Aggregate, ASTType.BodyAggregate):
            parts += [guard.term for guard in (atom.left_guard, atom.right_guard) if guard]
        else:
            parts.append(atom)
    return variables(" ".join(map(str, parts)))


def prime_declarations(lines: Iterable[str], defined: Collection[Signature]) -> str:
    """Declare `'p` for every `p` that can hold, without which clingo would take it for false."""
    depths: dict[str, int] = {}
    for word in (word for line in lines if "'" in line for word in words(line)):
        name = word.lstrip("'")
        depths[name] = max(depths.get(name, 0), len(word) - len(name))
    return " ".join(
        f"#external {_pattern(_primed(name, depth), arity)} : {_pattern(name, arity)}."
        for name, arity in sorted(defined)
        for depth in range(1, depths.get(name.lstrip("-"), 0) + 1)
    )


def _primed(name: str, depth: int) -> str:
    return "-" * name.startswith("-") + "'" * depth + name.lstrip("-")


class Rewriter:
    """Rewrites one statement as one line of text, and notes the predicates that it defines."""

    def __init__(self, statement: Statement, index: int, node: AST) -> None:
        self.statement, self.index = statement, index
        self.defined: set[Signature] = set()
        self.shows: Signature | None = None
        self._parts: list[str] = []
        self._variables: set[str] = set()  # Those that tell one ground instance from another.
        self._rewrite(node)
        self.line = " ".join(self._parts)

    def _rewrite(self, node: AST) -> None:
        kind = node.ast_type
        if kind == ASTType.Rule:
            self._rule(node.head, self._body(node.body))
        elif kind == ASTType.External:
            self._input(node)
        elif kind == ASTType.ShowTerm:
            self._emit(f"__show{self.index}({self._quoted(node.term)})", self._body(node.body))
        elif kind == ASTType.ShowSignature:
            self.shows = ("-" * (not node.positive) + node.name, node.arity)
        elif kind in (ASTType.Definition, ASTType.Defined):
            self._parts.append(str(node))
        elif str(node) != "#program base.":
            raise self.statement.error(
                "This directive is not supported. A book describes one frame, and can use "
                "#const, #defined, #external, #include and #show."
            )

    def _emit(self, head: str, body: Sequence[str], neck: str = ":-") -> None:
        # The call tells the watchdog which statement clingo is working on.
        self._parts.append(f"{head} {neck} {'; '.join([f'0=@at({self.index})', *body])}.")

    def _rule(self, head: AST, body: list[str]) -> None:
        kind = head.ast_type
        if kind == ASTType.Aggregate:
            self._choice(head, body)
        elif kind == ASTType.TheoryAtom:
            self._declaration(head, body)
        elif kind != ASTType.Literal:
            raise self.statement.error(
                "A head is one atom or a choice. For 'exactly one of', write 1 { a; b } 1."
            )
        elif str(head) == "#false":
            self._emit(f"__constraint{self.index}", body)
        else:
            atom = self._head_atom(head, body)
            marker = f"__{'rule' if body else 'fact'}{self.index}"
            self._emit(f"{marker}({self._quoted(atom)})", body)
            self._bridge(atom, "{}", f"{marker}({{}})")

    def _bridge(self, atom: AST, head: str, marker: str) -> None:
        for name, arity in self._signatures(atom):
            if name.lstrip("-").startswith("'"):
                raise self.statement.error(
                    f"{name} is the past, which a rule cannot change. Use it in a body.", name
                )
            self.defined.add((name, arity))
            pattern = _pattern(name, arity)
            key = pattern if arity else f'"{name}"'
            self._parts.append(f"{head.format(pattern)} :- {marker.format(key)}.")

    def _head_atom(self, literal: AST, conditions: Sequence) -> AST:
        if literal.sign != Sign.NoSign or literal.atom.ast_type != ASTType.SymbolicAtom:
            raise self.statement.error("A head holds atoms only. Write a constraint instead.")
        atom = literal.atom.symbol
        if conditions and not variables(str(atom)):  # It is named even if it can never hold.
            self._emit(f"__name{self.index}({self._quoted(atom)})", [])
        return atom

    def _choice(self, head: AST, body: list[str]) -> None:
        least, most = self._bounds(head)
        self._variables |= variables(" ".join(least + most))
        instance = _tuple(sorted(self._variables))
        self._emit(f"__choice{self.index}({instance},{_tuple(least)},{_tuple(most)})", body)
        drawn = f"__choice{self.index}({instance},__Least,__Most)"
        for position, element in enumerate(head.elements):
            atom = self._head_atom(element.literal, [*body, *element.condition])
            marker = f"__option{self.index}_{position}"
            offer = [drawn, *map(str, element.condition)]
            self._emit(f"{marker}({instance},{self._quoted(atom)})", offer)
            self._bridge(atom, "{{ {} }}", f"{marker}(__Instance,{{}})")

    def _bounds(self, head: AST) -> tuple[list[str], list[str]]:
        bounds: tuple[list[str], list[str]] = ([], [])
        for guard, flips in ((head.left_guard, _FLIPPED), (head.right_guard, {})):
            if guard is None:
                continue
            operator = ComparisonOperator(guard.comparison)
            if operator not in _BOUNDS:
                raise self.statement.error("A choice cannot be bounded by !=. Add a constraint.")
            for side, form in zip(bounds, _BOUNDS[flips.get(operator, operator)], strict=True):
                side += [form.format(f"({guard.term})")] if form else []
        return bounds

    def _input(self, node: AST) -> None:
        if str(node.external_type) != "false":
            raise self.statement.error("An input takes its value from the evidence. Remove [...].")
        atom, body = node.atom.symbol, self._body(node.body)
        self._emit(f"#external __input{self.index}({self._quoted(atom)})", body, ":")
        self._bridge(atom, "{{ {} }}", f"__input{self.index}({{}})")

    def _declaration(self, head: AST, body: list[str]) -> None:
        for name, arguments, atoms in self._theory(head, DECLARATIONS):
            domains = []
            for position, atom in enumerate(atoms):
                # A variable that the body leaves open ranges over the atoms that can hold.
                if variables(atom) - self._variables:
                    domains.append(f"__domain{self.index}_{position}({atom})")
                    self._emit(f"#external {domains[-1]}", [atom, *body], ":")
            instance = _tuple(sorted(self._variables))
            self._emit(f"__{name}{self.index}({instance},{','.join(arguments)})", domains + body)

    def _body(self, literals: Sequence[AST]) -> list[str]:
        self._variables |= global_variables(literals)
        plain, timed = [], []
        for literal in literals:
            if literal.ast_type == ASTType.Literal and literal.atom.ast_type == ASTType.TheoryAtom:
                timed.append((Sign(literal.sign), self._operator(literal.atom)))
            else:
                plain.append(str(literal))
        return plain + self._timed(timed, plain)

    def _operator(self, atom: AST) -> tuple[str, list[str], list[str]]:
        first, *others = self._theory(atom, OPERATORS)
        if others:
            raise self.statement.error("Write one time operator for each atom.", f"&{first[0]}")
        return first

    def _timed(
        self, timed: list[tuple[Sign, tuple[str, list[str], list[str]]]], plain: list[str]
    ) -> list[str]:
        """A time operator becomes an atom that is open wherever its last operand can hold."""
        needed = [atoms[-1] for sign, (_, _, atoms) in timed if sign == Sign.NoSign]
        literals = []
        for position, (sign, (name, arguments, atoms)) in enumerate(timed):
            marker = f"__{name}{self.index}_{position}({','.join(arguments)})"
            self._emit(f"#external {marker}", [atoms[-1], *needed, *plain], ":")
            literals.append(_SIGNS[sign] + marker)
        return literals

    def _theory(self, atom: AST, known: dict) -> Iterator[tuple[str, list[str], list[str]]]:
        """Per alternative of a pool: the name, all arguments, and those that are atoms."""
        for term in _alternatives(atom.term):
            name = term.name
            if name not in known:
                raise self.statement.error(_misplaced(name), f"&{name}")
            counts, positions, example = known[name]
            if len(term.arguments) not in counts or len(atom.elements) or atom.guard is not None:
                raise self.statement.error(f"Write &{name} as in {example}.", f"&{name}")
            arguments = [str(argument) for argument in term.arguments]
            atoms = [arguments[position] for position in positions]
            for position in positions:
                self._signatures(term.arguments[position])
                arguments[position] = self._quoted(term.arguments[position])
            yield name, arguments, atoms

    def _signatures(self, atom: AST) -> list[Signature]:
        signatures = []
        for term in _alternatives(atom):
            if term.ast_type == ASTType.Function and term.name:
                signatures.append((term.name, len(term.arguments)))
            elif _is_name(text := str(term)):
                signatures.append((text, 0))
            elif term.ast_type == ASTType.UnaryOperation and re.match(r"-\(?[_']*[a-z]", text):
                signatures += [
                    (f"-{name}", arity) for name, arity in self._signatures(term.argument)
                ]
            else:
                raise self.statement.error(f"{text} is not an atom.", text)
        return list(dict.fromkeys(signatures))

    def _quoted(self, atom: AST) -> str:
        """An atom as a term. A bare name is quoted, or a #const of that name would replace it."""
        texts = [str(term) for term in _alternatives(atom)]
        terms = [f'"{t}"' if _is_name(t) else t for t in texts]
        return f"({';'.join(terms)})"


def _alternatives(term: AST) -> list[AST]:
    return list(term.arguments) if term.ast_type == ASTType.Pool else [term]


def _is_name(text: str) -> bool:
    return words(text) == [text.removeprefix("-")] and not variables(text)


def _tuple(terms: Iterable[str]) -> str:
    return f"({''.join(f'{term},' for term in terms)})"


def _pattern(name: str, arity: int) -> str:
    return f"{name}({','.join(f'X{place}' for place in range(arity))})" if arity else name


def _misplaced(name: str) -> str:
    if name in DECLARATIONS:
        return f"&{name} stands in the head of a rule, not in its body."
    if name in OPERATORS:
        return f"&{name} stands in the body of a rule, not in its head."
    known = [f"&{other}" for other in (*DECLARATIONS, *OPERATORS)]
    return f"There is no &{name}." + (
        did_you_mean(f"&{name}", known) or f" There are {', '.join(known)}."
    )
