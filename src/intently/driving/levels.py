"""The stack of rule books that is run on every row, from the bottom up.

Each book takes the readings that it names and the shown atoms of the books below it. One joint
book would multiply their states; a stack adds them, at the price that a higher book cannot revise a
lower one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from intently.driving import open_road, readings
from intently.driving.advice import advice_for
from intently.driving.books import Books, predicate_of
from intently.driving.code.readings import read_on_request
from intently.driving.seat import readings as seat
from intently.driving.seat import tracking
from intently.driving.seat.sight import has_sight
from intently.driving.situation import Columns, Situation
from intently.errors import InputError, did_you_mean
from intently.logic import Evidence, RuleBook


@dataclass(frozen=True, slots=True)
class Level:
    book: str
    read: Callable[[Situation], Columns] = lambda situation: {}
    explains: tuple[str, ...] | None = None  # Predicates; None for all that are shown.
    graded: str | None = None  # A one-of-k predicate to give probabilities for, and decide by them.
    applies: Callable[[Situation], bool] = lambda situation: True


LEVELS = (
    Level("phase", readings.read_phase, explains=("phase", "parked")),
    Level(
        "maneuver",
        readings.read_maneuver,
        explains=("maneuver", "ground"),
        graded="maneuver",
        applies=lambda situation: not open_road.has_no_map(situation),
    ),
    Level(
        "open_road",
        open_road.read_open_road,
        explains=("maneuver",),
        graded="maneuver",
        applies=open_road.has_no_map,
    ),
    Level("activity", readings.read_activity, explains=("activity",)),
    Level("tracking", tracking.read_subtasks, explains=("lane_change", "subtask")),
    Level(
        "foresight",
        tracking.read_foresight,
        applies=lambda situation: "lane_change" in situation.advice,
    ),
    Level("attention", seat.read_attention, explains=("attention",), applies=has_sight),
    Level("hierarchy", seat.read_hierarchy, explains=(), applies=has_sight),
    Level("belief", seat.read_belief, explains=seat.BELIEFS, applies=has_sight),
    Level("warnings", applies=lambda situation: situation.live and bool(situation.site.junctions)),
)


@dataclass(frozen=True, slots=True, eq=False)
class Conclusion:
    """What one book made of each row."""

    level: Level
    book: RuleBook
    holds: NDArray[np.bool_]  # (rows, book.atoms)
    alerts: Columns = field(default_factory=dict)  # By sensor, whether it read true.
    probability: Columns = field(default_factory=dict)  # By graded atom.

    def column(self, atom: str) -> NDArray[np.bool_]:
        return self.holds[:, self.book.atoms.index(atom)]


# Given a level's book, evidence and graded atoms: which atoms hold, and those atoms' probabilities.
Infer = Callable[[Level, RuleBook, Columns, list[str]], tuple[NDArray[np.bool_], NDArray]]


def levels_of(books: Books) -> tuple[Level, ...]:
    shipped = (_without(level, books.dropped(level.book)) for level in LEVELS)
    return (*shipped, *(Level(name) for name in books.added))


def _without(level: Level, dropped: set[str]) -> Level:
    """The level, telling the books above it that these atoms never hold."""

    def read(situation: Situation) -> Columns:
        return dict.fromkeys(dropped, np.zeros(len(situation.tracks), bool)) | level.read(situation)

    return replace(level, read=read) if dropped else level


def conclude(level: Level, book: RuleBook, situation: Situation, infer: Infer) -> Conclusion:
    """Run one book, and add what it shows to the situation's columns."""
    situation.columns |= level.read(situation)
    situation.columns |= read_on_request(book, situation)
    evidence = evidence_for(book, situation.columns) | advice_for(book, situation)
    graded = [atom for atom in book.shown if predicate_of(atom) == level.graded]
    holds, probability = infer(level, book, evidence, graded)
    if graded:  # The likeliest member need not be the one in the likeliest story.
        members = [book.atoms.index(atom) for atom in graded]
        likeliest = probability.argmax(1)[:, None] == np.arange(len(graded))
        holds[:, members] = likeliest & holds[:, members].any(1, keepdims=True)
    sensors = {sensor.name for sensor in book.program.sensors} & evidence.keys()
    alerts = {name: evidence[name] > 0.5 for name in sorted(sensors)}
    conclusion = Conclusion(
        level, book, holds, alerts, dict(zip(graded, probability.T, strict=True))
    )
    situation.columns |= {atom: conclusion.column(atom) for atom in book.shown}
    return conclusion


def evidence_for(book: RuleBook, columns: Columns) -> Columns:
    """The columns that the book names. Each of its inputs must be among them."""
    for atom in book.inputs:
        if atom not in columns:
            file = next((rule.source.file for rule in book.program.rules), "A rule book")
            remedy = (
                did_you_mean(atom, columns) or " See docs/driving-rules.md for those there are."
            )
            raise InputError(f"{file}: #external {atom} is not a reading or a conclusion.{remedy}")
    return {name: columns[name] for name in _accepted(book, tuple(columns))}


@lru_cache(256)  # A stream asks the same in every step.
def _accepted(book: RuleBook, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if book.accepts(name)]


def infer_batch(situation: Situation) -> Infer:
    """Inference over a whole recording, visit by visit."""

    def infer(
        level: Level, book: RuleBook, columns: Columns, graded: list[str]
    ) -> tuple[NDArray[np.bool_], NDArray]:
        evidence = Evidence(columns, situation.tracks.time_s, situation.visits.starts)
        probability = np.empty((len(situation.tracks), 0))
        if graded:
            believe = book.filter if situation.live else book.smooth
            probability = believe(evidence, graded).probability
        story = book.best_story(evidence, book.atoms, situation.live)
        if count := story.inconsistent.sum():
            note = (
                f"The readings of {count:,} rows fit no story of {level.book}, and were set aside."
            )
            situation.corrections += (note,)
        return story.holds, probability

    return infer
