"""A simulated level crossing for examples/gate.lp, and faults to plant in its sensors.

Durations are uniform, and not those that the book's rates imply. Nothing here imports Intently.
`python -m benchmarks.audit_gate` writes examples/gate.csv and examples/gate_truth.csv.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

BOOK = Path(__file__).resolve().parents[1] / "examples" / "gate.lp"
STEP_S = 0.5
KINDS = ("noisy", "stuck", "inverted", "dropping_out", "lagging")
SENSORS = {
    "track_circuit": "warning",
    "lamp": "warning",
    "bell": "warning",
    "axle_counter": "train(passing)",
    "train_camera": "train(passing)",
    "barrier_switch": "closed",
    "barrier_camera": "closed",
    "radar": "occupied",
    "light_beam": "occupied",
    "loop": "user(car)",
    "car_camera": "user(car)",
    "person_camera": "user(pedestrian)",
    "rain_gauge": "rain",
}
CHECKED = tuple(SENSORS)[:-1]


@dataclass(frozen=True)
class Gate:
    truth: dict[str, np.ndarray]  # By atom.
    readings: dict[str, np.ndarray]  # By sensor; plant faults here.

    @property
    def table(self) -> pl.DataFrame:
        time_s = np.arange(len(self.truth["rain"])) * STEP_S
        return pl.DataFrame({"time_s": time_s, **self.readings}).fill_nan(None)


def simulate(rng: np.random.Generator, rows: int = 4000, noise: float = 0.02) -> Gate:
    """Each sensor's two error rates are drawn between 0 and `noise`."""
    # Away; near and open; near and closed; passing.
    stage = _episodes(rng, rows, [(15, 70), (4, 8), (6, 15), (5, 20)])
    user = _episodes(rng, rows, [(2, 14), (2, 6), (2, 14), (4, 10)])
    user = np.where(stage >= 2, 0, user)
    truth = {
        "train(away)": stage == 0,
        "train(near)": (stage == 1) | (stage == 2),
        "train(passing)": stage == 3,
        "warning": stage > 0,
        "closed": stage >= 2,
        "user(car)": user == 1,
        "user(pedestrian)": user == 3,
        "occupied": user % 2 == 1,
        "rain": _episodes(rng, rows, [(100, 600), (50, 200)]) == 1,
    }
    readings = {
        name: misread(truth[atom], rng, *rng.uniform(0, noise, 2)) for name, atom in SENSORS.items()
    }
    return Gate(truth, readings)


def misread(truth: np.ndarray, rng: np.random.Generator, invented: float, missed: float):
    return (truth ^ (rng.random(len(truth)) < np.where(truth, missed, invented))).astype(float)


def broken(readings: np.ndarray, kind: str, onset: int, rng: np.random.Generator, lag: int = 4):
    """The readings with a fault from the row `onset` on. `lag` is in rows."""
    rows = len(readings)
    if kind == "noisy":
        faulty = misread(readings == 1, rng, *[rng.uniform(0.15, 0.3)] * 2)
    elif kind == "stuck":
        faulty = np.full(rows, rng.integers(2))
    elif kind == "inverted":
        faulty = 1 - readings
    elif kind == "dropping_out":  # Half the time, in bursts: to nothing, or to 0.
        out = _episodes(rng, rows, [(2, 12), (2, 12)]) == 1
        faulty = np.where(out, rng.choice([np.nan, 0.0]), readings)
    else:
        faulty = readings[np.maximum(np.arange(rows) - lag, 0)]
    return np.where(np.arange(rows) >= onset, faulty, readings)


def _episodes(rng: np.random.Generator, rows: int, spans_s: list[tuple[int, int]]) -> np.ndarray:
    """Which of a cycle of stages each row is in."""
    low, high = np.array(spans_s).T
    cycles = int(rows * STEP_S / low.sum()) + 1
    ends_s = rng.uniform(low, high, (cycles, len(low))).cumsum()
    return np.searchsorted(ends_s, np.arange(rows) * STEP_S) % len(low)


def write_example() -> None:
    rng = np.random.default_rng(0)
    gate = simulate(rng, rows=1600, noise=0.01)
    readings = gate.readings
    readings["bell"] = broken(readings["bell"], "noisy", 0, rng)
    readings["axle_counter"][800:] = 0
    readings["barrier_camera"] = broken(readings["barrier_camera"], "lagging", 0, rng)
    gate.table.cast(dict.fromkeys(SENSORS, pl.Int8)).write_csv(BOOK.with_suffix(".csv"))
    labels = {atom: gate.truth[atom] for atom in ("train(away)", "train(near)", "train(passing)")}
    pl.DataFrame(labels).cast(pl.Int8).write_csv(BOOK.with_name("gate_truth.csv"))


if __name__ == "__main__":
    write_example()
