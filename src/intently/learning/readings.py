"""The table that models read: named numbers for each row, none of which knows a later row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

REFRESH_S = 0.1  # A prediction is renewed this often, however fast the rows come.
_SIDE = re.compile(r"(?<![a-z])(left|right)(?![a-z])")


@dataclass(frozen=True, eq=False)
class Readings:
    columns: Mapping[str, NDArray]  # Each (rows,); NaN is unobserved.
    time_s: NDArray[np.float64]  # (rows,), increasing within a subject
    starts: NDArray[np.int64]  # (subjects + 1,); subject i owns rows starts[i]:starts[i + 1]

    def __len__(self) -> int:
        return len(self.time_s)

    @cached_property
    def subject(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def of(self, subjects: NDArray[np.bool_]) -> "Readings":
        rows = np.flatnonzero(subjects[self.subject])
        columns = {name: values[rows] for name, values in self.columns.items()}
        starts = np.append(0, np.cumsum(np.diff(self.starts)[subjects]))
        return Readings(columns, self.time_s[rows], starts)

    def ticks(self, period_s: float) -> NDArray[np.bool_]:
        """Each subject's first row in every period."""
        period = np.floor(self.time_s / period_s + 1e-6)
        return (np.diff(period, prepend=np.nan) != 0) | (np.diff(self.subject, prepend=-1) != 0)

    def refreshes(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The rows at which a model is consulted, and each row's latest among them."""
        ticks = self.ticks(REFRESH_S)
        return np.flatnonzero(ticks), np.cumsum(ticks) - 1


def joined(parts: Sequence[Readings]) -> Readings:
    """One table of all the subjects. A reading that a part lacks is unobserved there."""
    names = dict.fromkeys(name for part in parts for name in part.columns)
    counts = np.concatenate([np.diff(part.starts) for part in parts])
    return Readings(
        {
            name: np.concatenate([p.columns.get(name, np.full(len(p), np.nan)) for p in parts])
            for name in names
        },
        np.concatenate([part.time_s for part in parts]),
        np.concatenate([[0], np.cumsum(counts)]),
    )


def other_side(name: str) -> str:
    return _SIDE.sub(lambda side: "right" if side[0] == "left" else "left", name)


def mirrored(readings: Readings) -> Readings | None:
    """The same drives with left and right exchanged, or None if the names do not say how.

    A reading with `leftward` in its name changes sign, and `left` trades places with `right`.
    Any other signed reading but an acceleration might have a side that its name hides.
    """
    columns = {}
    for name, values in readings.columns.items():
        if "leftward" in name:
            columns[name] = -values
        elif (values < 0).any() and not name.startswith("acceleration"):
            return None
        else:
            columns[other_side(name)] = values
    return replace(readings, columns=columns) if columns.keys() == readings.columns.keys() else None
