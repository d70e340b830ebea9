import numpy as np
import pytest

from intently.roads.lane_index import LaneIndex
from intently.scene import LaneMap, LaneUse
from tests.roads.sketch import lane, lane_map, points

LANES = lane_map(
    lane("east", -50, 50),
    lane("north", -50j, 50j),
    lane("zebra", 20 - 9j, 20 + 9j, use=LaneUse.CROSSING),
)


def test_all_candidates_are_kept():
    found = LaneIndex(LANES).match(points(1 + 0.5j, 30 + 30j), np.array([0.1, 0.0]))
    assert (found.row.tolist(), found.lane.tolist()) == ([0, 0], [0, 1])
    assert found.station_m == pytest.approx([51, 50.5])
    assert found.offset_m == pytest.approx([0.5, -1])
    assert found.turn_rad == pytest.approx([0.1, 0.1 - np.pi / 2])


def test_the_best_lane_goes_by_heading_then_distance_and_by_use():
    index = LaneIndex(LANES)
    xy = points(1 + 0.5j, 1 + 0.5j, 20.2 + 1j, 30 + 30j)
    found = index.match(xy, np.array([np.pi / 2, np.nan, -np.pi / 2, 0]))
    assert index.best_lane(found).tolist() == [1, 0, 2, -1]
    assert index.best_lane(found, [LaneUse.ROAD]).tolist() == [1, 0, 0, -1]


def test_an_empty_map_matches_nothing():
    index = LaneIndex(LaneMap({}))
    assert index.best_lane(index.match(points(0))).tolist() == [-1]
