"""What rewritten rules call during grounding: to report progress, and to check arithmetic."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from clingo import Number, String, Symbol, SymbolType, ast
from clingo.ast import AST, ASTType, Sign

from intently.logic.grounding.statements import Statement
from intently.logic.parse import MAX_INTEGER, too_large

# It overflows no sooner than a sum does, and clingo can solve it for its variable.
_SMALL_MULTIPLE = re.compile(r"\((\d|10)\*[A-Z]\w*\)|\([A-Z]\w*\*(\d|10)\)")


@dataclass(slots=True)
class Progress:
    """The statement being worked on, to be blamed if the work does not end."""

    statement: Statement | None = None


class Calls:
    """The functions that rewritten rules call. Users' own calls are refused before this."""

    def __init__(self, statements: Sequence[Statement], progress: Progress) -> None:
        self.statements, self.progress, self.saw_large = statements, progress, False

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
        self.saw_large |= abs(value) >= 10**7
        return [Number(value)]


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

    def visit_Literal(self, literal: AST, matched: bool = False) -> AST:
        # clingo solves the terms of a positive atom for their variables, which a call would stop.
        if (
            matched
            and literal.sign == Sign.NoSign
            and literal.atom.ast_type == ASTType.SymbolicAtom
        ):
            return literal
        return literal.update(**self.visit_children(literal, matched))

    def visit_Rule(self, rule: AST) -> AST:
        return rule.update(head=self(rule.head), body=self.visit_sequence(rule.body, True))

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
