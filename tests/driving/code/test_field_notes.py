"""Faults of real logs that must not turn into verdicts."""

from dataclasses import replace

import numpy as np
import pytest

import intently
from benchmarks.planted import LINE_M
from benchmarks.simulation_faults import position_noise
from benchmarks.staging import ARM_M, Crossroads, Drive, bend, mirrored, scene_of, with_signal
from intently.errors import InputError
from intently.scene import Indicator, Lane, LaneMap, Light, SignKind

ROAD = Crossroads()
CYCLE = [(0, Light.GREEN), (17, Light.AMBER), (20, Light.RED), (50, Light.GREEN)]


def car(way="straight", name="car", arm=0, **habits):
    return Drive(name, ROAD.route(arm, way), **habits)


def at_light(drive, **rule):
    return with_signal(scene_of(ROAD.lane_map(), [drive]), "A", ["in0_0"], CYCLE, **rule)


def judged(scene, rule, **options):
    return intently.analyze(scene, **options).violations.filter(rule=rule)


def verdicts(scene, rule, **options):
    return judged(scene, rule, **options)["verdict"].to_list()


def test_without_lights_or_indicators_those_rules_cannot_be_judged():
    rows = intently.analyze(scene_of(ROAD.lane_map(), [car("left")])).violations
    assert dict(rows.select("rule", "verdict").rows()) == {
        "red_light": "cannot_judge",
        "indicator": "cannot_judge",
        "wrong_way": "complied",
        "speed_limit": "complied",
    }
    assert "no light is known" in rows.filter(rule="red_light")["reason"].item()


def test_a_light_that_turns_red_after_the_line_does_not_count():
    scene = at_light(car(cruise_mps=6).passing(LINE_M, 19.7))
    assert verdicts(scene, "red_light") == ["complied"]


def test_a_runner_is_judged_once_with_the_numbers():
    row = judged(at_light(car(cruise_mps=10).passing(LINE_M, 22)), "red_light").row(0, named=True)
    assert (row["verdict"], row["time_s"]) == ("violated", pytest.approx(22, abs=0.05))
    assert "2.0 s into red of signal A" in row["reason"]
    assert "36 km/h" in row["reason"]


@pytest.mark.parametrize(("past_m", "braking_mps2"), [(3, 1), (3, 6), (8, 1)])
def test_waiting_past_the_line_for_green_is_a_stop_line_offense_only(past_m, braking_mps2):
    drive = car(waits=[(LINE_M + past_m, 21)], braking_mps2=braking_mps2)
    scene = at_light(drive.passing(LINE_M + past_m, 30))
    assert verdicts(scene, "stop_line") == ["violated"]
    assert verdicts(scene, "red_light") == ["complied"]


def test_driving_in_on_red_is_running_the_light_even_if_it_must_then_wait():
    scene = at_light(car(waits=[(LINE_M + 8, 21)], braking_mps2=4).passing(LINE_M + 8, 30))
    assert verdicts(scene, "red_light") == ["violated"]
    assert verdicts(scene, "stop_line") == []


@pytest.mark.parametrize("live", [False, True])
def test_a_track_that_jumps_across_the_junction_did_not_run_the_light(live):
    scene = at_light(car(waits=[(LINE_M, 30)]).passing(LINE_M, 25))
    xy_m = scene.tracks.xy_m + np.outer(scene.tracks.time_s > 35, [30, 0])
    scene = replace(scene, tracks=replace(scene.tracks, xy_m=xy_m))
    row = judged(scene, "red_light", live=live).row(0, named=True)
    assert row["verdict"] == "cannot_judge"
    assert "its track jumps" in row["reason"]


@pytest.mark.parametrize(("bend_deg", "verdict"), [(30, "cannot_judge"), (70, "violated")])
def test_a_slight_fork_needs_no_indicator(bend_deg, verdict):
    def lane(name, *places, successors=()):
        return Lane(
            name, np.column_stack([np.real(places), np.imag(places)]), 3.3, successors=successors
        )

    lanes = [lane("in", -80, 0, successors=("to_left", "to_right"))]
    for side, sign in (("left", 1), ("right", -1)):
        away = np.exp(1j * sign * np.radians(bend_deg))
        link = bend(0, 1, 8 + 10 * away, away)
        lanes += [
            lane(f"to_{side}", *link, successors=(side,)),
            lane(side, link[-1], 8 + 80 * away),
        ]
    drive = Drive("car", np.array([-70, *link, 8 + 60 * away]), indicator=Indicator.OFF)
    scene = scene_of(LaneMap({each.id: each for each in lanes}), [drive])
    assert verdicts(scene, "indicator") == [verdict]


def test_a_speeder_is_not_also_explained_as_too_close_to_tell():
    analysis = intently.analyze(scene_of(ROAD.lane_map(), [car(cruise_mps=22)]))
    time_s = analysis.violations.filter(rule="speed_limit", verdict="violated")["time_s"][0]
    text = analysis.explain("car", time_s)
    assert "it broke the speed limit" in text
    assert "too close" not in text


def test_the_cause_of_a_doubt_is_said_once():
    reason = judged(scene_of(ROAD.lane_map(), [car()]), "red_light")["reason"].item()
    assert reason.startswith("no light is known to govern its lane; its speed")


@pytest.mark.parametrize(("out_lane", "found"), [(0, []), (1, ["violated"])])
def test_indicating_a_change_of_lane_is_not_contrary(out_lane, found):
    road = Crossroads(lanes=2)
    drive = Drive("car", road.route(0, "straight", out_lane=out_lane), indicator=Indicator.LEFT)
    assert verdicts(scene_of(road.lane_map(), [drive]), "indicator") == found


def test_overshooting_and_backing_up_is_not_running_the_light():
    start, line, *_, end = ROAD.route(0, "straight")
    route, far_m = np.array([start, line + 6, line, end]), ARM_M + 6
    drive = Drive("car", route, waits=[(far_m, 1), (far_m + 6, 20)], cornering_mps2=1e3)
    scene = at_light(drive.passing(far_m, 26))
    assert verdicts(scene, "red_light") == ["complied"]
    assert verdicts(scene, "stop_line") == ["violated"]


def test_waiting_past_the_line_and_leaving_on_red_is_a_red_light_offense_only():
    scene = at_light(car(waits=[(LINE_M + 3, 5)]).passing(LINE_M + 3, 30))
    assert verdicts(scene, "red_light") == ["violated"]
    assert verdicts(scene, "stop_line") == []


def test_where_everyone_waits_past_the_line_the_map_is_doubted():
    drives = [
        car(name=f"car{n}", waits=[(LINE_M + 3, 21)]).passing(LINE_M + 3, 30 + 70 * n)
        for n in range(4)
    ]
    changes = [(time_s + 70 * n, state) for n in range(4) for time_s, state in CYCLE[n > 0 :]]
    scene = with_signal(scene_of(ROAD.lane_map(), drives), "A", ["in0_0"], changes)
    assert verdicts(scene, "stop_line") == ["cannot_judge"] * 4


@pytest.mark.parametrize(
    ("country", "turn_on_red", "verdict", "named"),
    [
        (None, None, "cannot_judge", "--country"),
        ("de", None, "violated", "Germany"),
        ("us", None, "complied", "the US"),
        ("CN", None, "complied", "China"),
        ("de", True, "complied", "signal allows"),
        ("us", False, "violated", "signal forbids"),
        (None, False, "violated", "signal forbids"),
    ],
)
def test_turning_on_red_goes_by_the_signal_then_the_country(country, turn_on_red, verdict, named):
    scene = at_light(car("right").passing(LINE_M, 23), turn_on_red=turn_on_red)
    row = judged(scene, "red_light", country=country).row(0, named=True)
    assert row["verdict"] == verdict
    assert named in row["reason"]


def test_leave_to_turn_on_red_is_not_leave_to_go_straight_on():
    scene = at_light(car().passing(LINE_M, 23), turn_on_red=True)
    assert verdicts(scene, "red_light", country="us") == ["violated"]


def test_only_some_countries_want_a_stop_before_the_turn_or_at_amber():
    turn, amber = car("right").passing(LINE_M, 23), car(cruise_mps=6).passing(LINE_M, 19.7)
    stopped = car("right", waits=[(LINE_M, 1)]).passing(LINE_M, 23)
    assert verdicts(at_light(turn), "stop_line", country="us") == ["violated"]
    assert verdicts(at_light(stopped), "stop_line", country="us") == ["complied"]
    assert verdicts(at_light(turn), "stop_line", country="cn") == []
    assert verdicts(at_light(amber), "amber_light", country="us") == []
    assert verdicts(at_light(amber), "amber_light", country="de") == ["violated"]
    assert verdicts(at_light(amber), "amber_light") == ["cannot_judge"]


def test_the_country_sets_the_driving_side_unless_the_map_has_another():
    scene = mirrored(at_light(car("right").passing(LINE_M, 23)))
    unsided = replace(scene, lane_map=replace(scene.lane_map, drive_on=None))
    assert "the UK" in judged(unsided, "red_light", country="uk")["reason"].item()
    assert verdicts(scene, "red_light") == ["cannot_judge"]
    with pytest.raises(InputError, match="--drive-on"):
        intently.analyze(scene, country="us")
    with pytest.raises(InputError, match="cn, de"):
        intently.analyze(scene, country="atlantis")


def test_a_missing_speed_limit_is_unknown():
    scene = scene_of(Crossroads(limit_mps=None).lane_map(), [car(cruise_mps=40)])
    rows = judged(scene, "speed_limit")
    assert rows["verdict"].to_list() == ["cannot_judge"]
    assert "no speed limit" in rows["reason"].item()


def test_a_standing_car_that_spins_drives_no_way_at_all():
    road = Crossroads(one_way_arm=0)
    scene = scene_of(road.lane_map(), [car(waits=[(40, 120)])])
    analysis = intently.analyze(position_noise(scene, 0.5, np.random.default_rng(0)), live=True)
    assert analysis.violations.filter(rule="wrong_way")["verdict"].to_list() == ["complied"]
    assert analysis.warnings.is_empty()


def test_reversing_is_not_driving_the_wrong_way():
    lane_map = Crossroads(one_way_arm=0).lane_map()
    back = Drive("back", ROAD.route(0, "straight")[1::-1][:2] - [5, -60], cruise_mps=4)
    scene = scene_of(lane_map, [back, car(start_s=30)])
    facing_east = replace(scene.tracks, heading_rad=np.zeros(len(scene.tracks)))
    assert "violated" in verdicts(scene, "wrong_way")
    assert "violated" not in verdicts(replace(scene, tracks=facing_east), "wrong_way")


def test_leaving_a_junction_on_the_wrong_side_is_not_overtaking():
    drive = Drive("car", ROAD.route(0, "left", out_lane=-1), cruise_mps=8)
    rows = judged(
        scene_of(ROAD.lane_map(), [drive, car(name="other", arm=2, start_s=30)]), "wrong_way"
    )
    assert rows.filter(track_id="car")["verdict"].to_list() == ["violated"]


@pytest.mark.parametrize(("beside_m", "verdict"), [(0, "violated"), (1.8, "complied")])
def test_a_parked_car_is_not_a_queue(beside_m, verdict):
    spot = complex(ROAD.line_m + 3, -1.65 - beside_m)
    standing = Drive("standing", spot + np.array([0, 4.5]), cruise_mps=0.05)
    at_m = ARM_M + 2 * ROAD.line_m - 3
    scene = scene_of(ROAD.lane_map(), [standing, car(waits=[(at_m, 10)])])
    scene = replace(scene, tracks=replace(scene.tracks, heading_rad=np.zeros(len(scene.tracks))))
    assert verdicts(scene, "blocking_junction") == [verdict]


def test_a_parked_car_has_no_right_of_way():
    spot = complex(3.6, -ROAD.line_m - 6)
    parked = Drive("parked", spot + np.array([0, 4.5j]), cruise_mps=0.05)
    lane_map = ROAD.lane_map([(SignKind.GIVE_WAY, 0)])
    analysis = intently.analyze(scene_of(lane_map, [parked, car()]))
    assert analysis.frames.filter(track_id="parked")["parked"].all()
    assert "parked" not in analysis.violations["track_id"]
    assert "give_way" not in analysis.violations["rule"]


def test_a_track_that_starts_in_the_junction_did_not_fail_to_stop():
    scene = scene_of(ROAD.lane_map([(SignKind.STOP, 0)]), [car(cruise_mps=6)])
    late = replace(scene, tracks=scene.tracks.select(scene.tracks.xy_m[:, 0] > -ROAD.line_m + 0.5))
    assert verdicts(scene, "stop_sign") == ["violated"]
    assert verdicts(late, "stop_sign") == ["cannot_judge"]


def _with_new_id(scene, lost_s, found_s):
    tracks = scene.tracks.select((scene.tracks.time_s < lost_s) | (scene.tracks.time_s > found_s))
    starts = np.array([0, tracks.time_s.searchsorted(found_s), len(tracks)])
    return replace(scene, tracks=replace(tracks, ids=("before", "after"), starts=starts))


def test_a_stitched_track_keeps_its_signs_and_is_named_as_in_the_input():
    lane_map = ROAD.lane_map([(SignKind.STOP, 0), (SignKind.NO_LEFT_TURN, 0)])
    scene = scene_of(lane_map, [car("left", cruise_mps=4).passing(LINE_M, 30)])
    rows = intently.analyze(_with_new_id(scene, 31.2, 31.6)).violations.filter(verdict="violated")
    assert rows.select("rule", "track_id").rows() == [
        ("stop_sign", "before"),
        ("forbidden_turn", "after"),
    ]
    assert verdicts(_with_new_id(scene, 28.2, 30.2), "stop_sign") == ["cannot_judge"]


def test_a_sign_far_up_the_approach_is_remembered():
    lane_map = ROAD.lane_map()
    whole = lane_map.lanes["in0_0"]
    start, end = whole.centerline_m
    middle = (3 * start + end) / 4
    far = replace(whole, id="far", centerline_m=np.array([start, middle]), successors=("in0_0",))
    lanes = {
        **lane_map.lanes,
        "far": far,
        "in0_0": replace(whole, centerline_m=np.array([middle, end])),
    }
    sign = replace(ROAD.lane_map([(SignKind.NO_LEFT_TURN, 0)]).signs[0], lanes=("far",))
    scene = scene_of(replace(lane_map, lanes=lanes, signs=(sign,)), [car("left")])
    assert verdicts(scene, "forbidden_turn") == ["violated"]


@pytest.mark.parametrize("side", [lambda scene: scene, mirrored])
@pytest.mark.parametrize(
    ("sign", "verdict"), [(SignKind.NO_U_TURN, "violated"), (SignKind.NO_LEFT_TURN, "cannot_judge")]
)
def test_a_u_turn_is_a_maneuver_of_its_own(side, sign, verdict):
    road = Crossroads(lanes=2)
    drive = Drive("car", road.route(0, "u_turn", out_lane=1))
    assert verdicts(side(scene_of(road.lane_map([(sign, 0)]), [drive])), "forbidden_turn") == [
        verdict
    ]


def test_inferred_lanes_convict_no_one():
    road = Crossroads(lanes=2, one_way_arm=3, unlinked="right")
    routes = (
        road.route(0, "straight", 0),
        road.route(0, "right"),
        road.route(0, "left", out_lane=-1),
    )
    drives = [Drive(f"car{n}", route, start_s=30 * n) for n, route in enumerate(routes)]
    lane_map = road.lane_map()
    lanes = {name: replace(lane, inferred=True) for name, lane in lane_map.lanes.items()}
    mapped, inferred = (
        intently.analyze(scene_of(each, drives), live=True)
        for each in (lane_map, replace(lane_map, lanes=lanes))
    )
    charges = {"wrong_lane", "forbidden_turn", "wrong_way"}
    assert set(mapped.violations.filter(verdict="violated")["rule"]) == charges
    assert "violated" not in inferred.violations["verdict"].to_list()
    assert charges <= set(inferred.violations.filter(verdict="cannot_judge")["rule"])
    assert inferred.warnings.is_empty()


def test_an_inferred_stop_line_convicts_no_one():
    scene = at_light(car(waits=[(LINE_M + 3, 21)]).passing(LINE_M + 3, 30))
    lanes = {name: replace(lane, inferred=True) for name, lane in scene.lane_map.lanes.items()}
    inferred = replace(scene, lane_map=replace(scene.lane_map, lanes=lanes))
    assert verdicts(inferred, "stop_line") == ["cannot_judge"]


@pytest.mark.parametrize(("live", "most"), [(False, 0), (True, 5)])
def test_a_link_that_everyone_takes_is_a_fault_of_the_map(live, most):
    road = Crossroads(unlinked="left")
    drives = [car("left", f"car{n}", start_s=10 * n) for n in range(12)]
    analysis = intently.analyze(scene_of(road.lane_map(), drives), live=live)
    assert len(analysis.violations.filter(verdict="violated")) == most
    assert len(analysis.warnings) == most
