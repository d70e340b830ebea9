"""The Tracking behaviors and the feature hierarchy, as a model's inputs.

They come from the shipped books, so a model reads the same whatever books are in force.
"""

import re

import numpy as np

from intently.driving.books import Books
from intently.driving.seat.readings import read_hierarchy
from intently.driving.seat.sight import TARGETS, has_sight, sight_of
from intently.driving.seat.tracking import read_tracking
from intently.driving.situation import Columns, Situation
from intently.logic import Evidence, RuleBook

_SHIPPED = Books()
_BEHAVIORS = ("following", "keeping_lane", "slowing", "lane_change(left)", "lane_change(right)")


def seat_inputs(situation: Situation) -> Columns:
    readings = read_tracking(situation)
    columns = _run(_SHIPPED["tracking"], readings, situation, _BEHAVIORS)
    if situation.site.lanes.ids:
        columns["drift_leftward_mps"] = readings["drift_leftward_mps"]
    if has_sight(situation):
        columns |= _hierarchy(situation)
    return {re.sub(r"\W+", "_", name).strip("_"): values for name, values in columns.items()}


def _hierarchy(situation: Situation) -> Columns:
    """Of the raw gaze, since the look that persists is inferred with the model's advice."""
    target = sight_of(situation).target
    looks = {f"fixation({name})": target == at for at, name in enumerate(TARGETS)}
    columns = _run(_SHIPPED["hierarchy"], read_hierarchy(situation) | looks, situation)
    return {
        name: np.where(target < 0, np.nan, holds) if name.startswith("looks_at(") else holds
        for name, holds in columns.items()
    }


def _run(
    book: RuleBook, readings: Columns, situation: Situation, atoms: tuple[str, ...] | None = None
) -> Columns:
    inputs = {name: readings[name] for name in book.inputs if name in readings}
    evidence = Evidence(inputs, situation.tracks.time_s, situation.visits.starts)
    story = book.best_story(evidence, atoms, live=True)
    return {atom: story[atom] for atom in story.atoms}
