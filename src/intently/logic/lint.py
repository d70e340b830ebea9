"""Faults that grounding lets pass: fleeting readings, chances that do not add up, typos."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from intently.logic.frame import Definitions
from intently.logic.parse import STRING, RuleText, code_of
from intently.logic.program import ALWAYS, Choice, Program, Source

_NAME = re.compile(rf"{STRING}|[#&]\w+|(?<!\w)([a-z][A-Za-z_]{{3,39}})(?!\w)")


def fleeting_choices(definitions: Definitions) -> Iterator[tuple[Choice, Choice]]:
    """Choices drawn afresh in each frame, each with a lasting choice whose odds it shifts."""
    program, basis = definitions.program, _Basis(definitions)
    conditions: dict[Choice, list[int]] = {c: [c.body, *c.offered] for c in program.choices}
    for chance in program.chances:
        for choice in definitions.choices[chance.atom]:
            conditions[choice].append(chance.body)
    ties = [rule.body for rule in definitions.rules[0]] + [(w.body,) for w in program.weights]
    for body in ties:
        for choice in basis.choices(body):
            conditions[choice] += body
    tempered = {sensor.atom for sensor in program.sensors if sensor.correlation_s > 0}
    for choice in program.choices:
        if choice not in basis.lasting and not tempered.intersection(choice.options):
            lasting = (each for each in basis.choices(conditions[choice]) if each in basis.lasting)
            if cause := next(lasting, None):
                yield choice, cause


def untempered_sensors(definitions: Definitions) -> Iterator[tuple[str, Source]]:
    """Fallible sensors with no correlation time that read something lasting."""
    basis = _Basis(definitions)
    for sensor in definitions.program.sensors:
        fallible = sensor.false_positive > 0 or sensor.false_negative > 0
        if (
            fallible
            and not sensor.correlation_s
            and basis.lasting & {*basis.choices([sensor.atom])}
        ):
            yield sensor.name, sensor.source


def rescaled_choices(definitions: Definitions) -> Iterator[tuple[Choice, float]]:
    """Choices whose fixed chances cannot be taken as written, each with their sum."""
    last = {chance.atom: chance for chance in definitions.program.chances}
    for choice in definitions.program.choices:
        stated = [last[option] for option in choice.options if option in last]
        if choice.upper == 1 and not any((*choice.offered, *(each.body for each in stated))):
            total = sum(chance.probability for chance in stated)
            no_rest = choice.lower == 1 and len(stated) == len(choice.options)
            if total > 1 + 1e-9 or (no_rest and total < 1 - 1e-9):
                yield choice, total


class _Basis:
    """The choices on which literals rest within a frame, and the choices that last."""

    def __init__(self, definitions: Definitions) -> None:
        self.definitions, program = definitions, definitions.program
        self.lasting = {program.choices[rate.choice] for rate in program.rates}
        for rule in definitions.rules[0]:  # As in `:- 'turn(M), not turn(M).`
            past = [program.previous.get(abs(literal), ALWAYS) for literal in rule.body]
            self.lasting |= {*self.choices(past)} & {*self.choices(rule.body)}

    def choices(self, literals: Iterable[int]) -> list[Choice]:
        atoms = list(dict.fromkeys(abs(literal) for literal in literals if literal))
        seen = set(atoms)
        for atom in atoms:
            read = {abs(each) for rule in self.definitions.rules[atom] for each in rule.body}
            atoms += sorted(read - seen)
            seen |= read
        return list(dict.fromkeys(c for atom in atoms for c in self.definitions.choices[atom]))


def misspellings(files: Sequence[RuleText], program: Program) -> Iterator[str]:
    """Names written only once that are one slip of the hand from a name written elsewhere."""
    found = [(file, match) for file in files for match in _NAME.finditer(code_of(file)) if match[1]]
    counts = Counter(match[1] for _, match in found)
    counts.update(sensor.name.partition("(")[0] for sensor in program.sensors)  # Also a column.
    alike = defaultdict(list)
    for name in counts:
        for key in _slips(name):
            alike[key].append(name)
    order = {name: position for position, name in enumerate(counts)}
    for file, match in found:
        name = match[1]
        others = (other for key in _slips(name) for other in alike[key] if counts[name] == 1)
        for other in others:
            if (counts[other] > 1 or order[other] < order[name]) and _is_slip(name, other):
                problem = f"{name} is written only here. Did you mean {other!r}?"
                yield str(file.error(match.start(), problem))
                break


def _slips(name: str) -> list[str]:
    """Two names share one of these if a letter is dropped, changed or moved between them."""
    return [name, *(name[:at] + name[at + 1 :] for at in range(len(name)))]


def _is_slip(name: str, other: str) -> bool:
    """Lettered names, such as side_a and side_b, are meant."""
    stems = {re.sub(r"_[a-z](?![a-z])", "", each) for each in (name, other)}
    return len(stems) > 1
