"""The readings that the books of intention take. This module measures; the books decide."""

import numpy as np
from numpy.typing import NDArray

from intently.driving.runs import Mask
from intently.driving.seat.controls import read_pedals, read_turn_controls
from intently.driving.situation import STOPPED_MPS, Columns, Floats, Situation
from intently.scene import MANEUVERS, Kind, LaneUse, Light

SLOWING_MPS2 = -0.5

_USUAL_SHARES = np.array([0.245, 0.245, 0.5, 0.01], np.float32)  # By maneuver, knowing nothing.
_USUAL_SHARES_WORTH = 12.0  # In vehicles seen.
_FIT_LENGTH_M = 4.0  # A track strays from a path smoothly, so its fit counts once per this much.
_FIT_PAST_EXIT_M = 20.0
_LANE_CHANGE_M = 15.0  # Each such length before the line makes an unusual lane that much likelier.
_CORNERING_MPS2 = 5.0  # Drivers seldom take a bend harder than this,
_BRAKING_MPS2 = 4.5  # or brake harder than this for one.
_OVERRUN_M = 3.0
_PACE_REACH_M = 35.0
_SURE_ACCELERATION_MPS2 = 0.8
_STRAIGHT = MANEUVERS.index("straight")  # Left and right come before it.
_MOTION_MEMORY_S = 0.15


def read_phase(situation: Situation) -> Columns:
    margin_m = 2 * situation.live * situation.motion.position_sigma_m
    off_road_m = situation.outside_m(LaneUse.ROAD)
    return {
        "on_wheels": situation.motorized | situation.cycling,
        "motorized": situation.motorized,
        "on_junction_path": situation.progress.junction >= 0,
        "past_entry": situation.past_entry_m > margin_m,
        "past_exit": situation.past_exit_m > margin_m,
        "rolling": situation.rolling,
        "standing": situation.standing,
        "beside_lane": (off_road_m > situation.motion.position_sigma_m) & (off_road_m < np.inf),
    }


def read_maneuver(situation: Situation) -> Columns:
    columns = situation.columns
    approaching = columns["phase(approach)"]
    usual, shares = _customs(situation)
    for name, likelihood in situation.advice.get("maneuver", {}).items():
        shares[:, MANEUVERS.index(name)] *= likelihood
    opens = situation.opens_visit | ~situation.previous("navigating", columns["navigating"])
    fit = _path_fit(situation, usual, approaching, opens)
    change = _change(situation, "turn shares", shares, opens)
    light = situation.light_on_path
    may_go = light[:, Light.GREEN] + light[:, Light.OFF] + light[:, Light.UNKNOWN] > 0.5
    return {
        **{f"maneuver={name}": change[:, at] for at, name in enumerate(MANEUVERS)},
        **{f"path={name},usual": fit[:, at, 0] for at, name in enumerate(MANEUVERS)},
        **{f"path={name},unusual": fit[:, at, 1] for at, name in enumerate(MANEUVERS)},
        **_pace(situation, approaching),
        **read_turn_controls(situation, approaching, opens),
        **_grounds(situation),
        "close_behind": situation.leader[1] < 4 + 1.5 * situation.motion.speed_mps,
        "may_be_stopping": (light[:, Light.UNKNOWN] > 0.5)
        & (situation.motion.acceleration_mps2 < SLOWING_MPS2),
        "told_to_stop": ~may_go | situation.site.must_yield[situation.progress.inbound],
    }


def read_activity(situation: Situation) -> Columns:
    keys = situation.light_keys(situation.label("maneuver", MANEUVERS))
    light = situation.lights.at(keys, situation.tracks.time_s)
    if any(binding.source == "map" for binding in situation.scene.bindings):
        unlit = (keys == 0) & (situation.progress.inbound >= 0)  # This map marks lanes with lights.
        light[unlit] = np.arange(len(Light)) == Light.OFF
    astray = situation.cycling & ~situation.columns["navigating"]
    off_roadway_m = np.minimum(*map(situation.outside_m, (LaneUse.ROAD, LaneUse.CROSSING)))
    stopping_m = situation.motion.speed_mps**2 / (2 * _BRAKING_MPS2)
    return {
        **{f"light={state.name.lower()}": light[:, state] for state in Light},
        **_motion(situation),
        **read_pedals(situation),
        "may_walk": (situation.kind == Kind.PEDESTRIAN) | astray,
        "on_roadway": off_roadway_m <= 0,
        "near_roadway": off_roadway_m < np.inf,
        "cannot_stop": stopping_m > _OVERRUN_M - np.minimum(situation.past_line_m, 0),
    }


def _customs(situation: Situation) -> tuple[Mask, NDArray[np.float32]]:
    """(rows, maneuvers): which are usual from this place, and how its traffic shares among them.

    Past the approach the place stays the last one on it.
    """
    progress = situation.progress
    earlier, linked = situation.earlier_turns, progress.linked
    usual = linked | (earlier >= np.maximum(0.15 * earlier.sum(1, keepdims=True), 2))
    counts = earlier + _USUAL_SHARES_WORTH * _USUAL_SHARES
    total = np.maximum((counts * usual).sum(1, keepdims=True), np.float32(1e-9))
    shares = np.where(usual, counts / total, _USUAL_SHARES)
    return usual, shares * situation.site.offered[progress.inbound]


def _path_fit(situation: Situation, usual: Mask, approaching: Mask, opens: Mask) -> NDArray:
    """(rows, maneuvers, 2): the likelihood of each row on a usual and on an unusual path.

    On the approach only the present lane counts, since drivers change lanes to suit their plans.
    Beyond it every stretch counts; once the lane has been seen, whichever lane a path came from.
    """
    progress = situation.progress
    # Student's t with four degrees of freedom, in two dimensions.
    cost = np.log1p(situation.misfit / 4) * 3
    best = np.minimum(cost[..., 0], cost[..., 1])
    np.copyto(cost[..., 0], best, where=usual)
    room_to_change = np.log1p(np.fmax(-situation.past_entry_m, 0) / _LANE_CHANGE_M)
    cost[..., 1] -= room_to_change.astype(np.float32)[:, None]
    lane_fit = _change(situation, "lane fit", np.exp(-cost), opens)
    weight = np.where(opens, 1, np.minimum(progress.moved_m / _FIT_LENGTH_M, 1))
    weight *= situation.past_exit_m < _FIT_PAST_EXIT_M
    lane_seen = progress.inbound >= 0
    cost[lane_seen] = best[lane_seen, :, None]
    stretch_fit = np.exp(cost * -weight.astype(np.float32)[:, None, None])
    return np.where(approaching[:, None, None], lane_fit, stretch_fit)


def _grounds(situation: Situation) -> Columns:
    """What an explanation can point to. The fit of the paths has weighed all of it already."""
    closest, visits = situation.of_path("maneuver"), situation.visits
    left_by = np.where(situation.past_exit_m > 0, closest, -1)
    if not situation.live:
        exit_row = visits.last_where(left_by >= 0)
        left_by = np.where(exit_row < 0, -1, left_by[exit_row])[visits.of_row]
    columns = {}
    for at, name in enumerate(MANEUVERS):
        columns[f"lane_leads({name})"] = situation.progress.linked[:, at]
        columns[f"closest_path({name})"] = (closest == at) & (situation.past_entry_m > 0)
        columns[f"leaves_by({name})"] = left_by == at
    return columns


def _change(situation: Situation, name: str, estimate: NDArray, opens: Mask) -> NDArray:
    """A running estimate enters by its change, so that only its latest value counts."""
    before = situation.previous(name, estimate)
    before[opens] = 1
    return np.divide(estimate, before, out=np.ones_like(estimate), where=before > 0)


def _pace(situation: Situation, approaching: Mask) -> Columns:
    """Speed against the bend ahead, where going straight on would be much faster."""
    motion, progress = situation.motion, situation.progress
    near = approaching & (situation.past_entry_m > -_PACE_REACH_M) & situation.rolling
    near &= progress.linked[:, _STRAIGHT] & (
        motion.acceleration_sigma_mps2 < _SURE_ACCELERATION_MPS2
    )
    rows = np.flatnonzero(near)
    paths = situation.site.paths.rows[progress.candidate[rows, :, 0]]
    radius_m = np.where(progress.linked[rows], paths["radius_m"], 0)
    gentlest = np.arange(len(rows)), radius_m[:, :_STRAIGHT].argmax(1)
    telling = (radius_m[gentlest] > 0) & (radius_m[:, _STRAIGHT] > 2.5 * radius_m[gentlest])
    rows, limit = rows[telling], _CORNERING_MPS2 * radius_m[gentlest][telling]  # A squared speed.
    to_bend_m = paths["to_bend_m"][gentlest][telling] - situation.past_entry_m[rows]
    now, acceleration = motion.speed_mps[rows] ** 2, motion.acceleration_mps2[rows]
    at_bend = now + 2 * acceleration * to_bend_m
    reaches_line = now - 2 * acceleration * np.minimum(situation.past_line_m[rows], 0) > 0.1 * limit
    cannot_slow = now - 2 * _BRAKING_MPS2 * to_bend_m > limit
    turning_pace, too_fast = np.full((2, len(near)), np.nan)
    turning_pace[rows[(at_bend < 1.2 * limit) & reaches_line]] = 1
    too_fast[rows[(np.minimum(now, at_bend) > 1.8 * limit) & cannot_slow]] = 1
    return {"turning_pace": turning_pace, "too_fast_to_turn": too_fast}


def _motion(situation: Situation) -> Columns:
    motion = situation.motion
    spare_mps = STOPPED_MPS + situation.jitter_mps - motion.speed_mps
    stopped = _soft_step(spare_mps / (0.03 + 0.3 * motion.speed_sigma_mps))
    spare_mps2 = SLOWING_MPS2 - motion.acceleration_mps2
    slowing = (1 - stopped) * _soft_step(spare_mps2 / (0.5 * motion.acceleration_sigma_mps2))
    power = np.where(
        situation.opens_visit, 1, np.minimum(situation.elapsed_s / _MOTION_MEMORY_S, 1)
    )
    states = {"stopped": stopped, "slowing": slowing, "moving": 1 - stopped - slowing}
    return {f"motion={name}": np.maximum(p, 1e-4) ** power for name, p in states.items()}


def _soft_step(excess: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(excess / 2)
