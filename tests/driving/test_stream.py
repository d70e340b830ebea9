import polars as pl
import pytest
from polars.testing import assert_frame_equal

import intently
from intently import DrivingStream, InputError
from tests.driving.drives import LEFT, MAP, RIGHT, STRAIGHT, analyze, drive, west_lights

WRONG_LANE = [(-90, -4.8), (-12, -4.8), (-5, -3), (-0.5, 2), (1.3, 9), *LEFT[-2:]]


def test_a_stream_gives_what_a_live_analysis_does():
    tracks = pl.concat(
        [
            drive("a", STRAIGHT, [(0, 10), (5, 10), (9.6, 0), (12, 0), (16, 8)]),
            drive("b", RIGHT, start_s=4),
            drive("c", LEFT, [(0, 12)], start_s=1),
            drive("d", WRONG_LANE, start_s=36),  # Takes the place of one that has been forgotten.
            drive("p", [(-10.7, -9), (-10.7, 9)], [(0, 1.4)], kind="pedestrian"),
        ]
    ).with_columns(pl.col("time_s").round(1))
    lights = west_lights((0, "red"), (11, "green"))
    stream, updates = DrivingStream(MAP), []
    for (time_s,), frame in tracks.sort("time_s").group_by("time_s", maintain_order=True):
        states = dict(lights.filter(time_s=time_s).select("signal", "state").iter_rows())
        updates.append(stream.step(time_s, frame, states))
    analysis = analyze(tracks, lights=lights, live=True)
    streamed = pl.concat(update.intentions for update in updates)
    assert_frame_equal(
        streamed, analysis.frames[streamed.columns], check_row_order=False, abs_tol=1e-6
    )
    warnings = [warning for update in updates for warning in update.warnings]
    assert warnings
    assert sorted(warnings) == sorted(analysis.warnings[:, :4].rows())


def test_an_empty_frame_is_fine_and_needs_no_map():
    stream = intently.DrivingStream()
    assert stream.step(0.0, {}).intentions.is_empty()
    assert len(stream.step(0.1, {"track_id": [1], "x_m": [0], "y_m": [0]}).intentions) == 1


@pytest.mark.parametrize(
    ("time_s", "frame", "lights", "message"),
    [
        (0.0, {}, {}, "in order"),
        (1.0, {"track_id": ["a"], "x": [0], "y_m": [0]}, {}, "no column 'x_m'"),
        (1.0, {"track_id": ["a", "a"], "x_m": [0, 1], "y_m": [0, 1]}, {}, "twice"),
        (1.0, {"track_id": ["a"], "x_m": ["far"], "y_m": [0]}, {}, "x_m is not a number"),
        (1.0, {}, {"C:4": "gren"}, "Did you mean 'green'"),
    ],
)
def test_a_bad_frame_is_refused_and_the_stream_carries_on(time_s, frame, lights, message):
    stream = DrivingStream(MAP)
    good = {"track_id": ["a"], "x_m": [-50.0], "y_m": [-1.6]}
    stream.step(0.0, good)
    with pytest.raises(InputError, match=message):
        stream.step(time_s, frame, lights)
    assert stream.step(1.0, good).intentions["maneuver"].to_list() == ["left"]
