"""Lane changes against SUMO's own lanes, and the cost of the book that runs on every recording."""

import time
from dataclasses import replace
from statistics import median
from unittest.mock import patch

import numpy as np
import polars as pl
from polars import col

import intently
from benchmarks import Scoreboard
from benchmarks.intentions import DLR_UT
from benchmarks.simulation import Run, Scenario, simulate
from benchmarks.simulation_faults import position_noise
from intently.driving import levels
from intently.driving.analysis import analyze_scene
from intently.driving.books import Books
from intently.scene import LaneMap, Scene

_HALF_CHANGE_S = 1.5  # SUMO gives the new lane halfway through a change of three seconds.
_WITHOUT = tuple(level for level in levels.LEVELS if level.book != "tracking")


def main() -> None:
    board = Scoreboard()
    run = simulate(Scenario(vehicles_per_hour=1500, seed=12))
    (scene,) = intently.read_scenes(run.recording)
    cases = {
        "on the approaches": scene,
        "on the same roads with the junction taken off the map": _open_roads(scene),
        "with 0.3 m of noise in positions": position_noise(scene, 0.3, np.random.default_rng(0)),
    }
    for title, case in cases.items():
        board.section(f"Simulated lane changes, {title}")
        for live in (False, True):
            score_changes(board, run, case, live)
    costs(board)
    board.finish()


def score_changes(board: Scoreboard, run: Run, scene: Scene, live: bool) -> None:
    truth = true_changes(run)
    found = (
        intently.analyze(scene, live=live)
        .frames.with_columns(episode=col("lane_change").rle_id())
        .drop_nulls("lane_change")
        .group_by("track_id", "episode", side=col("lane_change").cast(pl.String))
        .agg(start_s=col("time_s").min(), end_s=col("time_s").max())
    )
    pairs = truth.join(found, ["track_id", "side"]).filter(
        col("start_s") <= col("time_s") + _HALF_CHANGE_S,
        col("end_s") >= col("time_s") - _HALF_CHANGE_S,
    )
    first = pairs.sort("time_s", "start_s").unique(["track_id", "episode"], keep="first")
    mode = "live" if live else "hindsight"
    recall = pairs.n_unique(["track_id", "time_s"]) / len(truth)
    board.note(f"{mode}: share of {len(truth)} changes found", recall, "{:.1%}")
    board.note(
        f"{mode}: share of {len(found)} reported that are real", len(first) / len(found), "{:.1%}"
    )
    late_s = (first["start_s"] - first["time_s"]).median() + _HALF_CHANGE_S
    board.note(f"{mode}: median delay from the start of the change", late_s, "{:.1f} s")


def true_changes(run: Run) -> pl.DataFrame:
    """SUMO numbers the lanes of a road from the curb."""
    road, number = (col("lane").str.extract(r"(.*)_(\d+)$", part) for part in (1, 2))
    step = number.cast(int).diff().over("track_id")
    changed = (road == road.shift().over("track_id")) & (step != 0) & (col("phase") != "traverse")
    side = pl.when(step > 0).then(pl.lit("left")).otherwise(pl.lit("right"))
    frames = run.frames.sort("track_id", "time_s").with_columns(side=side)
    return frames.filter(changed).select("track_id", "time_s", "side")


def _open_roads(scene: Scene) -> Scene:
    lanes = scene.lane_map.lanes.values()
    roads = {it.id: replace(it, successors=()) for it in lanes if not it.in_junction}
    return replace(scene, lane_map=LaneMap(roads), signals={}, bindings=())


def costs(board: Scoreboard) -> None:
    board.section("Processor time added by tracking.lp")
    if DLR_UT.exists():
        (scene,), books = intently.read_scenes(DLR_UT), Books()
        added_s = [_added_s(lambda _: analyze_scene(scene, books), turn) for turn in range(8)]
        board.at_most(f"DLR-UT, {len(scene.tracks):,} rows", median(added_s[1:]), 0.2, "{:.2f} s")
    run = simulate(Scenario(vehicles_per_hour=3600, duration_s=240, seed=7))
    (scene,) = intently.read_scenes(run.recording)
    table = intently.analyze(scene).frames.select("track_id", "time_s", "x_m", "y_m").sort("time_s")
    frames = [it.head(50) for it in table.partition_by("time_s") if len(it) >= 50][:500]
    streams = [intently.DrivingStream(scene)]
    with patch.object(levels, "LEVELS", _WITHOUT):
        streams.append(intently.DrivingStream(scene))
    added_s = [
        _added_s(lambda which, it=it: streams[which].step(it["time_s"][0], it), turn)
        for turn, it in enumerate(frames)
    ]
    board.at_most("a live step of 50 road users", 1e3 * median(added_s), 0.7, "{:.2f} ms")


def _added_s(work, turn: int) -> float:
    """The time of `work(0)` with the book, less that of `work(1)` without it."""
    seconds = [0.0, 0.0]
    for which in (turn % 2, 1 - turn % 2):
        with patch.object(levels, "LEVELS", (levels.LEVELS, _WITHOUT)[which]):
            start = time.process_time()
            work(which)
            seconds[which] = time.process_time() - start
    return seconds[0] - seconds[1]


if __name__ == "__main__":
    main()
