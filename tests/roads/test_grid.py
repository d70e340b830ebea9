import numpy as np
import pytest
import shapely

from intently.roads.grid import build_grid, find_near


@pytest.mark.parametrize("seed", range(6))
def test_hits_match_shapely(seed):
    rng = np.random.default_rng(seed)
    origin = rng.choice([0.0, -5_790_000.0])
    lines = [origin + rng.uniform(-40, 40, (rng.integers(2, 6), 2)) for _ in range(40)]
    lines[0] = origin + np.array([[3.0, -30], [3, 0], [3, 0], [30, 0]])
    reach = rng.uniform(0.5, 12, len(lines))
    xy = origin + rng.uniform(-50, 50, (500, 2))

    hits = find_near(build_grid(lines, reach), xy, np.full(len(xy), np.nan))

    shapes, points = np.array([shapely.LineString(line) for line in lines]), shapely.points(xy)
    distance = shapely.distance(points[:, None], shapes[None])
    rows, expected = np.nonzero(distance <= reach)
    assert np.array_equal(hits.line, expected)
    assert np.array_equal(np.diff(hits.starts), np.bincount(rows, minlength=len(xy)))
    assert np.abs(hits.offset_m) == pytest.approx(distance[rows, expected], abs=1e-4)
    stations = shapely.line_locate_point(shapes[expected], points[rows])
    assert hits.station_m == pytest.approx(stations, abs=1e-3)


def test_heading_picks_the_leg_of_a_hairpin():
    grid = build_grid([np.array([[0.0, 0], [50, 0], [50, 3], [0, 3]])], 3.0)
    hits = find_near(grid, np.array([[10.0, 2]] * 3), np.array([0.0, np.pi, np.nan]))
    assert hits.station_m.tolist() == [10, 93, 93]
    assert hits.offset_m.tolist() == [2, 1, 1]


def test_no_lines_or_no_points():
    assert find_near(build_grid([], 1.0), np.zeros((2, 2)), np.zeros(2)).starts.tolist() == [0] * 3
    grid = build_grid([np.array([[0.0, 0], [1, 0]])], 1.0)
    assert len(find_near(grid, np.zeros((0, 2)), np.zeros(0)).line) == 0
