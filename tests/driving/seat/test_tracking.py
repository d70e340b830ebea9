from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import intently
from intently.driving.features import model_inputs
from intently.driving.observation import observe
from intently.scene import Indicator, Lane, LaneMap
from tests.driving.drives import LEFT, STRAIGHT, analyze, drive, scene_of, sequence, west_lights
from tests.driving.seat.views import STOP_AND_GO, at, ego_frames, seated

OVER = [(-90, -4.8), (-69, -4.8), (-48, -1.6), *LEFT[1:]]  # From 3 s to 6 s.


def on_open_road(*drives):
    lanes = {
        name: Lane(name, np.array([[-100.0, y_m], [400.0, y_m]]), 3.5)
        for name, y_m in (("slow", 0.0), ("fast", 3.5))
    }
    (scene,) = intently.read_scenes(pl.concat(drives))
    return replace(scene, lane_map=LaneMap(lanes))


def indicating(scene, side, start_s=0.0, end_s=np.inf):
    on = (scene.tracks.time_s >= start_s) & (scene.tracks.time_s < end_s)
    lamps = np.where(on, side, Indicator.OFF).astype(np.int8)
    return replace(scene, tracks=replace(scene.tracks, indicator=lamps))


@pytest.mark.parametrize(("live", "delay_s"), [(False, 0.2), (True, 1.0)])
def test_a_lane_change_on_an_approach_shows_before_the_line_is_crossed(live, delay_s):
    frames = analyze(drive("ego", OVER), live=live).frames
    changing = frames.drop_nulls("lane_change")
    assert sequence(frames["lane_change"]) == [None, "left", None]
    assert 2.5 <= changing["time_s"][0] <= 3 + delay_s
    assert not changing["keeping_lane"].any()
    assert at(frames, 2, "keeping_lane")


@pytest.mark.parametrize("live", [False, True])
def test_overtaking_on_an_open_road(live):
    route = [(0, 0), (60, 0), (120, 3.5), (200, 3.5), (260, 0), (330, 0)]
    slow = drive("slow", [(50, 0), (250, 0)], [(0, 12)])
    frames = ego_frames(on_open_road(drive("ego", route, [(0, 20)]), slow), live=live)
    assert sequence(frames["lane_change"]) == [None, "left", None, "right", None]
    assert [at(frames, time_s, "following") for time_s in (2, 8)] == [True, False]


def test_weaving_in_a_lane_or_off_the_road_is_no_lane_change():
    weave = [(x_m, 0.4 * np.sin(x_m / 20)) for x_m in range(200)]
    scene = on_open_road(drive("ego", [*weave, (250, -3)], [(0, 15)]))
    for live in (False, True):
        assert ego_frames(scene, live=live)["lane_change"].is_null().all()


def test_an_indicator_makes_a_gentle_lane_change_show_sooner():
    scene = on_open_road(drive("ego", [(0, 0), (40, 0), (240, 3.5), (300, 3.5)], [(0, 20)]))
    plain, signaled = (
        ego_frames(each, live=True).drop_nulls("lane_change")["time_s"][0]
        for each in (scene, indicating(scene, Indicator.LEFT))
    )
    assert signaled < plain - 1


def test_the_subtasks_of_a_turn_come_in_order():
    speeds = (*STOP_AND_GO[:4], (18, 5), (18.5, 5), (20, 0), (23, 0), (26, 7))
    scene = scene_of(drive("ego", LEFT, speeds), lights=west_lights((0, "red"), (15, "green")))
    frames = ego_frames(indicating(scene, Indicator.LEFT))
    tasks = list(dict.fromkeys(frames["subtask"].drop_nulls()))
    assert tasks == ["indicate", "stop", "move_off", "turn", "give_way", "resume", "get_in_lane"]
    assert [at(frames, time_s, "slowing") for time_s in (2, 7, 12)] == [False, True, False]


def test_an_indicator_counts_once_and_is_undone_when_it_goes_off():
    scene = scene_of(drive("ego", STRAIGHT))
    silent = ego_frames(scene, live=True)
    frames = ego_frames(indicating(scene, Indicator.RIGHT, 1, 6), live=True)

    def gain(time_s):
        odds = (at(it, time_s, "p_right") / at(it, time_s, "p_straight") for it in (frames, silent))
        return next(odds) / next(odds)

    assert [gain(time_s) for time_s in (0.5, 2, 5.5, 7)] == pytest.approx([1, 9, 9, 1], rel=1e-3)


@pytest.mark.parametrize("side", [Indicator.OFF, Indicator.RIGHT])
def test_no_indicator_outweighs_the_path_driven(side):
    scene = scene_of(drive("ego", LEFT, ((0, 10), (5, 10), (9.9, 0), (90, 0), (94, 7))))
    (passage,) = intently.analyze(indicating(scene, side)).passages.to_dicts()
    assert (passage["maneuver"], passage["probability"]) == ("left", pytest.approx(1, abs=1e-3))


def test_the_brake_shows_slowing_before_the_track_does():
    car, red = drive("ego", STRAIGHT, STOP_AND_GO), west_lights((0, "red"))
    plain, braked = (
        ego_frames(seated([(0, "sky")], car, lights=red, **streams), live=True)
        .filter(pl.col("time_s") > 3, activity="slow_for_red")["time_s"]
        .first()
        for streams in ({}, {"brake": [(0, 0), (4.9, 0.4)]})
    )
    assert 4.9 <= braked < plain


def test_wild_positions_in_a_fifth_of_frames_leave_the_phases_alone():
    car, rng = drive("ego", STRAIGHT, STOP_AND_GO), np.random.default_rng(3)
    rows = np.where(
        rng.random(len(car)) < 0.2, rng.integers(len(car), size=len(car)), range(len(car))
    )
    rows[:2] = len(car) - 1  # Even the track's start.
    clean, wild = (
        analyze(each, live=True).frames["phase"]
        for each in (car, car.with_columns(car["x_m"][rows]))
    )
    assert clean.ne_missing(wild).mean() < 0.05


def test_a_model_reads_the_tracking_behaviors():
    inputs = model_inputs(observe(scene_of(drive("ego", OVER)), True, None)[0])
    assert [inputs[name][45] for name in ("lane_change_left", "keeping_lane")] == [True, False]
    assert {"following", "slowing"} <= inputs.keys()


def test_a_model_can_foresee_a_lane_change():
    from intently.driving.analysis import analyze_scene
    from intently.driving.books import Books

    def adviser(situation):
        # Six times the usual share, for seconds on end, is still no lane change.
        left = np.where(np.abs(situation.tracks.time_s - 2) < 1.5, 0.8, 0.12)
        return {"lane_change": {"left": left, "none": 1 - left}}

    frames = analyze_scene(scene_of(drive("ego", OVER)), Books(), live=True, adviser=adviser).frames
    assert [at(frames, time_s, "lane_change") for time_s in (2.5, 5, 9)] == ["left", "left", None]
