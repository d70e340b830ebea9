"""Cross-validation, and the scores of its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from intently.learning.lessons import SPACING_S, Lesson
from intently.learning.model import Model, Prediction
from intently.learning.readings import Readings
from intently.learning.training import fit_level
from intently.progress import tracked

WINDOW_S = (-6.0, 6.0)  # Around the event, for accuracy against time.
_STEP_S = 2 * SPACING_S  # Each step holds the same number of a track's rows.
_BINS = 10
_RIGHT = col("truth") == col("predicted")


def predict_unseen(
    lesson: Lesson, readings: Readings, fold: NDArray[np.int64], classifier: Any
) -> tuple[Prediction, Prediction]:
    """The tree's and the classifier's predictions, each by a level not trained on the row's fold.

    `fold` has a number for each subject.
    """
    # By tree or classifier, then by probability or likelihood.
    found = np.empty((2, 2, len(readings), len(lesson.classes)))
    for each in tracked(np.unique(fold).tolist(), f"Cross-validating {lesson.level}"):
        taught = lesson[fold[lesson.track] != each]
        rows, tested = (fold == each)[readings.subject], readings.of(fold == each)
        if len(seen := np.unique(taught.examples.label)) == 1:  # The rest are all in this fold.
            found[:, 0, rows], found[:, 1, rows] = np.eye(len(lesson.classes))[seen], 1.0
            continue
        level = fit_level(taught, classifier)
        for into, version in zip(found, (level.tree_alone(), level), strict=True):
            prediction = version.predict(tested)
            into[:, rows] = prediction.probability, prediction.likelihood
    return Prediction(lesson.classes, *found[0]), Prediction(lesson.classes, *found[1])


@dataclass(frozen=True, eq=False)
class Scores:
    """How well each method tells each level, live, on rows that it was not trained on.

    `predictions` has a row for each level, method and scored frame: `recording`, `track_id`,
    `time_s`, `from_event_s`, `level`, `method`, `truth`, `predicted` and `confidence`.
    """

    predictions: pl.DataFrame
    model: Model  # Trained on everything; its trees are the ones drawn.
    split: str  # How the rows were divided, in words.
    simulated: bool

    @cached_property
    def overall(self) -> pl.DataFrame:
        return self._by([], rows=pl.len(), error=1 - _RIGHT.mean())

    @cached_property
    def errors(self) -> pl.DataFrame:
        """The share of wrong rows in each recording."""
        return self._by(["recording"], rows=pl.len(), error=1 - _RIGHT.mean())

    @cached_property
    def over_time(self) -> pl.DataFrame:
        """Accuracy by the time from the event, which is reaching the junction."""
        step_s = ((col("from_event_s") / _STEP_S + 0.5001).floor() * _STEP_S).round(3)
        table = self._by([step_s], rows=pl.len(), accuracy=_RIGHT.mean())
        return table.filter(col("from_event_s").is_between(*WINDOW_S))

    @cached_property
    def calibration(self) -> pl.DataFrame:
        """How often a method is right, by how sure it is. Only methods that say so are listed."""
        bin_ = (col("confidence") * _BINS).floor().clip(0, _BINS - 1).alias("bin")
        table = self._by(
            [bin_], rows=pl.len(), confidence=col("confidence").mean(), accuracy=_RIGHT.mean()
        )
        return table.drop_nulls("bin").drop("bin")

    @cached_property
    def calibration_errors(self) -> pl.DataFrame:
        gap = (col("confidence") - col("accuracy")).abs()
        by_method = self.calibration.group_by("level", "method", maintain_order=True)
        return by_method.agg(calibration_error=(gap * col("rows")).sum() / col("rows").sum())

    @cached_property
    def confusion(self) -> pl.DataFrame:
        return self._by(["truth", "predicted"], rows=pl.len())

    def _by(self, keys: Sequence[str | pl.Expr], **figures: pl.Expr) -> pl.DataFrame:
        table = self.predictions.group_by("level", "method", *keys).agg(**figures)
        return table.sort(table.columns[: 2 + len(keys)])
