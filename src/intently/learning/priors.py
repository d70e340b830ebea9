"""What a model knew before it read a row, which is taken out of its answer to make evidence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intently.learning.readings import Readings

_RARE = 0.01  # Probabilities this small are too rough to be divided by one another.
_FEWEST_TRACKS = 5


def cases_of(given: tuple[str, ...], readings: Readings, rows: NDArray[np.int64]) -> NDArray:
    """A number for each combination of the flags `given`."""
    flags = ((readings.columns[name][rows] > 0.5) << bit for bit, name in enumerate(given))
    return sum(flags, np.zeros(len(rows), np.int64))


@dataclass(frozen=True, slots=True, eq=False)
class Prior:
    """The classes' shares in training, for each case that the rules tell apart for themselves.

    The rules know which maneuvers a lane permits. Dividing by the shares among such lanes keeps
    that from counting twice, and leaves the model silent in a kind of lane that it never saw.
    """

    given: tuple[str, ...]  # Readings that are flags.
    shares: NDArray[np.float64]  # (2 ** flags, classes); zeros for a case seen too seldom

    def likelihood(self, probability: NDArray[np.float64], case: NDArray) -> NDArray[np.float64]:
        ratio = (probability + _RARE) / (self.shares[case] + _RARE)
        return np.where(self.shares.sum(axis=1)[case, None] > 0, ratio, 1.0)


def count_prior(
    given: tuple[str, ...], case: NDArray, label: NDArray, track: NDArray, classes: int
) -> Prior:
    shares = np.zeros((2 ** len(given), classes))
    for each in np.unique(case):
        rows = case == each
        if not given or len(np.unique(track[rows])) >= _FEWEST_TRACKS:
            shares[each] = np.bincount(label[rows], minlength=classes) / rows.sum()
    return Prior(given, shares)
