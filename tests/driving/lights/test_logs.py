from dataclasses import replace

import numpy as np
import pytest

from benchmarks import simulation_faults as faults
from intently.driving.lights import assess
from intently.scene import Binding, Light
from tests.driving.lights import toy

NO_TRAFFIC = toy.table([])


def north_light(log, time_s, end_s=100, live=False):
    lights = assess(toy.scene({"a": log}, end_s), NO_TRAFFIC, live=live)
    return toy.light_of(lights, "north", time_s)


@pytest.mark.parametrize("live", [False, True])
def test_a_change_holds_until_the_next_row_even_from_before_the_recording(live):
    log = toy.signal("a", (-4000, Light.RED), (40, Light.GREEN), (70, Light.AMBER), (73, Light.RED))
    belief = north_light(log, [0, 39.999, 40, 69.999, 72.999, 73, 100], live=live)
    expected = ["RED", "RED", "GREEN", "GREEN", "AMBER", "RED", "RED"]
    assert [Light(light).name for light in belief.argmax(axis=1)] == expected
    assert belief.max(axis=1).min() == 1


@pytest.mark.parametrize("live", [False, True])
def test_a_light_is_unknown_before_its_log_and_where_the_log_says_so(live):
    log = toy.signal("a", (10, Light.GREEN), (30, Light.UNKNOWN), (50, Light.RED))
    unknown = north_light(log, [5, 29.9, 30.1, 49.9, 50.1], live=live)[:, Light.UNKNOWN]
    assert unknown.tolist() == [1, 0, 1, 1, 0]


def test_rows_written_for_other_lights_changes_do_not_make_a_log_sampled():
    signals = toy.logs(900)
    every_s = np.unique(np.concatenate([log.time_s for log in signals.values()]))
    repeated = replace(signals["a"], time_s=every_s, state=toy.state_at(signals["a"], every_s))
    time_s = np.arange(0.05, 900, 0.5)
    belief = north_light(repeated, time_s, 900)
    assert (belief[np.arange(len(time_s)), toy.state_at(signals["a"], time_s)] == 1).all()


def test_a_change_lies_anywhere_between_two_samples():
    log = toy.signal("a", (0, Light.GREEN), (47.5, Light.AMBER), (50.5, Light.RED))
    red = north_light(faults.sample(log, 1, 100), [50, 50.25, 50.5, 51])[:, Light.RED]
    assert red == pytest.approx([0, 0.25, 0.5, 1], abs=0.02)


@pytest.mark.parametrize("live", [False, True])
def test_silence_in_a_sampled_log_is_unknown(live):
    samples = faults.sample(toy.signal("a", (0, Light.RED)), 10, 100)
    kept = (samples.time_s < 30) | (samples.time_s > 60)
    log = replace(samples, time_s=samples.time_s[kept], state=samples.state[kept])
    belief = north_light(log, [30.5, 45, 61], live=live)
    assert belief.argmax(axis=1).tolist() == [Light.RED, Light.UNKNOWN, Light.RED]


@pytest.mark.parametrize("share", [0.02, 0.05, 0.15])
def test_flicker_is_smoothed_and_its_rate_learned(share):
    rng = np.random.default_rng(1)
    scene, traffic = toy.junction(actuated=True)

    def spoil(log):
        return faults.lose(faults.flicker(faults.sample(log, 10, 1500), share, rng), 0.3, rng)

    lights = assess(faults.with_lights(scene, spoil), traffic, live=False)
    row = toy.sensor(lights, "b")
    assert row["fault"] == "noisy"
    assert row["error_rate"] == pytest.approx(share, abs=0.01)
    assert row["error_low"] < row["error_rate"] < row["error_high"]
    assert row["missing_share"] == pytest.approx(0.3, abs=0.02)
    assert toy.convicts_exactly_the_runners(lights, traffic)


def test_a_blip_in_a_log_of_changes_convicts_no_one():
    log = toy.signal("a", (0, Light.GREEN), (20, Light.RED), (20.1, Light.GREEN))
    traffic = toy.table([toy.visit("north", 20.05)])
    lights = assess(toy.scene({"a": log}, 60), traffic, live=False)
    assert toy.verdicts(lights, traffic).tolist() == ["complied"]


@pytest.mark.parametrize(("actuated", "verdict"), [(False, "violated"), (True, "cannot_judge")])
def test_a_gap_is_filled_from_other_cycles_only_if_the_cycle_is_fixed(actuated, verdict):
    scene, traffic = toy.junction(actuated=actuated)
    runner = traffic.filter("runner", lane="east")

    def hide(log):
        samples = faults.sample(log, 10, 1500)
        kept = np.abs(samples.time_s - runner["cross_s"][0]) > 15
        return replace(samples, time_s=samples.time_s[kept], state=samples.state[kept])

    lights = assess(faults.with_lights(scene, hide, ["b"]), traffic, live=False)
    assert toy.verdicts(lights, runner).tolist() == [verdict]
    assert toy.sensor(lights, "b")["cycle_s"] == (None if actuated else 75)
    assert lights.at_crossings(runner)["inferred"][0] or actuated


@pytest.mark.parametrize("seed", range(3))
def test_sparse_logs_convict_no_innocent_driver(seed):
    rng = np.random.default_rng(seed)
    scene, traffic = toy.junction(seed, actuated=True)
    for spoil in (
        lambda log: faults.sample(log, 1, 1500, rng.uniform(0, 1)),
        lambda log: faults.gaps(faults.sample(log, 10, 1500), 10, 0.4, rng),
    ):
        lights = assess(faults.with_lights(scene, spoil), traffic, live=False)
        innocent = traffic.filter(runner=False)
        assert "violated" not in toy.verdicts(lights, innocent)
        belief = toy.light_of(lights, "east", rng.uniform(0, 1500, 500))
        assert belief.min() >= 0
        assert belief.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    "rows", [[], [(0, 0)], [(3, 1)], [(t / 10, 0) for t in range(50)], [(1e9, 3)]]
)
def test_degenerate_logs_are_taken_in_stride(rows, live):
    log = toy.signal("a", *rows) if rows else replace(toy.signal("a", (0, 0)), time_s=np.zeros(0))
    traffic = toy.table([toy.visit("north", 1.0), toy.visit("north", None)])
    for bindings in ([], [Binding("north", None, "a", "map")]):
        lights = assess(toy.scene({"a": log}, 10, bindings), traffic, live=live)
        assert toy.verdicts(lights, traffic).tolist() == ["cannot_judge"] * 2
