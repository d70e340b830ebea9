import math
from itertools import permutations

import numpy as np
import polars as pl
import pytest

from intently.formats.recordings import read_recordings
from intently.roads.geometry import point_at
from intently.roads.infer_map import infer_lane_map
from intently.roads.structure import find_junctions
from intently.scene import Kind, RoadArrow, Sign, SignKind
from tests.roads.sketch import every_route, route, star, traffic


def junctions_of(tracks, **given):
    inferred = infer_lane_map(tracks, **given)
    assert all(lane.inferred for lane in inferred.lanes.values())
    return find_junctions(inferred, inferred.drive_on)


def degrees_of(junction, arm):
    return round(math.degrees(junction.arms[arm].heading_rad) / 10) * 10 % 360


def ways(junction):
    return {
        (degrees_of(junction, p.entry_arm), degrees_of(junction, p.exit_arm), p.maneuver)
        for p in junction.paths
        if p.legal and p.maneuver != "u_turn"
    }


def entry_x(junction):
    path = next(p for p in junction.paths if degrees_of(junction, p.entry_arm) == 0)
    return point_at(path.points_m, path.stop_line_m)[0, 0]


@pytest.mark.parametrize("noise_m", [0, 1])
@pytest.mark.parametrize("degrees", [(0, 90, 180, 270), (0, 180, 250), (0, 60, 140, 200, 280)])
def test_traffic_gives_back_its_junction(degrees, noise_m):
    drawn = star(degrees)
    (true,) = find_junctions(drawn)
    (found,) = junctions_of(traffic(every_route(drawn) * 5, noise_m=noise_m))
    assert (found.kind, found.inferred, ways(found)) == (true.kind, True, ways(true))
    assert all(len(arm.inbound) == len(arm.outbound) == 1 for arm in found.arms)


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_roundabout_on_either_driving_side(side):
    drawn, routes = star(ring_m=25), []
    for a, b in permutations(range(4), 2):
        around = [f"{n}{(a + i) % 4}" for i in range((b - a) % 4) for n in ("past", "ring")][1:]
        routes.append(route(drawn, f"in{a}", f"on{a}", *around, f"off{b}", f"out{b}"))
    routes = [line if side == "right" else line.conjugate() for line in routes]
    inferred = infer_lane_map(traffic(routes * 4, noise_m=0.3))
    (found,) = find_junctions(inferred, side)
    assert (inferred.drive_on, found.kind) == (side, "roundabout")
    assert ways(found) == ways(*find_junctions(star()))


def test_two_junctions_from_pooled_recordings():
    routes = every_route(star()) * 3
    found = junctions_of([traffic(routes), traffic([line + 300 for line in routes])])
    assert [(j.id, round(j.center_m[0], -1)) for j in found] == [("J1", 0), ("J2", 300)]


def test_no_junction_no_map():
    bend = star((0, 90))
    assert infer_lane_map(traffic(every_route(bend) * 10, noise_m=0.5)) is None
    changes = [np.array([-90, x, x + 25 + 3.5j, 90 + 3.5j]) for x in range(-40, 40, 4)]
    assert infer_lane_map(traffic([*changes, *[np.array([-90, 90])] * 9], noise_m=1)) is None
    assert infer_lane_map(traffic(every_route(star()) * 3, kind=Kind.PEDESTRIAN)) is None
    assert infer_lane_map([]) is None


def test_the_stop_line_comes_from_queues_or_else_a_sign():
    routes = every_route(star()) * 4
    assert entry_x(*junctions_of(traffic(routes, wait_at_m=70))) == pytest.approx(21, abs=1)
    signs = [Sign("s", SignKind.STOP, (19, 5))]
    assert entry_x(*junctions_of(traffic(routes), signs=signs)) == pytest.approx(19, abs=0.5)


def test_signs_and_arrows_overrule_what_was_driven():
    everything = ways(*find_junctions(star()))
    tracks = traffic(every_route(star(without=["0>1"])) * 4)
    arrows = [RoadArrow((30, 1.75), frozenset({"straight", "right"}))]
    assert everything - ways(*junctions_of(tracks)) == {(0, 90, "right")}
    assert everything - ways(*junctions_of(tracks, arrows=arrows)) == {(0, 270, "left")}

    signs = [Sign("a", SignKind.NO_LEFT_TURN, (-18, -5)), Sign("b", SignKind.NO_ENTRY, (-5, -16))]
    (found,) = junctions_of(tracks, signs=signs)
    closed = {way for way in everything if way[1] == 270}
    assert everything - ways(found) == {(0, 90, "right"), (180, 90, "left"), *closed}
    assert {degrees_of(found, p.exit_arm) for p in found.paths if p.wrong_way} == {270}


def test_dlr_ut_without_its_map(shared):
    folder = shared / "data/driving/dlr_ut"
    (scene,) = read_recordings([folder])
    (found,) = junctions_of(scene.tracks)
    used = pl.read_csv(folder / "derived_passages.csv")["lane"].unique()
    entries = np.concatenate([point_at(p.points_m, p.entry_m) for p in found.paths])
    assert found.kind == "crossroads"
    assert sum(len(arm.inbound) for arm in found.arms) == len(used)
    for name in used:
        end = scene.lane_map.lanes[name].centerline_m[-1]
        assert np.hypot(*(entries - end).T).min() < 3
