"""Readings for tracking.lp, which runs on every recording."""

import numpy as np
from numpy.typing import NDArray

from intently.driving.advice import NO_CLASS, belief_for
from intently.driving.readings import SLOWING_MPS2
from intently.driving.runs import Mask, Runs
from intently.driving.seat.sideways import Sideways, measure_sideways
from intently.driving.situation import Columns, Floats, Situation
from intently.roads.leaders import find_leaders
from intently.scene import Indicator

_SIDES = (("left", 1, Indicator.LEFT), ("right", -1, Indicator.RIGHT))
_SIDEWAYS = ("goes_across", "drifts", "crosses", "moves_out", "nears_line")
_DRIFT_MPS = 0.2
_FORESIGHT_S = 1.5
_CENTERED_M = 0.3
_ACROSS_M = 1.2  # A drift that takes a vehicle over a line is a lane change if it is this wide.
_HEADWAY_S, _STANDING_GAP_M = 3.0, 3.0
_INDICATE_M = 30.0
_GAINING_MPS2 = 0.3
_SETTLING_M = 20.0


def read_tracking(situation: Situation) -> Columns:
    """These rest on no book's conclusions, so a model may read them first."""
    if "drift_leftward_mps" in situation.columns:
        return situation.columns
    motion, sideways = situation.motion, measure_sideways(situation)
    leader, gap_m = _leaders(situation)
    near = gap_m < _STANDING_GAP_M + _HEADWAY_S * motion.speed_mps
    situation.columns |= {
        "drift_leftward_mps": sideways.drift_mps,
        "leader_row": leader,
        "on_wheels": situation.motorized | situation.cycling,
        "rolling": situation.rolling,
        "in_lane": sideways.half_width_m > 0,
        "leader_near": near,
        "losing_speed": motion.acceleration_mps2 < SLOWING_MPS2,
        **_across(situation, sideways),
    }
    return situation.columns


def read_subtasks(situation: Situation) -> Columns:
    """The rest of the readings. Those of `read_tracking` join the situation's columns."""
    left, right, straight, _ = situation.progress.linked.T
    motion, columns = situation.motion, read_tracking(situation)
    caught_up = columns["leader_near"] & (
        motion.speed_mps[columns["leader_row"]] <= motion.speed_mps
    )
    approaching = situation.past_entry_m < 0
    return {
        "near_line": situation.past_line_m > -_INDICATE_M,
        "near_exit": situation.past_exit_m < _SETTLING_M,
        "shared_lane": approaching & (straight | (left & right)),
        "picking_up": approaching & (motion.acceleration_mps2 > _GAINING_MPS2) & ~caught_up,
    }


def read_foresight(situation: Situation) -> Columns:
    """The book concludes `lane_change` anew, so what tracking.lp said goes by another name."""
    sides, columns = [side for side, *_ in _SIDES], situation.columns
    changing = {f"changing({side})": columns.pop(f"lane_change({side})") for side in sides}
    return changing | belief_for("foreseen", [*sides, NO_CLASS], situation.advice["lane_change"])


def _leaders(situation: Situation) -> tuple[NDArray[np.int64], Floats]:
    """The situation's, which are those at junctions, and those on the open road."""
    leader, gap_m = situation.leader
    away = (situation.progress.junction < 0) & situation.motorized & situation.rolling
    if away.sum() < 2 or len(situation.tracks.ids) < 2:
        return leader, gap_m
    group = away.astype(np.int32) - 1
    other, other_m = find_leaders(situation.tracks, situation.motion, group, situation.elapsed_s)
    return np.where(away, other, leader), np.where(away, other_m, gap_m)


def _across(situation: Situation, sideways: Sideways) -> Columns:
    never = np.zeros(len(situation.tracks), bool)
    columns: Columns = {}
    for side, sign, lamp in _SIDES:
        drift_mps = sign * sideways.drift_mps
        drifts, crosses = (drift_mps > _DRIFT_MPS) & situation.rolling, sideways.crosses == sign
        found = dict.fromkeys(_SIDEWAYS, never)
        if situation.live:
            offset_m = sign * sideways.offset_m
            ahead_m = offset_m + _FORESIGHT_S * drift_mps - _noise_margin_m(situation)
            found["drifts"], found["crosses"] = drifts, crosses
            found["moves_out"] = drifts & (offset_m > _CENTERED_M) & (sideways.beside == sign)
            found["nears_line"] = found["moves_out"] & (ahead_m > sideways.half_width_m)
        elif crosses.any():
            found["goes_across"] = _goes_across(situation, drifts | crosses, crosses, drift_mps)
        found["signals"] = situation.tracks.indicator == lamp
        columns |= {f"{name}({side})": holds for name, holds in found.items()}
    return columns


def _noise_margin_m(situation: Situation) -> Floats:
    """Noise in a position returns several times over in a position foreseen from its change."""
    return 5 * np.maximum(situation.motion.position_sigma_m - 0.05, 0)


def _goes_across(situation: Situation, drifts: Mask, crosses: Mask, drift_mps: Floats) -> Mask:
    """In hindsight, the whole of each drift that takes the vehicle well into the next lane."""
    across = np.zeros(len(drifts), bool)
    rows = np.flatnonzero(drifts)
    runs = Runs.opened_by((np.diff(rows, prepend=-2) > 1) | ~situation.continues[rows])
    width_m = np.add.reduceat(drift_mps[rows] * situation.elapsed_s[rows], runs.first)
    across[rows] = ((runs.first_where(crosses[rows]) >= 0) & (width_m > _ACROSS_M))[runs.of_row]
    return across
