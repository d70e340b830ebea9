"""Rule text: its files, what must be refused before clingo sees it, and errors with a caret.

Nothing here imports clingo, so finding a compiled book in the cache stays cheap.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from intently.errors import InputError
from intently.logic.dimacs import is_dimacs, rules_from_dimacs

MAX_BYTES = 20_000_000
MAX_FILES = 500
MAX_NESTING = 100
MAX_INTEGER = 2**31 - 1

STRING = r'"(?:[^\\"\n]|\\["\\n])*"'
_INCLUDE = re.compile(rf"#include\s*({STRING})\s*\.")
_STRING_OR_COMMENT = re.compile(rf"{STRING}|%\*|%.*")
_PUNCTUATION = re.compile(rf"{STRING}|[(),]")
_BLOCK_MARK = re.compile(r"%\*|\*%")
_NOTABLE = re.compile(
    rf"""{STRING}
    |(?P<reserved>__\w*)
    |[A-Za-z_'][A-Za-z0-9_']*
    |(?P<problog>[0-9.]*::)
    |(?P<real>(?:[0-9]+\.[0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+))
    |(?P<integer>0x[0-9A-Fa-f]+|0o[0-7]+|0b[01]+|[0-9]+)
    |(?P<script>\#script)|(?P<include>\#include)|(?P<soft>:~|\#m(?:in|ax)imi[sz]e)|(?P<call>@)
    |(?P<open>\()|(?P<close>\))|(?P<quote>")|(?P<foreign>[^ -~\t\n])""",
    re.VERBOSE,
)
_REFUSALS = {
    "reserved": "Names that begin with two underscores are reserved. Choose another name.",
    "problog": 'That is how ProbLog gives a probability. Write {{ a }}. &chance(a, "0.3").',
    "real": 'A number with a fraction goes in quotes. Write "{}".',
    "script": "A rule book never runs code. Compute the values outside and give them as facts.",
    "call": "A rule book never calls code. Compute the values outside and give them as facts.",
    "include": 'Write an include as #include "file.lp".',
    "soft": 'Optimization is not supported. Write a soft rule, such as &weight("0.5") :- body.',
    "quote": 'This string does not end on its line, or has an escape other than \\", \\\\ or \\n.',
    "foreign": "The character {!r} can stand only in a string or a comment.",
}


@dataclass(frozen=True, slots=True)
class RuleText:
    """Rules held in memory. Messages cite `name`, and includes are found beside it."""

    text: str
    name: str = "<rules>"

    def error(self, offset: int, message: str) -> InputError:
        """An error that points at the character at `offset`."""
        start = self.text.rfind("\n", 0, offset) + 1
        line, column = self.text.count("\n", 0, start) + 1, offset - start
        skipped = max(column - 80, 0)
        shown = self.text[start + skipped : offset + 80].partition("\n")[0]
        shown = "".join(letter if letter.isprintable() else " " for letter in shown)
        caret = " " * (column - skipped) + "^"
        return InputError(f"{self.name}:{line}:{column + 1}: {message}\n    {shown}\n    {caret}")


def read_book(source: Path | RuleText) -> tuple[RuleText, ...]:
    """Every file of a book, once each, with included files before the file that includes them."""
    book = _as_rules(source) if isinstance(source, RuleText) else _read(source)
    seen = {Path(book.name).resolve()}
    return tuple(_with_includes(book, seen))


def code_of(rules: RuleText) -> str:
    """The text that clingo may parse: comments and includes are blanked, and offsets kept."""
    code = _INCLUDE.sub(lambda match: _blank(match[0]), _without_comments(rules))
    depth = 0
    for match in _NOTABLE.finditer(code):
        kind = match.lastgroup
        depth += (kind == "open") - (kind == "close")
        if kind in _REFUSALS:
            raise rules.error(match.start(), _REFUSALS[kind].format(match[0]))
        if kind == "integer" and _is_too_large(match[0]):
            raise rules.error(match.start(), too_large("This integer"))
        if depth > MAX_NESTING:
            raise rules.error(match.start(), f"Terms can nest at most {MAX_NESTING} deep.")
    return code


def without_includes(rules: RuleText) -> str:
    text = rules.text
    for match in reversed(list(_INCLUDE.finditer(_without_comments(rules)))):
        text = text[: match.start()] + text[match.end() :]
    return text


def split_term(term: str) -> tuple[str, list[str]]:
    """The name and the arguments of a ground term, as clingo prints it."""
    name, _, inside = term.partition("(")
    if term.startswith('"') or not inside:
        return term, []
    arguments, depth, start = [], 0, 0
    for match in _PUNCTUATION.finditer(inside):
        depth += (match[0] == "(") - (match[0] == ")")
        if depth < 0 or (depth == 0 and match[0] == ","):
            arguments.append(inside[start : match.start()])
            start = match.end()
    return name, [argument for argument in arguments if argument]


def signature(atom: str) -> tuple[str, int]:
    predicate, arguments = split_term(atom)
    return predicate, len(arguments)


def unquoted(term: str) -> str:
    """The text of a string term; any other term as it is."""
    return json.loads(term, strict=False) if term.startswith('"') else term


def too_large(number: str) -> str:
    return (
        f"{number} does not fit in 32 bits (at most {MAX_INTEGER}). "
        "Use smaller units, or work digit by digit."
    )


def _is_too_large(digits: str) -> bool:
    return len(digits) > 40 or int(digits, 10 if digits.isdigit() else 0) > MAX_INTEGER


def _with_includes(rules: RuleText, seen: set[Path]) -> Iterator[RuleText]:
    for match in _INCLUDE.finditer(_without_comments(rules) if "#include" in rules.text else ""):
        path = Path(rules.name).parent / match[1][1:-1]
        if not path.is_file():
            raise rules.error(match.start(1), f"There is no file {path} to include.")
        if len(seen) >= MAX_FILES:
            raise rules.error(match.start(), f"A book can have at most {MAX_FILES} files.")
        if path.resolve() not in seen:
            seen.add(path.resolve())
            yield from _with_includes(_read(path), seen)
    yield rules


def _read(path: Path) -> RuleText:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the rule book {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save the rule book as UTF-8.") from error
    return _as_rules(RuleText(text, str(path)))


def _as_rules(rules: RuleText) -> RuleText:
    if len(rules.text) > MAX_BYTES:
        raise InputError(
            f"{rules.name} is larger than {MAX_BYTES // 10**6} MB, the limit for a rule book. "
            "Give readings as evidence, not as facts."
        )
    text = rules.text.replace("\r\n", "\n")
    return RuleText(rules_from_dimacs(text, rules.name) if is_dimacs(text) else text, rules.name)


def _without_comments(rules: RuleText) -> str:
    pieces, position = [], 0
    while match := _STRING_OR_COMMENT.search(rules.text, position):
        end = _block_end(rules, match.start()) if match[0] == "%*" else match.end()
        found = rules.text[match.start() : end]
        pieces += [
            rules.text[position : match.start()],
            _blank(found) if found[0] == "%" else found,
        ]
        position = end
    return "".join(pieces) + rules.text[position:]


def _block_end(rules: RuleText, start: int) -> int:
    depth = 0
    for mark in _BLOCK_MARK.finditer(rules.text, start):
        depth += 1 if mark[0] == "%*" else -1
        if depth == 0:
            return mark.end()
    raise rules.error(start, "This comment never ends. Close it with *%.")


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
