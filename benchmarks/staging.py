"""Small junctions and scripted drives, with no simulator and nothing from the analysis.

Places are complex numbers. Everything is drawn for a driver who comes from the west in right-hand
traffic; arm `k` is that picture turned `k` quarters counterclockwise, and `mirrored` flips a scene.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from intently.scene import (
    Binding,
    Indicator,
    Kind,
    Lane,
    LaneMap,
    LaneUse,
    Light,
    Scene,
    Sign,
    Signal,
    SignKind,
    Tracks,
)

ARM_M = 90.0
RING_M = 16.0
EXITS = {"right": 1, "straight": 2, "left": 3, "u_turn": 0}  # Arms on from the entry.
_FINE_M = 0.1


def bend(start: complex, out: complex, end: complex, into: complex, pull=(0.39, 0.39)):
    """A Bézier curve between two places, leaving and arriving in the given directions."""
    t, span = np.linspace(0, 1, 25), abs(end - start)
    first, second = start + pull[0] * span * out, end - pull[1] * span * into
    return (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * first + t * second) + t**3 * end


@dataclass(frozen=True)
class Crossroads:
    """With two lanes each way, lane 0 is for left turns and lane 1 for the rest."""

    lanes: int = 1
    width_m: float = 3.3
    corner_m: float = 6.0
    one_way_arm: int | None = None  # It has inbound lanes only.
    unlinked: str | None = None  # A maneuver that the map lacks from arm 0.
    limit_mps: float | None = 13.9
    roundabout: bool = False
    zebras: bool = False  # Just inside each arm's stop line.

    @property
    def line_m(self) -> float:
        return RING_M + 9 if self.roundabout else self.lanes * self.width_m + self.corner_m

    def lane_for(self, maneuver: str) -> int:
        return 0 if maneuver in ("left", "u_turn") else self.lanes - 1

    def route(self, arm, maneuver, lane=None, out_lane=None, rng: Generator | None = None):
        """From the far end of an arm, with its stop line at `ARM_M`. `rng` adds a style."""
        lane = self.lane_for(maneuver) if lane is None else lane
        out_lane = self.lane_for(maneuver) if out_lane is None else out_lane
        away = -(1j ** EXITS[maneuver])
        start, end = self._entry(lane), self._exit(out_lane) * -away
        pull = np.full(2, 1.3 if maneuver == "u_turn" else 0.39)
        if rng:
            start += 1j * rng.normal(0, 0.2)
            end += 1j * away * rng.normal(0, 0.2)
            pull *= rng.uniform(0.8, 1.25, 2)
        through = bend(start, 1, end, away, pull)
        if self.roundabout:
            arc = self._arc(0.5, EXITS[maneuver] * np.pi / 2 - 0.5)
            through = np.concatenate(
                [self._onto(start)[:-1], arc, self._off(end / -away)[1:] * -away]
            )
        return np.array([start - ARM_M, *through, end + away * ARM_M / 2]) * 1j**arm

    def lane_map(self, signs: Iterable[tuple[SignKind, int]] = ()) -> LaneMap:
        """Signs are given by arm. No entry stands on its way out, the others on its way in."""
        lanes = [lane for arm in range(4) for lane in self._arm(arm)]
        posted = []
        for kind, arm in signs:
            side = "out" if kind == SignKind.NO_ENTRY else "in"
            names = tuple(f"{side}{arm}_{lane}" for lane in range(self.lanes))
            posted.append(Sign(f"{kind}{arm}", kind, (0.0, 0.0), names))
        return LaneMap({lane.id: lane for lane in lanes}, signs=tuple(posted))

    def zebra(self, arm: int) -> np.ndarray:
        reach_m = self.lanes * self.width_m + 0.5
        return (2.5 - self.line_m + 1j * np.array([-reach_m, reach_m])) * 1j**arm

    def _arm(self, arm: int) -> Iterable[Lane]:
        def lane(name, points, successors=(), inside=False):
            xy = np.column_stack([points.real, points.imag])
            limit = None if inside else self.limit_mps
            return Lane(name, xy, self.width_m, successors=tuple(successors), speed_limit_mps=limit)

        turn, links = 1j**arm, {number: [] for number in range(self.lanes)}
        for name, number, points, onward in (
            self._ring(arm) if self.roundabout else self._links(arm)
        ):
            links.get(number, []).append(name)
            yield lane(name, points * turn, onward, inside=True)
        for number in range(self.lanes):
            entry, leaving = self._entry(number), self._exit(number)
            yield lane(f"in{arm}_{number}", np.array([entry - ARM_M, entry]) * turn, links[number])
            if arm != self.one_way_arm:
                yield lane(f"out{arm}_{number}", np.array([leaving, leaving - ARM_M]) * turn)
        if self.zebras:
            ends = self.zebra(arm)
            yield Lane(f"zebra{arm}", np.column_stack([ends.real, ends.imag]), 3, LaneUse.CROSSING)

    def _links(self, arm: int):
        for maneuver in ("left", "straight", "right"):
            target, lane = (arm + EXITS[maneuver]) % 4, self.lane_for(maneuver)
            if target != self.one_way_arm and (arm, maneuver) != (0, self.unlinked):
                points = self.route(0, maneuver)[1:-1]
                yield f"{maneuver}{arm}", lane, points, [f"out{target}_{lane}"]

    def _ring(self, arm: int):
        following = (arm + 1) % 4
        yield f"onto{arm}", 0, self._onto(self._entry(0)), [f"ring{arm}"]
        yield f"off{arm}", None, self._off(self._exit(0)), [f"out{arm}_0"]
        yield f"past{arm}", None, self._arc(-0.5, 0.5), [f"ring{arm}"]
        arc = self._arc(0.5, np.pi / 2 - 0.5)
        yield f"ring{arm}", None, arc, [f"past{following}", f"off{following}"]

    def _entry(self, lane: int) -> complex:
        return complex(-self.line_m, -(lane + 0.5) * self.width_m)

    def _exit(self, lane: int) -> complex:
        return self._entry(lane).conjugate()

    def _arc(self, from_rad: float, to_rad: float) -> np.ndarray:
        return -RING_M * np.exp(1j * np.linspace(from_rad, to_rad, 40))

    def _onto(self, start: complex) -> np.ndarray:
        return bend(start, 1, -RING_M * np.exp(0.5j), -1j * np.exp(0.5j))

    def _off(self, end: complex) -> np.ndarray:
        return self._onto(end.conjugate())[::-1].conj()


@dataclass
class Drive:
    """A road user on a route. Stations are those of its center."""

    name: str
    route: np.ndarray
    cruise_mps: float = 12.0
    slow: Sequence[tuple[float, float]] = ()  # A station, and the most speed there.
    waits: Sequence[tuple[float, float]] = ()  # A station, and the seconds for which it stands.
    braking_mps2: float = 2.5
    cornering_mps2: float = 3.0
    kind: Kind = Kind.CAR
    indicator: Indicator = Indicator.UNKNOWN  # From 25 m before the stop line to 15 m past it.
    start_s: float = 0.0
    station_m: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        along = np.append(0, np.abs(np.diff(self.route)).cumsum())
        self.station_m = stations = np.arange(0, along[-1], _FINE_M)
        self.place = np.interp(stations, along, self.route)
        chord = np.gradient(np.convolve(self.place, np.ones(21) / 21, "valid"))
        bending = np.pad(np.abs(np.angle(chord[20:] / chord[:-20])) / 2, 20)
        most = np.minimum(self.cruise_mps**2, self.cornering_mps2 / np.maximum(bending, 1e-9))
        for at_m, speed_mps in (*self.slow, *((at_m, 0.05) for at_m, _ in self.waits)):
            most[stations.searchsorted(at_m)] = speed_mps**2
        gain, loss = 2 * 2.0 * stations, 2 * self.braking_mps2 * stations
        most = np.minimum.accumulate(most - gain) + gain
        most = np.minimum.accumulate((most + loss)[::-1])[::-1] - loss
        self.speed_mps = np.sqrt(np.maximum(most, 1e-4))
        steps_s = 2 * _FINE_M / (self.speed_mps[1:] + self.speed_mps[:-1])
        self._since_s = np.append(0, steps_s.cumsum())
        for at_m, seconds in self.waits:
            at = stations.searchsorted(at_m)
            self._since_s[at + 1 :] += seconds
            self._since_s = np.insert(self._since_s, at + 1, self._since_s[at] + seconds)
            self.station_m = stations = np.insert(stations, at + 1, stations[at] + 1e-9)
            self.place = np.insert(self.place, at + 1, self.place[at])

    @property
    def size_m(self) -> tuple[float, float]:
        return (0.5, 0.5) if self.kind == Kind.PEDESTRIAN else (4.6, 1.8)

    def time_at(self, station_m: float) -> float:
        return self.start_s + float(np.interp(station_m, self.station_m, self._since_s))

    def passing(self, station_m: float, time_s: float) -> "Drive":
        """Shift the drive in time so that it reaches a station then."""
        self.start_s += time_s - self.time_at(station_m)
        return self

    def meets(self, other: "Drive") -> tuple[float, float]:
        """The stations of the first place where the two routes run together."""
        apart_m = np.abs(self.place[::3, None] - other.place[::3])
        own = np.argmax(apart_m.min(1) < apart_m.min() + 0.5)
        return self.station_m[3 * own], other.station_m[3 * apart_m[own].argmin()]

    def sample(self, rate_hz: float) -> dict[str, np.ndarray]:
        first, last = np.ceil(rate_hz * (self.start_s + self._since_s[[0, -1]]))
        time_s = np.arange(first, last) / rate_hz
        station_m = np.interp(time_s - self.start_s, self._since_s, self.station_m)
        place = np.interp(station_m, self.station_m, self.place)
        near = (station_m > ARM_M - 25) & (station_m < ARM_M + 15)
        return {
            "time_s": time_s,
            "xy_m": np.column_stack([place.real, place.imag]),
            "velocity_mps": np.full((len(place), 2), np.nan),
            "heading_rad": np.full(len(place), np.nan),
            "length_m": np.full(len(place), self.size_m[0]),
            "width_m": np.full(len(place), self.size_m[1]),
            "kind": np.full(len(place), self.kind, np.int8),
            "indicator": np.where(near, self.indicator, min(self.indicator, 1)).astype(np.int8),
        }


def scene_of(lane_map: LaneMap, drives: Iterable[Drive], rate_hz: float = 10) -> Scene:
    drives = sorted(drives, key=lambda drive: drive.start_s)
    parts = [drive.sample(rate_hz) for drive in drives]
    starts = np.cumsum([0, *(len(part["time_s"]) for part in parts)])
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    tracks = Tracks(tuple(drive.name for drive in drives), starts, **columns)
    return Scene("staged", tracks, lane_map, simulated=True)


def with_signal(
    scene: Scene, name: str, lanes: Iterable[str], changes: Sequence[tuple[float, Light]], **rule
) -> Scene:
    time_s, states = zip(*changes, strict=True)
    signal = Signal(name, np.array(time_s, float), np.array(states, np.int8))
    bindings = tuple(Binding(lane, None, name, "table", **rule) for lane in lanes)
    return replace(
        scene, signals={**scene.signals, name: signal}, bindings=scene.bindings + bindings
    )


def mirrored(scene: Scene) -> Scene:
    """The same scene in left-hand traffic."""
    assert scene.lane_map
    flip, tracks = np.array([1, -1]), scene.tracks
    swap = {SignKind.NO_LEFT_TURN: SignKind.NO_RIGHT_TURN}
    swap |= {right: left for left, right in swap.items()}
    lanes = scene.lane_map.lanes.values()
    lane_map = LaneMap(
        {lane.id: replace(lane, centerline_m=lane.centerline_m * flip) for lane in lanes},
        signs=tuple(replace(s, kind=swap.get(s.kind, s.kind)) for s in scene.lane_map.signs),
        drive_on="left",
    )
    indicator = np.array([0, 1, Indicator.RIGHT, Indicator.LEFT], np.int8)[tracks.indicator]
    tracks = replace(tracks, xy_m=tracks.xy_m * flip, indicator=indicator)
    return replace(scene, tracks=tracks, lane_map=lane_map)
