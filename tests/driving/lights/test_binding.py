from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks import simulation_faults as faults
from intently.driving.lights import assess
from intently.scene import Binding, Lane, LaneMap, Light
from tests.driving.lights import toy

RED, GREEN = toy.signal("r", (0, Light.RED)), toy.signal("g", (0, Light.GREEN))


def bound(lights):
    """Each lane's signal, with those of the same timing."""
    rows = lights.bindings.select("lane", "signal", "same_timing").rows()
    return {lane: {signal, *filter(None, twins.split(", "))} for lane, signal, twins in rows}


@pytest.mark.parametrize("lag_s", [0, -2, 4, 18])
@pytest.mark.parametrize("named", [False, True])
def test_lanes_are_bound_from_traffic_when_the_map_names_no_logged_signal(named, lag_s):
    scene, traffic = toy.junction(actuated=True)
    stated = [replace(binding, signal="not logged") for binding in scene.bindings if named]
    scene = faults.with_lights(replace(scene, bindings=stated), lambda log: faults.lag(log, lag_s))
    lights = assess(scene, traffic, live=False)
    pair = {"a", "twin"}
    assert bound(lights) == {"north": pair, "south": pair, "east": {"b"}, "west": {"c"}}
    assert set(lights.bindings["source"]) == {"inferred"}
    assert lights.bindings["probability"].min() > 0.99
    assert toy.convicts_exactly_the_runners(lights, traffic)


def test_a_binding_that_rests_on_one_driver_does_not_judge_that_driver():
    scene, traffic = toy.junction()
    alone = traffic.filter(lane="east").drop_nulls("start_s").head(1)
    stated = [replace(b, signal="?") if b.lane == "east" else b for b in scene.bindings]
    traffic = traffic.filter(pl.col("lane") != "east").vstack(alone)
    lights = assess(replace(scene, bindings=stated), traffic, live=False)
    assert bound(lights)["east"] == {"b"}
    assert toy.verdicts(lights, alone).tolist() == ["cannot_judge"]


def test_traffic_that_keeps_time_with_no_light_is_bound_to_none():
    scene, _ = toy.junction()
    times_s = np.random.default_rng(0).uniform(0, 1500, 200)
    traffic = toy.table([toy.visit("north", time_s) for time_s in times_s])
    lights = assess(replace(scene, bindings=()), traffic, live=False)
    assert lights.bindings.is_empty()
    assert set(toy.verdicts(lights, traffic)) == {"cannot_judge"}


def test_a_stated_binding_that_traffic_ignores_is_overruled_and_the_log_is_not_blamed():
    scene, traffic = toy.junction()
    stated = [replace(b, signal="c") if b.lane == "east" else b for b in scene.bindings]
    lights = assess(replace(scene, bindings=stated), traffic, live=False)
    assert bound(lights)["east"] == {"b"}
    assert "takes no notice of signal c" in lights.corrections[0]
    assert set(lights.sensors["fault"]) == {"none"}
    assert toy.convicts_exactly_the_runners(lights, traffic)


@pytest.mark.parametrize("live", [False, True])
def test_a_table_beats_the_map_and_a_maneuver_beats_the_whole_lane(live):
    stated = [
        Binding("north", "straight", "r", "map"),
        Binding("north", None, "g", "table"),
        Binding("north", "right", "r", "table", turn_on_red=True),
    ]
    traffic = toy.table([toy.visit("north", 5.0, maneuver=turn) for turn in ("straight", "right")])
    lights = assess(toy.scene({"r": RED, "g": GREEN}, 10, stated), traffic, live=live)
    judged = lights.at_crossings(traffic).select("signal", "turn_on_red", "p_red")
    assert judged.rows() == [("g", None, 0), ("r", True, 1)]
    assert lights.key("east", "straight") == 0


@pytest.mark.parametrize("live", [False, True])
def test_a_doubtful_stated_binding_convicts_no_one(live):
    traffic = toy.table([toy.visit("north", 5.0)])
    scene = toy.scene({"r": RED}, 10, [Binding("north", None, "r", "table", probability=0.6)])
    assert toy.verdicts(assess(scene, traffic, live=live), traffic).tolist() == ["cannot_judge"]


def test_a_signal_on_the_lane_before_a_stub_governs_the_stub():
    def lane(name, length_m, *successors):
        return Lane(name, np.array([[0, 0], [length_m, 0.0]]), 3.0, successors=successors)

    lanes = [lane("before", 50, "north", "east"), lane("north", 4), lane("east", 80)]
    scene = toy.scene({"r": RED}, 10, [Binding("before", None, "r", "map")])
    scene = replace(scene, lane_map=LaneMap({each.id: each for each in lanes}))
    lights = assess(scene, toy.table([]), live=False)
    assert lights.key("north", "left") > 0
    assert lights.key("east", "left") == 0


def test_unlogged_lights_are_inferred_from_traffic_and_marked_but_judge_no_one():
    scene, traffic = toy.junction(actuated=True)
    lights = assess(replace(scene, signals={}), traffic, live=False)
    time_s = np.arange(0.5, 1440)
    for lane, name in toy.SIGNALS.items():
        guess = toy.light_of(lights, lane, time_s).argmax(axis=1)
        true = toy.state_at(scene.signals[name], time_s)
        right = np.where(true == Light.RED, guess == Light.RED, np.isin(guess, [3, 4]))
        assert right.mean() > 0.85
        marked = lights.inferred(np.full(len(time_s), lights.key(lane, None)), time_s)
        assert marked.all()
    assert set(toy.verdicts(lights, traffic)) == {"cannot_judge"}
    assert set(lights.bindings["signal"]) == set(lights.signals)


def test_a_log_that_is_mostly_unknown_judges_where_it_is_known_and_only_there():
    rng = np.random.default_rng(0)
    scene, traffic = toy.junction(actuated=True)
    samples = faults.sample(scene.signals["b"], 10, 1500)
    hidden = (rng.random(50) < 0.7)[(samples.time_s // 30).astype(int)]
    patchy = replace(samples, state=np.where(hidden, Light.UNKNOWN, samples.state).astype(np.int8))
    lights = assess(replace(scene, signals={**scene.signals, "b": patchy}), traffic, live=False)
    east = traffic.filter(lane="east")
    rows = samples.time_s.searchsorted(east["cross_s"].to_numpy())
    unseen = np.convolve(hidden, np.ones(121), "same")[rows] == 121
    assert set(toy.verdicts(lights, east)[unseen]) == {"cannot_judge"}
    assert np.mean(toy.verdicts(lights, east)[~hidden[rows]] == "complied") > 0.9
    assert toy.light_of(lights, "east", samples.time_s[hidden])[:, Light.UNKNOWN].mean() < 0.2
