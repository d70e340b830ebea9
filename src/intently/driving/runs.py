"""Consecutive rows that belong together, such as a track or one of its visits to a junction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Runs:
    starts: Rows  # (runs + 1,); run i owns rows starts[i]:starts[i + 1], at least one

    @staticmethod
    def opened_by(opens: Mask) -> "Runs":
        return Runs(np.append(np.flatnonzero(opens), len(opens)))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def first(self) -> Rows:
        return self.starts[:-1]

    @property
    def last(self) -> Rows:
        return self.starts[1:] - 1

    @cached_property
    def of_row(self) -> Rows:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def row(self) -> Rows:
        return np.arange(self.starts[-1])

    def first_where(self, holds: Mask) -> Rows:
        """Each run's first row in which `holds`, or -1."""
        rows = np.append(np.flatnonzero(holds), self.starts[-1])
        found = rows[np.searchsorted(rows, self.first)]
        return np.where(found <= self.last, found, -1)

    def last_where(self, holds: Mask, until: Rows | None = None) -> Rows:
        """Each run's last row in which `holds`, up to and including its row `until`, or -1."""
        rows = np.append(-1, np.flatnonzero(holds))
        found = rows[np.searchsorted(rows, self.last if until is None else until, side="right") - 1]
        return np.where(found >= self.first, found, -1)


def pick(values: NDArray, rows: Rows) -> NDArray[np.float64]:
    """The values at `rows`, with NaN for the row -1."""
    return np.where(rows >= 0, values[rows], np.nan)
