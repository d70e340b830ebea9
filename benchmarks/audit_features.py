"""The paper's 772 hierarchical features, for crossings of a crossroads simulated by SUMO.

Features are relative to one driver. A place is a road, a direction, a lane and a zone of distance;
it implies its stretch of lane, its lane, its side of the road, the road, the junction, and the
groups leftward and driver-ward. Traffic and gaze each have this hierarchy. The driver's own place,
the lights and the driver's motion have smaller ones. Each feature has a latch: it has been true
during this crossing. SUMO has no eyes, so gaze comes from a simple model of glances.

The values are computed here from SUMO's state, without the rule book and without Intently.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from benchmarks.simulation import Run, Scenario, simulate

STEP_S = 0.5
ROADS = ("own", "right", "opposite", "left")  # Counterclockwise from the driver's.
_ARMS = "SENW"
_ZONE_M = 10.0
_ZONES = 6  # Two make a stretch.
_LANES = ("in,0", "in,1", "in,2", "out,0")
MANEUVERS = ("left", "straight", "right")
ACTIVITIES = ("wait_for_green", "slow_for_red", "wait_for_gap", "go")
LABELS = (
    *(f"maneuver({each})" for each in MANEUVERS),
    *(f"activity({each})" for each in ACTIVITIES),
)

# What intentions mean. The hierarchy's own rules are added to these.
_INTENTIONS = """
1 { maneuver(left; straight; right) } 1.
&persist(maneuver(M), "0").
:- driver(exit(left)), not maneuver(left).
:- driver(exit(opposite)), not maneuver(straight).
:- driver(exit(right)), not maneuver(right).
activity(wait_for_green) :- driver(approach), light(halt(own)), motion(standing).
activity(slow_for_red) :- driver(approach), light(halt(own)), motion(braking).
held_by_light :- driver(approach), light(halt(own)).
activity(wait_for_gap) :- motion(held_up), not held_by_light, not driver(exit).
activity(go) :- not activity(wait_for_green), not activity(slow_for_red),
    not activity(wait_for_gap).
:- not light(own,red), not light(cross,red).
#show maneuver/1.  #show activity/1.
"""


def _place(*parts: object) -> str:
    return f"place({','.join(map(str, parts))})"


def _scene_groups() -> dict[str, list[str]]:
    """Each group's members, which come before it."""
    groups = {}
    for road in ROADS:
        for lane in _LANES:
            stretches = [f"stretch({road},{lane},{at})" for at in range(_ZONES // 2)]
            for at, stretch in enumerate(stretches):
                groups[stretch] = [_place(road, lane, zone) for zone in (2 * at, 2 * at + 1)]
            groups[f"lane({road},{lane})"] = stretches
        groups[f"inbound({road})"] = [f"lane({road},{lane})" for lane in _LANES[:3]]
        groups[f"road({road})"] = [f"inbound({road})", f"lane({road},out,0)"]
    return groups | {
        "leftward": ["inbound(right)", "lane(left,out,0)"],
        "driverward": ["inbound(opposite)", "lane(own,out,0)"],
        "junction": ["center", *(f"road({road})" for road in ROADS)],
    }


def _driver_groups() -> dict[str, list[str]]:
    exits, lanes = ROADS[1:], range(3)
    groups = {f"lane({n})": [_place("own", "in", n, at) for at in range(3)] for n in lanes}
    groups |= {f"before({at})": [_place("own", "in", n, at) for n in lanes] for at in range(3)}
    groups |= {f"exit({road})": [_place(road, "out", z) for z in range(2)] for road in exits}
    groups |= {f"after({z})": [_place(road, "out", z) for road in exits] for z in range(2)}
    return groups | {
        "approach": [f"lane({lane})" for lane in lanes],
        "exit": [f"exit({road})" for road in exits],
    }


@dataclass(frozen=True)
class Family:
    """Features of one predicate: leaves, of which `bounds` may hold at once, and their groups."""

    name: str
    leaves: list[str]
    groups: dict[str, list[str]]
    bounds: tuple[int, int] | None

    def atom(self, term: str) -> str:
        return f"{self.name}({term})"

    def rules(self) -> list[str]:
        leaves = [self.atom(leaf) for leaf in self.leaves]
        lines = [f"{{ {leaf}; was({leaf}) }}.  :- {leaf}, not was({leaf})." for leaf in leaves]
        if self.bounds:
            lines.append(f":- not {self.bounds[0]} {{ {'; '.join(leaves)} }} {self.bounds[1]}.")
        for group, members in self.groups.items():
            for head, body in ((self.atom(group), self.atom(member)) for member in members):
                lines.append(f"{head} :- {body}.  was({head}) :- was({body}).")
        return lines

    def values(self, leaves: np.ndarray) -> dict[str, np.ndarray]:
        """From (leaves, rows) to every feature."""
        found = dict(zip(self.leaves, leaves, strict=True))
        for group, members in self.groups.items():
            found[group] = np.any([found[member] for member in members], axis=0)
        return {self.atom(term): values for term, values in found.items()}


def _light_family(whose: str) -> Family:
    leaves = [f"{whose},{color}" for color in ("red", "amber", "green")]
    return Family("light", leaves, {f"halt({whose})": leaves[:2]}, (1, 1))


_SCENE = [*(_place(*place) for place in product(ROADS, _LANES, range(_ZONES))), "center"]
_DRIVER = [
    *(_place("own", "in", lane, stretch) for lane in range(3) for stretch in range(3)),
    *(_place(road, "out", zone) for road in ROADS[1:] for zone in range(2)),
    "center",
]
_MOTION = {"held_up": ["standing", "braking"], "moving": ["braking", "rolling"]}
FAMILIES = (
    Family("vehicle", _SCENE, _scene_groups(), None),
    Family("gaze", _SCENE, _scene_groups(), (0, 1)),
    Family("driver", _DRIVER, _driver_groups(), (1, 1)),
    _light_family("own"),
    _light_family("cross"),
    Family("motion", ["standing", "braking", "rolling"], _MOTION, (1, 1)),
)


def rule_book() -> str:
    """Latches are tied to the present and to each other, but not to the previous frame: 386
    remembered atoms are more than exact inference can carry. No chances are given."""
    return "\n".join(line for family in FAMILIES for line in family.rules()) + _INTENTIONS


@dataclass(frozen=True)
class Crossings:
    features: dict[str, np.ndarray]
    labels: np.ndarray  # (rows, LABELS)
    time_s: np.ndarray
    starts: np.ndarray

    def pick(self, chosen: np.ndarray) -> "Crossings":
        spans = [np.arange(self.starts[at], self.starts[at + 1]) for at in chosen]
        rows, starts = np.concatenate(spans), np.cumsum([0, *map(len, spans)])
        features = {name: values[rows] for name, values in self.features.items()}
        return Crossings(features, self.labels[rows], self.time_s[rows], starts)


def crossings(seed: int) -> Crossings:
    """Every vehicle's crossing in half an hour, from 60 m before the junction to 20 m after."""
    scenario = Scenario(seed=seed, duration_s=1800, vehicles_per_hour=900, arm_m=90, cycle_s=50)
    run, rng = simulate(scenario), np.random.default_rng(seed)
    everyone = _located(run)
    finished = run.passages.drop_nulls("exit_s").select(
        "track_id", arm=pl.col("road").str.head(1).replace_strict(list(_ARMS), range(4))
    )
    drivers = everyone.filter((pl.col("way") != 1) | (pl.col("zone") < 2))
    drivers = drivers.join(finished, "track_id").sort("track_id", "time_s").with_row_index("row")
    starts = np.cumsum([0, *drivers["track_id"].rle().struct.field("len")])
    traffic, (own, cross) = _traffic(drivers, everyone), _lights(drivers, run)
    motion = _one_hot(drivers["motion"].to_numpy(), 3)
    leaves = (traffic, _gaze(traffic, rng), _driver_places(drivers), own, cross, motion)
    features = {}
    for family, values in zip(FAMILIES, leaves, strict=True):
        features |= family.values(values)
    pieces = np.split(np.array(list(features.values())), starts[1:-1], axis=1)
    latched = np.hstack([np.maximum.accumulate(piece, axis=1) for piece in pieces])
    features |= {f"was({name})": values for name, values in zip(features, latched, strict=True)}
    return Crossings(features, _labels(drivers), drivers["time_s"].to_numpy(), starts)


def _located(run: Run) -> pl.DataFrame:
    """Each vehicle's place twice a second: `way` is 0 inbound, 1 outbound and 2 in the center."""
    lane, to_line_m = pl.col("lane"), pl.col("to_line_m")
    way = pl.when(lane.str.starts_with(":")).then(2).otherwise(lane.str.starts_with("C").cast(int))
    frames = run.frames.with_columns(way=way)
    along_m = to_line_m.max().over("track_id", "way") - to_line_m
    distance_m = pl.when(way=0).then(to_line_m).when(way=1).then(along_m)
    frames = frames.with_columns(
        side=lane.str.extract("([SENW])").replace_strict(list(_ARMS), range(4), default=0),
        number=lane.str.tail(1).cast(int),
        zone=(distance_m.otherwise(0).clip(0) // _ZONE_M).cast(int),
        motion=pl.when(pl.col("speed_mps") < 0.3)
        .then(0)
        .when(pl.col("acceleration_mps2") < -0.5)
        .then(1)
        .otherwise(2),
    )
    on_step = (pl.col("time_s") * 10).round() % (STEP_S * 10) == 0
    return frames.filter(on_step, pl.col("zone") < _ZONES)


def _traffic(drivers: pl.DataFrame, everyone: pl.DataFrame) -> np.ndarray:
    pairs = drivers.select("row", "time_s", "arm", driver="track_id").join(everyone, "time_s")
    road = (pl.col("side") - pl.col("arm")) % 4
    place = (road * len(_LANES) + 3 * pl.col("way") + pl.col("number")) * _ZONES + pl.col("zone")
    pairs = pairs.filter(pl.col("driver") != pl.col("track_id")).select(
        "row", place=pl.when(pl.col("way") == 2).then(len(_SCENE) - 1).otherwise(place)
    )
    traffic = np.zeros((len(_SCENE), len(drivers)), np.bool_)
    traffic[pairs["place"].to_numpy(), pairs["row"].to_numpy()] = True
    return traffic


def _gaze(traffic: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Glances of about a second, drawn to vehicles; one in five is at none of the places."""
    rows = traffic.shape[1]
    target = (np.log(1 + 15.0 * traffic) + rng.gumbel(size=traffic.shape)).argmax(axis=0)
    target[rng.random(rows) < 0.2] = -1
    begun = np.maximum.accumulate(np.arange(rows) * (rng.random(rows) < STEP_S))
    return _one_hot(target[begun], len(traffic))


def _driver_places(drivers: pl.DataFrame) -> np.ndarray:
    way, number, zone = (drivers[name].to_numpy() for name in ("way", "number", "zone"))
    road = (drivers["side"] - drivers["arm"]).to_numpy() % 4
    place = np.choose(way, [number * 3 + zone // 2, 7 + 2 * road + zone, len(_DRIVER) - 1])
    return _one_hot(place, len(_DRIVER))


def _lights(drivers: pl.DataFrame, run: Run) -> list[np.ndarray]:
    """The lights for going straight, from the driver's road and from the one to its right."""
    straight = run.passages.filter(maneuver="straight").unique("road")
    links = {_ARMS.index(road[0]): link for road, link in straight.select("road", "link").rows()}
    found = []
    for turn in (0, 1):
        link = ((pl.col("arm") + turn) % 4).replace_strict(links)
        asked = drivers.select("row", "time_s", link=link).sort("time_s")
        shown = asked.join_asof(run.lights, on="time_s", by="link", check_sortedness=False)
        colors = shown.sort("row")["light"].replace_strict(["red", "amber", "green"], range(3))
        found.append(_one_hot(colors.to_numpy(), 3))
    return found


def _labels(drivers: pl.DataFrame) -> np.ndarray:
    """SUMO's route, and the activity by each vehicle's own light; NaN where none is defined."""
    activity = drivers["activity"].replace(["approach_freely", "continue"], ["go", "go"])
    held = [drivers["maneuver"] == each for each in MANEUVERS]
    held += [activity == each for each in ACTIVITIES]
    return np.column_stack([each.cast(pl.Float64).to_numpy() for each in held])


def _one_hot(index: np.ndarray, count: int) -> np.ndarray:
    return np.arange(count)[:, None] == index
