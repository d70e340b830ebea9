"""Run clingo's grounder over the rewritten statements, and collect what it writes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import clingo
from clingo import MessageCode
from clingo.ast import BinaryOperator

from intently.errors import InputError, did_you_mean
from intently.logic.grounding.calls import Calls, CheckedArithmetic, Progress
from intently.logic.grounding.rewrite import Rewriter, Signature, prime_declarations
from intently.logic.grounding.statements import Statement
from intently.logic.parse import STRING

MAX_GROUND_RULES = 400_000  # As clingo counts them: about two for each instance of a statement.

_PRODUCTS = {BinaryOperator.Multiplication: "*", BinaryOperator.Power: "**"}
_SUMS = {BinaryOperator.Plus: "+", BinaryOperator.Minus: "-"}
_LARGE = re.compile(r"[0-9]{8}")  # Sums of smaller numbers stay within 32 bits.
_MESSAGE = re.compile(r"<block>:(\d+):\S+ \w+: ([^\n]*?):?\n\s*(.*)")


@dataclass(slots=True)
class Instances:
    """clingo's output, in its own numbering. It is the observer that clingo writes to."""

    progress: Progress
    symbols: dict[int, str] = field(default_factory=dict)
    bodies: defaultdict[int, list[Sequence[int]]] = field(default_factory=lambda: defaultdict(list))
    sums: dict[int, tuple[int, Sequence[tuple[int, int]]]] = field(default_factory=dict)
    disjunctive: set[int] = field(default_factory=set)
    shows: list[tuple[Signature, Statement]] = field(default_factory=list)
    defined: Collection[Signature] = ()  # The predicates that stand in heads.
    warnings: list[str] = field(default_factory=list)
    written: Counter[Statement | None] = field(default_factory=Counter)
    count: int = 0

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        self._count()
        if len(head) > 1:
            self.disjunctive.update(head)
        elif head and not choice:
            self.bodies[head[0]].append(body)

    def weight_rule(
        self, choice: bool, head: Sequence[int], bound: int, body: Sequence[tuple[int, int]]
    ) -> None:
        self._count()
        self.sums[head[0]] = (bound, body)

    def external(self, atom: int, value: clingo.TruthValue) -> None:
        self._count()

    def _count(self) -> None:
        self.count += 1
        self.written[self.progress.statement] += 1
        if self.count > MAX_GROUND_RULES:
            culprit = self.written.most_common(1)[0][0]
            raise explosion(culprit, f"passes {MAX_GROUND_RULES:,} ground rules")


def explosion(statement: Statement | None, limit: str) -> InputError:
    advice = "Narrow the ranges of its variables, bound its recursion, or split it into steps."
    if statement is None:
        return InputError(f"Grounding the rule book {limit}. Make its terms and ranges smaller.")
    return statement.error(f"Grounding this rule {limit}. {advice}")


def instantiate(statements: Sequence[Statement], progress: Progress) -> Instances:
    """Ground the statements. Products and #sum are always checked for overflow, + and - near it."""
    calls = Calls(statements, progress)
    instances = _ground(statements, calls, _PRODUCTS)
    texts = [statement.source.text for statement in statements]
    if any(re.search(r"[+*]|(?<!:)-", text) for text in texts) and (
        calls.saw_large or _has_large_number(instances, statements)
    ):
        instances = _ground(statements, calls, _PRODUCTS | _SUMS)
    return instances


def _has_large_number(instances: Instances, statements: Sequence[Statement]) -> bool:
    items = (*(statement.node for statement in statements), *instances.symbols.values())
    return any(_LARGE.search(re.sub(STRING, "", str(item))) for item in items)


def _ground(
    statements: Sequence[Statement], calls: Calls, checked: dict[BinaryOperator, str]
) -> Instances:
    rewritten = [_rewrite(index, calls, checked) for index in range(len(statements))]
    lines = [rewriter.line for rewriter in rewritten]
    defined = {signature for rewriter in rewritten for signature in rewriter.defined}
    instances = _run([*lines, prime_declarations(lines, defined)], calls, defined)
    if instances.disjunctive:
        # To clingo, 'p depends on p, so it saw recursion in an aggregate over the past. Now that
        # the past's atoms are known, they can be declared outright.
        past = [atom for atom in instances.symbols.values() if atom.startswith(("'", "-'"))]
        instances = _run([*lines, " ".join(f"#external {atom}." for atom in past)], calls, defined)
    instances.shows = [(each.shows, each.statement) for each in rewritten if each.shows]
    return instances


def _rewrite(index: int, calls: Calls, checked: dict[BinaryOperator, str]) -> Rewriter:
    statement = calls.progress.statement = calls.statements[index]
    node, text = statement.node, statement.source.text
    if text.count(";") > 8:
        node.unpool()  # If its pools multiply out of bounds, they do so here, under its name.
    if any(sign in text.replace(":-", "") for sign in (*checked.values(), "#sum")):
        node = CheckedArithmetic(checked, index)(node)
    return Rewriter(statement, index, node)


def _run(lines: list[str], calls: Calls, defined: Collection[Signature]) -> Instances:
    messages: list[tuple[MessageCode, str]] = []
    instances = Instances(calls.progress, defined=defined)
    control = clingo.Control(logger=lambda *message: messages.append(message), message_limit=200)
    control.register_observer(instances, replace=True)  # type: ignore[arg-type]
    calls.progress.statement = None
    try:
        control.add("\n".join(lines))
        control.ground(context=calls)
    except RuntimeError as error:
        errors = [text for code, text in messages if code == MessageCode.RuntimeError]
        raise _grounding_error(errors[0] if errors else str(error), calls.statements) from None
    calls.progress.statement = None
    instances.symbols = {atom.literal: str(atom.symbol) for atom in control.symbolic_atoms}
    found = (_warning(code, text, calls.statements, defined) for code, text in messages)
    instances.warnings = list(dict.fromkeys(filter(None, found)))
    return instances


def _grounding_error(message: str, statements: Sequence[Statement]) -> InputError:
    match = _MESSAGE.match(message)
    if match is None or int(match[1]) > len(statements):
        return InputError(f"{statements[-1].source.file}: {message}")
    statement = statements[int(match[1]) - 1]
    if "unsafe" not in match[2]:
        return statement.error(f"{match[2].capitalize()}.")
    unsafe = re.findall(r"note: '([^#]\S*)' is unsafe", message) or ["_"]
    return statement.error(
        f"Nothing gives {unsafe[0]} its values. Name it in a positive atom of the body.", unsafe[0]
    )


def _warning(
    code: MessageCode, text: str, statements: Sequence[Statement], defined: Collection[Signature]
) -> str | None:
    match = _MESSAGE.match(text)
    if match is None or int(match[1]) > len(statements):
        return None
    statement, subject = statements[int(match[1]) - 1], match[3]
    if code != MessageCode.AtomUndefined:
        return str(statement.error(f"{match[2].capitalize()}: {subject}. clingo skips that case."))
    if subject.startswith("("):  # clingo prints -p as (-p).
        subject = subject[1:-1]
    written = subject.partition("(")[0]
    name = re.sub(r"^(-?)'+", r"\1", written)
    if name.startswith("__"):
        return None
    arities = sorted(arity for other, arity in defined if other == name)
    if arities:
        problem = f"No rule can make {subject} true. {name} is defined with {arities[0]} arguments."
    else:
        problem = f"No rule can make {name} true." + did_you_mean(name, dict(defined))
    return str(statement.error(problem, written))
