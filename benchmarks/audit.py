"""The audit against a rule book: the paper's experiment, kinds of faults, rates, and Dawid-Skene.

python -m benchmarks.audit [features] [speed] [faults] [peers]
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
import polars as pl

import intently
from benchmarks import Scoreboard, audit_features, audit_gate, audit_peers
from intently.api.audit_tables import sensors_table
from intently.logic import Evidence, RuleBook
from intently.logic.audit.baseline import accuracy, leave_one_out
from intently.logic.audit.findings import SensorAudit, audit_sensors
from intently.logic.channels import Channel

SEED = 7000  # Development used seeds below 1000.
CROSSINGS = 20  # In each trial; the paper had six.
ONSET_SLACK_S = 100.0  # One cycle of the gate, and a twentieth of a run.


@dataclass(frozen=True)
class Trial:
    clean: audit_features.Crossings
    evidence: Evidence
    faulty: list[str]

    def audit(self, book: RuleBook) -> tuple[SensorAudit, pl.DataFrame]:
        found = audit_sensors(book, self.evidence)
        return found, sensors_table(found, None)


def trial(pool: audit_features.Crossings, seed: int, faults: int) -> Trial:
    """Some crossings, with each faulty feature replaced by random bits in one frame of five."""
    rng = np.random.default_rng(SEED + seed)
    clean = pool.pick(rng.choice(len(pool.starts) - 1, CROSSINGS, replace=False))
    columns, rows = dict(clean.features), len(clean.time_s)
    faulty = rng.choice(list(columns), faults, replace=False).tolist()
    for name in faulty:
        columns[name] = np.where(rng.random(rows) < 0.2, rng.random(rows) < 0.5, columns[name])
    return Trial(clean, Evidence(columns, clean.time_s, clean.starts), faulty)


def crossroads() -> tuple[RuleBook, audit_features.Crossings]:
    rules = intently.RuleText(audit_features.rule_book(), "crossroads")
    return intently.load_rules(rules), audit_features.crossings(SEED)


def features(board: Scoreboard) -> None:
    book, pool = crossroads()
    board.section(f"The paper's experiment: {len(pool.features)} features, {CROSSINGS} crossings")
    board.note("distinct features", len({each.tobytes() for each in pool.features.values()}))
    runs = pl.DataFrame([_one_fault(book, trial(pool, seed, 1), seed < 40) for seed in range(200)])
    mean = runs.mean().row(0, named=True)
    board.note("rows in a trial", mean["rows"], "{:.0f}")
    board.at_least("faulty feature ranks first, of 200", mean["first"], 0.99, "{:.1%}")
    board.note("it is accused", mean["accused"], "{:.1%}")
    board.note("another is accused", mean["innocent"], "{:.1%}")
    board.at_most("its error rate is off by, mean", mean["off"], 0.02, "{:.4f}")
    board.note("its error rate is within 0.02", runs["off"].le(0.02).sum() / len(runs), "{:.1%}")
    board.note("accuracy of intentions, clean features, 40 trials", mean["clean"], "{:.2%}")
    board.note("with the fault", mean["before"], "{:.2%}")
    rises = mean["after"] > mean["before"]
    board.check("reweighted", f"{mean['after']:.2%}", "higher", rises)
    board.note("trials in which it rose", (runs["after"] > runs["before"]).mean(), "{:.1%}")
    fives = [(each, _accused(each.audit(book)[1])) for each in _trials(pool, 200, 12, 5)]
    found = np.mean([name in accused for each, accused in fives for name in each.faulty])
    board.at_least("five at once: accused, of 60", found, 0.95, "{:.1%}")
    board.note("five at once: others accused", sum(len(a - set(t.faulty)) for t, a in fives))
    quiet = np.mean([not _doubted(each.audit(book)[1]) for each in _trials(pool, 300, 60, 0)])
    board.at_least("clean features: no accusation or tie, of 60", quiet, 0.95, "{:.1%}")


def _trials(pool: audit_features.Crossings, first: int, count: int, faults: int):
    return (trial(pool, seed, faults) for seed in range(first, first + count))


def _one_fault(book: RuleBook, case: Trial, scored: bool) -> dict[str, float | None]:
    (name,), (found, sensors), clean = case.faulty, case.audit(book), case.clean
    wrong = (case.evidence.columns[name] != clean.features[name]).mean()
    rate = sensors.filter(sensor=name)["error_rate"].item()
    row = {
        "rows": len(clean.time_s),
        "first": sensors["sensor"][0] == name and sensors["status"][0] != "tied",
        "accused": name in _accused(sensors),
        "innocent": bool(_accused(sensors) - {name}),
        "off": None if rate is None else abs(rate - wrong),
    }
    if scored:
        labels = audit_features.LABELS
        beliefs = {
            "clean": book.smooth(Evidence(clean.features, clean.time_s, clean.starts), labels),
            "before": book.smooth(case.evidence, labels),
            "after": found.beliefs(labels),
        }
        row |= {when: accuracy(each.probability, clean.labels) for when, each in beliefs.items()}
    return row


def speed(board: Scoreboard) -> None:
    book, pool = crossroads()
    board.section("Against leave-one-out, on one trial; CPU time unless stated")
    case = trial(pool, 0, 1)
    evidence, channels = case.evidence, [Channel(name, (name,)) for name in pool.features]
    case.audit(book)  # Compiles.
    times_s = [_timed(each.audit, book)[:2] for each in _trials(pool, 0, 10, 1)]
    audit_s, audit_elapsed_s = np.mean(times_s, axis=0)
    baseline_s, baseline_elapsed_s, scores = _timed(leave_one_out, book, evidence, channels)
    board.note("audit, mean of ten trials", audit_s, "{:.2f} s")
    board.note("leave-one-out", baseline_s, "{:.1f} s")
    board.at_least("times faster", baseline_s / audit_s, 50, "{:.0f}")
    board.note("times faster in elapsed time", baseline_elapsed_s / audit_elapsed_s, "{:.0f}")
    filter_s = min(_timed(book.filter, evidence, ())[0] for _ in range(3))
    board.note("times faster than 773 bare filter passes", 773 * filter_s / audit_s, "{:.0f}")
    sizes = scores.consistent_rows[1:]
    peak = [name for name, size in zip(scores.sensors, sizes, strict=True) if size == sizes.max()]
    board.note("features at the baseline's peak", f"{len(peak)}, faulty: {case.faulty[0] in peak}")


def _timed(function, *arguments):
    """CPU time, elapsed time, and the result."""
    cpu_s, clock_s = time.process_time(), time.perf_counter()
    result = function(*arguments)
    return time.process_time() - cpu_s, time.perf_counter() - clock_s, result


def faults(board: Scoreboard) -> None:
    book = intently.load_rules(audit_gate.BOOK)
    board.section("Kinds and onsets at a level crossing: 13 sensors, 4,000 rows")
    cases = [_planted(book, seed, kind) for seed, kind in enumerate(audit_gate.KINDS * 20)]
    runs = pl.DataFrame(cases)
    for (kind,), rows in runs.group_by("kind", maintain_order=True):
        board.note(f"{kind}, of {len(rows)}", rows["recovered"].mean(), "{:.0%}")
    board.at_least("sensor, kind, onset and lag recovered", runs["recovered"].mean(), 0.9, "{:.0%}")
    board.note("onset is off by, median", runs["off_s"].median(), "{:.1f} s")
    gates = (audit_gate.simulate(np.random.default_rng(SEED + 100 + at)) for at in range(60))
    quiet = np.mean([not _doubted(intently.audit(book, gate.table).sensors) for gate in gates])
    board.at_least("healthy sensors: no accusation or tie, of 60", quiet, 0.95, "{:.1%}")
    board.section("Rates: every sensor's two rates drawn from 0 to 0.2, 20,000 rows")
    off, covered = np.concatenate([_rates(book, seed) for seed in range(5)]).T
    board.at_most(f"largest error, of {len(off)} rates", off.max(), 0.02, "{:.4f}")
    board.note("mean error", off.mean(), "{:.4f}")
    board.note("within 0.02", (off <= 0.02).mean(), "{:.1%}")
    board.note("95% intervals that hold the true rate", covered.mean(), "{:.1%}")


def _planted(book: RuleBook, seed: int, kind: str) -> dict[str, object]:
    rng = np.random.default_rng(SEED + seed)
    gate, name = audit_gate.simulate(rng), str(rng.choice(audit_gate.CHECKED))
    onset, lag = int(rng.integers(400, 2800)), int(rng.integers(1, 7))
    gate.readings[name] = audit_gate.broken(gate.readings[name], kind, onset, rng, lag)
    sensors = intently.audit(book, gate.table).sensors
    row = sensors.filter(sensor=name).row(0, named=True)
    named = _doubted(sensors) == {name} and row["fault"] == kind
    off_s = abs(row["onset_s"] - onset * audit_gate.STEP_S) if named else None
    lag_s = lag * audit_gate.STEP_S if kind == "lagging" else None
    recovered = named and off_s <= ONSET_SLACK_S and row["lag_s"] == lag_s
    return {"kind": kind, "recovered": recovered, "off_s": off_s}


def _rates(book: RuleBook, seed: int) -> np.ndarray:
    """For each rate: how far off it is, and whether its interval holds it."""
    rng = np.random.default_rng(SEED + 200 + seed)
    gate = audit_gate.simulate(rng, rows=20_000)
    planted = {name: rng.uniform(0, 0.2, 2) for name in audit_gate.CHECKED}
    for name, rates in planted.items():
        gate.readings[name] = audit_gate.misread(gate.truth[audit_gate.SENSORS[name]], rng, *rates)
    rows = intently.audit(book, gate.table).sensors.rows_by_key("sensor", named=True, unique=True)
    found = [
        [rows[name][side + end] for end in ("", "_low", "_high")] + [rate]
        for name, rates in planted.items()
        for side, rate in zip(("false_positive", "false_negative"), rates, strict=True)
    ]
    learned, low, high, true = np.array(found, float).T
    return np.column_stack([np.abs(learned - true), (low <= true) & (true <= high)])


def _accused(sensors: pl.DataFrame) -> set[str]:
    return set(sensors.filter(status="faulty")["sensor"])


def _doubted(sensors: pl.DataFrame) -> set[str]:
    return _accused(sensors) | set(sensors.filter(status="tied")["sensor"])


def peers(board: Scoreboard) -> None:
    audit_peers.compare(board, SEED)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (features, speed, faults, peers)}
    scoreboard = Scoreboard()
    for name in sys.argv[1:] or parts:
        parts[name](scoreboard)
    scoreboard.finish()
