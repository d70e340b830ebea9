"""Readings for the rules about stopping: red and amber lights, the stop line and stop signs."""

from dataclasses import replace

import numpy as np

from intently.driving.code.cases import Cases, Fact
from intently.driving.code.comparisons import KMH, SURE, Measure, Measures
from intently.driving.code.passages import Passages
from intently.driving.runs import Mask, pick
from intently.driving.situation import Floats
from intently.scene import Light

_WELL_INTO_WAIT_S = 4.0  # Before it moved off, when the light would still have been red.
_STOP_PAST_LINE_M = 3.0  # A stop just past the line, to see better, is still a stop.
_LINE_ERROR_M = 0.3
_FEWEST_OTHERS = 2
_COLORS = np.array([state.name.lower().replace("_", " and ") for state in Light], object)


def red_light(passages: Passages) -> Cases:
    company = Fact(
        "{} of the {} nearest other crossings under that signal were deep into red",
        passages["others_on_red"],
        passages["others"],
        where=(_red(passages) > 1 - SURE) & (passages["others"] > 0),
    )
    cause = Fact("{}", passages["reason"])
    facts = cause, *_light_facts(passages), company, *_turn_facts(passages)
    leap = Fact(
        "its track jumps at the junction, so it was not seen to drive in", where=passages.leapt
    )
    causes = {"unclear(red_light,light)": cause, "unclear(red_light,crossing)": leap}
    return replace(passages.cases({}, MEASURES, *facts), causes=causes)


def amber_light(passages: Passages) -> Cases:
    speed_mps, gap_m = _at_change(passages)
    change = Fact(
        "it was {:.0f} m away at {:.0f} km/h when the light changed", gap_m, KMH * speed_mps
    )
    return passages.cases({}, MEASURES, *_light_facts(passages), change, _law_on("amber", passages))


def stop_line(passages: Passages) -> Cases:
    stood_s = pick(passages.situation.tracks.time_s, passages.moved_off)
    readings = {"waited_at_red": passages.halt_at(stood_s - _WELL_INTO_WAIT_S)}
    over, turned = _overshoot(passages).value > 0, _turned_on_red(passages)
    facts = Fact("{}", passages["reason"], where=over), *_light_facts(passages, over | turned)
    time_s = np.where(over | turned, passages.line_s, stood_s)
    cases = passages.cases(readings, MEASURES, *facts, *_turn_facts(passages), time_s=time_s)
    return replace(cases, causes={"unclear(stop_line,light)": facts[0]})


def stop_sign(passages: Passages) -> Cases:
    return passages.cases({}, MEASURES, Fact("lane {} has a stop sign", passages["lane"]))


def _red(passages: Passages) -> Floats:
    return passages["p_red"] + passages["p_red_amber"]


def _turned_on_red(passages: Passages) -> Mask:
    turned = passages.readings["near_side_turn"] | passages.readings["signal_allows_turn"]
    return turned & (_red(passages) > 0.5) & (passages.readings["still_red"] > 0.5)


def _light_facts(passages: Passages, where: Mask | bool = True) -> list[Fact]:
    shown = np.argmax([passages[f"p_{state.name.lower()}"] for state in Light], axis=0)
    light, since_s = (_COLORS[shown], passages["signal"]), passages["since_s"]
    known = (shown != Light.UNKNOWN) & where & ~passages.leapt
    return [
        Fact("it crossed the line {:.1f} s into {} of signal {}", since_s, *light, where=known),
        Fact("it crossed the line on {} of signal {}", *light, where=known & np.isnan(since_s)),
        Fact("that light, its clock or its lane is inferred", where=known & passages["inferred"]),
    ]


def _turn_facts(passages: Passages) -> list[Fact]:
    turned = _turned_on_red(passages)
    allowed, barred = passages.readings["signal_allows_turn"], passages.readings["signal_bars_turn"]
    return [
        Fact("that signal allows the turn on red", where=turned & allowed),
        Fact("that signal forbids the turn on red", where=turned & barred),
        _law_on("turning on red", passages, turned & ~allowed & ~barred),
    ]


def _law_on(matter: str, passages: Passages, where: Mask | None = None) -> Fact:
    names = np.full(len(passages), passages.law.name, object)
    return Fact(matter + " is judged by the rules of {}", names, where=where)


def _overshoot(passages: Passages) -> Measure:
    situation, stood = passages.situation, passages.waited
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
    return Measure(usual_m, 0.0, "others in that lane typically wait at {:+.1f} m", overshoot_m > 0)


def _crossing_speed(passages: Passages) -> Measure:
    sigma_mps = passages.situation.motion.speed_sigma_mps[passages["over_row"]]
    words = "its speed at the line was {:.0f} km/h"
    return Measure(KMH * passages["speed_mps"], KMH * sigma_mps, words)


def _lowest_speed(passages: Passages, zone_m: str) -> Measure:
    situation, past_m = passages.situation, passages.situation.past_line_m
    rows, owner = passages.rows_where((past_m > -float(zone_m)) & (past_m < _STOP_PAST_LINE_M))
    lowest_mps = np.full(len(passages), np.nan)
    np.fmin.at(lowest_mps, owner, situation.motion.speed_mps[rows])
    # Smoothing rounds off a brief stop by about this much.
    sigma_mps = 2 * situation.motion.speed_sigma_mps[passages.row_at(passages.line_s)]
    words = f"its lowest speed within {zone_m} m of the line was {{:.0f}} km/h"
    told = passages.readings["sign(stop)"] | _turned_on_red(passages)
    return Measure(KMH * lowest_mps, KMH * sigma_mps, words, told)


def _unseen(passages: Passages, zone_m: str) -> Measure:
    """The longest time without a sample near the line; infinite if a track ends or begins."""
    situation, past_m = passages.situation, passages.situation.past_line_m
    spans = (past_m > -float(zone_m)) & (np.roll(past_m, 1) < _STOP_PAST_LINE_M)
    rows, owner = passages.rows_where(spans)
    unseen_s = np.zeros(len(passages))
    np.maximum.at(unseen_s, owner, situation.elapsed_s[rows])
    first, last = (
        situation.visits.first[passages["visit"]],
        situation.visits.last[passages["visit"]],
    )
    began = past_m[first] > np.where(situation.continues[first], 0, -float(zone_m))
    return Measure(np.where(began | (past_m[last] < _STOP_PAST_LINE_M), np.inf, unseen_s))


def _at_change(passages: Passages) -> tuple[Floats, Floats]:
    """Its speed and its distance from the line when its light last changed."""
    situation, change_s = passages.situation, passages["cross_s"] - passages["since_s"]
    speed_mps = passages.value_at(situation.motion.speed_mps, change_s)
    return speed_mps, -passages.value_at(situation.past_line_m, change_s)


def _braking_to_stop(passages: Passages, reaction_s: str) -> Measure:
    speed_mps, gap_m = _at_change(passages)
    room_m = gap_m - speed_mps * float(reaction_s)
    needed = np.where(room_m <= 0, np.inf, speed_mps**2 / (2 * np.maximum(room_m, 1e-9)))
    # A log's time of change is seldom better than a few tenths of a second.
    sigma = 0.1 + 0.15 * np.nan_to_num(needed, posinf=0)
    return Measure(needed, sigma, "stopping would have taken {:.1f} m/s²")


MEASURES: Measures = {
    "crossing_speed_kmh": _crossing_speed,
    "braking_to_stop_mps2": _braking_to_stop,
    "overshoot_m": _overshoot,
    "usual_overshoot_m": _usual_overshoot,
    "lowest_speed_kmh": _lowest_speed,
    "unseen_s": _unseen,
}
