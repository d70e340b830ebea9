"""A signalized junction with point queues, for tests that need traffic but no simulator."""

import numpy as np
import polars as pl

from intently.scene import Binding, Light, Scene, Signal, Tracks

GREEN_S, AMBER_S, CLEAR_S = 20, 3, 2
SIGNALS = {"north": "a", "south": "twin", "east": "b", "west": "c"}  # By lane.
STAGES = (("a", "twin"), ("b",), ("c",))


def logs(end_s, rng=None):
    """Logs of changes: a fixed 75 s cycle or, given `rng`, greens of varying length."""
    rows = {name: [(-30.0, Light.RED)] for stage in STAGES for name in stage}
    now_s = -25.0
    while now_s < end_s + 75:
        for stage in STAGES:
            green_s = GREEN_S if rng is None else rng.uniform(12, 30)
            for name in stage:
                rows[name] += [
                    (now_s, Light.GREEN),
                    (now_s + green_s, Light.AMBER),
                    (now_s + green_s + AMBER_S, Light.RED),
                ]
            now_s += green_s + AMBER_S + CLEAR_S
    return {name: signal(name, *log) for name, log in rows.items()}


def signal(name, *rows):
    time_s, state = zip(*rows, strict=True)
    return Signal(name, np.array(time_s, float), np.array(state, np.int8))


def state_at(log, time_s):
    return log.state[np.searchsorted(log.time_s, time_s, "right") - 1]


def changes_to(log, light):
    return log.time_s[(log.state == light) & (log.time_s > 0)]


def scene(signals, end_s, bindings=None):
    unknown = np.full((2, 2), np.nan)
    tracks = Tracks(
        ("clock",), np.array([0, 2]), np.array([0.0, end_s]), np.zeros((2, 2)), unknown,
        unknown[0], np.ones(2), np.ones(2), np.zeros(2, np.int8), np.zeros(2, np.int8),
    )  # fmt: skip
    if bindings is None:
        bindings = [Binding(lane, None, name, "map") for lane, name in SIGNALS.items()]
    return Scene("toy", tracks, signals=signals, bindings=tuple(bindings))


def visit(lane, cross_s, **changes):
    return {
        "junction": "j",
        "lane": lane,
        "arm": list(SIGNALS).index(lane),
        "maneuver": "straight",
        "motor": True,
        "cross_s": cross_s,
        "cross_sigma_s": 0.01,
        "speed_mps": 10.0,
        "entered": True,
        "wait_from_s": None,
        "start_s": None,
        "start_step_s": 0.1,
        "wait_gap_m": None,
        "runner": False,
    } | changes


def table(visits):
    times = ("cross_s", "wait_from_s", "start_s", "wait_gap_m", "speed_mps", "cross_sigma_s")
    schema = pl.DataFrame([visit("north", 0.0)]).cast(dict.fromkeys(times, pl.Float64)).schema
    return pl.DataFrame(visits, schema).with_row_index("track")


def lawful_visits(signals, end_s, rng, reaction_s=1.0):
    visits = []
    for lane, name in SIGNALS.items():
        log, previous_s = signals[name], -np.inf
        for arrive_s in np.sort(rng.uniform(0, end_s - 60, int(end_s / 18))):
            cross_s = max(arrive_s, previous_s + 2)
            if Light.GREEN in state_at(log, [cross_s, cross_s - 2.5]):
                visits.append(visit(lane, cross_s))
            else:
                green_s = changes_to(log, Light.GREEN)
                start_s = green_s[green_s > cross_s][0] + reaction_s * rng.gamma(16, 1 / 16)
                wait = {"wait_from_s": min(cross_s + 2, start_s), "start_s": start_s}
                cross_s = start_s + 0.8
                visits.append(visit(lane, cross_s, **wait, wait_gap_m=1.0, speed_mps=2.0))
            previous_s = cross_s
    return [each for each in visits if each["cross_s"] < end_s]


def runner(signals, lane, cycle, into_red_s):
    cross_s = changes_to(signals[SIGNALS[lane]], Light.RED)[cycle] + into_red_s
    return visit(lane, cross_s, runner=True)


def junction(seed=0, end_s=1500, actuated=False, reaction_s=1.0, into_red_s=2.0):
    """A scene and its traffic, with a runner in each lane."""
    rng = np.random.default_rng(seed)
    signals = logs(end_s, rng if actuated else None)
    runners = [runner(signals, lane, 2 + 4 * n, into_red_s) for n, lane in enumerate(SIGNALS)]
    return scene(signals, end_s), table(lawful_visits(signals, end_s, rng, reaction_s) + runners)


def verdicts(lights, traffic):
    judged = lights.at_crossings(traffic)
    red = (judged["p_red"] + judged["p_red_amber"]).to_numpy()
    doubted = judged["reason"].is_not_null().to_numpy()
    return np.select([doubted, red > 0.5], ["cannot_judge", "violated"], "complied")


def convicts_exactly_the_runners(lights, traffic):
    return np.array_equal(verdicts(lights, traffic) == "violated", traffic["runner"].to_numpy())


def light_of(lights, lane, time_s):
    time_s = np.asarray(time_s, float)
    return lights.at(np.full(len(time_s), lights.key(lane, "straight")), time_s)


def sensor(lights, name):
    return lights.sensors.row(by_predicate=pl.col("sensor") == f"signal:{name}", named=True)
