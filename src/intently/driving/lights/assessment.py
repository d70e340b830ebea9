"""From a scene's light logs and its traffic to cleaned lights, bindings and sensor health."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from intently.driving.lights import faults, hidden, tables
from intently.driving.lights.answers import Lights
from intently.driving.lights.binding import (
    Governor,
    Movement,
    governor_of,
    infer_governors,
    stated_governors,
)
from intently.driving.lights.clock import Starts, corrected, find_clocks
from intently.driving.lights.crossings import Record
from intently.driving.lights.echoes import fill_from_echoes
from intently.driving.lights.logs import read_log, smooth_logs
from intently.driving.lights.timeline import Mask, Timeline, known_of
from intently.driving.lights.traffic import Visits
from intently.scene import Scene

_PERHAPS = Governor((), "inferred")  # For a lane that may or may not have a light.
_UNLOGGED_SHARE = 0.02  # A light unknown for more of the time is inferred from traffic.


def assess(scene: Scene, traffic: pl.DataFrame, *, live: bool) -> Lights:
    """Work out what each light showed, which lanes it governs, and what is wrong with its log.

    `traffic` has a row per vehicle and visit to a junction, from geometry alone: track, junction,
    arm, lane (inbound), maneuver, motor, cross_s (front over the stop line), cross_sigma_s,
    speed_mps (then), entered (went on into the junction), and for the first in a queue
    wait_from_s, start_s and wait_gap_m (front to line).

    Live, the logs are filtered, the stated bindings and clocks are trusted, and `traffic` is not
    used, so that no answer depends on anything later.
    """
    end_s = float(scene.tracks.time_s.max(initial=0))
    logs = {
        name: read_log(signal, end_s, live)
        for name, signal in scene.signals.items()
        if len(signal.time_s)
    }
    timelines = dict(zip(logs, smooth_logs(logs.values(), live), strict=True))
    health = {name: tables.log_health(log, timelines[name], end_s) for name, log in logs.items()}
    stated = stated_governors(scene.bindings, scene.lane_map)
    visits = Visits.of(traffic)
    if live:
        return tables.publish(Record(timelines, stated, live), visits, health)
    free_turn = (scene.lane_map and scene.lane_map.drive_on) or "right"
    record, overruled = _bind(timelines, stated, visits, free_turn, end_s)
    filled, cycles_s = fill_from_echoes(record.timelines, end_s)
    record = replace(record, timelines=filled)
    from_traffic = _unlogged_lights(record, visits[visits.motor], end_s)
    return tables.publish(record, visits, health, cycles_s, overruled, from_traffic)


def _bind(
    timelines: Mapping[str, Timeline],
    stated: Mapping[Movement, Governor],
    visits: Visits,
    free_turn: str,
    end_s: float,
) -> tuple[Record, dict[Movement, Governor]]:
    """Keep the stated bindings that have a log and that traffic bears out; infer the rest.

    Also returns the stated bindings that traffic overruled.
    """
    governors = {
        movement: replace(claim, signals=tuple(name for name in claim.signals if name in timelines))
        for movement, claim in stated.items()
    }
    record = _diagnose(timelines, governors, visits, free_turn, end_s)
    overruled = _ignored_bindings(record, visits[visits.motor], free_turn, end_s)
    governors |= {movement: replace(claim, signals=()) for movement, claim in overruled.items()}
    loose = visits[_unbound(governors, visits)]
    inferred = infer_governors(loose, timelines, {lane for lane, _ in stated}, end_s)
    claims = {movement: governor_of(governors, *movement) for movement in inferred}
    for movement, governor in inferred.items():
        claim = claims[movement]
        if not (claim and claim.signals):
            governors[movement] = replace(
                governor, turn_on_red=claim.turn_on_red if claim else None
            )
    if timelines and not governors:  # These lights belong to some of the lanes, but which?
        governors = {(lane, None): _PERHAPS for lane in visits.lane}
    if inferred or overruled:
        record = _diagnose(timelines, governors, visits, free_turn, end_s)
    return replace(record, governors=governors), overruled


def _ignored_bindings(
    record: Record, visits: Visits, free_turn: str, end_s: float
) -> dict[Movement, Governor]:
    """The turn that many places allow on red is left out."""
    return {
        (lane, maneuver): governor
        for (lane, maneuver), rows in visits.rows_by("lane", "maneuver").items()
        if (governor := governor_of(record.governors, lane, maneuver))
        and governor.signals
        and maneuver != free_turn
        and faults.ignores(record.timelines[governor.likeliest].episodes, visits[rows], end_s)
    }


def _unbound(governors: Mapping[Movement, Governor], visits: Visits) -> Mask:
    """The visits that may have a light, but have no logged one. If the map's own signals are
    logged, a lane that it leaves without one has none."""
    complete = any(claim.source == "map" and claim.signals for claim in governors.values())
    claims = map(partial(governor_of, governors), visits.lane, visits.maneuver)
    return np.array([not claim.signals if claim else not complete for claim in claims], bool)


def _diagnose(
    timelines: Mapping[str, Timeline],
    governors: Mapping[Movement, Governor],
    visits: Visits,
    free_turn: str,
    end_s: float,
) -> Record:
    """Hold each log against the motor traffic that it governs, and repair it."""
    governed: dict[str, list[int]] = defaultdict(list)
    for (lane, maneuver), rows in visits.rows_by("lane", "maneuver").items():
        if governor := governor_of(governors, lane, maneuver):
            for signal in governor.signals[: None if governor.probability is None else 1]:
                governed[signal] += rows[visits.motor[rows]].tolist()
    traffic = {name: visits[np.array(governed[name], int)] for name in timelines}
    repaired, found = {}, {}
    for name, timeline in timelines.items():
        found[name] = faults.find_stuck(timeline.episodes, traffic[name], free_turn, end_s)
        for fault in found[name]:
            timeline = faults.repaired(timeline, fault)
        if inversion := faults.find_inversion(timeline.episodes, traffic[name], end_s):
            found[name].append(inversion)
            timeline = faults.repaired(timeline, inversion)
        repaired[name] = timeline
    clocks = find_clocks(
        {
            name: Starts.at(line.episodes, traffic[name].start_s, traffic[name].cross_s)
            for name, line in repaired.items()
        }
    )
    on_time = {name: corrected(line, clocks[name]) for name, line in repaired.items()}
    return Record(on_time, governors, False, clocks, found)


def _unlogged_lights(record: Record, visits: Visits, end_s: float) -> dict[Movement, Timeline]:
    """For each movement whose light is often unknown, that light completed from traffic."""
    probes_s = np.linspace(0, end_s, 500)
    completed = {}
    for rows in visits.rows_by("junction").values():
        here, streams = visits[rows], {}
        for lane, arm, maneuver in here.rows_by("lane", "arm", "maneuver"):
            movement = (lane, maneuver if (lane, maneuver) in record.governors else None)
            if record.governors.get(movement, _PERHAPS) is _PERHAPS:
                continue
            if np.mean(known_of(record.shown(movement).at(probes_s)) < 0.5) > _UNLOGGED_SHARE:
                streams[movement] = arm, maneuver
        logged = {stream: record.shown(movement) for movement, stream in streams.items()}
        guesses = hidden.infer_from_traffic(here, logged, end_s) if logged else {}
        for movement, stream in streams.items():
            completed[movement] = hidden.completed(record.shown(movement), guesses[stream])
    return completed
