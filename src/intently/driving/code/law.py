"""The jurisdiction: a rule book of facts, such as `drive_on(left)` and `law(turn_on_red)`."""

import os
from dataclasses import dataclass
from pathlib import Path

from intently.driving.books import SHIPPED, Books, argument_of, predicate_of
from intently.errors import InputError, did_you_mean
from intently.logic import Evidence, RuleBook, load_rules
from intently.logic.parse import unquoted
from intently.scene import Scene

Country = str | os.PathLike[str]  # A preset's name, or a rule book like one.

_ALIASES = {"gb": "uk", "germany": "de", "usa": "us", "china": "cn"}


@dataclass(frozen=True, slots=True)
class Law:
    drive_on: str | None
    name: str | None = None  # None if the jurisdiction is unknown.
    facts: frozenset[str] = frozenset()


def load_country(country: Country, books: Books) -> RuleBook:
    if (path := Path(country)).suffix == ".lp":
        return load_rules(path)
    presets = sorted(preset.stem for preset in (SHIPPED / "countries").glob("*.lp"))
    name = _ALIASES.get(str(country).lower(), str(country).lower())
    if name not in presets:
        raise InputError(
            f"There is no preset for the country {str(country)!r}.{did_you_mean(name, presets)} "
            f"Give one of {', '.join(presets)}, or a rule book (.lp) like theirs."
        )
    return books[name]


def law_of(books: Books, scene: Scene, country: Country | None, drive_on: str | None) -> Law:
    """The law of `country`, or else the one that the recording or its map implies."""
    lane_map = scene.lane_map
    mapped = lane_map.drive_on if lane_map else None
    implied = country or scene.country or (lane_map and lane_map.country)
    if not implied:
        return Law(drive_on)
    book = load_country(implied, books)
    holds = book.best_story(Evidence.of_one({})).holds[0]
    facts = frozenset(atom for atom, true in zip(book.shown, holds, strict=True) if true)
    stated = {predicate_of(fact): unquoted(argument_of(fact)) for fact in facts}
    name, side = stated.get("country", Path(implied).stem), stated.get("drive_on")
    if side not in (None, "left", "right"):
        raise InputError(f"{implied}: traffic drives on the left or the right, not {side!r}.")
    if country and side and mapped and side != mapped and not drive_on:
        raise InputError(
            f"Traffic in {name} drives on the {side}, but on the map of {scene.name} it drives on "
            f"the {mapped}. Check --country, or say which side holds with --drive-on."
        )
    return Law(drive_on or mapped or side, name, facts)
