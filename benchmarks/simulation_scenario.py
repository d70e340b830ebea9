"""A scenario's settings, and the SUMO input files that they stand for.

Places are complex numbers. The road from node A to node B is the edge "A_B"; a single junction is
"C", with arms ending at "N", "E", "S" and "W". The main road runs from west to east.
"""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, ElementTree

import numpy as np

CAR_LENGTH_M = 5.0  # SUMO's default, which a reader of its output must assume.
_RING_RADIUS_M = 18.0
_COMPASS = {"E": 1, "N": 1j, "W": -1, "S": -1j}
_NODE_TYPES = {
    "fixed": "traffic_light",
    "actuated": "traffic_light",
    "priority": "priority",
    "stop": "priority_stop",
    "all_way_stop": "allway_stop",
}


@dataclass(frozen=True, slots=True)
class Scenario:
    layout: Literal["crossroads", "t", "roundabout", "grid"] = "crossroads"
    lanes: Literal["dedicated", "shared"] = "dedicated"  # A roundabout's are always shared.
    control: Literal["fixed", "actuated", "priority", "stop", "all_way_stop"] = "fixed"
    left_hand: bool = False
    seed: int = 0
    duration_s: int = 600
    step_s: float = 0.1
    cycle_s: int = 70
    arm_m: int = 150
    grid_size: int = 2  # Junctions along each side.
    vehicles_per_hour: int = 1000  # Over all entries.
    pedestrians_per_hour: int = 0
    turn_shares: tuple[float, float, float] = (0.25, 0.5, 0.25)  # Left, straight, right.
    runner_share: float = 0.0  # Drivers willing to run a red light; few get the chance.
    runner_limit_s: float = 3.0  # How far into red they will.
    reaction_s: float = 1.0  # Mean delay in moving off; drivers vary by a quarter of it.
    indicators: bool = False  # Leave the indicators, which are never wrong, in the recording.


def maneuver_between(direction_in: complex, direction_out: complex) -> str:
    quarters = round(cmath.phase(direction_out / direction_in) / (cmath.pi / 2))
    return {0: "straight", 1: "left", -1: "right"}.get(quarters, "u_turn")


class _Plan:
    """The junctions, the ends of the roads, and which are neighbors."""

    def __init__(self, scenario: Scenario) -> None:
        if scenario.layout == "grid":
            size = scenario.grid_size
            cells = product(range(-1, size + 1), repeat=2)
            spots = {f"{chr(66 + x)}{y + 1}": complex(x, y) for x, y in cells}
            self.junctions = [
                name for name, z in spots.items() if 0 <= z.real < size and 0 <= z.imag < size
            ]
        else:
            arms = "EWS" if scenario.layout == "t" else "ENWS"
            spots = {"C": 0j} | {arm: complex(_COMPASS[arm]) for arm in arms}
            self.junctions = ["C"]
        self.roads = [
            (a, b)
            for a, b in product(spots, repeat=2)
            if abs(spots[a] - spots[b]) == 1 and (a in self.junctions or b in self.junctions)
        ]
        self.entries = [road for road in self.roads if road[0] not in self.junctions]
        self.place = {name: spots[name] * scenario.arm_m for name, _ in self.roads}

    def exits(self, start: str, node: str) -> dict[str, str]:
        """Where each maneuver leads a driver who reaches `node` from `start`."""
        here = self.place[node]
        return {
            maneuver_between(here - self.place[start], self.place[end] - here): end
            for origin, end in self.roads
            if origin == node and end != start
        }


def write_inputs(scenario: Scenario, folder: Path) -> None:
    plan = _Plan(scenario)
    draw = _roundabout if scenario.layout == "roundabout" else _streets
    network = list(draw(scenario, plan))
    for tags in (("node",), ("edge", "roundabout"), ("connection",)):
        write_xml(folder, f"{tags[0]}s", [part for part in network if part.tag in tags])
    rng = np.random.default_rng(scenario.seed)
    demand = [*_vehicles(scenario, plan, rng), *_pedestrians(scenario, plan, rng)]
    write_xml(folder, "routes", sorted(demand, key=lambda part: float(part.get("depart", -1))))
    logs = [
        element("timedEvent", type="SaveTLSSwitchStates", source=node.get("id"), dest="tls.xml")
        for node in network
        if node.get("type") == "traffic_light"
    ]
    write_xml(folder, "outputs", logs, root="additional")


def _streets(scenario: Scenario, plan: _Plan) -> Iterator[Element]:
    for name, place in plan.place.items():
        kind = _NODE_TYPES[scenario.control] if name in plan.junctions else "dead_end"
        yield element("node", id=name, x=place.real, y=place.imag, type=kind)
    from_curb = ("left", "straight", "right")[:: 1 if scenario.left_hand else -1]
    dedicated = scenario.lanes == "dedicated"
    widths = {road: max(1, dedicated * len(plan.exits(*road))) for road in plan.roads}
    for (start, node), lanes in widths.items():
        main = plan.place[start].imag == plan.place[node].imag
        yield edge(f"{start}_{node}", start, node, numLanes=lanes, priority=1 + main)
        exits = plan.exits(start, node)
        for lane, end in enumerate(exits[turn] for turn in from_curb if turn in exits):
            yield element(
                "connection",
                **{"from": f"{start}_{node}", "to": f"{node}_{end}"},
                fromLane=min(lane, lanes - 1),
                toLane=min(lane, widths[node, end] - 1),
            )


def _roundabout(scenario: Scenario, plan: _Plan) -> Iterator[Element]:
    spin = -1 if scenario.left_hand else 1
    arms = list(_COMPASS)[::spin]
    for arm, following in pairwise([*arms, arms[0]]):
        far, near = plan.place[arm], complex(_COMPASS[arm]) * _RING_RADIUS_M
        yield element("node", id=arm, x=far.real, y=far.imag)
        yield element("node", id=f"ring{arm}", x=near.real, y=near.imag, type="priority")
        yield edge(f"{arm}_C", arm, f"ring{arm}")
        yield edge(f"C_{arm}", f"ring{arm}", arm)
        arc = near * np.exp(1j * spin * np.linspace(0, np.pi / 2, 10))
        shape = " ".join(f"{z.real:.2f},{z.imag:.2f}" for z in arc)
        yield edge(f"ring{arm}", f"ring{arm}", f"ring{following}", shape=shape, speed=8)
    ring = " ".join(f"ring{arm}" for arm in arms)
    yield element("roundabout", nodes=ring, edges=ring)


def _vehicles(scenario: Scenario, plan: _Plan, rng: np.random.Generator) -> Iterator[Element]:
    shares = dict(zip(("left", "straight", "right"), scenario.turn_shares, strict=True))
    for number, depart_s in enumerate(_arrivals(scenario.vehicles_per_hour, scenario, rng)):
        nodes = list(plan.entries[rng.integers(len(plan.entries))])
        while exits := plan.exits(*nodes[-2:]):
            weights = np.array([shares[turn] for turn in exits]) + 1e-9
            nodes.append(rng.choice(list(exits.values()), p=weights / weights.sum()))
        roads = [f"{a}_{b}" for a, b in pairwise(nodes)]
        yield _driver(f"driver{number}", scenario, rng)
        trip = {"from": roads[0], "to": roads[-1]}
        if roads[1:-1]:
            trip["via"] = " ".join(roads[1:-1])
        yield element(
            "trip",
            id=f"v{number}",
            type=f"driver{number}",
            depart=f"{depart_s:.1f}",
            departSpeed="max",
            departLane="free",
            **trip,
        )


def _driver(name: str, scenario: Scenario, rng: np.random.Generator) -> Element:
    habits = {"startupDelay": f"{scenario.reaction_s * rng.gamma(16, 1 / 16):.2f}"}
    if rng.random() < scenario.runner_share:
        habits |= {"jmDriveAfterRedTime": scenario.runner_limit_s, "jmDriveAfterYellowTime": 3}
    return element("vType", id=name, length=CAR_LENGTH_M, **habits)


def _pedestrians(scenario: Scenario, plan: _Plan, rng: np.random.Generator) -> Iterator[Element]:
    """Each walks from 30 m up one arm of a junction to 10 m down another."""
    for number, depart_s in enumerate(_arrivals(scenario.pedestrians_per_hour, scenario, rng)):
        start, node = plan.entries[rng.integers(len(plan.entries))]
        end = rng.choice(list(plan.exits(start, node).values()))
        person = element("person", id=f"p{number}", depart=f"{depart_s:.1f}", departPos=-30)
        roads = {"from": f"{start}_{node}", "to": f"{node}_{end}"}
        person.append(element("walk", arrivalPos=10, **roads))
        yield person


def _arrivals(per_hour: int, scenario: Scenario, rng: np.random.Generator) -> np.ndarray:
    """Random times, the first at zero so that SUMO's clock is also the recording's."""
    count = round(per_hour * scenario.duration_s / 3600)
    times_s = np.sort(rng.uniform(0, scenario.duration_s, count))
    times_s[:1] = 0
    return times_s


def edge(name: str, start: str, end: str, speed: float = 13.89, **more: object) -> Element:
    return element("edge", id=name, speed=speed, **{"from": start, "to": end}, **more)


def element(tag: str, **attributes: object) -> Element:
    return Element(tag, {name: str(value) for name, value in attributes.items()})


def write_xml(folder: Path, name: str, parts: list[Element], root: str | None = None) -> None:
    tree = Element(root or name)
    tree.extend(parts)
    ElementTree(tree).write(folder / f"{name}.xml")
