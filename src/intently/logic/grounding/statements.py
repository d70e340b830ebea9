"""A book's statements as clingo's syntax trees, each with its place in its file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from clingo import ast

from intently.errors import InputError
from intently.logic.parse import RuleText, code_of
from intently.logic.program import Source

_SYNTAX_ERROR = re.compile(r"<string>:(\d+):(\d+)\S*: error: (.*)")


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    node: ast.AST
    rules: RuleText
    offset: int
    source: Source

    def error(self, message: str, at: str = "") -> InputError:
        """An error that points at the word `at`, or else at the start of the statement."""
        found = re.search(rf"(?<![\w']){re.escape(at)}(?!\w)", self.source.text) if at else None
        return self.rules.error(self.offset + (found.start() if found else 0), message)


def parse_statements(rules: RuleText) -> Iterator[Statement]:
    code = code_of(rules)
    offset_of = _offsets(code)
    nodes: list[ast.AST] = []
    messages: list[str] = []
    try:
        ast.parse_string(code, nodes.append, logger=lambda _, text: messages.append(text))
    except RuntimeError:
        raise _syntax_error(rules, code, messages[0], offset_of) from None
    lines = rules.text.split("\n")
    for node in nodes[1:]:  # The first is clingo's own `#program base`.
        begin, end = node.location
        start = offset_of(begin.line, begin.column)
        text = rules.text[start : offset_of(end.line, end.column)]
        source = Source(rules.name, begin.line, text, _comment_above(lines, begin.line))
        yield Statement(node, rules, start, source)


def _offsets(code: str) -> Callable[[int, int], int]:
    """From clingo's lines and columns, which count bytes from 1, to offsets in `code`."""
    lines = code.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def offset_of(line: int, column: int) -> int:
        if line > len(lines):
            return len(code)
        if lines[line - 1].isascii():
            return starts[line - 1] + column - 1
        return starts[line - 1] + len(lines[line - 1].encode()[: column - 1].decode())

    return offset_of


def _syntax_error(
    rules: RuleText, code: str, message: str, offset_of: Callable[[int, int], int]
) -> InputError:
    match = _SYNTAX_ERROR.match(message)
    if match is None:
        return InputError(f"{rules.name}: {message}")
    offset, cause = offset_of(int(match[1]), int(match[2])), match[3].replace("lexer", "syntax")
    before = code[:offset].rstrip()
    if "EOF" in cause:
        return rules.error(len(before), "The statement is unfinished. End it with a period.")
    if "\n" in code[len(before) : offset] and before[-1:] not in ".,;-{(":
        return rules.error(len(before), "Syntax error. Is a period or a comma missing here?")
    hint = " Here `not` cannot stand inside an argument." if "unexpected not" in cause else ""
    return rules.error(offset, f"{cause[0].upper()}{cause[1:]}.{hint}")


def _comment_above(lines: list[str], line: int) -> str:
    first = line - 1
    while first > 0 and lines[first - 1].lstrip().startswith("%"):
        first -= 1
    return " ".join(text.strip().strip("%*").strip() for text in lines[first : line - 1]).strip()
