"""Readings for the rules about stopping: red and amber lights, the stop line and stop signs."""

import numpy as np

from intently.driving.code.cases import Cases, Fact
from intently.driving.code.comparisons import KMH, SURE, Measure, Measures
from intently.driving.code.passages import Passages
from intently.driving.runs import Rows, pick
from intently.driving.situation import Floats
from intently.scene import Light

_HEAD_OF_QUEUE_M = 6.0  # There is no room for a car between the line and one this near it.
_WAITING_ROOM_M = 10.0  # A front farther past the line waits in the junction, not at the light.
_MOVING_OFF_S = 2.0  # Drivers who know the cycle begin to roll this long before green.
_STOP_PAST_LINE_M = 3.0  # A stop just past the line, to see better, is still a stop.
_LINE_ERROR_M = 0.3
_ONSET_ERROR_S = 0.3
_FEWEST_OTHERS = 2
_COLORS = np.array([state.name.lower().replace("_", " and ") for state in Light], object)


def red_light(passages: Passages) -> Cases:
    situation, time_s = passages.situation, passages.situation.tracks.time_s
    on_s = pick(time_s, passages["on_row"])
    stood = _last_stood(passages, 0, _WAITING_ROOM_M)
    readings = {
        "went_on": passages["entered"],
        "stood_past_line": stood >= 0,
        "still_red": passages.halt_at(np.fmax(on_s, pick(time_s, stood) + _MOVING_OFF_S)),
    }
    red = passages["p_red"] + passages["p_red_amber"] > 1 - SURE
    return passages.cases(
        readings,
        MEASURES,
        Fact("{}", passages["reason"]),
        *_light_facts(passages),
        Fact(
            "{} of the {} nearest other crossings under that signal were deep into red",
            passages["others_on_red"],
            passages["others"],
            where=red & (passages["others"] > 0),
        ),
        *_turn_on_red_facts(passages),
    )


def amber_light(passages: Passages) -> Cases:
    return passages.cases({}, MEASURES, *_light_facts(passages), _jurisdiction(passages))


def stop_line(passages: Passages) -> Cases:
    stood_s = pick(passages.situation.tracks.time_s, _waited(passages))
    # Its wait may have outlasted the red, so look at a moment when it was well under way.
    waiting_s = np.fmax(stood_s - 2 * _MOVING_OFF_S, np.minimum(passages.line_s, stood_s))
    readings = {"waited_at_red": passages.halt_at(np.fmin(waiting_s, stood_s - _MOVING_OFF_S))}
    over = _overshoot(passages).value > 0
    turned = passages.readings["near_side_turn"] & (passages["p_red"] > 0.5)
    shown = [Fact("{}", passages["reason"], where=over), *_light_facts(passages, over | turned)]
    time_s = np.where(over, passages.line_s, stood_s)
    return passages.cases(readings, MEASURES, *shown, *_turn_on_red_facts(passages), time_s=time_s)


def stop_sign(passages: Passages) -> Cases:
    return passages.cases({}, MEASURES, Fact("lane {} has a stop sign", passages["lane"]))


def _light_facts(passages: Passages, where: np.ndarray | bool = True) -> list[Fact]:
    belief = np.column_stack([passages[f"p_{state.name.lower()}"] for state in Light])
    color, signal, since_s = _COLORS[belief.argmax(1)], passages["signal"], passages["since_s"]
    known = (belief.argmax(1) != Light.UNKNOWN) & where
    return [
        Fact(
            "it crossed the line {:.1f} s into {} of signal {}", since_s, color, signal, where=known
        ),
        Fact(
            "it crossed the line on {} of signal {}", color, signal, where=known & np.isnan(since_s)
        ),
        Fact("that light, its clock or its lane is inferred", where=known & passages["inferred"]),
    ]


def _turn_on_red_facts(passages: Passages) -> list[Fact]:
    readings, red = passages.readings, passages["p_red"] + passages["p_red_amber"] > 0.5
    allowed, barred = readings["signal_allows_turn"], readings["signal_bars_turn"]
    turned = red & readings["near_side_turn"]
    return [
        Fact("that signal allows the turn on red", where=red & allowed),
        Fact("that signal forbids the turn on red", where=turned & barred),
        _jurisdiction(passages, turned & ~allowed & ~barred, "turning on red"),
    ]


def _jurisdiction(passages: Passages, where: np.ndarray | None = None, on: str = "amber") -> Fact:
    names = np.full(len(passages), passages.law.name)
    return Fact(f"{on} is judged by the rules of {{}}", names, where=where)


def _last_stood(passages: Passages, from_m: float, to_m: float) -> Rows:
    """Each one's last row at rest with its front in a stretch past the line, or -1."""
    situation = passages.situation
    there = situation.standing & (situation.past_line_m > from_m) & (situation.past_line_m < to_m)
    return situation.visits.last_where(there)[passages["visit"]]


def _waited(passages: Passages) -> Rows:
    return _last_stood(passages, -_HEAD_OF_QUEUE_M, _WAITING_ROOM_M)


def _overshoot(passages: Passages) -> Measure:
    situation, stood = passages.situation, _waited(passages)
    sigma_m = np.hypot(situation.motion.position_sigma_m[stood], _LINE_ERROR_M)
    words = "it waited with its front {:+.1f} m from the line"
    return Measure(pick(situation.past_line_m, stood), sigma_m, words)


def _usual_overshoot(passages: Passages) -> Measure:
    """The median of the others who waited in that lane, which shows where the line really is."""
    overshoot_m, usual_m = _overshoot(passages).value, np.full(len(passages), np.nan)
    waited = np.flatnonzero(~np.isnan(overshoot_m) & passages["motor"])
    for lane in np.unique(passages.inbound[waited]):
        here = waited[passages.inbound[waited] == lane]
        if len(here) > _FEWEST_OTHERS:
            here = here[np.argsort(overshoot_m[here])]
            middle = (len(here) - 2) // 2  # Among the rest, once each is left out.
            usual_m[here] = overshoot_m[here[middle + (np.arange(len(here)) <= middle)]]
    return Measure(usual_m, 0.0, "others in that lane typically wait at {:+.1f} m")


def _crossing_speed(passages: Passages) -> Measure:
    sigma_mps = passages.situation.motion.speed_sigma_mps[passages["over_row"]]
    words = "its speed at the line was {:.0f} km/h"
    return Measure(KMH * passages["speed_mps"], KMH * sigma_mps, words)


def _lowest_speed(passages: Passages, zone_m: str) -> Measure:
    situation = passages.situation
    rows, owner = passages.rows_where(_in_zone(passages, float(zone_m)))
    lowest_mps = np.full(len(passages), np.nan)
    np.fmin.at(lowest_mps, owner, situation.motion.speed_mps[rows])
    # Smoothing rounds off a brief stop by about this much.
    sigma_mps = 2 * situation.motion.speed_sigma_mps[passages.row_at(passages.line_s)]
    words = f"its lowest speed within {zone_m} m of the line was {{:.0f}} km/h"
    return Measure(KMH * lowest_mps, KMH * sigma_mps, words)


def _unseen(passages: Passages, zone_m: str) -> Measure:
    """The longest time without a sample near the line; infinite if the track began there."""
    situation, past_m = passages.situation, passages.situation.past_line_m
    spans = (past_m > -float(zone_m)) & (np.roll(past_m, 1) < _STOP_PAST_LINE_M)
    rows, owner = passages.rows_where(spans)
    unseen_s = np.zeros(len(passages))
    np.maximum.at(unseen_s, owner, situation.elapsed_s[rows])
    first, last = (
        rows[passages["visit"]] for rows in (situation.visits.first, situation.visits.last)
    )
    began = ~situation.continues[first] | (past_m[first] > 0)
    partial = (began & (past_m[first] > -float(zone_m))) | (past_m[last] < _STOP_PAST_LINE_M)
    return Measure(np.where(partial, np.inf, unseen_s))


def _in_zone(passages: Passages, zone_m: float) -> np.ndarray:
    past_line_m = passages.situation.past_line_m
    return (past_line_m > -zone_m) & (past_line_m < _STOP_PAST_LINE_M)


def _braking_to_stop(passages: Passages, reaction_s: str) -> Measure:
    """The deceleration needed to stop at the line, from when the light changed."""
    situation, onset_s = passages.situation, passages["cross_s"] - passages["since_s"]

    def needed_mps2(time_s: Floats) -> Floats:
        speed_mps = passages.value_at(situation.motion.speed_mps, time_s)
        room_m = -passages.value_at(situation.past_line_m, time_s) - speed_mps * float(reaction_s)
        return np.where(room_m <= 0, np.inf, speed_mps**2 / (2 * np.maximum(room_m, 1e-9)))

    needed, sooner = needed_mps2(onset_s), needed_mps2(onset_s - _ONSET_ERROR_S)
    with np.errstate(invalid="ignore"):
        sigma = np.nan_to_num(np.abs(needed - sooner), posinf=0) + 0.1
    return Measure(needed, sigma, "stopping from the change would have taken {:.1f} m/s²")


MEASURES: Measures = {
    "crossing_speed_kmh": _crossing_speed,
    "braking_to_stop_mps2": _braking_to_stop,
    "overshoot_m": _overshoot,
    "usual_overshoot_m": _usual_overshoot,
    "lowest_speed_kmh": _lowest_speed,
    "unseen_s": _unseen,
}
