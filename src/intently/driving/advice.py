"""How a model's advice on the levels that change from frame to frame enters their rule books."""

import numpy as np

from intently.driving.situation import Columns, Situation
from intently.logic import RuleBook

NO_CLASS = "none"  # The class of rows in which none of a level's atoms holds.
_OPINION_S = 0.5  # A model that keeps saying the same thing is heard once in this long.


def advice_for(book: RuleBook, situation: Situation) -> Columns:
    """Evidence on the atoms `level(class)` that the book concludes, such as `activity(waiting)`.

    A level's atoms exclude one another, so odds on each against none make up its distribution.
    The maneuver persists, and is weighed by its own books' readings instead.
    """
    columns: Columns = {}
    for level, likelihoods in situation.advice.items():
        for name, likelihood in likelihoods.items() if level != "maneuver" else ():
            if (atom := f"{level}({name})") in book.shown and atom not in book.inputs:
                power = np.minimum(situation.elapsed_s / _OPINION_S, 1)
                odds = (likelihood / likelihoods.get(NO_CLASS, 1.0)) ** power
                columns[atom] = odds / (1 + odds)
    return columns
