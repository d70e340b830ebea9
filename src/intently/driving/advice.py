"""How a model's advice enters the rule books."""

from collections.abc import Iterable

import numpy as np

from intently.driving.situation import Columns, Situation
from intently.logic import RuleBook

NO_CLASS = "none"  # The class of rows in which none of a level's atoms holds.
_OPINION_S = 0.25  # A model that keeps saying the same thing is heard once in this long.
_UNTAUGHT_SHARE = 1e-3  # For a class that a model was never shown.
_READ_BY_OWN_BOOKS = ("maneuver", "lane_change")


def takes_belief(level: str, situation: Situation) -> bool:
    """Whether the rules have no prior for this level, so that a model keeps its own."""
    return level == "lane_change" or (level == "maneuver" and not situation.site.lanes.ids)


def belief_for(group: str, members: Iterable[str], belief: Columns) -> Columns:
    """A model's probabilities, as the distribution of a one-of-k group."""
    untaught = np.full(len(next(iter(belief.values()))), _UNTAUGHT_SHARE)
    return {f"{group}={name}": belief.get(name, untaught) for name in members}


def advice_for(book: RuleBook, situation: Situation) -> Columns:
    """Evidence on the atoms `level(class)` that the book concludes, such as `activity(waiting)`.

    A level's atoms exclude one another, so odds on each against none make up its distribution.
    """
    columns: Columns = {}
    for level, likelihoods in situation.advice.items():
        for name, likelihood in likelihoods.items() if level not in _READ_BY_OWN_BOOKS else ():
            if (atom := f"{level}({name})") in book.shown and atom not in book.inputs:
                power = np.minimum(situation.elapsed_s / _OPINION_S, 1)
                odds = (likelihood / likelihoods.get(NO_CLASS, 1.0)) ** power
                columns[atom] = odds / (1 + odds)
    return columns
