from itertools import permutations

import pytest
import shapely

from intently.roads.conflicts import find_conflicts, find_crossings
from intently.roads.structure import find_junctions
from intently.scene import LaneUse
from tests.roads.sketch import lane, lane_map, star


def index_of(junction, inbound, outbound):
    return [(path.inbound, path.outbound) for path in junction.paths].index((inbound, outbound))


def test_a_crossroads_has_the_conflicts_that_its_lines_have():
    (junction,) = find_junctions(star(size_m=9))
    found, paths = find_conflicts(junction), junction.paths
    lines = [shapely.LineString(path.points_m) for path in paths]
    for i, j in permutations([i for i, path in enumerate(paths) if path.legal], 2):
        rows = (found.path == i) & (found.other == j)
        if paths[i].inbound == paths[j].inbound:
            assert not rows.any()
        elif paths[i].outbound == paths[j].outbound:
            assert found.merges[rows].tolist() == [True]
        elif lines[i].distance(lines[j]) > 0.4 or lines[i].crosses(lines[j]):
            assert rows.any() == lines[i].crosses(lines[j])
            assert not found.merges[rows].any()
        for here, there in zip(found.station_m[rows], found.other_station_m[rows], strict=True):
            assert lines[i].interpolate(here).distance(lines[j].interpolate(there)) < 0.4


def test_stations_of_a_right_angled_conflict():
    (junction,) = find_junctions(star())
    found = find_conflicts(junction)
    row = found.path == index_of(junction, "in0", "out2")
    row &= found.other == index_of(junction, "in3", "out1")
    stations = [*found.begin_m[row], *found.station_m[row], *found.end_m[row]]
    assert stations == pytest.approx([90.25, 92.25, 94.25], abs=0.5)
    assert found.other_station_m[row] == pytest.approx([95.75], abs=0.1)


def test_entering_a_roundabout_merges_with_traffic_on_it():
    (junction,) = find_junctions(star(ring_m=18))
    found = find_conflicts(junction)
    entering = found.path == index_of(junction, "in1", "out3")
    assert found.merges[entering & (found.other == index_of(junction, "in0", "out2"))].tolist() == [
        1
    ]
    assert not (entering & (found.other == index_of(junction, "in0", "out1"))).any()


def test_crossings_passed_over():
    zebra = lane("zebra", 16 - 6j, 16 + 6j, use=LaneUse.CROSSING)
    drawn = lane_map(*star().lanes.values(), zebra)
    (junction,) = find_junctions(drawn)
    found = find_crossings(junction, drawn)
    east = {i for i, p in enumerate(junction.paths) if "0" in p.inbound + p.outbound}
    assert set(found.path) == east
    row = found.path == index_of(junction, "in2", "out0")
    assert [*found.station_m[row], *found.crossing_station_m[row]] == pytest.approx([110, 4.25])
    assert len(find_crossings(*find_junctions(star()), star()).path) == 0
