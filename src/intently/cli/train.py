"""The `train` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option, echo

import intently
from intently.cli import options


class Classifier(StrEnum):
    BOOSTING = "boosting"
    TREE = "tree"


Labels = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of labels. By default the data set's, or else our own."),
]
Levels = Annotated[
    list[str] | None, Option("--level", metavar="NAME", help="Only this level, such as maneuver.")
]
Predictor = Annotated[
    Classifier, Option(help="What predicts: gradient boosting, or the pruned tree.")
]


def train(
    recordings: options.Recordings,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    map: options.Map = None,
    lights: options.Lights = None,
    bindings: options.Bindings = None,
    signs: options.Signs = None,
    origin: options.Origin = None,
    rules: options.Rules = None,
    drive_on: options.DriveOn = None,
    labels: Labels = None,
    levels: Levels = None,
    classifier: Predictor = Classifier.BOOSTING,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each level's tree as a rule book.")
    ] = None,
) -> None:
    """Learn to anticipate intentions, for analyze --model."""
    model = intently.train(
        recordings,
        map=map,
        lights=lights,
        bindings=bindings,
        signs=signs,
        origin=origin,
        rules=rules or (),
        drive_on=drive_on and drive_on.value,
        labels=labels,
        levels=levels or (),
        classifier=classifier.value,
        out=out,
    )
    echo(model.summary())
    echo(f"Model: {out}")
    for path in intently.export_rules(model, export) if export else ():
        echo(f"Rules: {path}")
