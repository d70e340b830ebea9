"""Where learned models meet the driving rules."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from intently.driving.advice import NO_CLASS, takes_belief
from intently.driving.books import Books, predicate_of
from intently.driving.code.law import Country, law_of
from intently.driving.features import model_inputs
from intently.driving.levels import Infer, conclude, levels_of
from intently.driving.observation import observe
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

_CLASSES = {"maneuver": MANEUVERS, "lane_change": ("left", "right", NO_CLASS)}


def load_model(model: ModelSource) -> Model:
    """Read a model that `train` wrote. The file is data; reading it runs no code."""
    model = model if isinstance(model, Model) else storage.load_model(Path(model))
    for name, level in model.levels.items():
        for value in level.classes:
            check_label(name, value)
    return model


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    storage.save_model(model, Path(path))


@dataclass(frozen=True, slots=True, eq=False)
class Setting:
    """The rule books and the law under which recordings are read."""

    books: Books = field(default_factory=Books)
    drive_on: str | None = None
    country: Country | None = None

    def live_situation(self, scene: Scene) -> Situation:
        law = law_of(self.books, scene, self.country, self.drive_on)
        return observe(scene, True, law.drive_on)[0]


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
    """Predictions as evidence."""
    return {
        level: it.by_class(it.probability if takes_belief(level, situation) else it.likelihood)
        for level, it in predictions.items()
    }


def check_label(level: str, value: str) -> None:
    """Names must fit in a model file, and a level that our books read must have their classes."""
    for name in (level, value):
        if not storage.NAME.fullmatch(name):
            raise InputError(f"The label {name[:40]!r} is no name. Use 1 to 100 letters or digits.")
    if value not in (known := _CLASSES.get(level, (value,))):
        raise InputError(
            f"The label {value!r} is not a {level}.{did_you_mean(value, known)} "
            f"Use {', '.join(known)}, or give the level another name."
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
