from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

import intently
from benchmarks.intentions import broken_constraints, degraded, hindsight_accuracy, read_dlr_ut
from benchmarks.simulation_faults import cut
from tests.driving.drives import (
    LEFT,
    RIGHT,
    ROUTES,
    STRAIGHT,
    analyze,
    demo_scene,
    drive,
    scene_of,
    sequence,
    west_lights,
)

STOP_AT_LINE = [(0, 10), (5, 10), (9.6, 0), (20, 0), (24, 8)]


@pytest.mark.parametrize("maneuver", ROUTES)
@pytest.mark.parametrize("hz", [2, 10, 50])
def test_hindsight_gives_one_maneuver_from_approach_to_exit_at_any_frame_rate(maneuver, hz):
    analysis = analyze(drive("a", ROUTES[maneuver], [(0, 5)], hz=hz))
    assert sequence(analysis.frames["maneuver"]) == [maneuver]
    assert sequence(analysis.frames["phase"]) == ["approach", "traverse", "exit"]
    (passage,) = analysis.passages.iter_rows(named=True)
    assert (passage["maneuver"], passage["junction"], passage["complete"]) == (maneuver, "C", True)
    assert passage["enter_s"] == pytest.approx((90 - 12.2) / 5, abs=0.1)
    assert passage["probability"] > 0.99


@pytest.mark.parametrize("seed", range(4))
def test_noise_and_lost_rows_leave_the_maneuvers(seed):
    drives = [
        drive(name, route, start_s=30 * at) for at, (name, route) in enumerate(ROUTES.items())
    ]
    passages = intently.analyze(degraded(scene_of(*drives), seed)).passages
    assert passages["maneuver"].to_list() == passages["track_id"].to_list() == list(ROUTES)


def test_live_belief_follows_a_change_of_lane_however_long_the_wait_before_it():
    route = [(-90, -4.8), (-50, -4.8), (-35, -1.6), *LEFT[1:]]
    frames = analyze(drive("a", route, [(0, 6), (3, 0), (60, 0), (63, 6)]), live=True).frames
    assert frames.filter(col("time_s") < 60)["maneuver"][-1] == "straight"
    assert frames.filter(col("x_m") > -20)["p_left"][0] > 0.9


def test_live_belief_in_a_shared_lane_is_open_until_the_paths_part():
    frames = analyze(drive("a", RIGHT), live=True).frames
    assert 0.2 < frames.filter(col("x_m") > -60)["p_right"][0] < 0.5
    assert frames.filter(col("y_m") < -12)["p_right"][0] > 0.99


def test_live_belief_learns_which_way_a_shared_lane_usually_goes():
    drives = [drive(f"car{at:02}", RIGHT, start_s=20 * at) for at in range(25)]
    early = (
        analyze(*drives, live=True)
        .frames.filter(col("x_m") > -60)
        .unique("track_id", keep="first")
        .sort("track_id")
    )
    assert early["p_right"][0] < 0.5 < early["p_right"][-1]


def test_a_turn_from_the_wrong_lane_is_still_that_turn():
    route = [(-90, -4.8), (-12, -4.8), (-5, -3), (-0.5, 2), (1.3, 9), *LEFT[-2:]]
    assert analyze(drive("a", route)).passages["maneuver"].to_list() == ["left"]


def test_tracks_may_start_and_end_anywhere():
    analysis = analyze(
        drive("ends early", [(-90, -1.6), (-40, -1.6)]),
        drive("starts inside", LEFT[2:], start_s=30),
        drive("starts after", [(30, -4.8), (80, -4.8)], start_s=60),
        drive("elsewhere", [(-80, 50), (-60, 50)], start_s=90),
    )
    labels = analysis.frames.group_by("track_id").agg(
        col("maneuver", "phase").unique(maintain_order=True)
    )
    assert {name: rest for name, *rest in labels.iter_rows()} == {
        "ends early": [["left"], ["approach"]],
        "starts inside": [["left"], ["traverse", "exit"]],
        "starts after": [[None], ["exit"]],
        "elsewhere": [[None], [None]],
    }
    passages = analysis.passages.select("track_id", "enter_s", "complete")
    assert passages.rows() == [("starts inside", None, False)]


def test_a_driver_slows_for_red_waits_for_green_and_goes():
    frames = analyze(
        drive("a", STRAIGHT, STOP_AT_LINE), lights=west_lights((0, "red"), (19, "green"))
    ).frames
    assert sequence(frames["activity"].drop_nulls()) == [
        "slow_for_red", "wait_for_green", "wait_for_gap", "approach_freely", "continue",
    ]  # fmt: skip


def test_with_no_light_log_a_wait_has_no_stated_reason():
    frames = analyze(drive("a", STRAIGHT, STOP_AT_LINE), live=True).frames
    standing = frames.filter(col("time_s").is_between(11, 19))
    assert standing.select("light", "activity").unique().rows() == [("unknown", "waiting")]


def test_a_pedestrian_waits_at_the_curb_and_then_crosses():
    walk = drive("p", [(-10.7, -9), (-10.7, 14)], [(0, 0), (8, 0), (9, 1.4)], kind="pedestrian")
    frames = analyze(walk).frames
    assert sequence(frames["activity"].drop_nulls()) == ["waiting", "crossing"]
    assert frames["maneuver"].null_count() == len(frames)


@pytest.mark.parametrize("live", [False, True])
def test_a_standing_car_whose_position_jitters_never_turns(live):
    standing = drive("a", STRAIGHT, [(0, 10), (5, 10), (9.6, 0)], seconds=60)
    jitter = np.random.default_rng(0).normal(0, 0.3, (2, len(standing)))
    analysis = analyze(
        standing.with_columns(col("x_m") + jitter[0], col("y_m") + jitter[1]), live=live
    )
    assert sequence(analysis.frames.filter(col("time_s") > 1)["phase"]) == ["approach"]
    assert analysis.frames["heading_rad"].tail(400).abs().max() < 0.5
    assert analysis.passages.is_empty()


def test_a_parked_car_is_told_from_a_queued_one():
    parked = drive("parked", [(-40, -7.6), (0, -7.6)], [(0, 0)], seconds=20)
    queued = drive("queued", [(-20, -4.8), (0, -4.8)], [(0, 0)], seconds=20)
    last = analyze(parked, queued).frames.unique("track_id", keep="last").sort("track_id")
    assert last.select("parked", "phase").rows() == [(True, None), (False, "approach")]


def test_a_track_that_returns_with_a_new_id_makes_one_passage():
    whole = drive("before", LEFT).filter(~col("time_s").is_between(9, 10))
    renamed = pl.when(col("time_s") > 9).then(pl.lit("after")).otherwise("track_id")
    analysis = analyze(whole.with_columns(track_id=renamed))
    assert analysis.passages.select("track_id", "maneuver", "complete").rows() == [
        ("after", "left", True)
    ]
    assert analysis.frames.select("track_id", "road_user").unique(maintain_order=True).rows() == [
        ("before", "before"),
        ("after", "before"),
    ]
    assert "stitched" in analysis.findings[0].corrections[0]


def test_a_link_that_traffic_keeps_using_is_a_fault_of_the_map():
    route = [(-90, -4.8), (-12, -4.8), (-5, -3), (-0.5, 2), (1.3, 9), *LEFT[-2:]]
    analysis = analyze(*(drive(f"car{at}", route, start_s=20 * at) for at in range(12)))
    assert any(
        "lacks a left link from lane west_in_2" in text for text in analysis.findings[0].corrections
    )
    assert analysis.violations.filter(verdict="violated").is_empty()


def test_a_mirrored_log_and_map_give_mirrored_answers():
    scene, flip = demo_scene(), np.array([1.0, -1.0])
    lanes = {
        name: replace(lane, centerline_m=lane.centerline_m * flip, arrows=frozenset())
        for name, lane in scene.lane_map.lanes.items()
    }
    tracks = replace(
        scene.tracks, xy_m=scene.tracks.xy_m * flip, heading_rad=-scene.tracks.heading_rad
    )
    mirrored = replace(scene, tracks=tracks, lane_map=replace(scene.lane_map, lanes=lanes))
    columns = ("track_id", "maneuver", "enter_s", "exit_s")
    expected = intently.analyze(scene).passages.select(columns)
    swapped = expected.with_columns(col("maneuver").replace({"left": "right", "right": "left"}))
    found = intently.analyze(mirrored, drive_on="left").passages.select(columns)
    assert_frame_equal(found, swapped, abs_tol=1e-3)


def test_with_no_map_the_junction_is_inferred_from_traffic():
    scene = demo_scene()
    cars = col("kind") == "car"
    mapped = intently.analyze(scene).passages.filter(cars, "complete")
    analysis = intently.analyze(replace(scene, lane_map=None, bindings=(), signals={}))
    both = mapped.join(analysis.passages, "track_id", how="left")
    assert both["maneuver"].eq_missing(both["maneuver_right"]).mean() > 0.95
    assert [junction.inferred for junction in analysis.findings[0].junctions] == [True]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("noisy", [False, True])
def test_no_row_breaks_the_hierarchy(live, noisy):
    scene = degraded(demo_scene(), 0) if noisy else demo_scene()
    frames = intently.analyze(scene, live=live).frames
    assert len(frames) == len(scene.tracks)
    assert broken_constraints(frames, live) == 0
    assert broken_constraints(frames.with_columns(activity=pl.lit("continue")), live) > 0


@pytest.mark.parametrize("end_s", [0.0, 31.7, 150.0])
def test_cutting_a_recording_leaves_earlier_live_rows_identical(end_s):
    scene = degraded(demo_scene(), 1)
    whole = intently.analyze(scene, live=True).frames.filter(col("time_s") <= end_s)
    early = intently.analyze(cut(scene, end_s), live=True).frames
    assert_frame_equal(early.drop("explanation"), whole.drop("explanation"), check_exact=True)


def test_dlr_ut_maneuvers_agree_with_where_each_track_starts_and_ends(shared):
    scene, truth = read_dlr_ut()
    assert hindsight_accuracy(intently.analyze(scene).passages, truth) >= 0.995


@pytest.mark.parametrize("folder", ["taf_bw", "argoverse2/motion_forecasting"])
def test_real_passages_agree_with_each_tracks_change_of_heading(shared, folder):
    analysis = intently.analyze(shared / "data" / "driving" / folder)
    passages = analysis.passages.filter("complete", kind="car")
    inside = analysis.frames.join(passages, ["recording", "track_id"]).filter(
        col("time_s").is_between(col("enter_s") - 1, col("exit_s") + 1)
    )
    turn = (col("heading_rad").last() - col("heading_rad").first() + np.pi) % (2 * np.pi) - np.pi
    turns = inside.group_by("recording", "track_id", "maneuver_right").agg(turn=turn)
    names = {-1: "right", 0: "straight", 1: "left"}
    named = (col("turn") / (np.pi / 2)).round().cast(int).replace_strict(names, default="u_turn")
    assert len(turns)
    assert turns.filter(named != col("maneuver_right")).is_empty()
