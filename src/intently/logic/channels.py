"""Readings as a user counts them: one per column, or one for all the columns of a group."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intently.logic.evidence import Evidence

Columns = Mapping[str, NDArray]


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    columns: tuple[str, ...]
    members: tuple[str, ...] = ()  # In a one-of-k group, the label of each column.
    is_input: bool = False

    def values(self, columns: Columns) -> NDArray[np.float64]:
        """(rows, columns of this channel)"""
        return np.column_stack([columns[name] for name in self.columns]).astype(np.float64)

    def value(self, columns: Columns, row: int) -> float | str | None:
        """The number, or a group's likeliest member; None if unobserved."""
        values = np.array([columns[name][row] for name in self.columns], np.float64)
        if np.isnan(values).all():
            return None
        if not self.members:
            return float(values[0])
        return self.members[np.nanargmax(values)] if np.nanmax(values) > 0 else "none"

    def hardened(self, columns: Columns) -> dict[str, NDArray]:
        """Each reading taken at its word: yes or no, or the likeliest member."""
        values = self.values(columns)
        top = values.argmax(axis=1)[:, None] == np.arange(len(self.columns))
        sure = top & (values > 0) if self.members else values > 0.5
        return self._named(np.where(np.isnan(values), np.nan, sure))

    def alternatives(self, columns: Columns) -> Iterator[tuple[float | str, dict[str, NDArray]]]:
        """For each thing that it could read, the columns had it read that throughout, as firmly."""
        values = self.values(columns)
        if np.isnan(values).all():
            return
        if not self.members:
            firmest = np.nanmax(np.abs(values - 0.5))
            for side in (-1, 1):
                value = round(float(0.5 + side * firmest), 15)
                yield value, self._named(np.where(side * (values - 0.5) <= 0, value, values))
        rows, top = np.arange(len(values)), values.argmax(axis=1)
        for member, label in enumerate(self.members):
            swapped = values.copy()
            swapped[rows, top] = values[:, member]
            swapped[:, member] = np.where(values[rows, top] == 0, 1, values[rows, top])
            yield label, self._named(swapped)

    def _named(self, values: NDArray) -> dict[str, NDArray]:
        return dict(zip(self.columns, values.T, strict=True))


def set_aside(evidence: Evidence, channels: Iterable[Channel], rows: NDArray[np.bool_]) -> Evidence:
    """The evidence with these channels unobserved in these rows. Inputs always stay."""
    names = [name for channel in channels if not channel.is_input for name in channel.columns]
    blanked = {name: np.where(rows, np.nan, evidence.columns[name]) for name in names}
    return Evidence({**evidence.columns, **blanked}, evidence.time_s, evidence.starts)
