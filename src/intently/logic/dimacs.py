"""DIMACS CNF files as rule books: a free choice per variable and a constraint per clause."""

import re

from intently.errors import InputError

_HEADER = re.compile(r"(?:[ \t]*(?:c(?:[ \t].*)?)?\n)*+[ \t]*p[ \t]+cnf[ \t]")
_COUNTS = re.compile(r"p\s+cnf\s+([0-9]{1,9})\s+([0-9]{1,9})")
_NAMING = re.compile(  # Headers often remark "c 41 variables", which names nothing.
    r"^c[ \t]+([0-9]{1,9})[ \t]+(?!(?i:variables|vars|clauses)\b)([A-Za-z]\w*)[ \t]*$",
    re.MULTILINE | re.ASCII,
)
_LITERAL = re.compile(r"-?[0-9]{1,9}")
MAX_VARIABLES = 100_000


def is_dimacs(text: str) -> bool:
    return _HEADER.match(text) is not None


def rules_from_dimacs(text: str, file: str) -> str:
    """Translate line for line. Variable 7 is `x(7)`, unless a comment `c 7 name` names it."""
    names = {int(number): name[0].lower() + name[1:] for number, name in _NAMING.findall(text)}
    if len(set(names.values())) < len(names):
        raise InputError(f"{file}: Two variables have the same name. Give each its own.")
    atoms: list[str] = []
    clause: list[str] = []
    lines, promised, found = [], -1, 0
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        place = f"{file}:{number}"
        if line == "%":  # SATLIB's end mark.
            break
        if line.startswith("c"):
            lines.append("" if _NAMING.match(line) else f"% {line[1:].strip()}")
        elif line.startswith("p") and promised < 0:
            count, promised = _counts(line, place)
            atoms = [names.get(variable, f"x({variable})") for variable in range(1, count + 1)]
            lines.append(f"{{ {'; '.join(atoms)} }}.")
        else:
            constraints = _constraints(line, clause, atoms, place)
            found += len(constraints)
            lines.append(" ".join(constraints))
    if clause or found != promised:
        raise InputError(
            f"{file}: The header promises {promised} clauses, but {found} end in 0. "
            "The file may be cut short; if not, correct the header."
        )
    return "\n".join(lines)


def _counts(line: str, place: str) -> tuple[int, int]:
    match = _COUNTS.fullmatch(line)
    if not match or int(match[1]) > MAX_VARIABLES:
        raise InputError(
            f"{place}: The header must read 'p cnf VARIABLES CLAUSES', "
            f"with at most {MAX_VARIABLES} variables."
        )
    return int(match[1]), int(match[2])


def _constraints(line: str, clause: list[str], atoms: list[str], place: str) -> list[str]:
    """The clauses that end on this line; `clause` carries an unfinished one to the next."""
    constraints = []
    for word in line.split():
        if not _LITERAL.fullmatch(word) or abs(int(word)) > len(atoms):
            raise InputError(
                f"{place}: {word[:40]!r} is not a literal of the header's {len(atoms)} variables."
            )
        if literal := int(word):
            clause.append(("not " if literal > 0 else "") + atoms[abs(literal) - 1])
        else:
            constraints.append(f":- {', '.join(clause) or '#true'}.")
            clause.clear()
    return constraints
