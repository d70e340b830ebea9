"""Training one level: choose rows and features, fit, and calibrate on held-out tracks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from intently.errors import InputError
from intently.learning.calibration import calibrate, earned_trust
from intently.learning.classifiers import (
    Examples,
    PluggedIn,
    fit_boosting,
    fit_plugged_in,
    fit_tree,
    most_useful,
)
from intently.learning.features import Feature, candidates, compute
from intently.learning.forest import Forest
from intently.learning.model import Level, over_prior
from intently.learning.readings import Readings, mirrored, other_side
from intently.learning.storage import MAX_CLASSES, MAX_FEATURES

MOST_ROWS = 12_000
_FEATURES = 48  # Kept for each level; more where rows are few, and fitting is quick.
_CELLS = 150_000
SPACING_S = 0.2  # Rows closer than this are nearly copies.
_SELECTION_ROWS = 4_000
_HELD_OUT = 4  # One place or track in this many.
_STRETCH_S = 30.0  # With too few tracks, stretches of this length stand in for them.


@dataclass(frozen=True, slots=True, eq=False)
class Lesson:
    """A level's labeled rows, followed by their mirror images where those make sense."""

    level: str
    classes: tuple[str, ...]
    features: list[Feature]
    examples: Examples
    subject: NDArray[np.int64]  # (examples,)
    time_s: NDArray[np.float64]  # (examples,)
    place: NDArray[np.int64]  # (examples,): where its subject came from, such as a junction's arm
    belief: NDArray[np.float64]  # (examples, classes): the rules' own, live; NaN if they have none
    copies: int  # 2 with mirror images.

    def of(self, subjects: NDArray[np.bool_]) -> "Lesson":
        rows = subjects[self.subject]
        by_row = ("examples", "subject", "time_s", "place", "belief")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})


def spaced_rows(readings: Readings, labels: pl.Series) -> NDArray[np.int64]:
    """Labeled rows, `SPACING_S` apart, and one of each label too short to hold any of those."""
    run, ticks = labels.rle_id().to_numpy().astype(np.int64), readings.ticks(SPACING_S)
    missed = (np.diff(run, prepend=-1) != 0) & (np.bincount(run, ticks)[run] == 0)
    return np.flatnonzero(labels.is_not_null().to_numpy() & (ticks | missed))


def prepare_lesson(
    level: str,
    readings: Readings,
    labels: pl.Series,
    place: NDArray[np.int64],
    belief: pl.DataFrame | None,
) -> Lesson | None:
    """With fewer than two different labels there is no lesson.

    `labels` has one for each row, or null, and `place` a number for each subject. `belief` has the
    rules' probability for each row, in a column for each class, null where they have none.
    """
    rows = np.sort(np.random.default_rng(0).permutation(spaced_rows(readings, labels))[:MOST_ROWS])
    values, versions = labels.gather(rows).to_list(), [readings]
    if len(set(values)) > MAX_CLASSES:
        raise InputError(f"The labels of {level} take more than {MAX_CLASSES} values. Merge some.")
    if len(set(values)) < 2 or not (features := candidates(readings)):
        return None
    believed = belief is not None and belief[rows].to_series().is_not_null().any()
    sided = any(other_side(value) != value for value in set(values))
    if sided and not believed and (image := mirrored(readings)):
        versions.append(image)
        values += [other_side(value) for value in values]
    table = np.vstack([compute(features, version, rows) for version in versions])
    classes, label = np.unique(values, return_inverse=True)
    rows = np.tile(rows, len(versions))
    unknown = np.full((len(rows), len(classes)), np.nan)
    return Lesson(
        level=level,
        classes=tuple(classes.tolist()),
        features=features,
        examples=Examples(table, label, len(classes)),
        subject=readings.subject[rows],
        time_s=readings.time_s[rows],
        place=place[readings.subject[rows]],
        belief=belief[rows, classes.tolist()].to_numpy()
        if belief is not None and believed
        else unknown,
        copies=len(versions),
    )


def fit_level(lesson: Lesson, classifier: Any) -> Level:
    """`classifier` is "boosting", "tree" or an unfitted scikit-learn classifier."""
    random = np.random.default_rng(0)
    examples, held = lesson.examples, _held_out(lesson, random)
    if not held.any() or len(np.unique(examples.label[~held])) < 2:
        raise InputError(f"There are too few labels of {lesson.level} to learn from. Add some.")
    sample = random.permutation(np.flatnonzero(~held))[:_SELECTION_ROWS]
    chosen = most_useful(examples[sample], min(max(_FEATURES, _CELLS // len(held)), MAX_FEATURES))
    examples = replace(examples, features=np.ascontiguousarray(examples.features[:, chosen]))
    fitting, testing = examples[~held], examples[held]
    tree = fit_tree(fitting, testing)
    factor, probability = calibrate(tree.scores(testing.features), testing.label)
    tree = tree.scaled(factor)
    scorer: Forest | PluggedIn = tree
    if classifier != "tree":
        fit: Callable[[Examples], Forest | PluggedIn]
        fit = fit_boosting if classifier == "boosting" else partial(fit_plugged_in, classifier)
        factor, probability = calibrate(fit(fitting).scores(testing.features), testing.label)
        scorer = fit(examples).scaled(factor)
    likelihood = over_prior(probability, fitting.shares())
    return Level(
        classes=lesson.classes,
        prior=examples.shares(),
        features=tuple(lesson.features[index] for index in chosen),
        tree=tree,
        scorer=scorer,
        rows=len(held) // lesson.copies,
        accuracy=float(np.mean(probability.argmax(axis=1) == testing.label)),
        trust=earned_trust(likelihood, lesson.belief[held], testing.label, lesson.subject[held]),
    )


def _held_out(lesson: Lesson, random: np.random.Generator) -> NDArray[np.bool_]:
    """Whole places, or else whole tracks, dealt so as to put each class on both sides."""
    label = lesson.examples.label
    stretch = (lesson.subject << 32) + (lesson.time_s // _STRETCH_S).astype(np.int64)
    for unit in (lesson.place, lesson.subject, stretch):
        _, group, sizes = np.unique(unit, return_inverse=True, return_counts=True)
        rarest = np.full(len(sizes), len(label))
        np.minimum.at(rarest, group, np.bincount(label)[label])
        held = np.isin(group, np.lexsort((random.random(len(sizes)), rarest))[1::_HELD_OUT])
        if 0.15 < held.mean() < 0.45:
            break
    return held
