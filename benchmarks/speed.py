"""The main job as a whole process, beside `pandas.read_csv`; a live step; a fresh install.

python -m benchmarks.speed [--install]
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import polars as pl

import intently
from benchmarks import Scoreboard
from benchmarks.intentions import DLR_UT
from benchmarks.simulation import Scenario, simulate

ROOT = Path(__file__).resolve().parents[1]
COMMAND = Path(sysconfig.get_path("scripts"), "intently")
REPEATS = 7


def timed(*command: object, **options) -> tuple[float, float]:
    """A process's wall time in seconds and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def pandas_s(file: Path) -> float:
    start = time.perf_counter()
    pd.read_csv(file)
    return time.perf_counter() - start


def dlr_ut(board: Scoreboard, scratch: Path) -> None:
    board.section(f"DLR-UT, 299,053 rows, whole process with report; medians of {REPEATS}")
    (tracks,) = (DLR_UT / "raw_data" / "trajectories").iterdir()
    command = (
        COMMAND,
        "analyze",
        DLR_UT,
        "--map",
        DLR_UT / "map" / "fokr_bs.net.xml.gz",
        "--out",
        scratch,
    )
    timed(*command), timed(*command, "--live")
    runs = [
        (pandas_s(tracks), *timed(*command), timed(*command, "--live")[0]) for _ in range(REPEATS)
    ]
    peer_s, ours_s, memory_mb, live_s = map(median, zip(*runs, strict=True))
    board.note("pandas.read_csv on the tracks file", peer_s, "{:.2f} s")
    board.note("intently analyze", ours_s, "{:.2f} s")
    board.note("intently analyze --live", live_s, "{:.2f} s")
    board.at_most(
        "times pandas, against the target for intentions alone", ours_s / peer_s, 10, "{:.1f}"
    )
    board.at_most(
        "times pandas, against the target with everything on", ours_s / peer_s, 15, "{:.1f}"
    )
    board.at_most("peak memory", memory_mb, 1000, "{:.0f} MB")
    explain = (COMMAND, "explain", scratch, "--track", "1695556712692966", "--time", 9)
    board.note("intently explain", median(timed(*explain)[0] for _ in range(3)), "{:.2f} s")
    board.at_most(
        "intently --help",
        median(timed(COMMAND, "--help")[0] for _ in range(REPEATS)),
        0.3,
        "{:.2f} s",
    )


def growth(board: Scoreboard, scratch: Path) -> None:
    board.section("Ten times the input: SUMO output, whole process")
    for duration_s in (360, 3600):
        run = simulate(Scenario(duration_s=duration_s, seed=7))
        command = (COMMAND, "analyze", run.recording, "--out", scratch)
        seconds, memory_mb = min(timed(*command) for _ in range(2))
        board.note(f"{len(run.frames):,} rows", f"{seconds:.1f} s, {memory_mb:.0f} MB")


def live_step(board: Scoreboard) -> None:
    board.section("DrivingStream.step on a busy simulated crossroads")
    (scene,) = intently.read_scenes(
        simulate(Scenario(vehicles_per_hour=3600, duration_s=240, seed=7)).recording
    )
    tracks, stream, steps_ms = scene.tracks, intently.DrivingStream(scene), []
    table = pl.DataFrame({"track_id": np.array(tracks.ids)[tracks.track], "time_s": tracks.time_s})
    table = table.with_columns(x_m=tracks.xy_m[:, 0], y_m=tracks.xy_m[:, 1])
    for (time_s,), frame in table.sort("time_s").group_by("time_s", maintain_order=True):
        lights = {
            name: intently.scene.Light(signal.state[at])
            for name, signal in scene.signals.items()
            for at in np.flatnonzero(np.abs(signal.time_s - time_s) < 0.05)
        }
        start = time.perf_counter()
        stream.step(time_s, frame.head(50), lights)
        steps_ms += [1e3 * (time.perf_counter() - start)] * (len(frame) >= 50)
    board.at_most(
        f"median of {len(steps_ms)} steps with 50 road users", median(steps_ms), 5, "{:.2f} ms"
    )
    board.note("99th percentile", np.percentile(steps_ms, 99), "{:.2f} ms")


def fresh_install(board: Scoreboard, scratch: Path) -> None:
    board.section("The demo outside the checkout, with empty caches")
    environment = os.environ | {"INTENTLY_CACHE": str(scratch / "cache")}
    subprocess.run([sys.executable, "-m", "venv", scratch / "venv"], check=True)
    pip, command = (scratch / "venv" / "bin" / name for name in ("pip", "intently"))
    subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", scratch, ROOT], check=True)
    for name, source in (("wheel", *scratch.glob("*.whl")), ("git URL", f"git+{ROOT.as_uri()}")):
        subprocess.run([pip, "install", "-q", source], check=True)
        environment["NUMBA_CACHE_DIR"] = environment["INTENTLY_CACHE"] = str(scratch / name)
        first_s, again_s = (
            timed(command, "demo", cwd=scratch, env=environment)[0] for _ in range(2)
        )
        board.at_most(f"first run, installed from a {name}", first_s, 40, "{:.1f} s")
        board.note("second run", again_s, "{:.1f} s")
        subprocess.run([pip, "uninstall", "-qy", "intently"], check=True)


def main() -> None:
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as scratch:
        if "--install" in sys.argv:
            fresh_install(board, Path(scratch))
        else:
            dlr_ut(board, Path(scratch))
            growth(board, Path(scratch))
            live_step(board)
    board.finish()


if __name__ == "__main__":
    main()
