"""Lane maps and traffic drawn from a few numbers, with none of the package's geometry."""

import cmath
import math
from dataclasses import replace
from itertools import permutations

import numpy as np

from intently.scene import Kind, Lane, LaneMap, Tracks

WIDTH_M = 3.5


def points(*places):
    places = np.hstack(places).astype(complex)
    return np.column_stack([places.real, places.imag])


def lane(name, *places, to=(), **more):
    return Lane(name, points(*places), WIDTH_M, successors=tuple(to), **more)


def lane_map(*lanes, **more):
    return LaneMap({each.id: each for each in lanes}, **more)


def _bend(start, start_way, end, end_way):
    t, handle = np.linspace(0, 1, 15), 0.4 * abs(end - start)
    second, third = start + handle * start_way, end - handle * end_way
    return (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * second + t * third) + t**3 * end


def star(degrees=(0, 90, 180, 270), *, marked=False, without=(), size_m=14, ring_m=0, bend=0.0):
    """Right-hand traffic on arms with the lanes `in<arm>` and `out<arm>`.

    `without` names lanes and links (such as `0>1`) to leave out. Arms curve by `bend` radians.
    """
    ways = [cmath.rect(1, math.radians(angle)) for angle in degrees]
    outside = {"in_junction": False} if marked else {}
    inside = {"in_junction": True, "junction": "X"} if marked else {}
    edge_m = ring_m + 10 if ring_m else size_m
    lanes, onward = [], {arm: [] for arm in range(len(ways))}
    gates = [(way * (edge_m + 1.75j), way * (edge_m - 1.75j)) for way in ways]
    for a, b in () if ring_m else permutations(range(len(ways)), 2):
        if not {f"{a}>{b}", f"in{a}", f"out{b}"} & set(without):
            line = _bend(gates[a][0], -ways[a], gates[b][1], ways[b])
            lanes.append(lane(f"{a}>{b}", line, to=[f"out{b}"], **inside))
            onward[a].append(f"{a}>{b}")
    for a, way in enumerate(ways) if ring_m else ():
        b, flare = (a + 1) % len(ways), 6 / ring_m
        off, on = (way * cmath.rect(ring_m, angle) for angle in (-flare, flare))
        sweep = math.radians((degrees[b] - degrees[a]) % 360) - 2 * flare
        past = off * np.exp(1j * np.linspace(0, 2 * flare, 6))
        arc = on * np.exp(1j * np.linspace(0, sweep, 12))
        lanes.append(lane(f"past{a}", past, to=[f"ring{a}"]))
        lanes.append(lane(f"ring{a}", arc, to={f"past{b}", f"off{b}"} - set(without)))
        lanes.append(
            lane(f"on{a}", _bend(gates[a][0], -way, on, 1j * on / ring_m), to=[f"ring{a}"])
        )
        if f"off{a}" not in without:
            line = _bend(off, 1j * off / ring_m, gates[a][1], way)
            lanes.append(lane(f"off{a}", line, to=[f"out{a}"]))
        onward[a].append(f"on{a}")
    road = np.append(0, np.cumsum(4 * np.exp(1j * np.linspace(0, bend, 20))))
    for a, way in enumerate(ways):
        lanes.append(lane(f"in{a}", (gates[a][0] + way * road)[::-1], to=onward[a], **outside))
        lanes.append(lane(f"out{a}", gates[a][1] + way * road, **outside))
    return lane_map(*(each for each in lanes if each.id not in without))


def moved(original, move):
    """The map with every point, as a complex number, passed through `move`."""
    lanes = (
        replace(each, centerline_m=points(move(each.centerline_m @ [1, 1j])))
        for each in original.lanes.values()
    )
    return lane_map(*lanes)


def route(drawn, *names):
    return np.concatenate([drawn.lanes[name].centerline_m for name in names]) @ [1, 1j]


def traffic(routes, *, noise_m=0.0, speed_mps=8.0, kind=Kind.CAR, wait_at_m=None, seed=0):
    """A track at 10 Hz along each route, standing for 8 s after `wait_at_m` meters."""
    rng, lines = np.random.default_rng(seed), []
    for places in routes:
        along = np.append(0, np.cumsum(np.abs(np.diff(places))))
        at = np.arange(0, along[-1], speed_mps / 10)
        if wait_at_m:
            at = np.sort(np.append(at, np.full(80, wait_at_m)))
        lines.append(points(np.interp(at, along, places)))
    xy = np.concatenate(lines)
    rows = len(xy)
    return Tracks(
        ids=tuple(map(str, range(len(lines)))),
        starts=np.cumsum([0, *map(len, lines)]),
        time_s=np.concatenate([3 * i + np.arange(len(line)) / 10 for i, line in enumerate(lines)]),
        xy_m=xy + rng.normal(0, noise_m, xy.shape),
        velocity_mps=np.full((rows, 2), np.nan),
        heading_rad=np.full(rows, np.nan),
        length_m=np.full(rows, 4.0),
        width_m=np.full(rows, 1.8),
        kind=np.full(rows, kind, np.int8),
        indicator=np.zeros(rows, np.int8),
    )


def every_route(drawn):
    links = [name.split(">") for name in drawn.lanes if ">" in name]
    return [route(drawn, f"in{a}", f"{a}>{b}", f"out{b}") for a, b in links]


def turns(junction, legal=True):
    return {(p.inbound, p.outbound): p.maneuver for p in junction.paths if p.legal == legal}
