"""Random SUMO junctions: skewed, curved and one-way arms, roundabouts, either driving side."""

import cmath
import math
import tempfile
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from benchmarks.simulation import CACHE, run_program
from benchmarks.simulation_scenario import edge, element, write_xml

DURATION_S = 900
_ARM_M = 90


def random_junction(seed: int) -> Path:
    """The folder of a recording at junction number `seed`; simulated once, then cached."""
    folder = CACHE / f"junction-1-{seed}"
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            _simulate(np.random.default_rng(seed), Path(scratch)).rename(folder)
    return folder


def _simulate(rng: np.random.Generator, work: Path) -> Path:
    headings = _headings(rng)
    left_hand, ring_m = rng.random() < 0.3, rng.uniform(12, 28) * (rng.random() < 0.25)
    ways = [("in", "out")] * len(headings)
    if len(headings) > 3 and rng.random() < 0.4:
        ways[0] = (rng.choice(["in", "out"]),)
    parts = list(_ring(headings, ring_m, left_hand) if ring_m else _center(rng))
    for arm, heading in enumerate(headings):
        parts += _arm(rng, arm, heading, ways[arm], ring_m)
    write_xml(work, "nodes", [part for part in parts if part.tag == "node"])
    write_xml(work, "edges", [part for part in parts if part.tag != "node"])
    write_xml(work, "routes", list(_flows(rng, ways)))
    (work / "recording").mkdir()
    network = {"node-files": "nodes.xml", "edge-files": "edges.xml", "lefthand": left_hand}
    network |= {"no-turnarounds": True, "offset.disable-normalization": True}
    run_program("netconvert", network | {"output-file": "recording/map.net.xml"}, work)
    traffic = {"net-file": "recording/map.net.xml", "route-files": "routes.xml", "end": DURATION_S}
    traffic |= {"step-length": 0.2, "lanechange.duration": 3, "seed": rng.integers(1000)}
    traffic |= {"fcd-output": "recording/fcd.xml.gz", "fcd-output.attributes": "x,y,angle,speed"}
    run_program("sumo", traffic, work)
    return work / "recording"


def _headings(rng: np.random.Generator) -> np.ndarray:
    """Three to five directions, at least 50° apart."""
    spare = rng.dirichlet(np.full(rng.choice([3, 4, 4, 4, 5]), 4.0))
    gaps = math.radians(50) + spare * (math.tau - len(spare) * math.radians(50))
    return rng.uniform(0, math.tau) + np.cumsum(gaps)


def _center(rng: np.random.Generator) -> Iterator[Element]:
    kind = rng.choice(["traffic_light", "traffic_light", "priority", "allway_stop"])
    yield element("node", id="C", x=0, y=0, type=kind, radius=rng.uniform(4, 12))


def _ring(headings: np.ndarray, radius_m: float, left_hand: bool) -> Iterator[Element]:
    spin, count = -1 if left_hand else 1, len(headings)
    for arm, heading in enumerate(headings):
        following, place = (arm + spin) % count, cmath.rect(radius_m, heading)
        sweep = spin * (spin * (headings[following] - heading) % math.tau)
        arc = _shape(place * np.exp(1j * np.linspace(0, sweep, 12)))
        yield element("node", id=f"C{arm}", x=place.real, y=place.imag, type="priority")
        yield edge(f"ring{arm}", f"C{arm}", f"C{following}", shape=arc, speed=8)


def _arm(
    rng: np.random.Generator, arm: int, heading: float, ways: tuple[str, ...], ring_m: float
) -> Iterator[Element]:
    bend = rng.uniform(-0.45, 0.45) * rng.integers(2)
    steps = np.exp(1j * (heading + np.linspace(0, bend, 15))) * _ARM_M / 15
    line = cmath.rect(ring_m, heading) + np.append(0, np.cumsum(steps))
    center, most = (f"C{arm}", 1) if ring_m else ("C", 3)
    yield element("node", id=f"end{arm}", x=line[-1].real, y=line[-1].imag)
    for way in ways:
        lanes = {"numLanes": rng.integers(1, most + 1), "width": round(rng.uniform(2.9, 3.7), 2)}
        order = 1 if way == "out" else -1
        ends = (center, f"end{arm}")[::order]
        yield edge(f"{way}{arm}", *ends, shape=_shape(line[::order]), **lanes)


def _flows(rng: np.random.Generator, ways: list[tuple[str, ...]]) -> Iterator[Element]:
    """Between 600 and 1,200 vehicles an hour in all, shared unevenly among the turns."""
    arms = permutations(range(len(ways)), 2)
    turns = [(a, b) for a, b in arms if "in" in ways[a] and "out" in ways[b]]
    rates = rng.dirichlet(np.full(len(turns), 4.0)) * rng.uniform(600, 1200) / 3600
    for (a, b), rate in zip(turns, rates, strict=True):
        route = {"from": f"in{a}", "to": f"out{b}", "departLane": "best", "departSpeed": "max"}
        yield element("flow", id=f"{a}to{b}", end=DURATION_S, probability=rate, **route)


def _shape(places: np.ndarray) -> str:
    return " ".join(f"{place.real:.2f},{place.imag:.2f}" for place in places)
