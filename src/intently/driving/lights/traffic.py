"""What traffic says about a light: drivers wait at red, move off at green and cross on it."""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl
from numpy.typing import NDArray

from intently.driving.lights.timeline import GO, HALT, Episodes, Floats, Indices, Mask, nearest
from intently.scene import Light

TYPICAL_REACTION_S = 1.0
# Anyone who stands only for a moment, or well away from the line, may have another reason.
WAITED = ((pl.col("start_s") - pl.col("wait_from_s")).cast(float).fill_nan(0) >= 2) & (
    pl.col("wait_gap_m").cast(float).fill_nan(0).fill_null(0).is_between(-3, 10)
)
_DISCHARGE_S = 8.0  # How long a queue takes to clear.
_SHARP_S = 1.5  # A change in doubt for longer says nothing about reaction times.
# By Light: how often vehicles cross, and how often they stop, against how often they arrive.
_CROSSING_RATE = np.array([1, 0.02, 0.1, 1, 0.6, 1])
_STOPPING_RATE = np.array([0, 1, 1, 0.15, 0.6, 0])


@dataclass(frozen=True, slots=True, eq=False)
class Visits:
    """The traffic table as arrays, with NaN for whatever is no evidence about a light."""

    track: NDArray[np.int64]
    junction: NDArray[np.object_]
    arm: NDArray[np.int64]
    lane: NDArray[np.object_]
    maneuver: NDArray[np.object_]
    motor: Mask
    cross_s: Floats
    wait_from_s: Floats
    start_s: Floats
    start_step_s: Floats  # Between the samples on either side of that start.

    @staticmethod
    def of(traffic: pl.DataFrame) -> "Visits":
        usable = traffic.drop_nulls(["lane", "maneuver"]).with_columns(
            pl.col("cross_s", "wait_from_s", "start_s", "wait_gap_m").cast(float).fill_nan(None),
            pl.col("start_step_s").cast(float),
            pl.col("junction", "lane", "maneuver").cast(pl.String),
        )
        crept_over = (pl.col("start_s") > pl.col("cross_s")).fill_null(False)
        usable = usable.with_columns(
            pl.when(WAITED).then(pl.col("wait_from_s", "start_s")),
            cross_s=pl.when(pl.col("entered") & ~crept_over).then("cross_s"),
        )
        return Visits(*(usable[field.name].to_numpy() for field in fields(Visits)))

    def __len__(self) -> int:
        return len(self.track)

    def __getitem__(self, rows: Indices | Mask) -> "Visits":
        return Visits(*(getattr(self, field.name)[rows] for field in fields(self)))

    def rows_by(self, *columns: str) -> dict[tuple, Indices]:
        groups: dict[tuple, list[int]] = {}
        for row, key in enumerate(zip(*(getattr(self, name) for name in columns), strict=True)):
            groups.setdefault(key, []).append(row)
        return {key: np.array(groups[key]) for key in sorted(groups)}


def green_onsets(episodes: Episodes) -> Indices:
    """The episodes of green that begin at a well-timed change from red."""
    sharp = episodes.blur_s <= _SHARP_S
    return np.flatnonzero((episodes.light == Light.GREEN) & HALT[episodes.before] & sharp)


def fit(episodes: Episodes, visits: Visits, end_s: float, lags_s: Floats) -> Floats:
    """(lags, visits): the log odds of each visit under this light, against under no light.

    Vehicles arrive at a steady rate. Those that meet green cross at once; the rest queue, and leave
    in a rush when green comes, the first of them a reaction time later.
    """
    durations_s = episodes.durations_s(end_s)
    greens = max(np.count_nonzero((episodes.light == Light.GREEN) & HALT[episodes.before]), 1)
    red_s, green_s = (durations_s[kind[episodes.light]].sum() / greens for kind in (HALT, GO))
    lags_s = lags_s[:, None]
    odds = _crossing_odds(episodes, visits.cross_s + lags_s, red_s, max(green_s, 1))
    waited = ~np.isnan(visits.start_s)
    if len(onsets_s := episodes.start_s[green_onsets(episodes)]):
        start_s = visits.start_s[waited] + lags_s
        late_s = start_s - onsets_s[nearest(onsets_s, start_s)] - TYPICAL_REACTION_S
        prompt = red_s * np.exp(-0.5 * (late_s / 0.9) ** 2) / (0.9 * np.sqrt(2 * np.pi))
        seen = (HALT | GO)[episodes.light[episodes.index(start_s - 2 * TYPICAL_REACTION_S)]]
        odds[:, waited] = np.where(seen, 0.7 * prompt + 0.3 * odds[:, waited], odds[:, waited])
    stopping = _STOPPING_RATE[episodes.light]
    usual = (stopping @ durations_s + 1e-9) / ((stopping > 0) @ durations_s + 1e-9)
    stopping = stopping[episodes.index(visits.wait_from_s[waited] + lags_s + 1)]
    odds[:, waited] *= np.where(stopping > 0, stopping / usual, 1)
    return np.log(odds)


def _crossing_odds(episodes: Episodes, cross_s: Floats, red_s: float, green_s: float) -> Floats:
    episode = episodes.index(cross_s)
    light, before = episodes.light[episode], episodes.before[episode]
    age_s = cross_s - episodes.start_s[episode]
    rush = np.exp(-age_s / _DISCHARGE_S) / (_DISCHARGE_S * -np.expm1(-green_s / _DISCHARGE_S))
    queued = red_s * np.where(HALT[before], rush, 1 / green_s)
    stragglers = 0.4 * np.exp(-age_s / 3) * GO[before]
    odds = _CROSSING_RATE[light] + queued * (light == Light.GREEN) + stragglers * HALT[light]
    return np.where(np.isnan(cross_s), 1.0, odds)
