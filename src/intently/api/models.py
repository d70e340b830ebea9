"""Where learned models meet the driving rules."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from intently.driving.books import Books, predicate_of
from intently.driving.code.law import law_of
from intently.driving.features import model_inputs
from intently.driving.levels import Infer, conclude, levels_of
from intently.driving.observation import observe
from intently.driving.open_road import has_no_map
from intently.driving.results import Findings
from intently.driving.situation import Columns, Situation
from intently.driving.tables import intentions
from intently.errors import InputError, did_you_mean
from intently.learning import storage
from intently.learning.cabin import cabin_readings
from intently.learning.model import Model, Prediction
from intently.learning.readings import Readings
from intently.scene import MANEUVERS, Scene

ModelSource = Model | str | os.PathLike[str]


def load_model(model: ModelSource) -> Model:
    """Read a model that `train` wrote. The file is data; reading it runs no code."""
    return model if isinstance(model, Model) else storage.load_model(Path(model))


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    storage.save_model(model, Path(path))


def live_situation(scene: Scene, books: Books, drive_on: str | None) -> Situation:
    return observe(scene, True, law_of(books, scene, None, drive_on).drive_on)[0]


def run_rules(
    situation: Situation, books: Books, infer: Infer, levels: Collection[str]
) -> pl.DataFrame:
    """Run the stack of books only as high as these levels need.

    The table has the maneuver's probabilities, and a column for each level that a book concludes.
    """
    stack = [(it, books[it.book]) for it in levels_of(books) if it.applies(situation)]
    tells = [{predicate_of(atom) for atom in book.shown}.intersection(levels) for _, book in stack]
    height = max((at + 1 for at, told in enumerate(tells) if told), default=0)
    conclusions = [conclude(level, book, situation, infer) for level, book in stack[:height]]
    table = pl.DataFrame(intentions(conclusions, len(situation.tracks)), nan_to_null=True)
    told = set[str]().union(*tells)
    return table.select(name for name in table.columns if name in told or name.startswith("p_"))


def readings_of(situation: Situation) -> Readings:
    tracks = situation.tracks
    columns = cabin_readings(situation.scene) | model_inputs(situation)
    return Readings(columns, tracks.time_s, tracks.starts)


def advice_from(predictions: Mapping[str, Prediction], situation: Situation) -> dict[str, Columns]:
    """Predictions as evidence. With no map the rules have no prior, so the model keeps its own."""
    advice = {}
    for level, prediction in predictions.items():
        keeps_prior = level == "maneuver" and has_no_map(situation)
        advice[level] = prediction.by_class(
            prediction.probability if keeps_prior else prediction.likelihood
        )
    if strange := sorted(advice.get("maneuver", {}).keys() - set(MANEUVERS)):
        raise InputError(strange_maneuver(strange[0]))
    return advice


def strange_maneuver(value: str) -> str:
    return (
        f"The label {value!r} is not a maneuver.{did_you_mean(value, MANEUVERS)} "
        f"Use {', '.join(MANEUVERS)}, or give the level another name."
    )


@dataclass(eq=False)
class ModelAdviser:
    """Advises the rule books on one recording at a time."""

    model: Model
    _predictions: dict[str, Prediction] = field(default_factory=dict)

    def __call__(self, situation: Situation) -> dict[str, Columns]:
        readings = readings_of(situation)
        self.model.require(readings, situation.scene.name)
        self._predictions = self.model.predict(readings)
        return advice_from(self._predictions, situation)

    def complete(self, findings: Findings) -> Findings:
        """Give a column of its own to each level that no rule book concludes."""
        frames = findings.frames
        own = {name: it.labels() for name, it in self._predictions.items() if name not in frames}
        return replace(findings, frames=frames.with_columns(**own))
