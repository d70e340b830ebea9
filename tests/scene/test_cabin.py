import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

from intently.scene import Gaze, Region, RegionKind, Stream, look_at

NAN = np.nan
SQUARE = [(0.2, 0.2), (0.4, 0.2), (0.4, 0.4), (0.2, 0.4)]
INSIDE, OUTSIDE, BLINK, OFF_FRAME = (0.3, 0.3), (0.8, 0.8), (NAN, NAN), (1.4, 0.3)


def fixed(corners, kind=RegionKind.LIGHT):
    return Region("r", kind, np.zeros(1), np.array([corners], dtype=float), hold_s=np.inf)


def gaze_of(*points):
    return Gaze(np.arange(len(points)) / 10, np.array(points))


def test_a_stream_gives_the_latest_fresh_sample():
    stream = Stream(np.array([1.0, 2.0, 6.0]), np.array([10.0, 20.0, 60.0]))
    assert_array_equal(stream.at(np.array([0.9, 1, 1.99, 2.5, 4, 6])), [NAN, 10, 10, 20, NAN, 60])


def test_an_empty_stream_is_unobserved():
    assert np.isnan(Stream(np.empty(0), np.empty(0)).at(np.zeros(2))).all()


def test_blinks_gaps_and_off_frame_gaze_are_unobserved():
    gaze = gaze_of(INSIDE, BLINK, OFF_FRAME, OUTSIDE)
    time_s = np.array([0, 0.1, 0.2, 0.3, 2.0])
    assert_array_equal(look_at(gaze, [fixed(SQUARE)], time_s).on, [1, NAN, NAN, 0, NAN])
    assert_array_equal(gaze.at(time_s)[:, 0], [0.3, NAN, NAN, 0.8, NAN])


def test_dwell_outlasts_a_blink_but_not_a_glance_away_or_a_long_loss():
    gaze = gaze_of(INSIDE, INSIDE, BLINK, INSIDE, OUTSIDE, INSIDE, *[BLINK] * 6, INSIDE, INSIDE)
    dwell_s = look_at(gaze, [fixed(SQUARE)], gaze.time_s).dwell_s
    assert_allclose(dwell_s, [0, 0.1, NAN, 0.3, 0, 0, *[NAN] * 6, 0, 0.1])


def test_a_look_at_any_region_counts():
    other = fixed([(0.7, 0.7), (0.9, 0.7), (0.9, 0.9), (0.7, 0.9)])
    gaze = gaze_of(INSIDE, OUTSIDE, (0.5, 0.5))
    look = look_at(gaze, [fixed(SQUARE), other], gaze.time_s)
    assert_array_equal(look.on, [1, 1, 0])
    assert_allclose(look.dwell_s, [0, 0.1, 0])


def test_a_region_is_not_seen_before_or_long_after_its_outline():
    region = Region("car", RegionKind.ROAD_USER, np.array([0.2]), np.array([SQUARE]))
    gaze = gaze_of(*[INSIDE] * 10)
    assert_array_equal(look_at(gaze, [region], np.array([0.1, 0.2, 0.6, 0.9])).on, [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("hidden", "kind", "expected"),
    [
        ([0], RegionKind.SIGN, [1, 1, 0]),
        ([0, 2], RegionKind.SIGN, [1, 1, 0]),
        ([0, 1], RegionKind.SIGN, [NAN, NAN, NAN]),
        ([0], RegionKind.LANE, [NAN, 1, NAN]),
        ([0, 1, 2, 3], RegionKind.LANE, [NAN, NAN, NAN]),
    ],
)
def test_occluded_corners(hidden, kind, expected):
    corners = [BLINK if index in hidden else corner for index, corner in enumerate(SQUARE)]
    gaze = gaze_of((0.22, 0.22), (0.38, 0.38), OUTSIDE)
    assert_array_equal(look_at(gaze, [fixed(corners, kind)], gaze.time_s).on, expected)


@pytest.mark.parametrize("seed", range(5))
def test_polygons_agree_with_shapely(seed):
    random = np.random.default_rng(seed)
    angle = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    star = 0.5 + random.uniform(0.05, 0.5, (9, 1)) * np.c_[np.cos(angle), np.sin(angle)]
    gaze = gaze_of(*random.random((300, 2)))
    on = look_at(gaze, [fixed(star, RegionKind.ZONE)], gaze.time_s).on
    assert_array_equal(on, shapely.contains_xy(shapely.Polygon(star), gaze.xy))
