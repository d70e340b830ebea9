"""What the gaze falls on in each row, and what there is to see."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from intently.driving.runs import Mask, Rows
from intently.driving.seat.controls import cabins_of
from intently.driving.seat.places import NEUTRAL, PLACES, Places
from intently.driving.seat.tracking import read_tracking
from intently.driving.situation import Floats, Situation
from intently.scene import Gaze, Kind, LaneUse, Region, RegionKind, SignKind, Stream, look_at
from intently.scene.cabin import ON_TOP_LAST, OUTLINE_HOLD_S

TARGETS = (
    *(f"ground({place})" for place in PLACES),
    *(f"road_user({place})" for place in PLACES),
    "leader", "light", "other_light", "sign", "elsewhere",
)  # fmt: skip
_ROAD_USER = len(PLACES)
_LEADER, _LIGHT, _OTHER_LIGHT, _SIGN, _ELSEWHERE = range(2 * len(PLACES), len(TARGETS))
_MOMENTS_S, _SAME_SPOT = (0.1, 0.2), 0.02
_GLANCE_S = 0.09  # A shorter look takes nothing in.
_FORESIGHT_S = 3.0
_MISS_M = 2.0
_CLOSING_MPS = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class Sight:
    """An entry for each row of the situation."""

    target: NDArray[np.int8]  # Into TARGETS; -1 where the gaze is unobserved.
    leftward: Floats  # The gaze, from the middle of the view, as a share of its width.
    rests: Mask  # Whether the gaze is where it was a moment ago.
    light_in_view: Mask  # The driver's own.
    sign_in_view: NDArray[np.bool_]  # (rows, SignKind)
    sign_under_gaze: NDArray[np.bool_]  # (rows, SignKind)
    hazard: Rows  # The row of the outlined road user that it would hit soonest, or -1.
    hazard_unseen_s: Floats  # Since the driver last looked at that one.


_SIGHTS: WeakKeyDictionary[Situation, Sight] = WeakKeyDictionary()


def has_sight(situation: Situation) -> bool:
    return any(cabin.gaze and cabin.regions for cabin, _ in cabins_of(situation))


def sight_of(situation: Situation) -> Sight:
    if situation not in _SIGHTS:
        survey = _Survey(situation)
        for cabin, rows in cabins_of(situation):
            if cabin.gaze and cabin.regions:
                survey.add(cabin.gaze, cabin.regions, np.arange(rows.start, rows.stop))
        _SIGHTS[situation] = survey.sight
    return _SIGHTS[situation]


class _Survey:
    """Fills in a `Sight`, one driver and one outline at a time."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self.places = situation, Places(situation)
        self.tracks = {name: at for at, name in enumerate(situation.tracks.ids)}
        self.signs = {sign.id: sign.kind for sign in situation.site.lane_map.signs}
        rows = len(situation.tracks)
        self.nearest_m, self.impact_s = np.full((2, rows), np.inf)
        self.sight = Sight(
            target=np.full(rows, -1, np.int8),
            leftward=np.full(rows, np.nan),
            rests=np.zeros(rows, bool),
            light_in_view=np.zeros(rows, bool),
            sign_in_view=np.zeros((rows, len(SignKind)), bool),
            sign_under_gaze=np.zeros((rows, len(SignKind)), bool),
            hazard=np.full(rows, -1),
            hazard_unseen_s=np.full(rows, np.inf),
        )

    def add(self, gaze: Gaze, regions: tuple[Region, ...], rows: Rows) -> None:
        time_s, target = self.situation.tracks.time_s[rows], self.sight.target
        points = gaze.at(time_s)
        observed = ~np.isnan(points[:, 0])
        target[rows[observed]], self.sight.leftward[rows] = _ELSEWHERE, 0.5 - points[:, 0]
        for ago_s in _MOMENTS_S:
            self.sight.rests[rows] |= np.hypot(*(points - gaze.at(time_s - ago_s)).T) < _SAME_SPOT
        for region in sorted(regions, key=lambda region: ON_TOP_LAST.index(region.kind)):
            shown = (
                Stream(region.time_s, np.ones(len(region.time_s)), region.hold_s).at(time_s) == 1
            )
            here, inside = rows[shown], region.contains(time_s[shown], points[shown])
            hit = (inside == 1) & observed[shown]
            target[here[np.isnan(inside) & (target[here] == _ELSEWHERE)]] = -1  # It may be there.
            match region.kind:
                case RegionKind.LIGHT:
                    self._light(region, here, hit)
                case RegionKind.SIGN:
                    self._sign(region, here, hit)
                case RegionKind.ROAD_USER:
                    self._road_user(region, here, hit, gaze)
                case _:
                    self._ground(region, here[hit])

    def _ground(self, region: Region, rows: Rows) -> None:
        if region.id == "neutral_area":
            self.sight.target[rows] = NEUTRAL
        elif region.kind == RegionKind.LANE or region.id in self.places.lanes:
            self.sight.target[rows] = self.places.of(self.places.lanes.get(region.id, -1), rows)

    def _light(self, region: Region, rows: Rows, hit: Mask) -> None:
        """A light is the driver's unless it is known to govern only other roads."""
        bindings, own = self.situation.scene.bindings, PLACES.index("lane(own,inbound)")
        lanes = [self.places.lanes.get(it.lane, -1) for it in bindings if it.signal == region.id]
        mine = np.full(len(rows), not lanes) | (self.situation.progress.path[rows] < 0)
        for lane in lanes:
            mine |= self.places.of(lane, rows) == own
        self.sight.light_in_view[rows[mine]] = True
        self.sight.target[rows[hit]] = np.where(mine[hit], _LIGHT, _OTHER_LIGHT)

    def _sign(self, region: Region, rows: Rows, hit: Mask) -> None:
        """A sign that the map does not have stands for whichever the lane has."""
        kinds = np.array([self.signs.get(region.id, kind) == kind for kind in SignKind])
        self.sight.sign_in_view[rows] |= kinds
        self.sight.sign_under_gaze[rows[hit]] = kinds
        self.sight.target[rows[hit]] = _SIGN

    def _road_user(self, region: Region, rows: Rows, hit: Mask, gaze: Gaze) -> None:
        situation, other = self.situation, self._rows_of(region.id, rows)
        apart_m = situation.motion.xy_m[other] - situation.motion.xy_m[rows]
        distance_m = np.where(other >= 0, np.hypot(*apart_m.T), 1e6)
        hit = hit & (distance_m < self.nearest_m[rows])  # The nearer hides the farther.
        leader = read_tracking(situation)["leader_row"][rows]
        leads = (leader >= 0) & (situation.tracks.track[leader] == self.tracks.get(region.id, -1))
        place = self.places.of(np.where(other >= 0, self._lanes[other], -1), rows)
        self.sight.target[rows[hit]] = np.where(leads, _LEADER, _ROAD_USER + place)[hit]
        self.nearest_m[rows[hit]] = distance_m[hit]
        impact_s = _impact_s(apart_m, self._velocity_mps[other] - self._velocity_mps[rows])
        sooner = (other >= 0) & (impact_s < self.impact_s[rows])
        if sooner.any():
            rows = rows[sooner]
            self.sight.hazard[rows], self.impact_s[rows] = other[sooner], impact_s[sooner]
            self.sight.hazard_unseen_s[rows] = _unseen_s(
                gaze, region, situation.tracks.time_s[rows]
            )

    def _rows_of(self, track_id: str, rows: Rows) -> Rows:
        """Another track's latest row at each of `rows`, or -1."""
        tracks, track = self.situation.tracks, self.tracks.get(track_id)
        own = np.arange(0) if track is None else np.arange(*tracks.starts[track : track + 2])
        latest = Stream(tracks.time_s[own], own.astype(float), OUTLINE_HOLD_S)
        return np.nan_to_num(latest.at(tracks.time_s[rows]), nan=-1).astype(np.int64)

    @cached_property
    def _lanes(self) -> NDArray[np.int32]:
        index, found = self.situation.site.lanes, self.situation.lanes
        walked, driven = (index.best_lane(found, [use]) for use in (LaneUse.CROSSING, LaneUse.ROAD))
        return np.where(self.situation.kind == Kind.PEDESTRIAN, walked, driven)

    @cached_property
    def _velocity_mps(self) -> Floats:
        motion = self.situation.motion
        heading_rad = np.nan_to_num(motion.heading_rad)
        return motion.speed_mps[:, None] * np.column_stack(
            [np.cos(heading_rad), np.sin(heading_rad)]
        )


def _impact_s(apart_m: Floats, closing_mps: Floats) -> Floats:
    """When two road users that keep their velocities would meet, if soon; else infinity."""
    squared = (closing_mps**2).sum(axis=1)
    when_s = -(apart_m * closing_mps).sum(axis=1) / np.maximum(squared, 1e-9)
    miss_m = np.hypot(*(apart_m + when_s[:, None] * closing_mps).T)
    meet = (when_s > 0) & (when_s < _FORESIGHT_S) & (miss_m < _MISS_M) & (squared > _CLOSING_MPS**2)
    return np.where(meet, when_s, np.inf)


def _unseen_s(gaze: Gaze, region: Region, time_s: Floats) -> Floats:
    seen_s = gaze.time_s[look_at(gaze, [region], gaze.time_s).dwell_s >= _GLANCE_S]
    return np.nan_to_num(time_s - Stream(seen_s, seen_s, np.inf).at(time_s), nan=np.inf)
