"""What rewritten rules call during grounding: to report progress, and to check arithmetic."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from clingo import Number, String, Supremum, Symbol, SymbolType, ast
from clingo.ast import AST, ASTType, Sign

from intently.logic.grounding.rewrite import global_variables, variables
from intently.logic.grounding.statements import Statement
from intently.logic.parse import MAX_INTEGER, too_large

# It overflows no sooner than a sum does, and clingo can solve it for its variable.
_SMALL_MULTIPLE = re.compile(r"\((\d|10)\*[A-Z]\w*\)|\([A-Z]\w*\*(\d|10)\)")
_NEAR_OVERFLOW = 10**7
_AT_MOST = ast.ComparisonOperator.LessEqual
_SUMS = (ast.AggregateFunction.Sum, ast.AggregateFunction.SumPlus)


@dataclass(slots=True)
class Progress:
    """The statement being worked on, to be blamed if the work does not end."""

    statement: Statement | None = None


@dataclass(slots=True)
class _Sum:
    """The elements of one ground #sum so far, and how far below and above 0 they can take it."""

    elements: set[tuple[Symbol, ...]] = field(default_factory=set)
    reach: list[int] = field(default_factory=lambda: [0, 0])


class Calls:
    """The functions that rewritten rules call. Users' own calls are refused before this."""

    def __init__(self, statements: Sequence[Statement], progress: Progress) -> None:
        self.statements, self.progress, self.saw_large = statements, progress, False
        self._sums: defaultdict[Symbol, _Sum] = defaultdict(_Sum)

    def at(self, index: Symbol) -> Symbol:
        self.progress.statement = self.statements[index.number]
        return Number(0)

    def checked(self, index: Symbol, sign: Symbol, left: Symbol, right: Symbol) -> list[Symbol]:
        if left.type != SymbolType.Number or right.type != SymbolType.Number:
            return []
        value = _ARITHMETIC[sign.string](left.number, right.number)
        if value is None:
            return []
        if abs(value) > MAX_INTEGER:
            raise self.statements[index.number].error(too_large(f"{left} {sign.string} {right}"))
        self.saw_large |= abs(value) >= _NEAR_OVERFLOW
        return [Number(value)]

    def summed(self, instance: Symbol, weight: Symbol, *rest: Symbol) -> Symbol:
        """An element's weight, once counted. `instance` begins with its statement's index."""
        total = self._sums[instance]
        if weight.type == SymbolType.Number and (weight, *rest) not in total.elements:
            total.elements.add((weight, *rest))
            total.reach[weight.number > 0] += abs(weight.number)
            if max(total.reach) > MAX_INTEGER:
                statement = self.statements[instance.arguments[0].number]
                raise statement.error(too_large("The total of these weights"), "#sum")
            self.saw_large |= max(total.reach) >= _NEAR_OVERFLOW
        return weight


def _power(base: int, exponent: int) -> int | None:
    if exponent < 0:  # As in clingo.
        return 0 if base else None
    return base ** min(exponent, 32 + exponent % 2)


_ARITHMETIC: dict[str, Callable[[int, int], int | None]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "**": _power,
}


class CheckedArithmetic(ast.Transformer):
    """Turns the given operators into calls that refuse an overflow, which clingo would wrap."""

    def __init__(self, operators: Mapping[ast.BinaryOperator, str], index: int) -> None:
        self.operators, self.index = operators, index
        self._globals: Collection[str] = ()

    def visit_Literal(self, literal: AST, matched: bool = False) -> AST:
        # clingo solves the terms of a positive atom for their variables, which a call would stop.
        if matched and _is_positive_atom(literal):
            return literal
        return literal.update(**self.visit_children(literal, matched))

    def visit_Rule(self, rule: AST) -> AST:
        self._globals = global_variables(rule.body)
        return rule.update(head=self(rule.head), body=self._conjunction(rule.body))

    def visit_ShowTerm(self, show: AST) -> AST:
        self._globals = global_variables(show.body)
        return show.update(term=self(show.term), body=self._conjunction(show.body))

    def visit_ConditionalLiteral(self, each: AST, matched: bool = False) -> AST:
        guards = self._guards([each.literal] if matched else [])
        condition = [*self._conjunction(each.condition), *guards]
        return each.update(literal=self(each.literal, matched), condition=condition)

    def visit_BodyAggregateElement(self, element: AST, matched: bool = False) -> AST:
        terms = self.visit_sequence(element.terms)
        return element.update(terms=terms, condition=self._conjunction(element.condition))

    def visit_BodyAggregate(self, aggregate: AST, matched: bool = False) -> AST:
        shared = variables(" ".join(map(str, aggregate.elements))).intersection(self._globals)
        aggregate = aggregate.update(**self.visit_children(aggregate, matched))
        if aggregate.function not in _SUMS:
            return aggregate
        place = aggregate.location
        labels = (self.index, place.begin.line, place.begin.column)
        terms = [ast.SymbolicTerm(place, Number(label)) for label in labels]
        terms += [ast.Variable(place, name) for name in sorted(shared)]
        instance = ast.Function(place, "", terms, False)

        def counted(element: AST) -> AST:
            weight = ast.Function(place, "summed", [instance, *element.terms], True)
            return element.update(terms=[weight, *[*element.terms][1:]])

        return aggregate.update(
            elements=[counted(each) if each.terms else each for each in aggregate.elements]
        )

    def visit_BinaryOperation(self, term: AST, matched: bool = False) -> AST:
        term = term.update(**self.visit_children(term, matched))
        operator = ast.BinaryOperator(term.operator_type)
        safe = ast.BinaryOperator.Plus not in self.operators and _SMALL_MULTIPLE.fullmatch(
            str(term)
        )
        if safe or operator not in self.operators:
            return term
        labels = (Number(self.index), String(self.operators[operator]))
        arguments = [ast.SymbolicTerm(term.location, label) for label in labels]
        return ast.Function(term.location, "checked", [*arguments, term.left, term.right], True)

    def _conjunction(self, literals: Sequence[AST]) -> list[AST]:
        return [*(self(literal, True) for literal in literals), *self._guards(literals)]

    def _guards(self, literals: Iterable[AST]) -> Iterator[AST]:
        """Comparisons that always hold, and work out again the terms that atoms are matched on."""
        for literal in filter(_is_positive_atom, literals):
            for term in _operations(literal.atom.symbol):
                if "_" not in re.split(r"\W", str(term)) and (checked := self(term)) != term:
                    bound = ast.SymbolicTerm(term.location, Supremum)
                    below = ast.Comparison(checked, [ast.Guard(_AT_MOST, bound)])
                    yield ast.Literal(term.location, Sign.NoSign, below)


def _is_positive_atom(literal: AST) -> bool:
    return (
        literal.ast_type == ASTType.Literal
        and literal.sign == Sign.NoSign
        and literal.atom.ast_type == ASTType.SymbolicAtom
    )


def _operations(term: AST) -> Iterator[AST]:
    """The outermost arithmetic in a term, other than in a pool, whose variables may be unbound."""
    if term.ast_type in (ASTType.BinaryOperation, ASTType.Interval):
        yield term
    elif term.ast_type == ASTType.UnaryOperation:
        yield from _operations(term.argument)
    elif term.ast_type == ASTType.Function:
        for argument in term.arguments:
            yield from _operations(argument)
