"""Training one level: choose rows and features, fit, and calibrate on held-out tracks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from intently.errors import InputError
from intently.learning.classifiers import (
    Examples,
    PluggedIn,
    fit_boosting,
    fit_plugged_in,
    fit_tree,
    most_useful,
)
from intently.learning.features import Feature, candidates, compute
from intently.learning.forest import Forest, softmax
from intently.learning.model import Level
from intently.learning.readings import Readings, mirrored, other_side
from intently.learning.storage import MAX_CLASSES, MAX_FEATURES

MOST_ROWS = 12_000
_FEATURES = 48  # Kept for each level; more where rows are few, and fitting is quick.
_CELLS = 150_000
SPACING_S = 0.2  # Rows closer than this are nearly copies.
_SELECTION_ROWS = 4_000
_HELD_OUT = 4  # One track in this many.
_STRETCH_S = 30.0  # With too few tracks, stretches of this length stand in for them.
_FACTORS = np.geomspace(0.25, 2.0, 31)


@dataclass(frozen=True, slots=True, eq=False)
class Lesson:
    """A level's labeled rows, followed by their mirror images where those make sense."""

    level: str
    classes: tuple[str, ...]
    features: list[Feature]
    examples: Examples
    subject: NDArray[np.int64]  # (examples,)
    time_s: NDArray[np.float64]  # (examples,)
    copies: int  # 2 with mirror images.

    def of(self, subjects: NDArray[np.bool_]) -> "Lesson":
        rows = subjects[self.subject]
        parts = {name: getattr(self, name)[rows] for name in ("examples", "subject", "time_s")}
        return replace(self, **parts)


def spaced_rows(readings: Readings, labels: pl.Series) -> NDArray[np.int64]:
    """Labeled rows, `SPACING_S` apart, and the first of each label however short it is."""
    begins = np.diff(labels.rle_id().to_numpy().astype(np.int64), prepend=-1) != 0
    return np.flatnonzero(labels.is_not_null().to_numpy() & (readings.ticks(SPACING_S) | begins))


def prepare_lesson(level: str, readings: Readings, labels: pl.Series) -> Lesson | None:
    """`labels` has one for each row, or null. With fewer than two values there is no lesson."""
    rows = np.sort(np.random.default_rng(0).permutation(spaced_rows(readings, labels))[:MOST_ROWS])
    values, versions = labels.gather(rows).to_list(), [readings]
    if len(set(values)) > MAX_CLASSES:
        raise InputError(f"The labels of {level} take more than {MAX_CLASSES} values. Merge some.")
    if len(set(values)) < 2 or not (features := candidates(readings)):
        return None
    if any(other_side(value) != value for value in set(values)) and (image := mirrored(readings)):
        versions.append(image)
        values += [other_side(value) for value in values]
    table = np.vstack([compute(features, version, rows) for version in versions])
    classes, label = np.unique(values, return_inverse=True)
    examples, rows = Examples(table, label, len(classes)), np.tile(rows, len(versions))
    place = (readings.subject[rows], readings.time_s[rows])
    return Lesson(level, tuple(classes.tolist()), features, examples, *place, len(versions))


def fit_level(lesson: Lesson, classifier: Any) -> Level:
    """`classifier` is "boosting", "tree" or an unfitted scikit-learn classifier."""
    random = np.random.default_rng(0)
    examples, held = lesson.examples, _held_out(lesson, random)
    if not held.any() or len(np.unique(examples.label[~held])) < 2:
        raise InputError(f"There are too few labels of {lesson.level} to learn from. Add some.")
    sample = random.permutation(np.flatnonzero(~held))[:_SELECTION_ROWS]
    chosen = most_useful(examples[sample], min(max(_FEATURES, _CELLS // len(held)), MAX_FEATURES))
    examples = replace(examples, features=np.ascontiguousarray(examples.features[:, chosen]))
    tree = fit_tree(examples[~held], examples[held])
    factor, accuracy = _calibrate(tree, examples[held])
    tree = tree.scaled(factor)
    scorer: Forest | PluggedIn = tree
    if classifier != "tree":
        fit: Callable[[Examples], Forest | PluggedIn]
        fit = fit_boosting if classifier == "boosting" else partial(fit_plugged_in, classifier)
        factor, accuracy = _calibrate(fit(examples[~held]), examples[held])
        scorer = fit(examples).scaled(factor)
    prior = np.bincount(examples.label, minlength=examples.classes) / len(examples.label)
    features = tuple(lesson.features[index] for index in chosen)
    rows = len(examples.label) // lesson.copies
    return Level(lesson.classes, prior, features, tree, scorer, rows, accuracy)


def _held_out(lesson: Lesson, random: np.random.Generator) -> NDArray[np.bool_]:
    """Whole tracks, dealt so that each class is on both sides where it can be."""
    track, label = lesson.subject, lesson.examples.label
    if len(np.unique(track)) < _HELD_OUT:
        track = (track << 32) + (lesson.time_s // _STRETCH_S).astype(np.int64)
    groups, group = np.unique(track, return_inverse=True)
    rarest = np.full(len(groups), len(label))
    np.minimum.at(rarest, group, np.bincount(label)[label])
    order = np.lexsort((random.random(len(groups)), rarest))
    return np.isin(group, order[1::_HELD_OUT])


def _calibrate(scorer: Forest | PluggedIn, held_out: Examples) -> tuple[float, float]:
    """The factor on the scores that makes the held-out labels likeliest, and the accuracy."""
    scores, truth = scorer.scores(held_out.features), held_out.label
    fits = [
        np.log(softmax(scores * factor)[np.arange(len(truth)), truth] + 1e-6).sum()
        for factor in _FACTORS
    ]
    return float(_FACTORS[np.argmax(fits)]), float(np.mean(scores.argmax(axis=1) == truth))
