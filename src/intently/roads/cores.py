"""Which lanes lie inside each junction: by the map's marks, or from how lanes meet."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import shapely

from intently.roads.geometry import Points, heading_at, wrap
from intently.roads.network import Network, Node, hull, strand

_CROSSING_RAD = math.radians(25)  # Lanes that meet at less than this only change lanes.
_PARTING_RAD = math.radians(30)  # Branches that part by less than this are the same road.
_CONNECTOR_M = 70.0  # The longest turn from a fork to a merge.
_APART_M = 5.0  # Lanes this close belong to the same junction.
_GAP_M = 12.0  # So do lanes joined by no more road than this.


@dataclass(frozen=True, slots=True, eq=False)
class Core:
    """The lanes inside what may be a junction. Its arms decide whether it is one."""

    name: str
    nodes: frozenset[Node]
    ring_m: Points | None = None  # A roundabout's innermost lane, closed.


def find_cores(network: Network) -> list[Core]:
    named: dict[str, list[Node]] = defaultdict(list)
    undecided = set()
    for node in network.nodes:
        if node.lane.in_junction is False:
            continue
        if node.lane.junction is None:
            undecided.add(node)
        else:
            named[node.lane.junction].append(node)
    cores = [Core(name, frozenset(nodes)) for name, nodes in named.items()]
    for nodes in _unnamed_cores(network, undecided) if undecided else ():
        cores.append(Core("j" + min(node.lane.id for node in nodes), frozenset(nodes)))
    return cores


def _unnamed_cores(network: Network, undecided: set[Node]) -> list[set[Node]]:
    """Start from the lanes that are marked or that conflict, and take in what lies among them."""
    inside = {node for node in undecided if node.lane.in_junction}
    if roads := {node for node in undecided - inside if node.is_road}:
        inside |= set(_crossing(network, roads))
        inside |= roads & {*_branching(roads, forward=True), *_branching(roads, forward=False)}
    while True:
        groups = _clusters(network, inside)
        added = {node for group in groups for node in _among(network, group)} | set(_gaps(inside))
        if not (added := added & undecided - inside):
            return groups
        inside |= added


def _crossing(network: Network, roads: set[Node]) -> Iterator[Node]:
    nodes = list(roads)
    shapes = network.shapes(nodes)
    first, second = shapely.STRtree(shapes).query(shapes, predicate="crosses")
    first, second = first[first < second], second[first < second]
    for i, j in zip(first, second, strict=True):
        one, other = nodes[i], nodes[j]
        if {one, *one.before, *one.after} & {other, *other.before, *other.after}:
            continue
        where = shapely.points(shapely.get_coordinates(shapes[i].intersection(shapes[j]))[0])
        headings = [heading_at(nodes[k].points, shapes[k].project(where)) for k in (i, j)]
        if _CROSSING_RAD < abs(wrap(headings[0] - headings[1])) < math.pi - _CROSSING_RAD:
            yield from (one, other)


def _branching(roads: set[Node], forward: bool) -> Iterator[Node]:
    """The branches of forks (or, backward, of merges) that go different ways."""
    for node in roads:
        branches = [_branch(first, forward) for first in node.links(forward) if first.is_road]
        for one, other in combinations(branches, 2):
            ends = [branch[-1].end if forward else branch[-1].start for branch in (one, other)]
            if abs(ends[0].turn_to(ends[1])) > _PARTING_RAD:
                yield from (*one, *other)


def _branch(first: Node, forward: bool) -> list[Node]:
    """The lanes from a fork to the merge that soon follows it, else only the first."""
    lanes = list(strand(first, forward, _CONNECTOR_M))
    onward = lanes[-1].links(forward) if lanes else []
    return lanes if len(onward) == 1 and len(onward[0].links(not forward)) > 1 else [first]


def _gaps(inside: set[Node]) -> Iterator[Node]:
    for node in inside:
        for first in node.after:
            between = []
            for lane in strand(first, True, _GAP_M):
                if lane in inside:
                    break
                between.append(lane)
                if inside.intersection(lane.after):
                    yield from between


def _among(network: Network, group: set[Node]) -> Iterator[Node]:
    """Lanes that run through the area of `group`, or along its edge."""
    area = hull(node for node in group if node.is_road) if any(n.is_road for n in group) else None
    nodes = [node for node in network.near(area, _APART_M) if node not in group] if area else []
    if not nodes:
        return
    shapes = network.shapes(nodes)
    middle = shapely.line_interpolate_point(shapes, 0.5, normalized=True)
    through = shapely.contains(area, middle)
    along = shapely.contains(shapely.buffer(area, _APART_M), shapes)
    for node, is_through, is_along in zip(nodes, through, along, strict=True):
        if is_through or (is_along and node.length_m > 1.5 * _APART_M):
            yield node


def _clusters(network: Network, inside: set[Node]) -> list[set[Node]]:
    nodes = sorted(inside, key=hash)
    shapes = network.shapes(nodes)
    first, second = shapely.STRtree(shapes).query(shapes, predicate="dwithin", distance=_APART_M)
    label = np.arange(len(nodes))
    while np.any(label[first] != label[second]):
        np.minimum.at(label, first, label[second])
        label = label[label]
    groups: dict[int, set[Node]] = defaultdict(set)
    for node, group in zip(nodes, label.tolist(), strict=True):
        groups[group].add(node)
    return list(groups.values())
