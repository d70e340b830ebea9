"""One instant of a live feed, with the plain tables' columns and words but none of their delay."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from intently.errors import InputError, did_you_mean
from intently.formats.delimited import simplified
from intently.formats.lights import LIGHT_WORDS
from intently.formats.samples import KINDS, with_defaults
from intently.formats.track_tables import INDICATORS
from intently.scene import Indicator, Kind, Light, Tracks

Meaning = TypeVar("Meaning")

_NUMBERS = {"x": "x_m", "y": "y_m", "vx": "vx_mps", "vy": "vy_mps", "heading": "heading_rad"}
_NUMBERS |= {"length": "length_m", "width": "width_m"}
_simplified = lru_cache(256)(simplified)


def read_road_users(time_s: float, table: Any) -> Tracks:
    """`table` is a Polars or pandas frame, or a mapping of columns, with a row per road user."""
    names = set(table if isinstance(table, Mapping) else table.columns)
    if not len(table):
        table, names = {"track_id": [], "x_m": [], "y_m": []}, {"track_id", "x_m", "y_m"}
    for name in sorted({"track_id", "x_m", "y_m"} - names):
        hint = did_you_mean(name, names) or " Give track_id, x_m and y_m."
        raise InputError(f"The frame at {time_s} s has no column {name!r}.{hint}")
    ids = tuple(map(str, table["track_id"]))
    if len(set(ids)) < len(ids):
        raise InputError(f"The frame at {time_s} s has a track_id twice. Give each one row.")

    def column(quantity: str) -> NDArray[np.float64]:
        name = _NUMBERS[quantity]
        try:
            values = np.array(table[name] if name in names else np.full(len(ids), np.nan), float)
            return values.reshape(len(ids))
        except (TypeError, ValueError) as error:
            raise InputError(f"At {time_s} s, {name} is not a number for each row.") from error

    def codes(name: str, meanings: Mapping[str, int], empty: int) -> NDArray[np.int8]:
        words = table[name] if name in names else [None] * len(ids)
        return np.array([_meaning(word, meanings, empty, name) for word in words], np.int8)

    kind, indicator = (
        codes("type", KINDS, Kind.CAR),
        codes("indicator", INDICATORS, Indicator.UNKNOWN),
    )
    if not len(kind) == len(indicator) == len(ids):
        raise InputError(f"The frame at {time_s} s has columns of different lengths.")
    starts, times_s = np.arange(len(ids) + 1), np.full(len(ids), float(time_s))
    tracks = with_defaults(ids, starts, times_s, column, kind, indicator)
    placed = np.isfinite(tracks.xy_m.sum(1))  # A row with no position is a missed detection.
    return tracks if placed.all() else tracks.select(placed)


def read_light_states(states: Mapping[Any, str | Light | None]) -> dict[str, Light]:
    return {
        str(signal): state
        if isinstance(state, Light)
        else _meaning(state, LIGHT_WORDS, Light.UNKNOWN, "a light")
        for signal, state in states.items()
    }


def _meaning(word: Any, meanings: Mapping[str, Meaning], empty: Meaning, what: str) -> Meaning:
    if word is None or word != word:
        return empty
    if (key := _simplified(str(word))) not in meanings:
        hint = did_you_mean(key, meanings)
        raise InputError(f"{word!r} cannot be {what}.{hint} Use one of {', '.join(meanings)}.")
    return meanings[key]
