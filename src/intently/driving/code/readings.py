"""Readings that any per-frame rule book may ask for. None keeps a state or looks at a later row."""

from collections.abc import Callable

import numpy as np

from intently.driving.books import predicate_of
from intently.driving.code.comparisons import KMH, Measure, Measures, compare, measured_for
from intently.driving.code.lanes import lanes_under
from intently.driving.code.regulations import FLAGS, regulations_of
from intently.driving.runs import Rows
from intently.driving.situation import Columns, Floats, Situation
from intently.logic import RuleBook
from intently.scene import MANEUVERS, Indicator

_MAP_ERROR_M = 0.3
_FIRM_BRAKING_MPS2 = 3.0
_CUSTOM_DRIVERS = 5
_CUSTOM_SHARE = 0.15
_INFERRED = [FLAGS.index(f"inferred({way})") for way in MANEUVERS]
_INDICATING = {f"indicating({state.name.lower()})": int(state) for state in Indicator}
_EVERY_ROW = slice(None)


def read_on_request(book: RuleBook, situation: Situation) -> Columns:
    """The comparisons that the book makes. The other readings that it names join the columns."""
    for atom in book.inputs:
        if atom not in situation.columns and (read := _READERS.get(predicate_of(atom))):
            situation.columns |= read(situation)
    return compare(book, measured_for(book, MEASURES, situation))


def limit_mps(situation: Situation) -> Floats:
    """The lane's. Inside a junction whose lanes have none, the one passed on the approach."""
    posted = lanes_under(situation)["limit_mps"]
    remembered = regulations_of(situation.site).limit_mps[situation.progress.inbound]
    return np.where(np.isnan(posted) & (situation.past_exit_m < 0), remembered, posted)


def off_lane(situation: Situation, way: Rows | int, rows: Rows | slice = _EVERY_ROW) -> Measure:
    """On the approach: from the center to the middle of the nearest lane for a maneuver."""
    progress = situation.progress
    to_lane_m = regulations_of(situation.site).to_lane_m[progress.inbound[rows], way]
    sigma_m = np.hypot(situation.motion.position_sigma_m[rows], _MAP_ERROR_M)
    return Measure(np.abs(to_lane_m - progress.offset_m[rows]), sigma_m)


def regulations_at(situation: Situation, rows: Rows | slice = _EVERY_ROW) -> Columns:
    """Live, the map is not mended, so a way that earlier traffic often took counts as inferred."""
    progress = situation.progress
    flags = regulations_of(situation.site).flags[progress.inbound[rows]]
    if situation.live:
        earlier = situation.earlier_turns[rows]
        often = earlier >= np.maximum(
            _CUSTOM_SHARE * earlier.sum(1, keepdims=True), _CUSTOM_DRIVERS
        )
        flags[:, _INFERRED] |= often & ~progress.linked[rows]
    return dict(zip(FLAGS, flags.T, strict=True))


def sides(drive_on: str) -> dict[str, str]:
    return {"near": drive_on, "far": "left" if drive_on == "right" else "right"}


def _indicating(situation: Situation) -> Columns:
    shown = situation.tracks.indicator
    return {atom: shown == state for atom, state in _INDICATING.items()}


def _drive_on(situation: Situation) -> Columns:
    rows, drive_on = len(situation.tracks), situation.site.drive_on
    return {f"drive_on({side})": np.full(rows, side == drive_on) for side in ("left", "right")}


def _reversing(situation: Situation) -> Columns:
    reversing, rows = np.zeros(len(situation.tracks), bool), np.flatnonzero(situation.rolling)
    facing_rad, moving_rad = situation.tracks.heading_rad[rows], situation.motion.heading_rad[rows]
    reversing[rows] = np.cos((facing_rad - moving_rad).astype(np.float32)) < -0.5
    return {"reversing": reversing}


def _red_overdue(situation: Situation) -> Columns:
    """Looked up only for those about to reach the line at speed, which keeps a live step short."""
    overdue = np.zeros(len(situation.tracks), bool)
    hurried = _braking_to_stop(situation).value > _FIRM_BRAKING_MPS2
    if len(rows := np.flatnonzero(hurried & situation.columns.get("light(red)", True))):
        keys = situation.light_keys(situation.label("maneuver", MANEUVERS))[rows]
        overdue[rows] = situation.lights.overdue(keys, situation.tracks.time_s[rows])
    return {"red_overdue": overdue}


def _speed(situation: Situation) -> Measure:
    return Measure(KMH * situation.motion.speed_mps, KMH * situation.motion.speed_sigma_mps)


def _acceleration(situation: Situation) -> Measure:
    return Measure(situation.motion.acceleration_mps2, situation.motion.acceleration_sigma_mps2)


def _over_limit(situation: Situation, percent: str = "0") -> Measure:
    speed = _speed(situation)
    allowed_kmh = KMH * (1 + float(percent) / 100) * limit_mps(situation)
    return Measure(speed.value - allowed_kmh, speed.sigma)


def _braking_to_stop(situation: Situation) -> Measure:
    """The deceleration that would stop it at the line."""
    motion, gap_m = situation.motion, -situation.past_line_m
    per_mps = motion.speed_mps / np.where(gap_m > 0.5, gap_m, np.nan)
    return Measure(per_mps * motion.speed_mps / 2, per_mps * motion.speed_sigma_mps)


def _path_lead(situation: Situation, way: str) -> Measure:
    """By how much the paths of a maneuver fit better than those of the runner-up."""
    at, misfit = MANEUVERS.index(way), situation.misfit
    misfit = np.minimum(misfit[..., 0], misfit[..., 1])
    # A U-turn begins like the turn on its side, so it is no rival to that.
    others = [other for other in range(len(MANEUVERS) - 1) if other != at]
    return Measure(misfit[:, others].min(1) - misfit[:, at])


def _steering(situation: Situation, way: str) -> Measure:
    toward = 1 - 2 * ("left", "right").index(way)
    return Measure(toward * np.degrees(situation.motion.yaw_rate_radps))


_READERS: dict[str, Callable[[Situation], Columns]] = {
    **{predicate_of(flag): regulations_at for flag in FLAGS},
    **dict.fromkeys(("with_lane", "against_lane", "inferred_lane", "two_way_road"), lanes_under),
    "in_road": lanes_under,
    "indicating": _indicating,
    "drive_on": _drive_on,
    "reversing": _reversing,
    "red_overdue": _red_overdue,
}

MEASURES: Measures = {
    "speed_kmh": _speed,
    "acceleration_mps2": _acceleration,
    "limit_kmh": lambda situation: Measure(KMH * limit_mps(situation)),
    "over_limit_kmh": _over_limit,
    "to_line_m": lambda situation: Measure(-situation.past_line_m),
    "gap_ahead_m": lambda situation: Measure(situation.leader[1]),
    "braking_to_stop_mps2": _braking_to_stop,
    "off_lane_m": lambda situation, way: off_lane(situation, MANEUVERS.index(way)),
    "path_lead": _path_lead,
    "steering_deg_per_s": _steering,
}
