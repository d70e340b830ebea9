import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks import simulation_faults as faults
from intently.driving.lights import LightStream, assess
from intently.errors import InputError
from intently.scene import Binding, Light, Signal
from tests.driving.lights import toy

END_S = 400


@pytest.fixture(scope="module")
def messy():
    """A log of changes, one that flickers, one at 1 Hz with gaps, and one that starts late."""
    rng = np.random.default_rng(3)
    true = toy.logs(END_S, rng)
    flickering = faults.flicker(faults.sample(true["b"], 4, END_S), 0.05, rng)
    unknown = rng.random(len(flickering.state)) < 0.2
    signals = {
        "a": faults.lag(true["a"], 2),
        "b": Signal("b", flickering.time_s, flickering.state * ~unknown),
        "c": faults.gaps(faults.sample(true["c"], 1, END_S), 10, 0.3, rng),
        "twin": faults.sample(true["twin"], 1, END_S, 200),
    }
    bindings = [Binding(lane, None, name, "map") for lane, name in toy.SIGNALS.items()]
    scene = toy.scene(signals, END_S, [*bindings, Binding("north", None, "twin", "map")])
    runners = [toy.runner(true, lane, 1 + n % 3, 1.5) for n, lane in enumerate(toy.SIGNALS)]
    return scene, toy.table(toy.lawful_visits(true, END_S, rng) + runners)


@pytest.mark.parametrize("cut_s", [0.3, 57.1, 199.9, 200.0, 311.25])
def test_cutting_the_recording_changes_no_earlier_answer(messy, cut_s):
    scene, traffic = messy
    earlier = pl.col("cross_s") <= cut_s
    whole = assess(scene, traffic, live=True)
    part = assess(faults.cut(scene, cut_s), traffic.filter(earlier), live=True)
    time_s = np.linspace(0, cut_s, 3000)
    for lane in toy.SIGNALS:
        assert np.array_equal(toy.light_of(whole, lane, time_s), toy.light_of(part, lane, time_s))
    expected = whole.at_crossings(traffic).filter(traffic.select(earlier).to_series())
    assert_frame_equal(part.at_crossings(traffic.filter(earlier)), expected, check_exact=True)


def test_the_stream_gives_the_answers_of_a_live_assessment(messy):
    scene, traffic = messy
    lights, stream = assess(scene, traffic, live=True), LightStream(scene.bindings)
    rows = {
        name: dict(zip(log.time_s, log.state, strict=True)) for name, log in scene.signals.items()
    }
    keys = np.array([stream.key(lane, "left") for lane in [*toy.SIGNALS, "elsewhere"]])
    for now_s in sorted({*np.arange(0, END_S, 0.7), *(t for log in rows.values() for t in log)}):
        stream.step(now_s, {name: Light(log[now_s]) for name, log in rows.items() if now_s in log})
        assert np.array_equal(stream.at(keys), lights.at(keys, np.full(len(keys), now_s)))
        if round(now_s, 6) % 7 == 0:
            assert np.array_equal(
                stream.overdue(keys), lights.overdue(keys, np.full(len(keys), now_s))
            )
    assert_frame_equal(stream.at_crossings(traffic), lights.at_crossings(traffic), check_exact=True)


def test_the_stream_refuses_time_that_runs_backward():
    stream = LightStream(())
    stream.step(1.0, {"a": Light.RED})
    with pytest.raises(InputError, match="in order of time"):
        stream.step(0.5, {})


def test_live_verdicts_are_withheld_once_the_queues_contradict_the_clock():
    scene, traffic = toy.junction()
    lights = assess(faults.with_lights(scene, lambda log: faults.lag(log, 3)), traffic, live=True)
    verdicts = toy.verdicts(lights, traffic)
    assert "violated" in verdicts[traffic["cross_s"].to_numpy() < 100]
    assert "violated" not in verdicts[traffic["cross_s"].to_numpy() > 250]
    assert toy.convicts_exactly_the_runners(assess(scene, traffic, live=True), traffic)


@pytest.mark.parametrize("live", [True, False])
def test_starts_that_seem_early_between_coarse_samples_are_no_lag(live):
    scene, traffic = toy.junction()
    early = traffic.with_columns(pl.col("start_s") - 1.4)

    def doubts_the_clock(step_s):
        traffic = early.with_columns(start_step_s=step_s)
        lights = assess(scene, traffic, live=live)
        reasons = " ".join(lights.at_crossings(traffic)["reason"].drop_nulls())
        return "late" in reasons or "lagging" in lights.sensors["fault"]

    assert doubts_the_clock(0.1)
    assert not doubts_the_clock(1.0)
