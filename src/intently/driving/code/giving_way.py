"""Readings for giving way. A case is a driver and another road user whose ways met."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from intently.driving.code.cases import Cases, Fact
from intently.driving.code.comparisons import KMH, Measure, Measures
from intently.driving.code.lanes import lanes_under
from intently.driving.code.meetings import Meetings, Odometer, Trails, contemporaries, find_meetings
from intently.driving.code.passages import Passages
from intently.driving.code.regulations import regulations_of
from intently.driving.runs import Mask, Rows, Runs
from intently.driving.situation import Columns, Floats, Situation
from intently.scene import Kind, Light

_PAST_EXIT_M = 10.0  # Ways that merge have done so by here.
_BESIDE_M = 20.0  # A crossing this near a junction may share its lights.
_ONCOMING_RAD = np.radians(135)
_NOTICE_S = 1.5  # Before one vehicle is in another's way, that driver can see it coming.
_TIMING_ERROR_S = 0.1


@dataclass(frozen=True, eq=False)
class Encounters:
    """Each is about the place where the two lines met, which a vehicle covers for some length."""

    odometer: Odometer
    meetings: Meetings
    own: Rows  # A row of the driver's near that place,
    other: Rows  # and one of the other's.

    @staticmethod
    def among(odometer: Odometer, trails: Trails, own: Rows, other: Rows) -> "Encounters":
        met = find_meetings(odometer, trails, own, other)
        rows = (
            odometer.row_at(place_m, trails.first[trail]).round().astype(np.int64)
            for place_m, trail in ((met.own_m, met.own), (met.other_m, met.other))
        )
        return Encounters(odometer, met, *rows)

    def own_s(self, side: int) -> Floats:
        """When the driver's front came into the other's way (-1), or its rear had left it (1)."""
        place_m = self.meetings.own_m + side * self._reach_m(self.own, self.other)
        return self.odometer.time_at(place_m, self.own)

    def other_m(self, side: int) -> Floats:
        return self.meetings.other_m + side * self._reach_m(self.other, self.own)

    def other_s(self, side: int) -> Floats:
        return self.odometer.time_at(self.other_m(side), self.other)

    def other_at(self, values: Floats, time_s: Floats) -> Floats:
        return self.odometer.between(values, self.odometer.row_when(time_s, self.other))

    @cached_property
    def went_first(self) -> Mask:
        return self.own_s(0) < self.other_s(0)

    def cases(self, readings: Columns, group: Rows, passages: Passages, *facts: Fact) -> Cases:
        names = passages.track_id.gather(self.other).to_numpy()
        order = (
            Fact("it went ahead of {}", names, where=self.went_first),
            Fact("it let {} pass", names, where=~self.went_first),
        )
        time_s = self.own_s(-1)
        row = self.odometer.row_when(time_s, self.own).round().astype(np.int64)
        seen = self.odometer.situation.continues[row]
        readings |= {"went_first": self.went_first, "arrival_seen": seen}
        return Cases(row, time_s, readings, MEASURES, self, (*facts, *order), group)

    def _reach_m(self, rows: Rows, others: Rows) -> Floats:
        tracks = self.odometer.situation.tracks
        return (tracks.length_m[rows] + tracks.width_m[others]) / 2


def give_way(passages: Passages, odometer: Odometer) -> Cases:
    situation, visits = passages.situation, passages.situation.visits
    inside = (situation.past_line_m > 0) & (situation.past_exit_m < _PAST_EXIT_M)
    first, last = (
        find(inside)[passages["visit"]] for find in (visits.first_where, visits.last_where)
    )
    seen = np.flatnonzero((first >= 0) & (passages.inbound >= 0))
    trails = Trails(_widened(situation, first[seen], -1), last[seen])
    own, other = contemporaries(situation.tracks.time_s, trails)
    junction, arm = situation.progress.junction[last[seen]], passages["arm"][seen]
    rivals = (junction[own] == junction[other]) & (arm[own] != arm[other])
    met = Encounters.among(odometer, trails, own[rivals], other[rivals])
    own, other = seen[met.meetings.own], seen[met.meetings.other]
    heading_rad = regulations_of(situation.site).heading_rad[passages.inbound]
    readings = {
        **{name: values[own] for name, values in passages.readings.items()},
        **{f"other_{name}": values[other] for name, values in passages.readings.items()},
        "oncoming": np.cos(heading_rad[own] - heading_rad[other]) < np.cos(_ONCOMING_RAD),
        "other_entered_earlier": situation.past_entry_m[met.other]
        > situation.past_entry_m[met.own],
    }
    return met.cases(readings, own, passages)


def give_way_to_pedestrian(passages: Passages, odometer: Odometer) -> Cases:
    situation, columns = passages.situation, lanes_under(passages.situation)
    walking = situation.kind == Kind.PEDESTRIAN
    there = (columns["crossing"] >= 0) & (walking | situation.motorized)
    trails = _on_crossings(situation, there, columns["in_road"] | situation.motorized)
    own, other = contemporaries(situation.tracks.time_s, trails)
    on_foot = walking[trails.last]
    pairs = ~on_foot[own] & on_foot[other]
    drawn = Trails(_widened(situation, trails.first, -1), _widened(situation, trails.last, 1))
    met = Encounters.among(odometer, drawn, own[pairs], other[pairs])
    stepped = trails.first[met.meetings.other]
    stepped_s, crossing = situation.tracks.time_s[stepped], columns["crossing"][stepped]
    lanes = np.array(situation.site.lanes.ids, object)[crossing]
    keys = np.array([situation.lights.key(lane, None) for lane in lanes], np.int32)
    light = situation.lights.at(keys, stepped_s)
    passage = passages.of_row[met.own]
    at_junction = {
        name: np.append(passages.readings[name], default)[passage]
        for name, default in (("maneuver(straight)", True), ("signs_govern", False))
    }
    readings = {
        **{f"walk_light={state.name.lower()}": light[:, state] for state in Light},
        **at_junction,
        "crossing_has_light": keys > 0,
        "at_junction": np.fmax(-situation.past_entry_m, situation.past_exit_m)[met.own] < _BESIDE_M,
        "leaving_junction": situation.past_entry_m[met.own] > -situation.past_exit_m[met.own],
        "on_crossing": stepped_s < met.own_s(-1),
    }
    return met.cases(readings, met.meetings.own, passages, Fact("at crossing {}", lanes))


def _on_crossings(situation: Situation, there: Mask, in_road: Mask) -> Trails:
    """Each stay `there`, from its first row in the road to its last."""
    rows = np.flatnonzero(there)
    runs = Runs.opened_by((np.diff(rows, prepend=-2) > 1) | ~situation.continues[rows])
    first, last = runs.first_where(in_road[rows]), runs.last_where(in_road[rows])
    return Trails(rows[first[first >= 0]], rows[last[first >= 0]])


def _widened(situation: Situation, rows: Rows, step: int) -> Rows:
    """The neighboring rows of the same tracks, since samples may be far apart."""
    starts, track = situation.tracks.starts, situation.tracks.track[rows]
    return np.clip(rows + step, starts[track], starts[track + 1] - 1)


def _sigma_s(met: Encounters) -> Floats:
    motion = met.odometer.situation.motion
    own, other = (
        motion.position_sigma_m[rows] / np.maximum(motion.speed_mps[rows], 1)
        for rows in (met.own, met.other)
    )
    return np.sqrt(own**2 + other**2 + _TIMING_ERROR_S**2)


def _gap(met: Encounters) -> Measure:
    """From when the first had left the place until the second reached it."""
    gap_s = np.where(met.went_first, met.other_s(-1) - met.own_s(1), met.own_s(-1) - met.other_s(1))
    return Measure(gap_s, _sigma_s(met), "the gap between them was {:.1f} s")


def _other_speed(met: Encounters) -> Measure:
    """As the driver was about to come into its way."""
    motion = met.odometer.situation.motion
    speed_mps = met.other_at(motion.speed_mps, met.own_s(-1) - _NOTICE_S)
    words = "the other came at {:.0f} km/h"
    return Measure(KMH * speed_mps, KMH * motion.speed_sigma_mps[met.other], words)


def _unbraked_gap(met: Encounters) -> Measure:
    """The gap that there would have been had the other kept that speed."""
    time_s = met.own_s(-1) - _NOTICE_S
    left_m = met.other_m(-1) - met.other_at(met.odometer.reading_m, time_s)
    seen_s = met.other_at(met.odometer.situation.tracks.time_s, time_s)
    arrival_s = seen_s + left_m / np.maximum(_other_speed(met).value / KMH, 0.1)
    gap_s = np.where(met.went_first, arrival_s - met.own_s(1), np.nan)
    return Measure(gap_s, 2 * _sigma_s(met), "at that speed the gap would have been {:.1f} s")


def _clearance(met: Encounters) -> Measure:
    """How far the other still had to go to the driver's side, as the driver's front arrived."""
    left_m = met.other_m(-1) - met.other_at(met.odometer.reading_m, met.own_s(-1))
    sigma_m = np.hypot(met.odometer.situation.motion.position_sigma_m[met.other], 0.2)
    words = "they were {:.1f} m from its path"
    return Measure(np.where(met.went_first, np.maximum(left_m, 0), np.nan), sigma_m, words)


MEASURES: Measures = {
    "gap_s": _gap,
    "other_speed_kmh": _other_speed,
    "unbraked_gap_s": _unbraked_gap,
    "clearance_m": _clearance,
}
