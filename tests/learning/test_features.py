import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from intently.learning.features import Feature, candidates, compute
from intently.learning.readings import Readings, mirrored


def by_definition(feature, time_s, values):
    """The feature at the last of one subject's rows."""
    seen = ~np.isnan(values)

    def mean(span_s, power=1):
        weights = np.exp((time_s[seen] - time_s[-1]) / span_s)
        return weights @ values[seen] ** power / weights.sum() if weights.sum() > 0.01 else np.nan

    match feature.statistic:
        case "mean":
            return mean(feature.span_s)
        case "rise":
            return mean(0.3) - mean(feature.span_s)
        case "spread":
            return np.sqrt(np.maximum(mean(feature.span_s, 2) - mean(feature.span_s) ** 2, 0))
        case "ago":
            return [np.nan, *values[time_s <= time_s[-1] - feature.span_s + 1e-9]][-1]
    return values[-1]


@pytest.mark.parametrize("seed", range(3))
def test_features_match_their_definitions(random_readings, seed):
    readings = random_readings(seed)
    features = [it for it in candidates(readings) if it.statistic not in ("high", "low")]
    table = compute(features, readings, np.arange(len(readings)))
    for row, found in enumerate(table):
        past = slice(readings.starts[readings.subject[row]], row + 1)
        time_s, columns = readings.time_s[past], readings.columns
        expected = [by_definition(it, time_s, columns[it.reading][past]) for it in features]
        assert_allclose(found, expected, atol=1e-5)


def test_a_peak_fades_toward_the_present_value():
    readings = Readings(
        {"a": np.array([1, 5, 1, 1.0])}, np.array([0, 1, 6, 11.0]), np.array([0, 4])
    )
    table = compute([Feature("a", "high", 5), Feature("a", "low", 5)], readings, np.arange(4))
    assert_allclose(table[:, 0], [1, 5, 1 + 4 / np.e, 1 + 4 / np.e**2], rtol=1e-6)
    assert_allclose(table[:, 1], [1, 5 - 4 * np.exp(-0.2), 1, 1], rtol=1e-6)


def test_later_rows_and_other_subjects_change_nothing(random_readings):
    readings = random_readings(5)
    features, rows = candidates(readings), np.arange(40, 65)
    columns = {name: values[rows] for name, values in readings.columns.items()}
    alone = Readings(columns, readings.time_s[rows], np.array([0, len(rows)]))
    assert_array_equal(compute(features, readings, rows), compute(features, alone, rows - 40))


def test_the_frame_rate_hardly_matters():
    def last_features(rate_hz):
        time_s = np.arange(20 * rate_hz + 1) / rate_hz
        readings = Readings({"a": np.sin(time_s / 2)}, time_s, np.array([0, len(time_s)]))
        return compute(candidates(readings), readings, np.array([len(time_s) - 1]))

    assert_allclose(last_features(10), last_features(100), atol=0.03)


def test_mirroring_goes_by_names_and_declines_where_they_hide_a_side():
    def readings(**columns):
        arrays = {name: np.array([value]) for name, value in columns.items()}
        return Readings(arrays, np.zeros(1), np.array([0, 1]))

    image = mirrored(readings(gaze_leftward=0.2, look_left=1.0, look_right=0.0, bright=3.0))
    assert image.columns == {"gaze_leftward": -0.2, "look_right": 1, "look_left": 0, "bright": 3}
    assert mirrored(readings(head_yaw=-0.2)) is None
    assert mirrored(readings(look_left=1.0)) is None
