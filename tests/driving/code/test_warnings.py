from dataclasses import replace

import numpy as np
import pytest

import intently
from benchmarks import planted
from benchmarks.planted import LINE_M
from benchmarks.simulation_faults import cut
from benchmarks.staging import Crossroads, Drive, scene_of, with_signal
from intently.api.analyze import SAMPLE
from intently.scene import Indicator, Light, SignKind

ROAD = Crossroads()


def warnings_in(scene, **options):
    return intently.analyze(scene, live=True, **options).warnings


@pytest.mark.parametrize("staging", [planted.wrong_way, planted.wrong_lane, planted.forbidden_turn])
def test_each_offender_is_warned_once_and_in_time(staging):
    stage = staging(np.random.default_rng(0))
    warnings = warnings_in(stage.scene)
    assert sorted(warnings["track_id"]) == sorted(stage.offenders)
    assert set(warnings["rule"]) == {stage.rule}
    for track, time_s in warnings.select("track_id", "time_s").rows():
        assert time_s <= stage.offenders[track] - 1


def test_a_warning_rests_on_the_past_alone():
    scene = planted.wrong_lane(np.random.default_rng(1)).scene
    warnings = warnings_in(scene).drop("explanation")
    assert warnings_in(cut(scene, warnings["time_s"][1])).drop("explanation").equals(warnings[:2])
    assert intently.analyze(scene).warnings.is_empty()


def test_an_indicator_brings_the_warning_before_the_line():
    road = Crossroads(one_way_arm=3)
    drive = Drive("car", road.route(0, "left", out_lane=-1), indicator=Indicator.LEFT)
    analysis = intently.analyze(scene_of(road.lane_map(), [drive]), live=True)
    (row,) = analysis.warnings.rows(named=True)
    assert row["text"] == "you are about to turn the wrong way into a one-way street"
    assert row["time_s"] < drive.time_at(LINE_M) - 0.5
    assert "it is indicating left" in analysis.explain("car", row["time_s"])


@pytest.mark.parametrize("rule", ["red_light", "stop_sign"])
def test_only_a_driver_who_is_not_stopping_is_told_to(rule):
    route = ROAD.route(0, "straight")
    drives = [
        Drive("runs", route).passing(LINE_M, 22),
        Drive("stops", route, waits=[(LINE_M - 1, 21)], braking_mps2=4).passing(LINE_M - 1, 30),
    ]
    scene = scene_of(ROAD.lane_map([(SignKind.STOP, 0)] * (rule == "stop_sign")), drives)
    if rule == "red_light":
        scene = with_signal(scene, "A", ["in0_0"], [(0, Light.RED), (50, Light.GREEN)])
    assert warnings_in(scene).select("track_id", "rule").rows() == [("runs", rule)]


def test_tailgating_and_drifting_are_not_warned_of():
    route = ROAD.route(0, "straight")
    scene = scene_of(ROAD.lane_map(), [Drive("ahead", route), Drive("behind", route, start_s=0.5)])
    drift_m = np.outer(0.7 * np.sin(scene.tracks.time_s), [0, 1])
    tracks = replace(scene.tracks, xy_m=scene.tracks.xy_m + drift_m)
    assert warnings_in(replace(scene, tracks=tracks)).is_empty()


def test_any_book_may_warn(tmp_path):
    book = tmp_path / "mine.lp"
    book.write_text("""
        #external sign(give_way).
        #external below(to_line_m, 30).
        near :- sign(give_way), below(to_line_m, 30).
        warn(give_way) :- near, not 'near.
        &say(warn(give_way), "give way ahead").
        #show warn/1.
    """)
    drive = Drive("car", ROAD.route(0, "straight"))
    warnings = warnings_in(scene_of(ROAD.lane_map([(SignKind.GIVE_WAY, 0)]), [drive]), rules=book)
    assert warnings.select("rule", "text").rows() == [("give_way", "give way ahead")]
    assert warnings["time_s"].item() == pytest.approx(drive.time_at(LINE_M - 30), abs=0.15)


def test_a_stuck_log_neither_warns_nor_convicts_live():
    analysis = intently.analyze(SAMPLE, live=True)
    runners = analysis.violations.filter(rule="red_light", verdict="violated")
    assert runners["track_id"].to_list() == ["car_23"]
    assert analysis.warnings.filter(rule="red_light")["track_id"].to_list() == ["car_23"]
