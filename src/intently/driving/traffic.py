"""One row per vehicle and visit to a junction: when it stood, crossed the line and went on."""

import numpy as np
import polars as pl

from intently.driving.runs import Rows, pick
from intently.driving.situation import STOPPED_MPS, Floats, Situation
from intently.scene import MANEUVERS

_GONE_ON_M = 6.0  # A front this far past the line has left the queue for the junction.
_FEW_ROWS = 500  # For fewer, a list is built before a Polars query has even been planned.
_HEAD_OF_QUEUE_M = 15.0
_USUAL_ACCELERATION_MPS2 = 2.0


def survey_traffic(situation: Situation) -> pl.DataFrame:
    """What geometry alone says of each visit. A `_row` column is -1 if it was never reached."""
    visits, progress, paths = situation.visits, situation.progress, situation.site.paths
    time_s, speed_mps = situation.tracks.time_s, situation.motion.speed_mps
    past_line_m = situation.past_line_m
    on_row = visits.first_where((past_line_m > _GONE_ON_M) & (situation.past_entry_m > 0))
    until = np.where(on_row < 0, visits.last, on_row)
    behind_row = visits.last_where(past_line_m <= 0, until)
    over_row = visits.first_where((past_line_m > 0) & (visits.row > behind_row[visits.of_row]))
    over_row[(behind_row < 0) | (progress.inbound[visits.last] < 0)] = -1
    cross_s = time_of_rise(time_s, past_line_m, behind_row, over_row)
    path_row = visits.last_where(progress.path >= 0)
    path = paths.rows[np.where(path_row < 0, -1, progress.path[path_row])]
    exited = visits.first_where(situation.past_exit_m > 0) >= 0
    junction, inbound = progress.junction[visits.last], progress.inbound[visits.last]
    return pl.DataFrame(
        {
            "visit": np.arange(len(visits)),
            "track": situation.tracks.track[visits.first],
            "junction": names_of([junction.id for junction in paths.junctions], junction),
            "lane": names_of(paths.inbound_lanes, inbound),
            "maneuver": names_of(MANEUVERS, path["maneuver"]),
            "arm": path["arm"],
            "exit_arm": np.where(exited, path["exit_arm"], -1),
            "motor": situation.motorized[visits.last],
            "cross_s": cross_s,
            "cross_sigma_s": _crossing_sigma_s(situation, behind_row, over_row),
            "speed_mps": pick(speed_mps, over_row),
            "entered": on_row >= 0,
            "over_row": over_row,
            "on_row": on_row,
            **_last_wait(situation, until),
        },
        nan_to_null=True,
    ).filter(junction >= 0)


def names_of(names: list[str] | tuple[str, ...], codes: np.ndarray) -> pl.Series:
    """`names[code]`, with null for -1."""
    if len(codes) < _FEW_ROWS:
        return pl.Series(
            [None if code < 0 else names[code] for code in codes.tolist()], dtype=pl.String
        )
    return pl.Series([None, *names], dtype=pl.String).gather(codes.astype(np.int64) + 1)


def time_of_rise(time_s: Floats, values: Floats, before: Rows, after: Rows) -> Floats:
    """When `values` rose through zero between two rows; NaN if either is -1."""
    low, high = pick(values, before), pick(values, after)
    share = np.clip(-low / np.maximum(high - low, 1e-9), 0, 1)
    return time_s[before] + share * (time_s[after] - time_s[before])


def _crossing_sigma_s(situation: Situation, before: Rows, after: Rows) -> Floats:
    """From the noise of the position, and from what the vehicle may have done between samples."""
    gap_s = situation.tracks.time_s[after] - situation.tracks.time_s[before]
    unseen_m = _USUAL_ACCELERATION_MPS2 * gap_s**2 / 8
    sigma_m = np.hypot(pick(situation.motion.position_sigma_m, after), unseen_m)
    return sigma_m / np.maximum(situation.motion.speed_mps[after], 0.5)


def _last_wait(situation: Situation, until: Rows) -> dict[str, Floats]:
    """The last time that each vehicle stood at the head of the queue, if it then moved off."""
    visits, time_s, past_line_m = situation.visits, situation.tracks.time_s, situation.past_line_m
    at_head = (past_line_m > -_HEAD_OF_QUEUE_M) & (
        situation.leader[1] > np.maximum(-past_line_m, 3)
    )
    # The leader has left by the time its follower starts, so look at the moment before that.
    stood = visits.last_where(situation.standing, until)
    arrived = np.maximum(visits.last_where(situation.rolling, stood) + 1, visits.first)
    midway = (arrived + stood) // 2
    stood[(stood < 0) | (stood >= until) | ~at_head[midway]] = -1
    excess_mps = situation.motion.speed_mps - STOPPED_MPS - situation.jitter_mps
    start_s = time_of_rise(time_s, excess_mps, stood, np.where(stood < 0, -1, stood + 1))
    return {
        "wait_from_s": np.where(stood < 0, np.nan, time_s[arrived]),
        "start_s": start_s - situation.jitter_mps[stood] / _USUAL_ACCELERATION_MPS2,
        "start_step_s": pick(situation.elapsed_s, np.where(stood < 0, -1, stood + 1)),
        "wait_gap_m": -pick(past_line_m, stood),
    }
