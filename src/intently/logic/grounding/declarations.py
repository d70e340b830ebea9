"""What the theory atoms, #external and #show mean, once they are ground."""

import math
from collections import defaultdict
from collections.abc import Iterator

from intently.errors import did_you_mean
from intently.logic.grounding.assemble import Assembly, Marker
from intently.logic.grounding.rewrite import OPERATORS
from intently.logic.parse import signature, unquoted
from intently.logic.program import (
    ALWAYS,
    NOTHING,
    Chance,
    Program,
    Rate,
    Rule,
    Sensor,
    Timer,
    Weight,
)

_WORDING = {
    "once": "{} at some time so far",
    "since": "{} ever since {}",
    "within": "{} within the last {} s",
    "held_for": "{} throughout the last {} s",
}


def build_program(assembly: Assembly) -> Program:
    phrases = dict(_phrases(assembly))
    timers = _add_time_operators(assembly, phrases)
    assembly.add_rules()
    inputs = _inputs(assembly)
    draws = _Draws(assembly)
    chances, rates = tuple(draws.chances()), tuple(draws.rates())
    weights = tuple(
        Weight(_number(marker, 1, "A weight"), assembly.condition(marker), marker.source)
        for marker in assembly.markers("weight")
    )
    sensors, shown = _sensors(assembly), _shown(assembly)
    return Program(
        atom_count=assembly.atom_count,
        names={atom: name for name, atom in assembly.atoms.items()},
        previous=assembly.previous,
        inputs=inputs,
        shown=shown,
        rules=tuple(assembly.rules),
        choices=tuple(assembly.choices),
        chances=chances,
        rates=rates,
        weights=weights,
        sensors=sensors,
        timers=timers,
        phrases=phrases,
    )


def _number(marker: Marker, position: int, what: str, most: float = math.inf) -> float:
    symbol = marker.arguments[position]
    try:
        value = float(unquoted(symbol))
    except ValueError:
        value = math.nan
    if not (0 <= value <= most and math.isfinite(value)):
        limits = "of 0 or more" if most == math.inf else f"from 0 to {most:g}"
        raise marker.statement.error(f"{what} is a number {limits}, not {symbol}.", symbol)
    return value


def _phrases(assembly: Assembly) -> Iterator[tuple[int, str]]:
    for marker in assembly.markers("say"):
        _, atom, template, *terms = marker.arguments
        first, *rest = unquoted(template).split("{}")
        if len(rest) != len(terms):
            raise marker.statement.error(
                f"The phrase has {len(rest)} {{}} to fill, but {len(terms)} terms follow it.",
                template,
            )
        filled = (_in_words(term) + after for term, after in zip(terms, rest, strict=True))
        yield assembly.known(atom, marker), first + "".join(filled)


def _in_words(term: str) -> str:
    return unquoted(term) if term.startswith('"') else term.replace("_", " ")


def _add_time_operators(assembly: Assembly, phrases: dict[int, str]) -> tuple[Timer, ...]:
    timers = []
    for marker in assembly.markers(*OPERATORS):
        kind, source, names = marker.kind, marker.source, [*map(unquoted, marker.arguments)]
        if (key := f"&{kind}({','.join(names)})") not in assembly.atoms:
            head = assembly.named(key)
            said = (phrases.get(assembly.atoms.get(name, 0), name) for name in names)
            phrases[head] = _WORDING[kind].format(*said)
            if kind in ("once", "since"):
                *kept, trigger = (assembly.atom(name, source) for name in names)
                assembly.rules.append(Rule(head, (trigger,), source))
                assembly.rules.append(Rule(head, (*kept, assembly.before(head)), source))
            else:
                seconds = _number(marker, 1, "A duration in seconds")
                timers.append(Timer(head, kind, assembly.atom(names[0], source), seconds, source))
        assembly.stand_for(marker, assembly.atoms[key])
    return tuple(timers)


def _inputs(assembly: Assembly) -> tuple[int, ...]:
    defined = {rule.head: rule.source for rule in assembly.rules}
    defined |= {option: choice.source for choice in assembly.choices for option in choice.options}
    inputs = []
    for marker in assembly.markers("input"):
        inputs.append(assembly.known(marker.arguments[0], marker))
        if other := defined.get(inputs[-1]):
            raise marker.statement.error(
                f"{unquoted(marker.arguments[0])} is an input, but {other.file}:{other.line} also "
                "defines it. Remove one of the two, or rename the input."
            )
    return tuple(dict.fromkeys(inputs))


class _Draws:
    """Finds the choices that chances and rates are about."""

    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self.choices_of = defaultdict(list)
        for index, choice in enumerate(assembly.choices):
            for option in choice.options:
                self.choices_of[option].append(index)

    def chances(self) -> Iterator[Chance]:
        for marker in self.assembly.markers("chance"):
            atom, probability = self._option(marker, 1), _number(marker, 2, "A probability", 1)
            if self.choices_of[atom]:
                yield Chance(atom, probability, self.assembly.condition(marker), marker.source)

    def rates(self) -> Iterator[Rate]:
        for marker in self.assembly.markers("rate", "persist"):
            moves = self._moves(marker) if marker.kind == "rate" else self._spread(marker)
            per_second, body = _number(marker, -1, "A rate"), self.assembly.condition(marker)
            for index, start, end, share in moves:
                if self.assembly.choices[index].upper > 1:
                    raise marker.statement.error(
                        "Only a choice of at most one option can persist. Give it the upper "
                        "bound 1, or drop its bounds so that each option persists alone."
                    )
                yield Rate(index, start, end, per_second * share, body, marker.source)

    def _moves(self, marker: Marker) -> list[tuple[int, int, int, float]]:
        start, end = (
            NOTHING if unquoted(marker.arguments[at]) == "none" else self._option(marker, at)
            for at in (1, 2)
        )
        if start == end or {start, end} & self.assembly.impossible:
            return []
        shared = [i for i in self.choices_of[start or end] if {start, end} <= {*self._outcomes(i)}]
        if not shared:
            first, second = map(unquoted, marker.arguments[1:3])
            raise marker.statement.error(
                f"{first} and {second} are not outcomes of one choice. Put options in one choice "
                "with the upper bound 1; `none` needs the lower bound 0."
            )
        return [(index, start, end, 1.0) for index in shared]

    def _spread(self, marker: Marker) -> Iterator[tuple[int, int, int, float]]:
        """`none` has no name to declare it by, so the way back from it comes with each option."""
        start = self._option(marker, 1)
        for index in self.choices_of[start]:
            others = [outcome for outcome in self._outcomes(index) if outcome != start]
            yield from ((index, start, end, 1 / len(others)) for end in others)
            if NOTHING in others:
                yield index, NOTHING, start, 1 / len(others)

    def _outcomes(self, index: int) -> tuple[int, ...]:
        choice = self.assembly.choices[index]
        return choice.options if choice.lower else (*choice.options, NOTHING)

    def _option(self, marker: Marker, position: int) -> int:
        atom = self.assembly.known(marker.arguments[position], marker)
        if not self.choices_of[atom] and atom not in self.assembly.impossible:
            name = unquoted(marker.arguments[position])
            raise marker.statement.error(
                f"&{marker.kind} is about an option of a choice, and no choice offers {name}. "
                f"Add one, such as {{ {name} }}.",
                name.partition("(")[0],
            )
        return atom


def _sensors(assembly: Assembly) -> tuple[Sensor, ...]:
    sensors: dict[str, Sensor] = {}
    for marker in assembly.markers("sensor"):
        name = unquoted(marker.arguments[1])
        sensor = Sensor(
            name,
            assembly.known(marker.arguments[2], marker),
            _number(marker, 3, "A false positive rate", 1),
            _number(marker, 4, "A false negative rate", 1),
            _number(marker, 5, "A correlation time") if len(marker.arguments) > 5 else 0.0,
            marker.source,
        )
        if assembly.condition(marker) != ALWAYS:
            raise marker.statement.error("A sensor's body can name only facts.")
        if sensors.setdefault(name, sensor) != sensor:
            raise marker.statement.error(
                f"The sensor {name} is already declared on line {sensors[name].source.line}. "
                "Give each column its own name.",
                name.partition("(")[0],
            )
    return tuple(sensors.values())


def _shown(assembly: Assembly) -> tuple[int, ...]:
    """Without any #show, every atom that is not stated as a fact."""
    instances = assembly.instances
    terms = list(_shown_terms(assembly))
    if not instances.shows and not terms:
        hidden = {unquoted(marker.arguments[0]) for marker in assembly.markers("fact")}
        hidden.update(name for name in assembly.atoms if name[0] in "&'")
        return tuple(atom for name, atom in assembly.atoms.items() if name not in hidden)
    by_signature = defaultdict(list)
    for name, atom in assembly.atoms.items():
        by_signature[signature(name)].append(atom)
    shown = []
    for wanted, statement in instances.shows:
        shown += by_signature.get(wanted, [])
        if wanted[0] and wanted not in by_signature:
            label, *known = (f"{name}/{arity}" for name, arity in (wanted, *by_signature))
            problem = f"There is no atom {label} to show.{did_you_mean(label, known)}"
            instances.warnings.append(str(statement.error(problem, wanted[0])))
    return tuple(dict.fromkeys(shown + terms))


def _shown_terms(assembly: Assembly) -> Iterator[int]:
    written = set(assembly.atoms)
    for marker in assembly.markers("show"):
        name, bodies = unquoted(marker.arguments[0]), assembly.bodies(marker)
        yield (atom := assembly.named(name))
        if name not in written:
            assembly.rules += [Rule(atom, body, marker.source) for body in bodies]
        elif not {(), (atom,)} & set(bodies):
            raise marker.statement.error(
                f"{name} is an atom, so it cannot be shown under another condition. "
                "Show a new term instead."
            )
