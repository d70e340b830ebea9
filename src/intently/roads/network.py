"""The lanes that vehicles use, as a graph with geometry."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray

from intently.roads.geometry import Points, Pose, as_complex, stations, unit
from intently.scene import Lane, LaneUse

VEHICLE_USES = (LaneUse.ROAD, LaneUse.BICYCLE)
_TANGENT_M = 2.0  # A lane's direction at an end is measured over this length.
_SHORTEST_M = 0.5  # A shorter lane has no direction of its own.


@dataclass(slots=True, eq=False)
class Node:
    """A lane, or a part of one."""

    index: int
    lane: Lane
    points: Points
    length_m: float
    start: Pose
    end: Pose
    before: list["Node"] = field(default_factory=list, repr=False)
    after: list["Node"] = field(default_factory=list, repr=False)

    def __hash__(self) -> int:
        return self.index  # Sets of nodes then iterate alike in every run.

    @property
    def is_road(self) -> bool:
        return self.lane.use == LaneUse.ROAD

    @property
    def turn_rad(self) -> float:
        return self.start.turn_to(self.end)

    def links(self, forward: bool) -> list["Node"]:
        return self.after if forward else self.before


class Network:
    """Road and bicycle lanes, linked both ways. Links to lanes that are not given are dropped."""

    def __init__(self, lanes: Iterable[Lane]) -> None:
        usable = (lane for lane in lanes if lane.use in VEHICLE_USES)
        self.nodes = [_node(index, lane) for index, lane in enumerate(usable)]
        named = {node.lane.id: node for node in self.nodes}
        for node in self.nodes:
            node.after = [named[name] for name in node.lane.successors if name in named]
            for successor in node.after:
                successor.before.append(node)
        for node in self.nodes:
            if node.length_m < _SHORTEST_M and (node.before or node.after):
                toward = node.before[0].end.toward if node.before else node.after[0].start.toward
                node.start, node.end = Pose(node.start.at, toward), Pose(node.end.at, toward)

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(line_strings([node.points for node in self.nodes]))

    def shapes(self, nodes: Iterable[Node]) -> NDArray[np.object_]:
        return self.tree.geometries[[node.index for node in nodes]]

    def near(self, shape: shapely.Geometry, distance_m: float) -> list[Node]:
        found = self.tree.query(shape, predicate="dwithin", distance=distance_m)
        return [self.nodes[index] for index in np.sort(found)]


def line_strings(lines: Collection[Points]) -> NDArray[np.object_]:
    if not lines:
        return np.empty(0, dtype=object)
    owner = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    return shapely.linestrings(np.concatenate(list(lines)), indices=owner)


def hull(nodes: Iterable[Node]) -> shapely.Geometry:
    return shapely.convex_hull(shapely.linestrings(np.concatenate([n.points for n in nodes])))


def strand(node: Node, forward: bool, limit_m: float) -> Iterator[Node]:
    """`node` and the lanes beyond it, up to the next fork or merge or to `limit_m` in all."""
    while (limit_m := limit_m - node.length_m - 1e-3) >= 0:
        yield node
        onward = node.links(forward)
        if len(onward) != 1 or len(onward[0].links(not forward)) != 1:
            return
        node = onward[0]


def _node(index: int, lane: Lane) -> Node:
    along = stations(lane.centerline_m)
    length = float(along[-1])
    span = min(_TANGENT_M, length / 4)
    ends = np.interp([0, span, length - span, length], along, as_complex(lane.centerline_m))
    first, second, third, last = ends.tolist()
    start, end = Pose(first, unit(second - first)), Pose(last, unit(last - third))
    return Node(index, lane, lane.centerline_m, length, start, end)
