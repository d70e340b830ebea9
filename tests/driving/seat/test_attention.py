from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import intently
from intently.driving.features import model_inputs
from intently.driving.observation import observe
from intently.scene import Sign, SignKind
from tests.driving.drives import LEFT, STRAIGHT, analyze, drive, sequence, west_lights
from tests.driving.seat.views import STOP_AND_GO, at, ego_frames, seated

EXAMPLE = Path(__file__).parents[3] / "examples" / "gaze"
RED_THEN_GREEN = west_lights((0, "red"), (15, "green"))
EGO = drive("ego", STRAIGHT, STOP_AND_GO)
TRAFFIC = (
    drive("leader", [(-82, -4.8), (70, -4.8)], ((0, 10), (4, 10), (8.9, 0), (15, 0), (19, 8))),
    drive("other", [(-4.8, 60), (-4.8, 30)], [(0, 1)]),
)


def warnings_of(scene):
    found = intently.analyze(scene, live=True).warnings
    return found.filter(pl.col("rule").str.starts_with("unseen"))["text"].to_list()


@pytest.mark.parametrize("live", [False, True])
def test_the_nine_intentions(live):
    script = [
        (0, "other", "monitor_traffic_approaching"),
        (1.5, "C:4", "check_lights"),
        (2.5, "leader", "follow_leader"),
        (3.5, "east_out", "check_exit"),
        (6, "C:4", "monitor_lights"),
        (11, "east_out", "monitor_exit"),
        (12, "north_out", None),
        (13, "other", "monitor_traffic_stopped"),
        (20, "other", "monitor_traffic_traversing"),
        (25, "other", "monitor_traffic_exiting"),
    ]
    scene = seated([look[:2] for look in script], EGO, *TRAFFIC, lights=RED_THEN_GREEN)
    frames = intently.analyze(scene, live=live).frames
    ego = frames.filter(track_id="ego")
    assert [at(ego, look[0] + 0.8, "attention") for look in script] == [it[2] for it in script]
    assert frames.filter(pl.col("track_id") != "ego")["attention"].is_null().all()


def test_the_exit_is_the_one_that_the_maneuver_leads_to():
    frames = ego_frames(seated([(0, "east_out"), (3, "north_out")], drive("ego", LEFT)))
    assert [at(frames, time_s, "attention") for time_s in (2, 4)] == [None, "check_exit"]


@pytest.mark.parametrize("live", [False, True])
def test_a_look_outlasts_blinks_and_stray_samples_but_not_a_gap(live):
    looks = [(0, "C:4"), (1, "blink"), (1.3, "C:4"), (1.98, "sky"), (2.04, "C:4"), (3, "off")]
    frames = ego_frames(seated([*looks, (5, "sky")], EGO), live=live)
    assert sequence(frames["looking_at"]) == ["light", None, "elsewhere"]
    assert at(frames, 3.4, "attention") == "check_lights"


def test_live_attention_rests_on_the_past():
    looks = [(0, "C:4"), (2, "leader"), (4, "other"), (7, "C:4")]
    early = [each.filter(pl.col("time_s") < 6) for each in (EGO, *TRAFFIC)]
    whole = ego_frames(seated(looks, EGO, *TRAFFIC, lights=RED_THEN_GREEN), live=True)
    cut = ego_frames(seated([*looks[:3], (6, "sky")], *early, lights=RED_THEN_GREEN), live=True)
    assert_frame_equal(whole.drop("explanation")[: len(cut)], cut.drop("explanation"))


def test_a_book_can_build_on_the_hierarchy(tmp_path):
    parts = ("lane(left,outbound)", "road(left)", "leftward", "junction", "road(opposite)")
    atoms = [f"looks_at({part})" for part in parts]
    atoms += ["looked_at(road(left))", "at(driverward)", "was_at(neutral_area)"]
    book = tmp_path / "mine.lp"
    book.write_text(
        "".join(f"#external {it}. has{n} :- {it}. #show has{n}/0.\n" for n, it in enumerate(atoms))
    )
    frames = ego_frames(seated([(0, "sky"), (2, "north_out"), (4, "east_out")], EGO), rules=book)
    held = {time_s: [at(frames, time_s, f"has{n}") for n in range(8)] for time_s in (1, 3, 27)}
    assert held[1] == [0, 0, 0, 0, 0, 0, 1, 0]
    assert held[3] == [1, 1, 1, 1, 0, 1, 1, 0]
    assert held[27] == [0, 0, 0, 1, 1, 1, 0, 1]


def test_a_model_reads_the_hierarchy_with_blinks_unobserved():
    scene = seated([(0, "sky"), (2, "north_out"), (3, "blink")], EGO)
    inputs = model_inputs(observe(scene, True, None)[0])
    np.testing.assert_array_equal(inputs["looks_at_road_left"][[10, 25, 35]], [0, 1, np.nan])
    assert inputs["looked_at_junction"][[10, 25, 35]].tolist() == [False, True, True]


def test_a_light_is_believed_until_it_goes_stale():
    lights = west_lights((0, "green"), (3, "red"))
    looks = [(0, "sky"), (1, "C:4"), (2, "sky"), (9, "C:1"), (11, "C:4")]
    frames = ego_frames(seated(looks, EGO, lights=lights))
    believed = [at(frames, time_s, "believed_light") for time_s in (0.5, 1.5, 6, 10, 12)]
    assert believed == ["unknown", "green", "green", "unknown", "red"]
    assert [at(frames, time_s, "perception") for time_s in (7, 12)] == ["unmet", "met"]


@pytest.mark.parametrize(
    ("looks", "warnings"),
    [
        ([(0, "C:4"), (2, "sky")], ["you have not seen that the light turned red"]),
        ([(0, "sky")], ["you have not seen the red light"]),
        ([(0, "C:4")], []),
        ([(0, "C:4"), (2, "off")], []),
        ([(0, "C:4"), (2, "off"), (4, "sky")], []),
    ],
)
def test_warnings_of_an_unseen_light(looks, warnings):
    lights = west_lights((0, "green"), (3, "red"))
    assert warnings_of(seated(looks, drive("ego", STRAIGHT, [(0, 10)]), lights=lights)) == warnings


@pytest.mark.parametrize("seen", [False, True])
def test_a_sign_seen_is_remembered_for_the_passage(seen):
    scene = seated([(0, "sign" if seen else "sky"), (1, "sky")], drive("ego", STRAIGHT))
    sign = Sign("sign", SignKind.STOP, (-13, -7), ("west_in_2",))
    lane_map = replace(scene.lane_map, signs=(sign,), bindings=())
    scene = replace(scene, lane_map=lane_map, signals={}, bindings=())
    frames = ego_frames(scene)
    assert at(frames, 10, "posted_sign") == "stop"
    assert at(frames, 10, "believed_sign") == ("stop" if seen else None)
    assert warnings_of(scene) == ["you have not seen the stop sign"] * (not seen)


@pytest.mark.parametrize("seen", [False, True])
def test_a_pedestrian_in_the_way(seen):
    walker = drive("other", [(-48, -12), (-48, 5)], [(0, 1.2)], kind="pedestrian")
    looks = [(0, "sky"), (2.5, "other" if seen else "sky"), (3, "sky")]
    scene = seated(looks, drive("ego", STRAIGHT), walker)
    frames = ego_frames(scene)
    assert at(frames, 5, "hazard") == "pedestrian"
    assert at(frames, 5, "believed_hazard") == ("pedestrian" if seen else None)
    assert warnings_of(scene) == ["you have not seen the pedestrian in your path"] * (not seen)


def test_a_turn_needs_a_look_to_that_side():
    for side, perception in (("sky", "unmet"), ("far_left", "met")):
        frames = ego_frames(seated([(0, "sky"), (8, side), (9, "sky")], drive("ego", LEFT)))
        assert set(frames.filter(subtask="turn")["perception"]) == {perception}


def test_the_example_is_analyzed_from_plain_tables_and_explained():
    analysis = intently.analyze(EXAMPLE, live=True)
    assert analysis.warnings["text"].to_list() == ["you have not seen that the light turned red"]
    assert "the driver is monitoring traffic from the light" in analysis.explain("ego", 11.5)


def test_without_gaze_there_are_no_columns_of_belief():
    assert "believed_light" not in analyze(EGO).frames


def test_with_no_map_only_a_look_at_a_light_has_a_meaning():
    scene = replace(seated([(0, "C:4"), (2, "east_out")], EGO), lane_map=None, bindings=())
    assert sequence(ego_frames(scene)["attention"]) == ["check_lights", None]


def test_a_drive_with_gaze_but_no_outlines(shared):
    frames = intently.analyze(shared / "data/driving/dreyeve_scout/vehicle_data/10.xlsx").frames
    assert frames["attention"].is_null().all()
    assert frames["slowing"].any()
