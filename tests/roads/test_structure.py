import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely

from intently.errors import InputError
from intently.formats.maps import read_map
from intently.roads.junction import REACH_M
from intently.roads.maneuvers import shape_from
from intently.roads.structure import find_junctions
from intently.scene import LaneMap, LaneUse, StopLine
from tests.roads.sketch import lane, lane_map, moved, points, star, turns


def path_of(junction, inbound, outbound):
    (path,) = (p for p in junction.paths if (p.inbound, p.outbound) == (inbound, outbound))
    return path


def place(path, station_m):
    point = shapely.LineString(path.points_m).interpolate(station_m)
    return complex(point.x, point.y)


@pytest.mark.parametrize("marked", [True, False])
def test_crossroads(marked):
    (junction,) = find_junctions(star(marked=marked))
    assert (junction.kind, junction.id) == ("crossroads", "X" if marked else "j0>1")
    assert junction.center_m == pytest.approx((0, 0), abs=1e-6)
    assert [arm.inbound + arm.outbound for arm in junction.arms] == [
        (f"in{arm}", f"out{arm}") for arm in range(4)
    ]
    assert turns(junction) == {
        (f"in{a}", f"out{(a + step) % 4}"): name
        for a in range(4)
        for step, name in enumerate(["right", "straight", "left"], 1)
    }
    assert turns(junction, legal=False) == {(f"in{a}", f"out{a}"): "u_turn" for a in range(4)}
    path = path_of(junction, "in0", "out2")
    assert path.lanes == ("in0", "0>2", "out2")
    assert [*path.lane_starts_m, path.entry_m, path.exit_m] == pytest.approx([0, 80, 108, 80, 108])
    assert len(path.points_m) == 4


@pytest.mark.parametrize(
    ("degrees", "expected"),
    [
        ((0, 50, 180, 230), ["right", "straight", "left"]),
        ((0, 140, 185, 320), ["right", "straight", "left"]),
        ((0, 70, 130, 270), ["right", "straight", "left"]),
        ((0, 150, 210), ["right", "left"]),
        ((0, 155, 250), ["straight", "left"]),
    ],
)
def test_skewed_and_curved_arms(degrees, expected):
    (junction,) = find_junctions(star(degrees, size_m=20, bend=1.2))
    assert [turns(junction)["in0", f"out{b}"] for b in range(1, len(degrees))] == expected


def test_a_t_junction_has_three_shapes():
    (junction,) = find_junctions(star((0, 180, 270)))
    assert {arm.inbound[0]: shape_from(junction, i) for i, arm in enumerate(junction.arms)} == {
        "in0": "left_stemmed_t",
        "in1": "right_stemmed_t",
        "in2": "symmetric_t",
    }


@pytest.mark.parametrize("seed", range(12))
def test_turning_moving_and_mirroring_a_map(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(3, 6)
    degrees = np.arange(count) * 360 / count + rng.uniform(-12, 12, count)
    drawn = star(degrees, ring_m=20 * (seed % 3 == 0), bend=rng.uniform(-0.6, 0.6))
    spin, shift = np.exp(1j * rng.uniform(0, 7)), 600_000 + 5_800_000j
    (plain,) = find_junctions(drawn)
    (turned,) = find_junctions(moved(drawn, lambda z: z * spin + shift))
    (mirrored,) = find_junctions(moved(drawn, np.conjugate), "left")

    swap = {"left": "right", "right": "left"}
    assert len(plain.arms) == count
    assert plain.kind == turned.kind == mirrored.kind
    for legal in (True, False):
        assert turns(turned, legal) == turns(plain, legal)
        assert turns(mirrored, legal) == {k: swap.get(v, v) for k, v in turns(plain, legal).items()}
    for path in plain.paths:
        twin = path_of(mirrored, path.inbound, path.outbound)
        assert twin.points_m * [1, -1] == pytest.approx(path.points_m, abs=0.2)


def test_physical_paths_are_drivable_and_include_the_wrong_way():
    (junction,) = find_junctions(star(without=["0>3", "out1"]))
    free = [path for path in junction.paths if not path.legal]
    assert {(p.inbound, p.outbound, p.maneuver) for p in free if p.maneuver != "u_turn"} == {
        ("in0", "out3", "left"),
        ("in0", "in1", "right"),
        ("in2", "in1", "left"),
        ("in3", "in1", "straight"),
    }
    for path in free:
        assert path.wrong_way == (path.outbound == "in1")
        assert path.lanes == (path.inbound, "", path.outbound)
        steps = np.diff([place(path, at) for at in np.arange(70, path.exit_m + 10, 2)])
        assert np.abs(np.angle(steps[1:] / steps[:-1])).max() < 2 / 3.0  # A radius above 3 m.


def test_a_lane_with_no_links_is_still_inbound():
    (junction,) = find_junctions(star(without=["0>1", "0>2", "0>3"]))
    assert junction.kind == "crossroads"
    assert turns(junction, legal=False)["in0", "out2"] == "straight"


def test_a_roundabout_is_one_junction_whose_paths_go_round():
    (junction,) = find_junctions(star(ring_m=18, without=["off3"]))
    assert (junction.kind, len(junction.arms)) == ("roundabout", 4)
    from_east = {p.outbound: (p.maneuver, p.legal) for p in junction.paths if p.inbound == "in0"}
    assert from_east == {
        "out0": ("u_turn", True),
        "out1": ("right", True),
        "out2": ("straight", True),
        "out3": ("left", False),
    }
    missing = path_of(junction, "in0", "out3")
    assert shapely.LineString(missing.points_m).distance(shapely.Point(0, 0)) > 17
    assert place(missing, (missing.entry_m + missing.exit_m) / 2).imag > 5


def test_a_ring_allows_changing_lanes_to_reach_an_exit():
    drawn = star(ring_m=18)
    inner = [
        replace(
            each,
            id=f"inner {name}",
            centerline_m=each.centerline_m * 14.5 / 18,
            successors=tuple(f"inner {n}" for n in each.successors if not n.startswith("off")),
        )
        for name, each in drawn.lanes.items()
        if name.startswith(("ring", "past"))
    ]
    start = inner[1].centerline_m[0] @ [1, 1j]
    entry = [
        lane("fast", 90 + 5j, 28 + 5j, to=["cut"]),
        lane("cut", 28 + 5j, start, to=[inner[1].id]),
    ]
    (junction,) = find_junctions(lane_map(*drawn.lanes.values(), *inner, *entry))
    assert turns(junction)["fast", "out3"] == "left"


def test_joins_and_added_lanes_are_no_junctions():
    inside = {"in_junction": True, "junction": "J"}
    widening = lane_map(
        lane("a", -90, 0, to=["on", "aside"]),
        lane("on", 0, 10, to=["b"], **inside),
        lane("aside", 0, 10 + 3.5j, to=["c"], **inside),
        lane("b", 10, 90),
        lane("c", 10 + 3.5j, 90 + 3.5j),
    )
    assert find_junctions(widening) == find_junctions(LaneMap({})) == ()


def test_a_turning_lane_is_fed_by_the_lane_beside_it():
    drawn = star()
    extra = [
        lane("pocket", 44 + 5.25j, 14 + 5.25j, to=["slip"]),
        lane("slip", 14 + 5.25j, 7 + 7j, 1.75 + 14j, to=["out1"]),
        lane("far", 900 + 1.75j, 94 + 1.75j, to=["in0"]),
    ]
    (junction,) = find_junctions(lane_map(*drawn.lanes.values(), *extra))
    assert junction.arms[0].inbound == ("in0", "pocket")
    path = path_of(junction, "pocket", "out1")
    assert path.lanes == ("far", "in0", "pocket", "slip", "out1")
    assert path.entry_m == pytest.approx(REACH_M, abs=2)


def test_roads_end_at_a_turnaround_and_at_the_next_junction():
    west, east = star(), moved(star(), lambda z: z + 188)
    renamed = [
        replace(each, id=f"e{name}", successors=tuple(f"e{n}" for n in each.successors))
        for name, each in east.lanes.items()
    ]
    back = [lane("turn", -94 + 1.75j, -96, to=["back"]), lane("back", -96, -94 - 1.75j, to=["in2"])]
    lanes = lane_map(*west.lanes.values(), *renamed, *back).lanes
    for name, successor in {"out0": "ein2", "eout2": "in0", "out2": "turn"}.items():
        lanes[name] = replace(lanes[name], successors=(successor,))
    first, second = find_junctions(LaneMap(lanes))
    assert path_of(first, "in2", "out0").lanes == ("in2", "2>0", "out0", "ein2")
    assert path_of(first, "in0", "out2").lanes == ("eout2", "in0", "0>2", "out2")
    near_east = find_junctions(LaneMap(lanes), near_m=points(400, 410))
    assert [junction.id for junction in near_east] == [second.id]
    assert find_junctions(LaneMap(lanes), near_m=np.empty((0, 2))) == ()


def test_long_lanes_are_cut_at_the_junction():
    (junction,) = find_junctions(lane_map(lane("a", -200, 200), lane("b", -200j, 200j)))
    path = path_of(junction, "a", "a")
    assert (junction.kind, path.maneuver, path.lanes) == ("crossroads", "straight", ("a",))
    assert (path.entry_m, path.exit_m) == pytest.approx((190, 210))


def test_links_from_road_to_road_get_a_curve():
    lanes = {name: each for name, each in star(marked=True).lanes.items() if ">" not in name}
    for a in range(4):
        exits = tuple(f"out{b}" for b in range(4) if b != a)
        lanes[f"in{a}"] = replace(lanes[f"in{a}"], successors=exits)
    assert turns(*find_junctions(LaneMap(lanes))) == turns(*find_junctions(star()))


def test_stop_lines_crossings_and_cycle_lanes():
    cycle = {"use": LaneUse.BICYCLE}
    extra = [
        lane("zebra", 16 - 6j, 16 + 6j, use=LaneUse.CROSSING),
        lane("distant", 70 - 6j, 70 + 6j, use=LaneUse.CROSSING),
        lane("b1", 90 + 5j, 14 + 5j, to=["b2"], **cycle),
        lane("b2", 14 + 5j, -14 + 5j, to=["b3"], **cycle),
        lane("b3", -14 + 5j, -90 + 5j, **cycle),
    ]
    stop_lines = (StopLine("s", points(19, 19 + 3.5j)),)
    (junction,) = find_junctions(lane_map(*star().lanes.values(), *extra, stop_lines=stop_lines))
    assert junction.crossings == ("zebra",)
    assert path_of(junction, "in0", "out2").stop_line_m == pytest.approx(75)
    assert path_of(junction, "in2", "out0").stop_line_m == pytest.approx(80)
    (cycled,) = (path for path in junction.paths if path.use == LaneUse.BICYCLE)
    assert (cycled.lanes, cycled.maneuver) == (("b1", "b2", "b3"), "straight")


@pytest.mark.parametrize("seed", range(30))
def test_damaged_maps_still_give_well_formed_paths(seed):
    rng = np.random.default_rng(seed)
    lanes = dict(star(ring_m=15 * (seed % 3 == 0), marked=seed % 3 == 1).lanes)
    names = list(lanes)
    for name in rng.choice(names, 6, replace=False):
        each = lanes.pop(name)
        damage = [
            {"centerline_m": each.centerline_m[[0, 0]]},
            {"centerline_m": each.centerline_m[::-1]},
            {"centerline_m": each.centerline_m.repeat(2, axis=0) + rng.normal(0, 1, 2)},
            {"successors": (str(rng.choice(names)), "nowhere")},
            {"successors": (name,)},
            {"use": LaneUse.BICYCLE},
        ]
        if rng.random() < 0.8:
            lanes[name] = replace(each, **rng.choice(damage))
    for junction in find_junctions(LaneMap(lanes)):
        for path in junction.paths:
            steps = np.hypot(*np.diff(path.points_m, axis=0).T)
            assert steps.min() > 0
            assert 0 <= path.stop_line_m <= path.entry_m <= path.exit_m <= steps.sum() + 1e-6
            assert len(path.lanes) == len(path.lane_starts_m)
            assert np.all(np.diff(path.lane_starts_m) >= 0)
            assert path.inbound in junction.arms[path.entry_arm].inbound


def test_an_unknown_driving_side_is_refused():
    with pytest.raises(InputError, match="'left' or 'right'"):
        find_junctions(star(), "middle")


def test_scipy_stays_unloaded():
    code = "import sys, intently.roads.structure; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_dlr_ut_agrees_with_sumo_and_its_paths_cover_the_roads(shared):
    dlr = read_map(shared / "data/driving/dlr_ut/map/fokr_bs.net.xml.gz")
    (junction,) = find_junctions(dlr)
    assert (junction.id, junction.kind, len(junction.crossings)) == ("38", "crossroads", 8)
    for name in (name for arm in junction.arms for name in arm.inbound):
        found = {maneuver for (inbound, _), maneuver in turns(junction).items() if inbound == name}
        assert found == dlr.lanes[name].arrows
    paths = shapely.MultiLineString([path.points_m for path in junction.paths])
    roads = [each for each in dlr.lanes.values() if each.use == LaneUse.ROAD]
    corners = np.concatenate([each.centerline_m for each in roads if not each.in_junction])
    assert shapely.distance(paths, shapely.points(corners)).max() < 3.5


@pytest.mark.parametrize(
    "file",
    [
        "sind/Tianjin/map_relink_law_save.osm",
        "sind/Changchun/Changchun_Pudong.osm",
        "sind/Chongqing/NR_ll2.osm",
        "taf_bw/maps/k729_2022-03-16.osm",
    ],
)
def test_unmarked_maps_of_one_crossroads(shared, file):
    (junction,) = find_junctions(read_map(shared / "data/driving" / file))
    assert junction.kind == "crossroads"
    made = {(p.entry_arm, p.maneuver) for p in junction.paths if p.legal}
    assert made == {(arm, name) for arm in range(4) for name in ("left", "straight", "right")}
    assert all(5 < p.stop_line_m <= p.entry_m < p.exit_m for p in junction.paths)
