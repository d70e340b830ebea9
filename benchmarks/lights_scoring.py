"""Red-light verdicts against SUMO's truth: ours, a plain rule's and a debounced rule's.

Both baselines are given the true crossing times and the true binding.
"""

from collections import Counter

import numpy as np
import polars as pl

import intently
from benchmarks.simulation import Run
from intently.scene import Light, Scene, Signal

METHODS = ("Intently", "plain rule", "0.3 s debounce")
DEEP_S = 1.2


class Tally(Counter):
    @property
    def recall(self) -> float:
        return self["found"] / self["runners"]

    @property
    def precision(self) -> float:
        return self["found"] / max(self["found"] + self["false"], 1)


def tally(scene: Scene, run: Run, baselines: bool = True) -> dict[str, Tally]:
    """Counts for a run with one junction, over the vehicles that got through it."""
    truth = run.passages.filter(pl.col("cross_s").is_null() | pl.col("exit_s").is_not_null())
    found = intently.analyze(scene).violations.filter(rule="red_light")
    verdicts = {}
    for verdict in ("complied", "violated"):
        tracks = found.filter(verdict=verdict)["track_id"].implode()
        verdicts[verdict] = truth["track_id"].is_in(tracks).to_numpy()
    abstained = (
        ~verdicts["complied"] & ~verdicts["violated"] & truth["cross_s"].is_not_null().to_numpy()
    )
    tallies = {"Intently": _count(truth, verdicts["violated"], abstained)}
    for method, hold_s in zip(METHODS[1:] * baselines, (0.0, 0.3), strict=False):
        tallies[method] = _count(truth, _on_red(scene, truth, hold_s), np.zeros_like(abstained))
    return tallies


def _count(truth: pl.DataFrame, violated: np.ndarray, abstained: np.ndarray) -> Tally:
    runner = truth["runner"].to_numpy()
    deep = runner & (truth["light_age_s"].to_numpy() > DEEP_S)
    masks = {
        "crossings": truth["cross_s"].is_not_null().to_numpy(),
        "runners": runner,
        "found": runner & violated,
        "false": ~runner & violated,
        "cleared": runner & ~violated & ~abstained,
        "abstained": abstained,
        "deep": deep,
        "deep_found": deep & violated,
    }
    return Tally({name: int(mask.sum()) for name, mask in masks.items()})


def _on_red(scene: Scene, truth: pl.DataFrame, hold_s: float) -> np.ndarray:
    logs = {name: _debounced(log, hold_s) for name, log in scene.signals.items()}
    red = np.zeros(len(truth), bool)
    for row, (junction, link, cross_s) in enumerate(truth["junction", "link", "cross_s"].rows()):
        log = logs[f"{junction}:{link}"]
        latest = log.time_s.searchsorted(cross_s or -np.inf, "right") - 1
        red[row] = latest >= 0 and log.state[latest] == Light.RED
    return red


def _debounced(log: Signal, hold_s: float) -> Signal:
    """A state counts from the moment it has lasted `hold_s`."""
    changes = np.r_[True, np.diff(log.state) != 0]
    time_s, state = log.time_s[changes], log.state[changes]
    lasting = np.diff(time_s, append=np.inf) >= hold_s - 1e-6
    return Signal(log.id, time_s[lasting] + hold_s, state[lasting])
