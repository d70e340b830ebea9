"""Training one level: choose features, fit, and calibrate on held-out tracks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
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
from intently.learning.forest import Forest
from intently.learning.lessons import Lesson
from intently.learning.model import Level
from intently.learning.priors import Prior, count_prior
from intently.learning.storage import MAX_FEATURES

_FEATURES = 48  # Kept for each level; more where rows are few, and fitting is quick.
_CELLS = 150_000
_SELECTION_ROWS = 4_000
_SOLVED, _MANY_ROWS = 0.99, 2_000  # A tree this often right on so many needs no boosting.
_HELD_OUT = 4  # One place or track in this many.
_STRETCH_S = 30.0  # With too few tracks, stretches of this length stand in for them.


def fit_level(lesson: Lesson, classifier: Any) -> Level:
    """`classifier` is "boosting", "tree" or an unfitted scikit-learn classifier."""
    held = _held_out(lesson)
    lesson = _with_useful_features(lesson, ~held)
    fitting, testing = lesson[~held], lesson[held]
    features, label = testing.examples.features, testing.examples.label
    tree = fit_tree(fitting.examples, testing.examples)
    factor, probability = calibrate(tree.scores(features), label)
    tree = tree.scaled(factor)
    scorer: Forest | PluggedIn = tree
    solved = np.mean(probability.argmax(axis=1) == label) > _SOLVED and len(label) > _MANY_ROWS
    if classifier != "tree" and not (classifier == "boosting" and solved):
        fit: Callable[[Examples], Forest | PluggedIn]
        fit = fit_boosting if classifier == "boosting" else partial(fit_plugged_in, classifier)
        factor, probability = calibrate(fit(fitting.examples).scores(features), label)
        scorer = fit(lesson.examples).scaled(factor)
    likelihood = _prior(fitting).likelihood(probability, testing.case)
    return Level(
        classes=lesson.classes,
        prior=_prior(lesson),
        features=tuple(lesson.features),
        tree=tree,
        scorer=scorer,
        rows=len(held) // lesson.copies,
        accuracy=float(np.mean(probability.argmax(axis=1) == label)),
        trust=earned_trust(likelihood, testing.belief, label, testing.track),
    )


def _prior(lesson: Lesson) -> Prior:
    label, classes = lesson.examples.label, len(lesson.classes)
    return count_prior(lesson.given, lesson.case, label, lesson.track, classes)


def _with_useful_features(lesson: Lesson, fitting: NDArray[np.bool_]) -> Lesson:
    sample = np.random.default_rng(0).permutation(np.flatnonzero(fitting))[:_SELECTION_ROWS]
    count = min(max(_FEATURES, _CELLS // len(fitting)), MAX_FEATURES)
    chosen = most_useful(lesson.examples[sample], count)
    table = np.ascontiguousarray(lesson.examples.features[:, chosen])
    features = [lesson.features[index] for index in chosen]
    return replace(lesson, features=features, examples=replace(lesson.examples, features=table))


def _held_out(lesson: Lesson) -> NDArray[np.bool_]:
    """Whole places, or else whole tracks, dealt so as to put each class on both sides."""
    label, random = lesson.examples.label, np.random.default_rng(0)
    stretch = (lesson.track << 32) + (lesson.time_s // _STRETCH_S).astype(np.int64)
    for unit in (lesson.place, lesson.track, stretch):
        groups, group = np.unique(unit, return_inverse=True)
        rarest = np.full(len(groups), len(label))
        np.minimum.at(rarest, group, np.bincount(label)[label])
        held = np.isin(group, np.lexsort((random.random(len(groups)), rarest))[1::_HELD_OUT])
        usable = held.any() and len(np.unique(label[~held])) > 1
        if usable and (0.15 < held.mean() < 0.45 or unit is stretch):
            return held
    raise InputError(f"There are too few labels of {lesson.level} to learn from. Add some.")
