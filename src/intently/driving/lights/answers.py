"""The lights of a recording as the rest of the analysis sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from intently.driving.lights.binding import Governor, Movement
from intently.driving.lights.crossings import Record, judge_crossings
from intently.driving.lights.timeline import UNKNOWN, Basis, Floats, Mask, Timeline
from intently.scene import Light, Signal


class Keys:
    """Numbers for the signalized movements, from 1. Every other movement is 0."""

    def __init__(self, governors: Mapping[Movement, Governor]) -> None:
        self._numbers = {movement: number for number, movement in enumerate(governors, 1)}

    def __call__(self, lane: str, maneuver: str | None) -> int:
        return self._numbers.get((lane, maneuver)) or self._numbers.get((lane, None), 0)


@dataclass(frozen=True, eq=False)
class Lights:
    record: Record
    from_traffic: Mapping[Movement, Timeline] = field(default_factory=dict)  # Describes only.
    signals: Mapping[str, Signal] = field(default_factory=dict)  # Cleaned, as logs of changes.
    bindings: pl.DataFrame = field(default_factory=pl.DataFrame)
    sensors: pl.DataFrame = field(default_factory=pl.DataFrame)
    corrections: tuple[str, ...] = ()

    @cached_property
    def key(self) -> Keys:
        """`key(lane, maneuver)` is the number to give `at`; it is 0 if no light governs them."""
        return Keys(self.record.governors)

    def at(self, keys: NDArray[np.integer], time_s: Floats) -> Floats:
        """(rows, 6): probabilities over `Light`, for describing behavior but not for judging it."""
        belief = np.zeros((len(keys), len(Light)))
        belief[keys == 0] = UNKNOWN
        for timeline, rows in self._by_key(keys):
            belief[rows] = timeline.at(time_s[rows])
        return belief

    def inferred(self, keys: NDArray[np.integer], time_s: Floats) -> Mask:
        """Where `at` rests on something other than the log of that moment."""
        marks = np.zeros(len(keys), bool)
        for timeline, rows in self._by_key(keys):
            marks[rows] = timeline.basis_at(time_s[rows]) != Basis.LOGGED
        return marks

    def overdue(self, keys: NDArray[np.integer], time_s: Floats) -> Mask:
        """Where a signal has been red for longer than ever before, so that its log may be stuck."""
        marks, governors = np.zeros(len(keys), bool), list(self.record.governors.values())
        for key in set(keys.tolist()) - {0}:
            for signal in self.record.timelines.keys() & governors[key - 1].signals:
                episodes = self.record.timelines[signal].episodes
                marks[keys == key] |= episodes.overdue(time_s[keys == key])
        return marks

    def at_crossings(self, traffic: pl.DataFrame) -> pl.DataFrame:
        """Per row of `traffic`, the light to judge that driver by. See `judge_crossings`."""
        return judge_crossings(self.record, traffic)

    def _by_key(self, keys: NDArray[np.integer]) -> list[tuple[Timeline, NDArray[np.intp]]]:
        movements = list(self.record.governors)
        order = np.argsort(keys.astype(np.min_scalar_type(len(movements))), kind="stable")
        ends = np.bincount(keys, minlength=1).cumsum()
        return [
            (self.from_traffic.get(movement) or self.record.shown(movement), order[first:last])
            for movement, first, last in zip(movements, ends, ends[1:], strict=False)
            if last > first
        ]
