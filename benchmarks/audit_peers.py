"""The audit beside crowd-kit's Dawid-Skene, on the barrier of the simulated level crossing.

Both get the same readings. The audit also gets two lines of rules: the barrier keeps its state for
a while. Dawid-Skene has no place for that, and names no culprit, so its worst sensor is taken.
"""

import numpy as np
import pandas as pd
import polars as pl

import intently
from benchmarks import Scoreboard
from benchmarks.audit_gate import STEP_S, misread, simulate

TRIALS = 20
PERSISTENT = '{ closed }.  &persist(closed, "0.05").'
MEMORYLESS = "{ closed }."


def _two_sensors(truth: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {"good": misread(truth, rng, 0.02, 0.02), "bad": misread(truth, rng, 0.2, 0.2)}


def _shared_fault(truth: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    shared = misread(truth, rng, 0.15, 0.15) == 1
    parts = {name: misread(shared, rng, 0.01, 0.01) for name in ("circle", "number")}
    return {"good": misread(truth, rng, 0.02, 0.02), **parts}


def _independent(truth: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return _two_sensors(truth, rng) | {"poor": misread(truth, rng, 0.1, 0.25)}


CASES = {
    "Two sensors": (_two_sensors, PERSISTENT),
    "Two sensors, and no rule to tell them apart": (_two_sensors, MEMORYLESS),
    "Two sensors share a fault against a good one": (_shared_fault, PERSISTENT),
    "The same, and no rule": (_shared_fault, MEMORYLESS),
    "Three independent sensors, no rule: Dawid-Skene's own model": (_independent, MEMORYLESS),
}


def compare(board: Scoreboard, seed: int) -> None:
    for title, (read, rules) in CASES.items():
        runs = [_run(read, rules, np.random.default_rng(seed + at)) for at in range(TRIALS)]
        ours, theirs = (pl.DataFrame(list(each)).mean() for each in zip(*runs, strict=True))
        board.section(f"{title}, {TRIALS} trials (audit / Dawid-Skene)")
        for name in ours.columns:
            figures = (each[name].item() for each in (ours, theirs))
            board.note(name, " / ".join("-" if at is None else f"{at:.1%}" for at in figures))


def _run(read, rules: str, rng: np.random.Generator) -> tuple[dict, dict]:
    truth = simulate(rng, rows=3000).truth["closed"]
    readings = read(truth, rng)
    lines = [f'&sensor({name}, closed, "0.02", "0.02").' for name in readings]
    table = pl.DataFrame({"time_s": np.arange(len(truth)) * STEP_S, **readings})
    audit = intently.audit(intently.RuleText("\n".join([rules, *lines]), "barrier"), table)
    status = dict(audit.sensors.select("sensor", "status").rows())
    rates = dict(audit.sensors.select("sensor", "error_rate").rows())
    blamed = {name for name in status if status[name] == "faulty"}
    ours = _scores(truth, readings, audit.beliefs()["closed"].to_numpy(), rates, blamed)
    ours["says that it cannot tell"] = "tied" in status.values()
    belief, rates = _dawid_skene(readings)
    theirs = _scores(truth, readings, belief, rates, {max(rates, key=rates.get)})
    return ours, theirs | {"says that it cannot tell": False}


def _scores(truth, readings, belief, rates, blamed: set[str]) -> dict:
    off = [abs(rate - (readings[name] != truth).mean()) for name, rate in rates.items() if rate]
    return {
        "blames only faulty sensors": bool(blamed) and "good" not in blamed,
        "blames the good sensor": "good" in blamed,
        "worst error rate is off by": max(off, default=None),
        "accuracy": ((belief > 0.5) == truth).mean(),
    }


def _dawid_skene(readings: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, float]]:
    from crowdkit.aggregation.classification.dawid_skene import DawidSkene

    wide = pd.DataFrame(readings).astype(int).rename_axis("task").reset_index()
    model = DawidSkene(n_iter=100).fit(wide.melt("task", var_name="worker", value_name="label"))
    rates = {
        name: sum(
            model.priors_[true] * model.errors_.loc[(name, 1 - true), true] for true in (0, 1)
        )
        for name in readings
    }
    return model.probas_[1].sort_index().to_numpy(), rates
