"""Grounding ordinary books, and refusing books whose grounding would explode."""

import os
import subprocess
import sys
import time
from pathlib import Path
from resource import struct_rusage
from tempfile import TemporaryDirectory

from benchmarks import SHARED, Scoreboard
from intently.logic.ground import ground_program
from intently.logic.parse import RuleText

# The rule at fault is on line 2, between two that are harmless.
EXPLODING = {
    "endless recursion": "n(X + 1) :- n(X).",
    "endless counter over frames": "n(X + 1) :- 'n(X).",
    "range of two billion": "{ p(1..2000000000) }.",
    "join with 27 billion results": "t(X, Y, Z) :- a(X), a(Y), a(Z).",
    "join with no result": ":- a(X), a(Y), a(Z), X + Y + Z < 0.",
    "pools that multiply to 2^40": "b :- p(" + ",".join(["(1;2)"] * 40) + ").",
    "sum with a billion values": "s(S) :- S = #sum { 2 ** X : bit(X) }.",
}


def main() -> None:
    board = Scoreboard()
    board.section("Grounding, wall time")
    board.note(
        "first book in a process (starts the grounder)", _seconds(RuleText("a.")), "{:.2f} s"
    )
    sensors = (f'{{ a{n} }}. &sensor(s{n}, a{n}, "0.1", "0.1", 1).' for n in range(772))
    books = {
        "junction.lp": SHARED / "bench/junction.lp",
        "ROAD-R, 243 clauses": SHARED / "data/abduction/road-r/requirements_dimacs.txt",
        "772 choices with a sensor each": RuleText("\n".join(sensors)),
    }
    for name, book in books.items():
        board.note(name, _seconds(book), "{:.2f} s")
    board.section("Refusal by `intently check`, whole process")
    for name, rule in EXPLODING.items():
        seconds, usage, message = _refusal(rule)
        gigabytes = usage.ru_maxrss * 1024 / 1e9
        board.at_most(f"{name}: wall time", seconds, 10, "{:.1f} s")
        board.note(f"{name}: processor time", usage.ru_utime + usage.ru_stime, "{:.1f} s")
        board.at_most(f"{name}: memory of the largest process", gigabytes, 2, "{:.2f} GB")
        named = "book.lp:2:" in message
        board.check(f"{name}: names the rule", "yes" if named else "no", "yes", named)
    board.finish()


def _seconds(book: Path | RuleText) -> float:
    start = time.perf_counter()
    ground_program(book)
    return time.perf_counter() - start


def _refusal(rule: str) -> tuple[float, struct_rusage, str]:
    with TemporaryDirectory() as folder:
        book = Path(folder, "book.lp")
        book.write_text(f"n(0). a(1..3000). {{ bit(0..29) }}.\n{rule}\n{{ c }}.")
        start = time.perf_counter()
        command = [sys.executable, "-m", "intently", "check", str(book)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            message = process.stderr.read()
            usage = os.wait4(process.pid, 0)[2]
        return time.perf_counter() - start, usage, message


if __name__ == "__main__":
    main()
