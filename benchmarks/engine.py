"""The engine at its limits: underflow, sampling rates, compile times and refusals."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np

from benchmarks import Scoreboard
from intently import InputError
from intently.logic import Evidence, RuleText, load_rules

INDICATOR = """
1 { turn(left; straight) } 1.  &persist(turn(M), 0).
{ blink }.  &chance(blink, 0).
&rate(none, blink, "0.2") :- turn(left).
&rate(none, blink, "0.002").  &rate(blink, none, "0.05").
&sensor(lamp, blink, "0.05", "0.2", tau).
#const tau = 2.  #show turn/1.  #show blink/0.
"""
SIGNALS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "indicator off for 20 s": lambda time_s: 0 * time_s,
    "indicator on for 20 s": lambda time_s: 0 * time_s + 1,
    "reading that rises from 0 to 1 over 10 s": lambda time_s: np.clip(time_s / 10 - 0.5, 0, 1),
    "indicator that switches on at 10.1 s": lambda time_s: time_s > 10.1,
}

# Features in a hierarchy: a lane implies its road, and a road the junction.
FEATURES = """
road(1..4).  lane(R, 1..4) :- road(R).  kind(1..33).
1 { ego(R, L) : lane(R, L) } 1.      &persist(ego(R, L), "0.2").
1 { look(R, L) : lane(R, L) } 1.
1 { light(red; amber; green) } 1.    &persist(light(C), "0.05").
1 { motion(stopped; slow; fast) } 1. &persist(motion(M), "0.3").
{ in_lane(K, R, L) } :- kind(K), lane(R, L).  &chance(in_lane(K, R, L), "0.05").
ego_road(R) :- ego(R, L).   look_road(R) :- look(R, L).
on_road(K, R) :- in_lane(K, R, L).   at_junction(K) :- on_road(K, R).
looked_at(K) :- look(R, L), in_lane(K, R, L).
&weight("0.1") :- light(red), motion(fast), ego(R, 1).
&weight(3) :- ego_road(R), look_road(R).
"""
FEATURES += "".join(
    f'&sensor(seen({atom}), {atom}, "0.05", "0.1", "0.5").\n'
    for atom in (
        *("ego(R, L)", "look(R, L)", "light(C)", "motion(M)", "in_lane(K, R, L)"),
        *("ego_road(R)", "look_road(R)", "on_road(K, R)", "at_junction(K)", "looked_at(K)"),
    )
)
ADDITION = r"""
1 { x(I, 0..9) } 1 :- I = 1..15.   1 { y(I, 0..9) } 1 :- I = 1..15.   carry(1, 0).
total(I, A + B + C) :- x(I, A), y(I, B), carry(I, C).
carry(I + 1, T / 10) :- total(I, T).   digit(I, T \ 10) :- total(I, T).
"""
EXPLOSIVE = {
    "16 queens": "1 { q(R, 1..16) } 1 :- R = 1..16.\n:- q(R, C), q(S, C), R < S.\n"
    ":- q(R, C), q(S, D), R < S, S - R = |D - C|.",
    "30 remembered bits": "{ b(1..30) }.\n:- 20 { 'b(1..30) }.",
    "six timers in one rule": "{ a(1..6) }.\nw(I) :- &within(a(I), 3), I = 1..6.\n"
    ":- 6 { w(1..6) }.",
    "reachability over 144 uncertain edges": "{ e(1..12, 1..12) }.\nr(1).\n"
    "r(Y) :- r(X), e(X, Y).\n:- not r(12).",
    "a sum of 300 large weights": "{ a(1..300) }.\n:- #sum { I * I * I, I : a(I) } > 1000000000.",
}


def underflow(board: Scoreboard) -> None:
    board.section("A million frames at 0.999 that reverse halfway")
    half = 500_000
    evidence = Evidence.of_one({"a": np.repeat([0.999, 0.001], [half, half + 1])})
    fixed = load_rules(RuleText("{ a }. &persist(a, 0)."))
    live, hindsight = fixed.filter(evidence)["a"], fixed.smooth(evidence)["a"]
    lead = np.cumsum(np.where(np.arange(2 * half + 1) < half, 1, -1))
    exact = 1 / (1 + 999.0 ** -np.minimum(lead, 100))
    board.at_most("never changes: largest error, live", np.abs(live - exact).max(), 1e-9)
    board.at_most("never changes: largest error, hindsight", np.abs(hindsight - 0.001).max(), 1e-9)
    story = load_rules(RuleText('{ a }. &persist(a, "1e-9").')).best_story(evidence)["a"]
    wrong = np.count_nonzero(story != (np.arange(len(story)) < half))
    board.at_most("may change: wrong frames in the best story", wrong, 0)


def sampling_rates(board: Scoreboard) -> None:
    board.section("One signal at 5, 10, 20, 50 and 100 Hz: widest spread of any belief")
    book, untempered = (load_rules(RuleText(INDICATOR), {"tau": tau}) for tau in "20")

    def spread(query: Callable, signal: Callable, rates_hz: tuple = (5, 10, 20, 50, 100)) -> float:
        found = []
        for rate_hz in rates_hz:
            time_s = np.arange(20 * rate_hz + 1) / rate_hz
            beliefs = query(Evidence.of_one({"lamp": signal(time_s)}, time_s))
            found.append(beliefs.probability[:: rate_hz // 5])
        return np.ptp(found, axis=0).max()

    for name, signal in SIGNALS.items():
        board.at_most(f"{name}, hindsight", spread(book.smooth, signal), 0.02, "{:.4f}")
        board.at_most(f"{name}, live", spread(book.filter, signal), 0.02, "{:.4f}")
    worst = max(spread(book.filter, signal, (10, 20, 50, 100)) for signal in SIGNALS.values())
    board.note("from 10 Hz up, worst of these, live", worst, "{:.4f}")
    worst = max(spread(untempered.filter, signal) for signal in SIGNALS.values())
    board.note("without a correlation time, worst of these, live", worst, "{:.4f}")


def compile_times(board: Scoreboard) -> None:
    board.section("From rule text to circuit, with an empty cache")
    started, processor = time.perf_counter(), time.process_time()
    book = load_rules(RuleText(FEATURES))
    names = [sensor.name for sensor in book.program.sensors]
    atoms = [book.program.names[sensor.atom] for sensor in book.program.sensors]
    circuit = book.plan(names, atoms).compiled.circuit
    board.at_most(f"{len(names)} sensors", time.perf_counter() - started, 5, "{:.2f} s")
    board.note(
        "processor time, without the grounder's process",
        time.process_time() - processor,
        "{:.2f} s",
    )
    board.note("its states and terms", f"{circuit.state_count}, {len(circuit.left):,}")
    rng, rows = np.random.default_rng(0), 4000
    columns = {name: rng.random(rows) < 0.1 for name in names}
    evidence = Evidence(columns, np.arange(rows) / 10, np.arange(0, rows + 1, 100))
    book.smooth(Evidence.of_one({name: [1] for name in names}), atoms)
    started = time.perf_counter()
    book.smooth(evidence, atoms)
    board.note(
        "smoothing all its atoms, frames/s", rows / (time.perf_counter() - started), "{:,.0f}"
    )

    started = time.perf_counter()
    book = load_rules(RuleText(ADDITION))
    digits = [atom for atom in book.atoms if atom.startswith(("x", "y", "digit"))]
    terms = len(book.plan(digits, ()).compiled.circuit.left)
    board.note(f"15-digit addition, {terms:,} terms", time.perf_counter() - started, "{:.2f} s")


def refusals(board: Scoreboard) -> None:
    board.section("Refusing a book whose circuit explodes, as a whole process")
    for name in EXPLOSIVE:
        started = time.perf_counter()
        command = [sys.executable, "-m", "benchmarks.engine", name]
        message, processor_s, peak_mb = json.loads(subprocess.check_output(command))
        seconds = time.perf_counter() - started
        met = message.startswith("book.lp:") and seconds <= 10 and peak_mb <= 2000
        name += f" ({processor_s:.1f} s of processor time)"
        board.check(name, f"{seconds:.1f} s, {peak_mb} MB", "10 s, 2 GB", met)


def try_to_load(name: str) -> None:
    message = ""
    try:
        load_rules(RuleText(EXPLOSIVE[name], "book.lp"))
    except InputError as error:
        message = str(error)
    print(
        json.dumps(
            [
                message,
                time.process_time(),
                resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            ]
        )
    )


def main() -> None:
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["INTENTLY_CACHE"] = cache
        for section in (refusals, compile_times, underflow, sampling_rates):
            section(board)
    board.finish()


if __name__ == "__main__":
    try_to_load(sys.argv[1]) if len(sys.argv) > 1 else main()
