"""Where tracks show a junction: the places at which streams of traffic cross, merge or part."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from intently.roads.geometry import Points, as_complex, as_points, clusters, stations
from intently.roads.motion import estimate_motion
from intently.scene import Kind, Tracks

Places = NDArray[np.complex128]

FEWEST = 2  # One vehicle alone is no evidence of a lane.
_MOVING_MPS = 1.0
_SHORTEST_M = 12
_CELL_M = 4.0
_DIRECTIONS = 12  # Bins over half a turn: oncoming traffic is no conflict.
_SAME_SITE_M = 35.0
_ISLAND_M = 5.0  # The smallest radius of a roundabout's lane.
_SECTORS = 16


@dataclass(frozen=True, slots=True, eq=False)
class Trace:
    """A motor vehicle's line, with a point every meter."""

    place: Places
    toward: Places  # Unit directions.
    waited: NDArray[np.bool_]  # It stood here.
    length_m: float  # The vehicle's.


@dataclass(frozen=True, slots=True)
class Site:
    center: complex
    radius_m: float  # All conflicts lie within it.


def traces_of(tracks: Tracks) -> Iterator[Trace]:
    motion = estimate_motion(tracks, live=False)
    moving = motion.speed_mps > np.maximum(_MOVING_MPS, 3 * motion.speed_sigma_mps)
    for first, end in zip(tracks.starts, tracks.starts[1:], strict=False):
        rows = first + np.flatnonzero(moving[first:end])
        if len(rows) < 2 or tracks.kind[end - 1] > Kind.MOTORCYCLE:
            continue
        along = stations(motion.xy_m[rows])
        meters = np.arange(int(along[-1]) + 1)
        place = np.interp(meters, along, as_complex(motion.xy_m[rows]))
        if np.abs(place - place[0]).max() < _SHORTEST_M:
            continue
        chord = place[np.minimum(meters + 3, meters[-1])] - place[np.maximum(meters - 3, 0)]
        time_s = np.interp(meters, along, tracks.time_s[rows])
        waited = np.diff(time_s, prepend=tracks.time_s[first]) > 2.5
        yield Trace(place, np.exp(1j * np.angle(chord)), waited, float(tracks.length_m[end - 1]))


def find_sites(traces: list[Trace]) -> list[Site]:
    """Groups of cells that vehicles pass through in directions more than about 30° apart."""
    if not traces:
        return []
    place = np.concatenate([trace.place for trace in traces])
    heading = np.angle(np.concatenate([trace.toward for trace in traces]))
    owner = np.repeat(np.arange(len(traces)), [len(trace.place) for trace in traces])
    cells, cell = np.unique(np.round(place / _CELL_M), return_inverse=True)
    slot = cell * _DIRECTIONS + np.rint(heading / math.pi * _DIRECTIONS).astype(int) % _DIRECTIONS
    # A vehicle counts once in a cell, so that a tight bend is no conflict with itself.
    once = np.unique(cell * len(traces) + owner, return_index=True)[1]
    count = np.bincount(slot[once], minlength=len(cells) * _DIRECTIONS).reshape(-1, _DIRECTIONS)
    count = count + np.roll(count, 1, axis=1)
    used = count >= np.maximum(FEWEST, 0.02 * count.max(axis=1, keepdims=True))
    apart = [np.roll(used, step, axis=1) for step in range(4, _DIRECTIONS // 2 + 1)]
    busy = cells[(used & np.any(apart, axis=0)).any(axis=1)] * _CELL_M
    groups = [busy[group] for group in clusters(shapely.points(as_points(busy)), _SAME_SITE_M)]
    return [Site(g.mean(), np.abs(g - g.mean()).max() + _CELL_M / 2) for g in groups]


def find_ring(site: Site, traces: list[Trace]) -> Points | None:
    """The closed lane of a roundabout: traffic all the way round an island, in one direction."""
    place = np.concatenate([trace.place for trace in traces]) - site.center
    toward = np.concatenate([trace.toward for trace in traces])
    near = np.flatnonzero(np.abs(place) < 2 * site.radius_m)
    near = near[:: len(near) // 3000 + 1]
    place, toward = place[near], toward[near]
    steps = np.linspace(-0.6, 0.6, 17) * site.radius_m
    options = (steps + 1j * steps[:, None]).ravel()
    stray = len(place) // 500
    clear_m = np.partition(np.abs(place - options[:, None]), stray, axis=1)[:, stray]
    spoke = place - options[clear_m.argmax()]
    inner = np.abs(spoke) < clear_m.max() + 4
    spin = (toward * np.exp(-1j * np.angle(spoke))).imag
    inner &= np.abs(spin) > 0.9
    if clear_m.max() < _ISLAND_M or abs(spin[inner].sum()) <= 0.9 * inner.sum():
        return None
    sector = np.rint(np.angle(spoke) / math.tau * _SECTORS).astype(int) % _SECTORS
    if len(np.unique(sector[inner])) < _SECTORS:
        return None
    radius_m = [np.median(np.abs(spoke[inner & (sector == i)])) for i in range(_SECTORS)]
    angle = np.linspace(0, _SECTORS, 3 * _SECTORS + 1)[:: int(np.sign(spin[inner].sum()))]
    ring = np.interp(angle, np.arange(_SECTORS), radius_m, period=_SECTORS)
    ring = ring * np.exp(1j * angle * math.tau / _SECTORS)
    return as_points(site.center + options[clear_m.argmax()] + ring)
