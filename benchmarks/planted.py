"""Planted offenses and near misses for each rule of the highway code.

Each function stages one scene, a minute to a case. The truth is what was staged: the offenders are
listed, and everyone else is innocent, though many come close.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from benchmarks.staging import ARM_M, EXITS, Crossroads, Drive, scene_of, with_signal
from intently.scene import Indicator, Kind, Light, Scene, SignKind

CASES = 8  # To a scene. Half offend: too few for the map to take the blame.
LINE_M = ARM_M - 2.3  # The center's station when the front is at the stop line.
WAYS = ("left", "straight", "right")
_SLOT_S = 70.0


@dataclass
class Stage:
    rule: str
    rng: Generator
    road: Crossroads
    drives: list[Drive] = field(default_factory=list)
    offenders: dict[str, float] = field(default_factory=dict)  # When each offends.
    near_misses: list[str] = field(default_factory=list)
    scene: Scene = field(init=False)

    @staticmethod
    def at(rule: str, rng: Generator, **road: object) -> "Stage":
        sizes = {"width_m": rng.uniform(3.0, 3.6), "corner_m": rng.uniform(5, 9)}
        return Stage(rule, rng, Crossroads(**sizes | road))

    def cases(self) -> Iterator[tuple[float, bool]]:
        """The time around which to stage each, and whether it is to offend."""
        for number, offends in enumerate(self.rng.permutation(CASES) % 2):
            yield (number + 0.5) * _SLOT_S, bool(offends)

    def driver(self, arm: int, way: str, lane=None, out_lane=None, **habits) -> Drive:
        usual = {
            "cruise_mps": self.rng.uniform(9, 13.5),
            "braking_mps2": self.rng.uniform(1.5, 3),
            "cornering_mps2": self.rng.uniform(2, 4),
        }
        route = self.road.route(arm, way, lane, out_lane, self.rng)
        return self.add(route, **usual | habits)

    def add(self, route: np.ndarray, **habits) -> Drive:
        self.drives.append(Drive(f"user{len(self.drives)}", route, **habits))
        return self.drives[-1]

    def label(self, drive: Drive, offends: bool, station_m: float = LINE_M) -> None:
        if offends:
            self.offenders[drive.name] = drive.time_at(station_m)
        else:
            self.near_misses.append(drive.name)

    def done(self, *signs: tuple[SignKind, int], lit: bool = False) -> "Stage":
        self.scene = replace(scene_of(self.road.lane_map(signs), self.drives), country="de")
        if lit:  # In each slot, red begins at the middle and lasts 20 s.
            cycle = ((-3, Light.AMBER), (0, Light.RED), (20, Light.GREEN))
            changes = [((n + 0.5) * _SLOT_S + at, to) for n in range(CASES) for at, to in cycle]
            self.scene = with_signal(self.scene, "A", ["in0_0"], [(0, Light.GREEN), *changes])
        return self

    def way(self) -> str:
        return str(self.rng.choice(WAYS))

    def indicator_for(self, way: str, share: float) -> Indicator:
        shown = way != "straight" and self.rng.random() < share
        unlit = Indicator.OFF if share else Indicator.UNKNOWN
        return Indicator[way.upper()] if shown else unlit


def exit_m(drive: Drive) -> float:
    """The center's station when the front reaches the road that it leaves by."""
    return drive.station_m[-1] - ARM_M / 2 - 2.3


def _waits_for_green(stage: Stage, red_s: float, past_line_m: float) -> Drive:
    arrival_s, at_m = stage.rng.uniform(6, 10), LINE_M + past_line_m
    wait_s = 20 - arrival_s + stage.rng.uniform(0.6, 1.4)
    return stage.driver(0, stage.way(), waits=[(at_m, wait_s)]).passing(at_m, red_s + arrival_s)


def red_light(rng: Generator) -> Stage:
    """Near misses cross in the last of the amber, or stop over the line and wait for green."""
    stage = Stage.at("red_light", rng)
    for red_s, offends in stage.cases():
        if offends or rng.random() < 0.5:
            late_s = rng.uniform(0.3, 3) if offends else -rng.uniform(0.2, 1)
            drive = stage.driver(0, stage.way()).passing(LINE_M, red_s + late_s)
        else:
            drive = _waits_for_green(stage, red_s, rng.uniform(0.5, 5))
        stage.label(drive, offends)
    return stage.done(lit=True)


def amber_light(rng: Generator) -> Stage:
    """At the change, offenders need 1.4 to 2.7 m/s² to stop, and the others more than 4.5."""
    stage = Stage.at("amber_light", rng)
    for red_s, offends in stage.cases():
        into_s = rng.uniform(2.5, 2.8) if offends else rng.uniform(0.3, 2)
        speed_mps = rng.uniform(5, 8) if offends else rng.uniform(9, 14)
        drive = stage.driver(0, "straight", cruise_mps=speed_mps)
        stage.label(drive.passing(LINE_M, red_s - 3 + into_s), offends)
    return stage.done(lit=True)


def stop_line(rng: Generator) -> Stage:
    """Offenders wait 2.2 to 5 m past the line, and the others from 1 m before it to 0.5 m past."""
    stage = Stage.at("stop_line", rng)
    for number, (red_s, offends) in enumerate(stage.cases()):
        offends &= number < 5 and len(stage.offenders) < 3  # Were it the rule, the map is doubted.
        past_m = rng.uniform(2.2, 5) if offends else rng.uniform(-1, 0.5)
        stage.label(_waits_for_green(stage, red_s, past_m), offends)
    return stage.done(lit=True)


def stop_sign(rng: Generator) -> Stage:
    """Offenders roll through at 9 to 20 km/h. The others stop for up to a second."""
    stage = Stage.at("stop_sign", rng)
    for time_s, offends in stage.cases():
        at_m = LINE_M + rng.uniform(-4, 1)
        rolls, stops = [(at_m, rng.uniform(2.5, 5.5))], [(at_m, rng.uniform(0, 1))]
        drive = stage.driver(0, stage.way(), **{"slow": rolls} if offends else {"waits": stops})
        stage.label(drive.passing(LINE_M, time_s), offends)
    return stage.done((SignKind.STOP, 0), (SignKind.STOP, 2))


def _cut_in(stage: Stage, time_s: float, offends: bool, own: tuple, other: tuple) -> None:
    """An offender leaves the other up to 0.2 s, or makes it brake hard. The others leave 1.2 to
    2.5 s, or go 0.3 to 1.5 s behind it."""
    rng = stage.rng
    drive, rival = stage.driver(*own, slow=[(LINE_M, rng.uniform(2, 5))]), stage.driver(*other)
    own_m, other_m = drive.meets(rival)
    clear_s = drive.passing(own_m, time_s).time_at(own_m + 3.2)
    if offends and other[1] == "straight" and rng.random() < 0.5:
        rival.passing(other_m - 3.2, clear_s - rng.uniform(0.5, 0.9))
        brakes_m = other_m - 6
        rival = replace(rival, slow=[(brakes_m, rng.uniform(1, 2))], braking_mps2=6.0)
        stage.drives[-1] = rival
    elif offends or rng.random() < 0.5:
        gap_s = rng.uniform(-0.1, 0.2) if offends else rng.uniform(1.2, 2.5)
        rival.passing(other_m - 3.2, clear_s + gap_s)
    else:
        rival.passing(other_m + 3.2, drive.time_at(own_m - 3.2) - rng.uniform(0.3, 1.5))
    stage.label(drive, offends, own_m - 3.2)


def give_way_at_sign(rng: Generator) -> Stage:
    stage = Stage.at("give_way", rng)
    for time_s, offends in stage.cases():
        way = stage.way()
        arm = 3 if way == "right" else int(rng.choice([1, 3]))
        _cut_in(stage, time_s, offends, (0, way), (arm, "straight"))
    return stage.done((SignKind.GIVE_WAY, 0), (SignKind.GIVE_WAY, 2))


def give_way_to_oncoming(rng: Generator) -> Stage:
    stage = Stage.at("give_way", rng, lanes=int(rng.integers(1, 3)))
    for time_s, offends in stage.cases():
        _cut_in(stage, time_s, offends, (0, "left"), (2, "straight"))
    return stage.done((SignKind.PRIORITY, 0), (SignKind.PRIORITY, 2))


def give_way_at_roundabout(rng: Generator) -> Stage:
    stage = Stage.at("give_way", rng, roundabout=True)
    for time_s, offends in stage.cases():
        other = (3, "straight") if rng.random() < 0.5 else (2, "left")
        _cut_in(stage, time_s, offends, (0, stage.way()), other)
    return stage.done(*((SignKind.ROUNDABOUT, arm) for arm in range(4)))


def give_way_to_pedestrian(rng: Generator) -> Stage:
    """Offenders pass 0.5 to 1.3 m ahead of someone. The others pass behind, or 3 m ahead."""
    stage = Stage.at("give_way_to_pedestrian", rng, zebras=True, lanes=2)
    for time_s, offends in stage.cases():
        way = stage.way()
        drive = stage.driver(0, way)
        curbs = stage.road.zebra(EXITS[way])  # From the far side of its lane.
        beyond = 3 * (curbs[1] - curbs[0]) / abs(curbs[1] - curbs[0])
        route = np.array([curbs[0] - beyond, curbs[1] + beyond]) + rng.uniform(-0.7, 0.7)
        walk = stage.add(route, cruise_mps=rng.uniform(1, 1.7), kind=Kind.PEDESTRIAN)
        own_m, other_m = drive.meets(walk)
        ahead_m = rng.uniform(0.5, 1.3) if offends else rng.choice([rng.uniform(3, 4), -3.5])
        walk.passing(
            other_m - 1.15 - ahead_m, drive.passing(own_m - 2.5, time_s).time_at(own_m - 2.5)
        )
        stage.label(drive, offends, own_m - 2.5)
    return stage.done(*((SignKind.PRIORITY, arm) for arm in range(4)))


def wrong_way(rng: Generator, indicating: float = 0.0) -> Stage:
    """Offenders enter a one-way street at its exit. The others take another way, some slowly."""
    closed = str(rng.choice(WAYS))
    stage = Stage.at("wrong_way", rng, one_way_arm=EXITS[closed], lanes=int(rng.integers(1, 3)))
    for time_s, offends in stage.cases():
        way = closed if offends else str(rng.choice([way for way in WAYS if way != closed]))
        _turn(stage, time_s, offends, way, indicating, out_lane=-1 if offends else None)
    return stage.done()


def wrong_way_on_open_road(rng: Generator) -> Stage:
    """Offenders drive up a one-way street. The others overtake on a two-way one, or edge back."""
    stage = Stage.at("wrong_way", rng, one_way_arm=0)
    for time_s, offends in stage.cases():
        lane = stage.road.route(0 if offends or rng.random() < 0.4 else 1, "straight", rng=rng)[:2]
        along, left = np.linspace(0, 0.85, 60), 1j * (lane[1] - lane[0]) / ARM_M
        route, speed_mps = lane[0] + along * (lane[1] - lane[0]), rng.uniform(5, 14)
        if offends:
            route = route[::-1]
        elif abs(left.real) < 0.5:
            route, speed_mps = route[:52:-1], rng.uniform(1, 2)
        else:
            route = route + left * stage.road.width_m * np.clip(
                2 * np.sin(along / 0.85 * np.pi), 0, 1
            )
        stage.label(stage.add(route, cruise_mps=speed_mps, start_s=time_s), offends, 0)
        stage.driver(0, stage.way(), start_s=time_s + 20)
    return stage.done()


def wrong_lane(rng: Generator, indicating: float = 0.0) -> Stage:
    """Offenders enter from the other lane. The others stray up to a meter toward it."""
    stage = Stage.at("wrong_lane", rng, lanes=2)
    for time_s, offends in stage.cases():
        way = stage.way()
        proper = stage.road.lane_for(way)
        lane = proper + (1 - 2 * proper) * (1 if offends else rng.uniform(0, 0.3))
        _turn(stage, time_s, offends, way, indicating, lane=lane)
    return stage.done()


def forbidden_turn(rng: Generator, indicating: float = 0.0) -> Stage:
    """A sign, a no-entry sign or the map closes one turn. The others take another way."""
    closed, means = str(rng.choice(["left", "right"])), rng.integers(3)
    unlinked = closed if means == 2 else None
    stage = Stage.at(
        "forbidden_turn",
        rng,
        unlinked=unlinked,
        lanes=1 + (closed == "right" and rng.random() < 0.5),
    )
    for time_s, offends in stage.cases():
        way = closed if offends else str(rng.choice([way for way in WAYS if way != closed]))
        _turn(stage, time_s, offends, way, indicating)
    signs = [[(SignKind(f"no_{closed}_turn"), 0)], [(SignKind.NO_ENTRY, EXITS[closed])], []]
    return stage.done(*signs[means])


def _turn(stage: Stage, time_s: float, offends: bool, way: str, indicating: float, **lanes) -> None:
    """Half of the drivers slow right down at the line, whichever way they go."""
    slow = [(LINE_M, stage.rng.uniform(1, 5))] * (stage.rng.random() < 0.5)
    drive = stage.driver(0, way, slow=slow, indicator=stage.indicator_for(way, indicating), **lanes)
    stage.label(drive.passing(LINE_M, time_s), offends, exit_m(drive))


def blocking_junction(rng: Generator) -> Stage:
    """The exit is full for 8 to 20 s. The others wait before the line, or inside to turn left."""
    stage = Stage.at("blocking_junction", rng, lanes=2)
    for time_s, offends in stage.cases():
        wait_s, turns = rng.uniform(8, 20), not offends and rng.random() < 0.5
        tail_m = ARM_M + 2 * stage.road.line_m + rng.uniform(1, 4)
        stage.driver(0, "straight", waits=[(tail_m, wait_s + 3)]).passing(tail_m, time_s - 4)
        at_m = tail_m - rng.uniform(6, 8) if offends else ARM_M + 7 if turns else LINE_M - 1
        drive = stage.driver(0, "left" if turns else "straight", waits=[(at_m, wait_s)])
        stage.label(drive.passing(at_m, time_s), offends, at_m)
    return stage.done()


def speed_limit(rng: Generator) -> Stage:
    """Offenders are 5 to 20 km/h past the allowance. The others are over the limit by less."""
    limit_kmh = float(rng.choice([30, 50, 70]))
    stage = Stage.at("speed_limit", rng, limit_mps=limit_kmh / 3.6)
    for time_s, offends in stage.cases():
        over_kmh = 0.1 * limit_kmh + 3 + rng.uniform(5, 20) if offends else rng.uniform(0, 4)
        drive = stage.driver(0, "straight", cruise_mps=(limit_kmh + over_kmh) / 3.6, start_s=time_s)
        stage.label(drive, offends, 0)
    return stage.done()


def indicator(rng: Generator) -> Stage:
    """Offenders turn without indicating, or indicate another way. The others do it right."""
    stage = Stage.at("indicator", rng, lanes=int(rng.integers(1, 3)))
    for time_s, offends in stage.cases():
        way = stage.way()
        shown = stage.indicator_for(way, 1.0)
        if offends:
            shown = Indicator(
                rng.choice([state for state in list(Indicator)[1:] if state != shown])
            )
        stage.label(stage.driver(0, way, indicator=shown).passing(LINE_M, time_s), offends)
    return stage.done()


STAGINGS: tuple[Callable[[Generator], Stage], ...] = (
    red_light,
    amber_light,
    stop_line,
    stop_sign,
    give_way_at_sign,
    give_way_to_oncoming,
    give_way_at_roundabout,
    give_way_to_pedestrian,
    wrong_way,
    wrong_way_on_open_road,
    wrong_lane,
    forbidden_turn,
    blocking_junction,
    speed_limit,
    indicator,
)
