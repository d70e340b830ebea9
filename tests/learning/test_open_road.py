import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import intently
from intently.driving.analysis import analyze_scene
from intently.driving.books import Books

MANEUVERS = ["left", "straight", "right", "u_turn", "right"]


def at(frames, times_s):
    return [frames["maneuver"][round(time_s * 10)] for time_s in times_s]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, drive):
    folder = tmp_path_factory.mktemp("open")
    drive(folder, "drive", MANEUVERS)
    return folder


def test_hindsight_knows_each_turn_before_it_begins(folder):
    analysis = intently.analyze(folder)
    junctions_s = 12 * np.arange(1, 6)
    assert at(analysis.frames, junctions_s - 2) == at(analysis.frames, junctions_s + 1) == MANEUVERS
    assert set(at(analysis.frames, junctions_s - 5)) == {"straight"}
    assert analysis.passages["maneuver"].to_list() == ["left", "right", "u_turn", "right"]
    assert analysis.passages["enter_s"].to_list() == pytest.approx([12, 36, 48, 60], abs=0.7)
    assert "its track makes a left turn" in analysis.explain("ego", 13)


def test_live_knows_a_turn_once_it_shows(folder):
    frames = intently.analyze(folder, live=True).frames
    assert at(frames, [11, 13, 25, 35, 37, 53]) == [
        *("straight", "left", "straight", "straight", "right", "u_turn")
    ]


def test_a_wide_bend_and_a_change_of_gear_are_not_turns():
    time_s = np.arange(300) / 10
    bend = 100 * np.exp(0.15j * time_s)
    shuttle = 20 * np.sin(time_s / 4) + 0j
    for place in (bend, shuttle):
        tracks = {"track_id": "a", "time_s": time_s, "x_m": place.real, "y_m": place.imag}
        assert set(intently.analyze(pl.DataFrame(tracks)).frames["maneuver"]) == {"straight"}


def test_cutting_a_drive_leaves_the_earlier_live_rows_as_they_were(folder, model, tmp_path):
    for name in ("drive.csv", "drive.gaze.csv"):
        pl.read_csv(folder / name).filter(pl.col("time_s") < 35.5).write_csv(tmp_path / name)
    whole, cut = (intently.analyze(it, model=model, live=True).frames for it in (folder, tmp_path))
    columns = ["maneuver", "p_left", "p_right", "p_straight"]
    assert_frame_equal(whole[: len(cut), columns], cut[columns], check_exact=True)


@pytest.mark.parametrize(("straight", "expected"), [(0.1, 0.9), (0.99, 2 / 3)])
def test_a_model_can_confirm_a_turn_being_driven_but_not_deny_it(folder, straight, expected):
    def adviser(situation):
        belief = np.full(len(situation.tracks), straight)
        return {"maneuver": {"straight": belief, "left": 1 - belief}}

    (scene,) = intently.read_scenes(folder)
    found = analyze_scene(scene, Books(), live=True, adviser=adviser)
    assert found.frames["p_left"][140] == pytest.approx(expected)


def test_a_live_turn_is_not_stated_as_certain(folder):
    analysis = intently.analyze(folder, live=True)
    assert analysis.frames["p_left"][140] == pytest.approx(2 / 3)
    assert analysis.passages["maneuver"].to_list() == ["left", "right", "u_turn", "right"]
