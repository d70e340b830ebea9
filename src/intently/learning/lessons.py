"""Choosing the rows that a level is learned from, and computing their features."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from intently.errors import InputError
from intently.learning.classifiers import Examples
from intently.learning.features import Feature, candidates, compute
from intently.learning.priors import cases_of
from intently.learning.readings import Readings, mirrored, other_side
from intently.learning.storage import MAX_CLASSES

MOST_ROWS = 12_000
SPACING_S = 0.2  # Rows closer than this are nearly copies.


@dataclass(frozen=True, slots=True, eq=False)
class Topic:
    """A level to be learned. Tables and arrays have a row for each row of the readings."""

    level: str
    labels: pl.Series  # Null where there is none.
    eventful: NDArray[np.bool_] | None = None  # The rows that lead up to a labeled event.
    belief: pl.DataFrame | None = None  # The rules' own, live, by class; null if they have none.
    given: tuple[str, ...] = ()  # Flags among the readings, from which the rules take their prior.


@dataclass(frozen=True, slots=True, eq=False)
class Lesson:
    """A level's labeled rows, followed by their mirror images where those make sense."""

    level: str
    classes: tuple[str, ...]
    features: list[Feature]
    given: tuple[str, ...]
    copies: int  # 2 with mirror images.
    examples: Examples
    track: NDArray[np.int64]  # (examples,)
    time_s: NDArray[np.float64]  # (examples,)
    place: NDArray[np.int64]  # (examples,): where its track came from, such as a junction's arm
    case: NDArray[np.int64]  # (examples,): the combination of the flags `given`
    belief: NDArray[np.float64]  # (examples, classes); NaN where the rules have none

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Lesson":
        by_row = ("examples", "track", "time_s", "place", "case", "belief")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})


def spaced_rows(readings: Readings, labels: pl.Series) -> NDArray[np.int64]:
    """Labeled rows, `SPACING_S` apart, and one of each label too short to hold any of those."""
    run, ticks = labels.rle_id().to_numpy().astype(np.int64), readings.ticks(SPACING_S)
    missed = (np.diff(run, prepend=-1) != 0) & (np.bincount(run, ticks)[run] == 0)
    return np.flatnonzero(labels.is_not_null().to_numpy() & (ticks | missed))


def prepare_lesson(topic: Topic, readings: Readings, place: NDArray[np.int64]) -> Lesson | None:
    """`place` has a number for each track. With fewer than two labels there is no lesson."""
    rows = _chosen_rows(topic, readings)
    values, versions = topic.labels.gather(rows).to_list(), [readings]
    if len(set(values)) > MAX_CLASSES:
        raise InputError(f"The labels of {topic.level} take over {MAX_CLASSES} values. Merge some.")
    if len(set(values)) < 2 or not (features := candidates(readings)):
        return None
    sided = any(other_side(value) != value for value in set(values))
    if sided and topic.belief is None and (image := mirrored(readings)):
        versions.append(image)
        values += [other_side(value) for value in values]
    table = np.vstack([compute(features, version, rows) for version in versions])
    classes, label = np.unique(values, return_inverse=True)
    rows = np.tile(rows, len(versions))
    belief = np.full((len(rows), len(classes)), np.nan)
    return Lesson(
        level=topic.level,
        classes=tuple(classes.tolist()),
        features=features,
        given=topic.given,
        copies=len(versions),
        examples=Examples(table, label, len(classes)),
        track=readings.subject[rows],
        time_s=readings.time_s[rows],
        place=place[readings.subject[rows]],
        case=cases_of(topic.given, readings, rows),
        belief=belief if topic.belief is None else topic.belief[rows, classes.tolist()].to_numpy(),
    )


def _chosen_rows(topic: Topic, readings: Readings) -> NDArray[np.int64]:
    """Half lead up to events. With more of those, a model foresees a turn in each queue."""
    rows = np.random.default_rng(0).permutation(spaced_rows(readings, topic.labels))
    if topic.eventful is not None and (eventful := topic.eventful[rows]).any():
        rows = rows[eventful | (np.cumsum(~eventful) <= eventful.sum())]
        rows = np.random.default_rng(0).permutation(rows)
    return np.sort(rows[:MOST_ROWS])
