"""How often maneuver, phase and activity are right, on DLR-UT and on SUMO. Nothing is trained."""

from dataclasses import replace

import numpy as np
import polars as pl
from polars import col

import intently
from benchmarks import SHARED, Scoreboard
from benchmarks.simulation import Run, Scenario, simulate
from benchmarks.simulation_faults import cut, drop_rows, position_noise
from benchmarks.simulation_truth import meant_acceleration, true_activity
from intently.scene import MANEUVERS, Scene

DLR_UT = SHARED / "data" / "driving" / "dlr_ut"
LEADS_S = (3, 2, 1, 0)
HISTORY_S = 4


def read_dlr_ut(**options) -> tuple[Scene, pl.DataFrame]:
    """The recording, and its complete passages with the time each reaches the line."""
    (scene,) = intently.read_scenes(DLR_UT, map=DLR_UT / "map" / "fokr_bs.net.xml.gz", **options)
    truth = pl.read_csv(DLR_UT / "derived_passages.csv", schema_overrides={"track_id": pl.String})
    return scene, truth.rename({"stop_line_s": "line_s"})


def simulated_passages(run: Run) -> pl.DataFrame:
    born = run.frames.group_by("track_id").agg(born_s=col("time_s").min())
    zero_s = run.frames["time_s"].min()
    passages = run.passages.drop_nulls("exit_s").join(born, "track_id")
    return passages.with_columns(
        line_s=col("cross_s") - zero_s, history_s=col("cross_s") - col("born_s")
    )


def hindsight_accuracy(passages: pl.DataFrame, truth: pl.DataFrame) -> float:
    """Each true passage against the one entered nearest in time. A missing one is wrong."""
    found = passages.select("track_id", "enter_s", found="maneuver")
    pairs = truth.with_row_index().join(found, "track_id", how="left")
    nearest = pairs.sort((col("enter_s") - col("line_s")).abs(), nulls_last=True).unique(
        "index", keep="first"
    )
    return nearest["maneuver"].eq_missing(nearest["found"]).mean()


def before_the_line(frames: pl.DataFrame, truth: pl.DataFrame, lead_s: float) -> pl.DataFrame:
    """The last frame at least `lead_s` before each passage reaches the line."""
    asked = truth.filter(col("history_s") >= HISTORY_S).select(
        "track_id", truth="maneuver", time_s=col("line_s") - lead_s + 1e-3
    )
    return asked.sort("time_s").join_asof(
        frames.sort("time_s"), on="time_s", by="track_id", check_sortedness=False
    )


def accuracy(rows: pl.DataFrame) -> float:
    return rows["truth"].eq_missing(rows["maneuver"]).mean()


def calibration_error(rows: pl.DataFrame, rng: np.random.Generator | None = None) -> float:
    """Expected calibration error of the stated maneuver, over ten equal bins of confidence.

    Given `rng`, outcomes are drawn from the stated chances, which shows what sampling alone adds.
    """
    confidence = pl.max_horizontal(f"p_{name}" for name in MANEUVERS).fill_null(0)
    right = col("truth").eq_missing(col("maneuver"))
    miss = confidence - (pl.lit(rng.random(len(rows))) < confidence if rng else right)
    bins = rows.select(bin=(confidence * 10).floor().clip(0, 9), miss=miss).group_by("bin").sum()
    return bins["miss"].abs().sum() / len(rows)


def broken_constraints(frames: pl.DataFrame, live: bool) -> int:
    """Rows that break the hierarchy, restated here without the rule books."""
    phase, activity = col("phase"), col("activity")
    rank = phase.replace_strict({"approach": 0, "traverse": 1, "exit": 2}, default=None)
    same = (col("track_id") == col("track_id").shift()) & (col("visit") == col("visit").shift())
    on_approach = ["wait_for_green", "slow_for_red", "approach_freely"]
    broken = [
        phase.is_null() == col("navigating"),
        phase.is_null() & col("maneuver").is_not_null(),
        phase.is_in(["approach", "traverse"]) & col("maneuver").is_null(),
        activity.is_in(on_approach) & phase.ne_missing("approach"),
        (activity == "continue") & phase.ne_missing("traverse"),
        (activity == "wait_for_gap") & ~phase.is_in(["approach", "traverse"]).fill_null(False),
        (activity == "wait_for_green") & ~col("light").is_in(["red", "red_amber", "amber"]),
        same & (rank < rank.shift()),
        same & (col("maneuver") != col("maneuver").shift()) & (not live),
    ]
    return frames.select(pl.any_horizontal(broken).sum()).item()


def degraded(scene: Scene, seed: int) -> Scene:
    rng = np.random.default_rng(seed)
    return drop_rows(position_noise(scene, 1.0, rng), 0.2, rng)


def dlr_ut(board: Scoreboard) -> None:
    board.section("DLR-UT: 430 complete passages")
    scene, truth = read_dlr_ut()
    whole = intently.analyze(scene)
    board.at_least("hindsight maneuver", hindsight_accuracy(whole.passages, truth), 0.995, "{:.1%}")
    noisy = [
        hindsight_accuracy(intently.analyze(degraded(scene, seed)).passages, truth)
        for seed in range(3)
    ]
    board.at_least(
        "with 1 m noise, 20% of rows dropped (worst of 3 seeds)", min(noisy), 0.98, "{:.1%}"
    )
    live = intently.analyze(scene, live=True).frames
    bound = intently.analyze(read_dlr_ut(bindings=DLR_UT / "SOURCE.md")[0], live=True).frames
    for lead_s, target in zip(LEADS_S, (0.96, 0.97, 0.98, 0.99), strict=True):
        rows = before_the_line(live, truth, lead_s)
        board.at_least(
            f"live, {lead_s} s before the line ({len(rows)} passages)",
            accuracy(rows),
            target,
            "{:.1%}",
        )
        board.note(
            "  with the lights bound", accuracy(before_the_line(bound, truth, lead_s)), "{:.1%}"
        )
    _consistency(board, scene, whole.frames, live)


def shared_lanes(board: Scoreboard, seed: int, shares: tuple[float, float, float]) -> None:
    board.section(f"SUMO, an hour with shared lanes, no indicators; left, straight, right {shares}")
    run = simulate(Scenario(lanes="shared", duration_s=3600, turn_shares=shares, seed=seed))
    truth, frames = simulated_passages(run), intently.analyze(run.recording, live=True).frames
    commonest = truth.group_by("lane").agg(
        col("maneuver").value_counts().struct.field("count").max()
    )
    board.note(
        "each lane's commonest maneuver, known in hindsight",
        commonest["count"].sum() / len(truth),
        "{:.1%}",
    )
    moments = [before_the_line(frames, truth, lead_s) for lead_s in LEADS_S]
    for lead_s, rows in zip(LEADS_S, moments, strict=True):
        figure = f"{accuracy(rows):.1%}, {calibration_error(rows):.3f}"
        board.note(f"live accuracy and calibration error, {lead_s} s before the line", figure)
    board.at_most(
        "calibration error, the four together",
        calibration_error(pl.concat(moments)),
        0.03,
        "{:.3f}",
    )
    rng = np.random.default_rng(seed)
    floor = np.mean([calibration_error(rows, rng) for rows in moments for _ in range(50)])
    board.note("a perfectly calibrated forecaster's, at one lead", floor, "{:.3f}")


def simulated_hour(board: Scoreboard, seed: int) -> None:
    board.section("SUMO, an hour with turning lanes, against SUMO's own state")
    run = simulate(Scenario(duration_s=3600, runner_share=0.1, seed=seed))
    (scene,) = intently.read_scenes(run.recording)
    whole, live = intently.analyze(scene), intently.analyze(scene, live=True)
    for mode, analysis in (("hindsight", whole), ("live", live)):
        rows = against_sumo(analysis.frames, run)
        for name, level, truth in (
            ("phase", "phase", "phase_true"),
            ("activity, by each step's acceleration", "activity", "activity_stepwise"),
            ("activity, by the mean acceleration over a second", "activity", "activity_true"),
        ):
            board.at_least(
                f"{mode} {name}", rows[level].eq_missing(rows[truth]).mean(), 0.95, "{:.1%}"
            )
    runners = set(run.passages.filter("runner")["track_id"])
    accused = set(whole.violations.filter(rule="red_light", verdict="violated")["track_id"])
    board.at_least("red-light runners found", len(accused & runners), len(runners), "{}")
    board.at_most("others accused", len(accused - runners), 0, "{}")
    _consistency(board, scene, whole.frames, live.frames)


def against_sumo(frames: pl.DataFrame, run: Run) -> pl.DataFrame:
    """Every frame of SUMO's, beside ours."""
    step = ((col("time_s") - col("time_s").min()) * 10).round().cast(int).alias("step")
    truth = run.frames.with_columns(meant_acceleration()).select(
        "track_id",
        step,
        phase_true="phase",
        activity_stepwise="activity",
        activity_true=true_activity(),
    )
    return truth.join(frames.with_columns(step), ["track_id", "step"], how="left")


def other_layouts(board: Scoreboard, seed: int) -> None:
    board.section("SUMO, ten minutes each: hindsight maneuver")
    base = Scenario(duration_s=600, seed=seed)
    for name, changes in {
        "T-junction": {"layout": "t", "control": "priority"},
        "roundabout": {"layout": "roundabout", "control": "priority"},
        "grid of junctions": {"layout": "grid"},
        "left-hand traffic": {"left_hand": True},
    }.items():
        run = simulate(replace(base, **changes))
        passages = intently.analyze(run.recording).passages
        board.note(name, hindsight_accuracy(passages, simulated_passages(run)), "{:.1%}")


def _consistency(board: Scoreboard, scene: Scene, whole: pl.DataFrame, live: pl.DataFrame) -> None:
    broken = broken_constraints(whole, live=False) + broken_constraints(live, live=True)
    board.at_most("rows that break a constraint, hindsight and live", broken, 0, "{}")
    changed = 0
    for share in (0.13, 0.5, 0.81):
        end_s = share * scene.tracks.time_s.max()
        early = intently.analyze(cut(scene, end_s), live=True).frames.drop("explanation")
        same = live.filter(col("time_s") <= end_s).drop("explanation")
        changed += len(pl.concat([early, same]).unique(keep="none"))
    board.at_most("live rows changed by cutting the recording (3 cuts)", changed, 0, "{}")


def main(seed: int = 2027) -> None:
    board = Scoreboard()
    dlr_ut(board)
    shared_lanes(board, seed, (0.25, 0.5, 0.25))
    shared_lanes(board, seed, (0.15, 0.35, 0.5))
    simulated_hour(board, seed)
    other_layouts(board, seed)
    board.finish()


if __name__ == "__main__":
    main()
