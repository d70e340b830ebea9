"""Why an atom holds in a frame, or why it does not, as a tree of rules and choices."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Literal

from intently.errors import InputError, did_you_mean
from intently.logic.frame import Definitions, Frame
from intently.logic.program import ALWAYS, Choice, Program, Source

MAX_DEPTH = 60

Kind = Literal[
    "fact", "rule", "choice", "input", "earlier", "timer",  # How an atom comes by its value.
    "underived", "unchosen",  # A false atom, with each way to it as a child:
    "blocked", "rival", "constraint",  # the statement's body fails, or something excludes it.
    "omitted",  # Too deep, or already being explained.
]  # fmt: skip

_HOW: dict[Kind, str] = {
    "fact": "a fact",
    "rule": "by the rule",
    "choice": "an outcome of the choice",
    "input": "an input",
    "timer": "by the clock",
    "underived": "no rule derives it",
    "unchosen": "the choice did not take it",
    "blocked": "This does not apply",
    "rival": "The choice went another way",
    "constraint": "It would break a constraint",
}
_WAYS = ("blocked", "rival", "constraint")


@dataclass(frozen=True, slots=True, eq=False)
class Reason:
    """A step of an explanation. A step that is needed twice is shared, not copied."""

    atom: str  # Primed if it is about the previous frame.
    holds: bool
    phrase: str  # The atom in plain words, if the book has a `&say` for it; else its name.
    kind: Kind
    source: Source | None = None
    because: tuple["Reason", ...] = ()

    @property
    def claim(self) -> str:
        """The phrase, with its truth and its time."""
        claim = self.phrase if self.holds else f"not true: {self.phrase}"
        return f"in the previous frame, {claim}" if self.kind == "earlier" else claim

    def steps(self) -> list["Reason"]:
        """This step and all below it, once each, from the top down."""
        return [step for step, _, first in self._walk(0, set()) if first]

    def sources(self) -> list[Source]:
        return list(dict.fromkeys(step.source for step in self.steps() if step.source))

    def grounds(self) -> list["Reason"]:
        """The choices, inputs and atoms of the previous frame on which this rests."""
        kinds = ("choice", "unchosen", "input", "earlier")
        return [step for step in self.steps() if step.kind in kinds]

    def __str__(self) -> str:
        return "\n".join(
            "  " * depth + line
            for step, depth, first in self._walk(0, set())
            for line in (step._lines() if first or not step.because else [f"{step.claim} (above)"])
        )

    def _walk(self, depth: int, seen: set["Reason"]) -> Iterator[tuple["Reason", int, bool]]:
        first = self not in seen
        seen.add(self)
        yield self, depth, first
        for step in self.because if first else ():
            yield from step._walk(depth + 1, seen)

    def _lines(self) -> list[str]:
        how = _HOW.get(self.kind)
        opening = how if self.kind in _WAYS else f"{self.claim} ({how})" if how else self.claim
        return [f"{opening}", *(f"  | {line}" for line in cite(self.source))]


def cite(source: Source | None) -> list[str]:
    """A statement with its place, below its comment."""
    if source is None:
        return []
    statement = f"{PurePath(source.file).name}:{source.line}: {' '.join(source.text.split())}"
    return [f"% {source.comment}", statement] if source.comment else [statement]


class Explainer:
    """Explains frames of one program. Building it indexes the program, so keep it."""

    def __init__(self, program: Program) -> None:
        self.definitions = Definitions(program)

    def why(self, atom: str, now: Collection[str], before: Collection[str] = ()) -> Reason:
        """Why `atom` holds, or why not if it does not.

        `now` and `before` are the names of all the atoms, shown or not, that hold in the frame
        and in the previous one. The first frame has nothing before it.
        """
        numbers = self.definitions.numbers
        if atom not in numbers:
            raise InputError(f"The rule book has no atom {atom!r}.{did_you_mean(atom, numbers)}")
        frame = Frame(self.definitions, now, before)
        return _Proof(frame, thorough=atom not in now).reason(numbers[atom], 0)


class _Proof:
    """Builds the reasons of one frame. A proof needs one failing literal per blocked rule; an
    answer to why-not is `thorough`: it gives all, and the constraints against each option."""

    def __init__(self, frame: Frame, thorough: bool) -> None:
        self.frame, self.thorough = frame, thorough
        self.definitions, self.program = frame.definitions, frame.definitions.program
        self.reasons: dict[int, Reason] = {}

    def reason(self, atom: int, depth: int) -> Reason:
        if atom not in self.reasons:
            now = self.program.previous.get(atom, atom)
            name = self.program.names[now]
            phrase = self.program.phrases.get(now, name)
            bare = Reason("'" * (now != atom) + name, self.frame.holds(atom), phrase, "omitted")
            if depth > MAX_DEPTH:
                return bare
            self.reasons[atom] = bare
            self.reasons[atom] = self._explain(atom, bare, depth + 1)
        return self.reasons[atom]

    def _explain(self, atom: int, bare: Reason, depth: int) -> Reason:
        if atom in self.program.previous:
            return replace(bare, kind="earlier")
        if atom in self.definitions.inputs:
            return replace(bare, kind="input")
        if timer := self.definitions.timers.get(atom):
            agrees = self.frame.holds(timer.operand) == bare.holds
            because = self._reasons([timer.operand] * agrees, depth)
            return replace(bare, kind="timer", because=because)
        return (self._why if bare.holds else self._why_not)(atom, bare, depth)

    def _why(self, atom: int, bare: Reason, depth: int) -> Reason:
        if support := self.frame.support(atom):
            rule, used = support
            because = self._reasons(used, depth)
            return replace(
                bare, kind="rule" if used else "fact", source=rule.source, because=because
            )
        for choice in self.frame.offering(atom):
            because = self._reasons(_conditions(choice, atom), depth)
            return replace(bare, kind="choice", source=choice.source, because=because)
        return bare

    def _why_not(self, atom: int, bare: Reason, depth: int) -> Reason:
        ways = [
            replace(
                bare, kind="blocked", source=rule.source, because=self._failing(rule.body, depth)
            )
            for rule in self.definitions.rules[atom]
        ]
        offering = self.frame.offering(atom)
        for choice in self.definitions.choices[atom]:
            if choice in offering:
                ways += self._exclusions(atom, choice, bare, depth)
            else:
                because = self._failing(_conditions(choice, atom), depth)
                ways.append(replace(bare, kind="blocked", source=choice.source, because=because))
        if not offering:
            return replace(bare, kind="underived", because=tuple(ways))
        source = None if ways else offering[0].source
        return replace(bare, kind="unchosen", source=source, because=tuple(ways))

    def _exclusions(self, atom: int, choice: Choice, bare: Reason, depth: int) -> Iterator[Reason]:
        taken = [option for option in choice.options if self.frame.holds(option)]
        rivals = taken if len(taken) >= choice.upper else []
        if rivals:
            because = self._reasons(rivals, depth)
            yield replace(bare, kind="rival", source=choice.source, because=because)
        if self.thorough:
            brief = _Proof(self.frame, thorough=False)
            for rule in self.frame.broken_if(atom, rivals if len(rivals) == 1 else []):
                because = brief._reasons(filter(self.frame.holds, rule.body), depth)
                yield replace(bare, kind="constraint", source=rule.source, because=because)

    def _failing(self, body: Iterable[int], depth: int) -> tuple[Reason, ...]:
        failing = [literal for literal in body if not self.frame.holds(literal)]
        return self._reasons(failing if self.thorough else failing[:1], depth)

    def _reasons(self, literals: Iterable[int], depth: int) -> tuple[Reason, ...]:
        atoms = (atom for literal in literals for atom in self._named(abs(literal)))
        return tuple(self.reason(atom, depth) for atom in dict.fromkeys(atoms))

    def _named(self, atom: int) -> Iterator[int]:
        """The atom itself or, for a helper, the named atoms that decide its value."""
        if self.program.previous.get(atom, atom) in self.program.names:
            yield atom
        elif atom != ALWAYS:
            for literal in self._deciding(atom):
                yield from self._named(abs(literal))

    def _deciding(self, helper: int) -> Iterable[int]:
        if self.frame.holds(helper):
            support = self.frame.support(helper)
            return support[1] if support else ()
        bodies = (rule.body for rule in self.definitions.rules[helper])
        return [literal for body in bodies for literal in body if not self.frame.holds(literal)]


def _conditions(choice: Choice, option: int) -> tuple[int, int]:
    return choice.body, choice.offered[choice.options.index(option)]
