"""Readings for tracks with no lane map, where a turn is known by its shape alone."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from intently.driving.advice import belief_for
from intently.driving.runs import Mask, Runs
from intently.driving.situation import Columns, Floats, Situation
from intently.scene import MANEUVERS, Indicator

_SMOOTHING_M = 5.0  # Curvature is averaged over this much of the track.
_STRAIGHT_RADIUS_M = 80.0
_TIGHT_RADIUS_M = 30.0
_VEER_RAD, _SWING_RAD, _DOUBLE_BACK_RAD = np.radians([20, 40, 150])
_REVERSAL_RAD = np.radians(100)  # A heading that jumps this far between rows is a change of gear.
_LEAD_S, _LEAD_M = 4.0, 15.0  # In hindsight, a turn is intended from this long or far before it.
_DOUBT = 1 / 3  # Live, that a turn's shape is no turn. A poor model must not be able to raise it.
_USUAL_SHARES = {"left": 0.04, "right": 0.04, "straight": 0.918, "u_turn": 0.002}  # Of all rows.

_BEND_STATE = np.dtype(
    [(name, np.float64) for name in ("heading_rad", "curvature", "angle_rad", "tightest")]
    + [("oriented", np.bool_)],
    align=True,
)


class Bends(NamedTuple):
    """For each row, the bend that it is in, as far as it has been driven. Left is positive."""

    curvature: Floats  # In 1/m, at this row.
    angle_rad: Floats  # Zero outside a bend.
    tightest: Floats  # The greatest magnitude of curvature in it.


def has_no_map(situation: Situation) -> bool:
    return not situation.site.lanes.ids


def measure_bends(situation: Situation, name: str) -> Bends:
    """`name` is where the state is kept between batches; call once per name."""
    motion, bends = situation.motion, Bends(*np.zeros((3, len(situation.tracks))))
    moved_m = motion.speed_mps * situation.elapsed_s
    with situation.carried(name, _BEND_STATE) as states:
        _follow_bends(situation.tracks.starts, motion.heading_rad, moved_m, states, *bends)
    return bends


def read_open_road(situation: Situation) -> Columns:
    bends = measure_bends(situation, "bend")
    _, angle_rad, tightest = bends if situation.live else _whole_bends(situation, bends)
    tight = tightest > 1 / _TIGHT_RADIUS_M
    columns = {
        "bend_rad": bends.angle_rad,
        "hindsight": np.full(len(tight), not situation.live),
        "swings(left)": angle_rad >= _SWING_RAD,
        "swings(right)": angle_rad <= -_SWING_RAD,
        "doubles_back": np.abs(angle_rad) >= _DOUBLE_BACK_RAD,
        "tight": tight,
    }
    if advice := situation.advice.get("maneuver"):  # A model has weighed the signs below already.
        belief = belief_for("intends", MANEUVERS, advice)
        return columns | belief | {"only_a_bend": np.minimum(belief["intends=straight"], _DOUBT)}
    columns["only_a_bend"] = np.full(len(tight), _DOUBT)
    columns |= {f"intends={name}": np.full(len(tight), p) for name, p in _USUAL_SHARES.items()}
    plain = tight & (np.abs(angle_rad) >= _SWING_RAD)  # Signs of a turn count only until then.
    indicator, veering = situation.tracks.indicator * ~plain, situation.rolling & tight & ~plain
    for side, sign, lamp in (("left", 1, Indicator.LEFT), ("right", -1, Indicator.RIGHT)):
        columns[f"veers_{side}"] = veering & (sign * angle_rad >= _VEER_RAD)
        columns[f"indicates_{side}"] = np.where(indicator, indicator == lamp, np.nan)
    return columns


def turns_table(situation: Situation, frames: pl.DataFrame) -> pl.DataFrame:
    """A passage for each turn driven. Its junction has no name."""
    angle_rad = situation.columns["bend_rad"]
    runs = _runs_of(situation, np.sign(angle_rad))
    turning = situation.label("turning", MANEUVERS)[runs.last] >= 0
    turns = turning & (np.abs(angle_rad[runs.last]) >= _SWING_RAD)
    first, last = runs.first[turns], runs.last[turns]
    inner = ~np.isin(first, situation.tracks.starts) & ~np.isin(last + 1, situation.tracks.starts)
    return frames[last].select(
        "track_id",
        "maneuver",
        "kind",
        enter_s=frames["time_s"].gather(first),
        exit_s="time_s",
        probability=pl.max_horizontal(f"p_{name}" for name in MANEUVERS),
        complete=pl.Series(inner),
    )


def _whole_bends(situation: Situation, bends: Bends) -> Bends:
    """For each row, all of the far-swinging bend that it is in or about to enter."""
    tracks = situation.tracks
    runs = _runs_of(situation, np.sign(bends.angle_rad))
    far = np.flatnonzero(np.abs(bends.angle_rad[runs.last]) >= _SWING_RAD)
    if not len(far):
        return bends
    coming = far[np.minimum(np.searchsorted(runs.last[far], runs.row), len(far) - 1)]
    first, last = runs.first[coming], runs.last[coming]
    driven_m = np.cumsum(situation.motion.speed_mps * situation.elapsed_s)
    near = (tracks.time_s[first] - tracks.time_s <= _LEAD_S) | (
        driven_m[first] - driven_m <= _LEAD_M
    )
    at_hand = near & (runs.row <= last) & (tracks.track[first] == tracks.track)
    return Bends(bends.curvature, bends.angle_rad[last] * at_hand, bends.tightest[last] * at_hand)


def _runs_of(situation: Situation, values: NDArray) -> Runs:
    opens: Mask = np.diff(values, prepend=np.nan) != 0
    opens[situation.tracks.starts[:-1]] = True
    return Runs.opened_by(opens)


@njit(cache=True, nogil=True)
def _follow_bends(
    starts: NDArray,
    heading_rad: Floats,
    moved_m: Floats,
    states: NDArray,
    curvature: Floats,
    angle_rad: Floats,
    tightest: Floats,
) -> None:
    for track in range(len(states)):
        bend = states[track]
        for row in range(starts[track], starts[track + 1]):
            turn = (heading_rad[row] - bend.heading_rad + math.pi) % (2 * math.pi) - math.pi
            if not (bend.oriented and abs(turn) < _REVERSAL_RAD):
                turn = 0.0
            bend.heading_rad, bend.oriented = heading_rad[row], moved_m[row] > 0
            reach = max(moved_m[row] / _SMOOTHING_M, 1e-9)
            kept = math.exp(-reach)
            bend.curvature = bend.curvature * kept + turn * (1 - kept) / (reach * _SMOOTHING_M)
            if abs(bend.curvature) < 1 / _STRAIGHT_RADIUS_M or bend.curvature * bend.angle_rad < 0:
                bend.angle_rad, bend.tightest = 0.0, 0.0
            else:
                begun = bend.angle_rad != 0
                bend.angle_rad += turn if begun else bend.curvature * _SMOOTHING_M
                bend.tightest = max(bend.tightest, abs(bend.curvature))
            curvature[row], angle_rad[row] = bend.curvature, bend.angle_rad
            tightest[row] = bend.tightest
