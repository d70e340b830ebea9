"""Smoothing junction.lp beside clingo and hmmlearn, and the cost of a streaming step."""

import time
from collections.abc import Callable

import clingo
import numpy as np
import polars as pl
from hmmlearn.base import BaseHMM

from benchmarks import SHARED, Scoreboard
from intently import Monitor
from intently.logic import Evidence, RuleBook, load_rules

JUNCTION = SHARED / "bench/junction.lp"
STATES = 73
PRIMED = (
    "turn(left;right;straight)",
    "phase(approach;traverse;exit)",
    "light(red;red_amber;green;amber)",
    "waited",
)


def fastest(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several runs, in seconds, after one that warms caches."""
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def chosen_atoms(book: RuleBook) -> list[str]:
    return [book.program.names[atom] for choice in book.program.choices for atom in choice.options]


def noisy_evidence(book: RuleBook, subjects: int, frames: int) -> Evidence:
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(0.01, 0.99, subjects * frames) for name in chosen_atoms(book)}
    time_s = np.tile(np.arange(frames) / 10, subjects)
    return Evidence(columns, time_s, frames * np.arange(subjects + 1))


def clingo_rate(book: RuleBook, frames: int = 2000) -> float:
    """Grounded once; each frame is one solve under assumptions, which gives no probabilities."""
    externals = "".join(f"#external was_{atom}. [free]\n" for atom in PRIMED)
    control = clingo.Control()
    control.add(JUNCTION.read_text().replace("'", "was_") + externals)
    control.ground()
    literals = {str(atom.symbol): atom.literal for atom in control.symbolic_atoms}
    chosen, primed = chosen_atoms(book), [name[4:] for name in literals if name.startswith("was_")]
    story = book.sample(
        noisy_evidence(book, 1, frames + 1), np.random.default_rng(0), chosen + primed
    )
    values = np.hstack([story.holds[1:, : len(chosen)], story.holds[:-1, len(chosen) :]])
    assumed = [literals[name] for name in (*chosen, *(f"was_{name}" for name in primed))]
    assumptions = (np.where(values, 1, -1) * assumed).tolist()

    def solve_all() -> None:
        assert all(control.solve(frame).satisfiable for frame in assumptions)

    return frames / fastest(solve_all, 3)


class GivenLikelihoods(BaseHMM):
    """The data are the states' likelihoods, so that hmmlearn is timed on its recursions alone."""

    def _compute_likelihood(self, X: np.ndarray) -> np.ndarray:
        return X


def hmmlearn_rate(subjects: int, frames: int) -> float:
    rng = np.random.default_rng(0)
    model = GivenLikelihoods(STATES, implementation="scaling")  # Its faster implementation.
    model.startprob_, model.transmat_ = (
        np.full(STATES, 1 / STATES),
        rng.dirichlet([1] * STATES, STATES),
    )
    likelihoods = rng.uniform(0.01, 0.99, (subjects * frames, STATES))
    seconds = fastest(lambda: model.predict_proba(likelihoods, [frames] * subjects), 2)
    return subjects * frames / seconds


def own_rate(book: RuleBook, subjects: int, frames: int, repeats: int = 5) -> float:
    evidence = noisy_evidence(book, subjects, frames)
    return subjects * frames / fastest(lambda: book.smooth(evidence), repeats)


def streaming(board: Scoreboard, book: RuleBook) -> None:
    board.section("Median streaming step for 50 subjects")
    ids, columns = [f"car {n}" for n in range(50)], noisy_evidence(book, 50, 1).columns
    frames = [{"track_id": ids, "time_s": np.full(50, n / 10), **columns} for n in range(1000)]
    stream = book.stream()
    for name, step, given in (
        ("Stream, on arrays", lambda frame: stream.step(ids, frame["time_s"], columns), frames),
        ("Monitor, on a dictionary of arrays", Monitor(book).step, frames),
        ("Monitor, on a Polars table", Monitor(book).step, map(pl.DataFrame, frames)),
    ):
        times = []
        for frame in given:
            started = time.perf_counter()
            step(frame)
            times.append(time.perf_counter() - started)
        board.at_most(name, 1000 * float(np.median(times)), 1, "{:.2f} ms")


def main() -> None:
    board, book, rate = Scoreboard(), load_rules(JUNCTION), "{:,.0f}"
    board.section("Smoothing 256 subjects of 400 frames, frames/s")
    own, by_clingo, by_hmmlearn = (
        own_rate(book, 256, 400),
        clingo_rate(book),
        hmmlearn_rate(256, 400),
    )
    for name, value in (("Intently", own), ("clingo", by_clingo), ("hmmlearn", by_hmmlearn)):
        board.note(name, value, rate)
    board.at_least("times clingo", own / by_clingo, 25, "{:.1f}")
    board.at_least("times hmmlearn", own / by_hmmlearn, 5, "{:.1f}")

    for frames in (100_000, 500_000):
        board.section(f"Smoothing one subject of {frames:,} frames, frames/s")
        own, by_hmmlearn = own_rate(book, 1, frames, repeats=2), hmmlearn_rate(1, frames)
        board.note("Intently", own, rate)
        board.note("hmmlearn", by_hmmlearn, rate)
        board.at_least(f"times hmmlearn, {frames:,} frames", own / by_hmmlearn, 2, "{:.2f}")

    streaming(board, book)
    board.finish()


if __name__ == "__main__":
    main()
