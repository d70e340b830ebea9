"""The audit against a rule book, on planted faults."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import intently
from benchmarks.audit_gate import BOOK, KINDS, STEP_S, broken, misread, simulate
from intently.logic import Evidence
from intently.logic.audit.panel import convene
from intently.logic.audit.statistics import wilson_interval, worst_stretch

ROWS = 2400
FREE = "{ a }."
PERSISTENT = '{ a }.  &persist(a, "0.05").'
KIND = '0 { kind(car; pedestrian) } 1.  &persist(kind(K), "0.05").'
LIGHT = '1 { light(red; green) } 1.  &persist(light(C), "0.05").  go :- light(green).'


@pytest.fixture
def truth(rng):
    return simulate(rng, ROWS).truth["closed"]


def audit(rules, columns, sensors=True, **options):
    """With `sensors`, each column is declared a sensor of `a`."""
    lines = [f'&sensor({name}, a, "0.02", "0.02").' for name in columns if name != "track_id"]
    table = pl.DataFrame({"time_s": np.arange(ROWS) * STEP_S} | columns).fill_nan(None)
    text = "\n".join([rules, *(lines if sensors else ())])
    return intently.audit(intently.RuleText(text, "rules"), table, **options)


def by_name(found):
    return found.sensors.rows_by_key("sensor", named=True, unique=True)


def statuses(found):
    return dict(found.sensors.select("sensor", "status").rows())


@pytest.mark.parametrize("kind", KINDS)
def test_names_the_sensor_the_fault_and_its_onset(kind, rng):
    gate = simulate(rng, ROWS)
    gate.readings["barrier_camera"] = broken(gate.readings["barrier_camera"], kind, 1000, rng)
    sensors = intently.audit(BOOK, gate.table).sensors
    (row,) = sensors.filter(pl.col("status").is_in(["faulty", "tied"])).rows(named=True)
    assert (row["sensor"], row["fault"]) == ("barrier_camera", kind)
    assert row["onset_s"] == pytest.approx(500, abs=60)
    assert row["lag_s"] == (2.0 if kind == "lagging" else None)


def test_healthy_sensors_are_not_accused(rng):
    found = intently.audit(BOOK, simulate(rng, ROWS).table)
    assert set(found.sensors["fault"]) == {"none"}
    assert found.sensors.filter(status="unchecked")["sensor"].to_list() == ["rain_gauge"]
    assert found.proposals.is_empty()


def test_rates_are_learned_though_the_book_misjudges_the_chance(rng):
    truth, rates = rng.random(ROWS) < 0.25, {"x": (0.03, 0.1), "y": (0.2, 0.05), "z": (0.1, 0.3)}
    readings = {name: misread(truth, rng, *each) for name, each in rates.items()}
    for name, row in by_name(audit(FREE, readings)).items():
        assert row["false_positive"] == pytest.approx(readings[name][~truth].mean(), abs=0.025)
        assert row["false_negative"] == pytest.approx(1 - readings[name][truth].mean(), abs=0.04)
        assert row["error_low"] < (readings[name] != truth).mean() < row["error_high"]


def test_two_sensors_are_told_apart_only_by_a_rule(truth, rng):
    readings = {"good": misread(truth, rng, 0.02, 0.02), "bad": misread(truth, rng, 0.2, 0.2)}
    assert statuses(audit(PERSISTENT, readings)) == {"bad": "faulty", "good": "healthy"}
    tied = audit(FREE, readings).sensors
    assert tied.select("status", "fault", "error_rate").rows() == [("tied", "none", None)] * 2


def test_either_side_of_a_broken_implication_may_be_wrong(truth, rng):
    readings = {"a": misread(truth, rng, 0.15, 0), "b": truth | (rng.random(ROWS) < 0.3)}
    found = audit("{ a; b }.  :- a, not b.", readings, sensors=False)
    assert statuses(found) == {"a": "tied", "b": "tied"}


@pytest.mark.parametrize(
    ("rules", "status"),
    [(FREE + ' &chance(a, "0.02").', "unchecked"), (PERSISTENT, "self_checked")],
)
def test_a_lone_sensor_gets_no_clean_bill(rules, status, truth):
    assert statuses(audit(rules, {"a": truth}, sensors=False)) == {"a": status}


def test_sensors_that_share_their_errors_cannot_outvote_a_good_one(truth, rng):
    shared = misread(truth, rng, 0.15, 0.15) == 1
    sources = {"good": truth, "circle": shared, "number": shared}
    found = audit(PERSISTENT, {k: misread(v, rng, 0.01, 0.01) for k, v in sources.items()})
    assert statuses(found) == {"circle": "faulty", "number": "faulty", "good": "healthy"}
    assert found.proposals.select("proposal", "sensors").rows() == [
        ("same_thing", ["circle", "number"])
    ]
    assert ((found.beliefs()["a"].to_numpy() > 0.5) == truth).mean() > 0.99


def test_confused_kinds_get_a_coarser_predicate(truth, rng):
    label = np.where(truth, rng.choice(["car", "pedestrian"], ROWS), "none")
    (proposal,) = audit(KIND, {"kind": label}, sensors=False).proposals.rows(named=True)
    assert proposal["proposal"] == "coarser_predicate"
    book = intently.load_rules(intently.RuleText(KIND + proposal["rules"], "coarser"))
    assert "car_or_pedestrian" in book.atoms


def test_a_label_does_not_vouch_for_itself(truth, rng):
    label = np.where(truth & (np.arange(ROWS) < 1200), "green", "red")
    found = by_name(audit(LIGHT, {"light": label, "go": misread(truth, rng, 0.01, 0.01)}, False))
    assert (found["light=red"]["fault"], found["go"]["fault"]) == ("stuck", "none")


def test_a_fault_of_one_subject_names_it(truth, rng):
    readings = {name: misread(truth, rng, 0.01, 0.01) for name in "xyz"}
    readings["z"][800:1200] = 1 - readings["z"][800:1200]
    keys = {"track_id": [f"t{row // 400}" for row in range(ROWS)]}
    lines = "".join(f'&sensor({name}, a, "0.02", "0.02").' for name in readings)
    columns = keys | {"time_s": np.arange(ROWS) % 400 * STEP_S} | readings
    row = by_name(audit(PERSISTENT + lines, columns, sensors=False))["z"]
    assert (row["fault"], row["track_id"]) == ("inverted", "t2")


def test_declared_errors_and_sparse_sampling_are_no_fault(truth, rng):
    bursts = np.repeat(rng.random(ROWS // 8) < 0.1, 8)
    slow = np.where(np.arange(ROWS) % 5, np.nan, truth)
    rules = PERSISTENT + '&sensor(x, a, "0.1", "0.1", "4"). &sensor(y, a, "0.02", "0.02").'
    found = audit(rules, {"a": truth, "x": truth ^ bursts, "y": slow}, sensors=False)
    assert set(statuses(found).values()) == {"healthy"}


def test_learned_lines_load_and_mend_an_inverted_sensor(truth, rng):
    rules = "#external shut.  { a }.  :- a, not shut.  :- shut, not a."
    found = audit(rules, {"shut": truth, "a": misread(truth, rng, 0.99, 0.99)}, sensors=False)
    assert by_name(found)["a"]["fault"] == "inverted"
    book = intently.load_rules(intently.RuleText(rules + "\n" + found.sensor_lines(), "learned"))
    (sensor,) = book.program.sensors
    assert (sensor.false_positive, sensor.false_negative) == pytest.approx((0.99, 0.99), abs=0.01)


def test_odds_without_a_reading_match_inference_without_it(rng):
    rules = PERSISTENT + '&sensor(x, a, "0.1", "0.2"). &sensor(y, a, "0.3", "0.05").'
    book = intently.load_rules(intently.RuleText(rules, "rules"))
    columns = {name: rng.integers(2, size=6).astype(float) for name in "xy"}
    panel = convene(book, Evidence.of_one(columns))
    odds = panel.hear(panel.declared).odds
    for (index, name), row in product(enumerate(columns), range(6)):
        without = columns | {name: np.where(np.arange(6) == row, np.nan, columns[name])}
        belief = book.smooth(Evidence.of_one(without))["a"][row]
        assert odds[index, row] == pytest.approx(belief / (1 - belief), rel=1e-4)


def test_baseline_counts_the_rows_that_break_no_rule(truth, rng):
    readings = {"a": truth, "b": misread(truth, rng, 0.1, 0.1), "c": truth}
    table = pl.DataFrame({"track_id": np.arange(ROWS) // 20, **readings})
    rules = intently.RuleText("{ a }.  b :- a.  c :- a.", "rules")
    scores = intently.audit(rules, table, labels=table.select("a")).baseline
    agreeing = int((readings["b"] == truth).sum())
    assert scores["consistent_rows"].to_list() == [agreeing, agreeing, ROWS, agreeing]
    assert scores["accuracy"][2] == 1 > scores["accuracy"][0]


def test_worst_stretch_matches_every_stretch(rng):
    for values in rng.normal(size=(30, 9)):
        first, last, total = worst_stretch(values)
        best = max(values[a : b + 1].sum() for a in range(9) for b in range(a, 9))
        assert total == pytest.approx(best) == values[first : last + 1].sum()


def test_wilson_interval_matches_scipy():
    from scipy.stats import binomtest

    expected = binomtest(7, 50).proportion_ci(method="wilson")
    assert wilson_interval(7 / 50, 50) == pytest.approx(tuple(expected), abs=1e-4)
