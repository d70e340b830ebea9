"""A ground program as plain lists and numbers, for pipes and for the cache."""

from dataclasses import astuple, fields
from typing import Any

from intently.logic.program import (
    Chance,
    Choice,
    Program,
    Rate,
    Rule,
    Sensor,
    Source,
    Timer,
    Weight,
)

_STATEMENTS = {
    "rules": Rule,
    "choices": Choice,
    "chances": Chance,
    "rates": Rate,
    "weights": Weight,
    "sensors": Sensor,
    "timers": Timer,
}
_MAPPINGS = ("names", "previous", "phrases")


def dump_program(program: Program) -> dict[str, Any]:
    """Data for `json.dumps`. Each source is stored once."""
    sources: dict[Source, int] = {}

    def plain(value: Any) -> Any:
        return sources.setdefault(value, len(sources)) if isinstance(value, Source) else value

    data = {field.name: getattr(program, field.name) for field in fields(Program)}
    data |= {name: list(data[name].items()) for name in _MAPPINGS}
    for name, kind in _STATEMENTS.items():
        columns = [field.name for field in fields(kind)]
        data[name] = [[plain(getattr(item, column)) for column in columns] for item in data[name]]
    return data | {"sources": [astuple(source) for source in sources]}


def load_program(data: dict[str, Any]) -> Program:
    sources = [Source(*row) for row in data["sources"]]
    values = {field.name: _frozen(data[field.name]) for field in fields(Program)}
    values |= {name: dict(data[name]) for name in _MAPPINGS}
    for name, kind in _STATEMENTS.items():
        at = [field.name for field in fields(kind)].index("source")
        values[name] = tuple(
            kind(*map(_frozen, [*row[:at], sources[row[at]], *row[at + 1 :]])) for row in data[name]
        )
    return Program(**values)


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
