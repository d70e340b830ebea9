"""The highway code and its warnings: planted offenses, lawful SUMO traffic, and DLR-UT."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl
from polars import col

import intently
from benchmarks import SHARED, Scoreboard, planted
from benchmarks.planted import Stage
from benchmarks.simulation import Run, Scenario, simulate
from benchmarks.simulation_faults import drop_rows, position_noise
from benchmarks.staging import mirrored
from intently.driving import analysis
from intently.scene import Scene, Sign, SignKind

DLR_UT = SHARED / "data/driving/dlr_ut"
FIRST_SEED = 2000  # The tests, and the work on the rule books, use lower ones.
SCENES = 10
# Position noise in meters, and the share of rows lost.
CONDITIONS = {"clean": (0.02, 0.0), "noisy": (0.3, 0.2), "very noisy": (1.0, 0.2)}
TURN_WARNINGS = (planted.wrong_way, planted.wrong_lane, planted.forbidden_turn)
LAWFUL = {
    "crossroads, lights": Scenario(),
    "shared lanes, pedestrians": Scenario(lanes="shared", pedestrians_per_hour=300),
    "actuated, left-hand": Scenario(control="actuated", left_hand=True, pedestrians_per_hour=300),
    "give way": Scenario(control="priority"),
    "give way, pedestrians": Scenario(lanes="shared", control="priority", pedestrians_per_hour=200),
    "stop signs": Scenario(lanes="shared", control="stop"),
    "all-way stop": Scenario(lanes="shared", control="all_way_stop"),
    "T-junction": Scenario(layout="t", lanes="shared", control="priority"),
    "roundabout, left-hand": Scenario(layout="roundabout", left_hand=True),
    "grid": Scenario(layout="grid", vehicles_per_hour=1600),
}


def main() -> None:
    board = Scoreboard()
    for condition in CONDITIONS:
        planted_offenses(board, condition)
    for condition in ("clean", "noisy"):
        planted_warnings(board, condition)
    lawful_traffic(board)
    offenses_in_sumo(board)
    if DLR_UT.is_dir():
        real_traffic(board)
    board.finish()


def staged(staging: Callable, condition: str, scenes: int) -> Iterator[tuple[Stage, Scene]]:
    """Every other scene is in left-hand traffic."""
    sigma_m, lost = CONDITIONS[condition]
    for seed in range(FIRST_SEED, FIRST_SEED + scenes):
        rng = np.random.default_rng(seed)
        stage = staging(rng)
        scene = mirrored(stage.scene) if seed % 2 else stage.scene
        yield stage, drop_rows(position_noise(scene, sigma_m, rng), lost, rng)


def accused(violations: pl.DataFrame, rule: str) -> set[str]:
    return set(violations.filter(rule=rule, verdict="violated")["track_id"])


def planted_offenses(board: Scoreboard, condition: str) -> None:
    board.section(f"Planted offenses, {condition}: found; innocents accused; near misses unjudged")
    total = Counter[str]()
    for staging in planted.STAGINGS:
        count = Counter[str]()
        for stage, scene in staged(staging, condition, SCENES):
            verdicts = intently.analyze(scene).violations
            guilty, offenders = accused(verdicts, stage.rule), set(stage.offenders)
            unjudged = verdicts.filter(rule=stage.rule, verdict="cannot_judge")["track_id"]
            count.update(
                offenders=len(offenders),
                found=len(guilty & offenders),
                false=len(guilty - offenders),
                near=len(stage.near_misses),
                unjudged=len(set(unjudged) & set(stage.near_misses)),
            )
        total += count
        board.note(
            staging.__name__, "{found}/{offenders}; {false}; {unjudged}/{near}".format_map(count)
        )
    score = board.note if condition == "very noisy" else partial(board.at_least, target=0.95)
    score(f"recall, {condition}", total["found"] / total["offenders"], form="{:.1%}")
    score(
        f"precision, {condition}", total["found"] / (total["found"] + total["false"]), form="{:.1%}"
    )


def planted_warnings(board: Scoreboard, condition: str) -> None:
    """The offense is complete when the front reaches the road that the driver leaves by."""
    board.section(f"Warnings at least 1 s before a planted offense, {condition}")
    for indicating, label in ((0.0, "no indicators logged"), (0.7, "70% of turns indicated")):
        leads_s, early, false, passages = [], 0, 0, 0
        for staging in TURN_WARNINGS:
            own = []
            for stage, scene in staged(partial(staging, indicating=indicating), condition, 25):
                warnings = intently.analyze(scene, live=True).warnings
                apt = warnings.filter(col("track_id").is_in(stage.offenders), rule=stage.rule)
                given = dict(apt.select("track_id", "time_s").iter_rows())
                own += [at_s - given.get(name, np.inf) for name, at_s in stage.offenders.items()]
                lines_s = {drive.name: drive.time_at(planted.LINE_M) for drive in stage.drives}
                early += sum(time_s <= lines_s[name] - 1 for name, time_s in given.items())
                false += len(warnings) - len(given)
                passages += len(stage.near_misses)
            board.note(f"{staging.__name__}, {label}", np.mean(np.array(own) >= 1), "{:.1%}")
            leads_s += own
        name = f"{condition}, {label}"
        board.at_least(
            f"all {len(leads_s)}, {name}", np.mean(np.array(leads_s) >= 1), 0.9, "{:.1%}"
        )
        board.note("at least 1 s before the stop line", early / len(leads_s), "{:.1%}")
        board.note("median lead", np.median(leads_s), "{:.1f} s")
        board.at_most(f"false per 100 lawful passages, {name}", 100 * false / passages, 1, "{:.2f}")


def lawful_traffic(board: Scoreboard) -> None:
    """SUMO's drivers do speed, and sometimes drive through a pedestrian; its state shows when."""
    board.section("SUMO with no offenders: passages; false accusations; live warnings")
    total = Counter[str]()
    for name, scenario in LAWFUL.items():
        run = simulate(replace(scenario, seed=FIRST_SEED, indicators=True))
        (scene,) = intently.read_scenes(run.recording)
        found = intently.analyze(scene)
        true = {
            "speed_limit": speeders(run, margin_kmh=-1),
            "give_way_to_pedestrian": brushed_pedestrians(found.frames),
        }
        charges = found.violations.filter(verdict="violated").select("rule", "track_id").rows()
        false = [rule for rule, track in charges if track not in true.get(rule, ())]
        warnings = intently.analyze(scene, live=True).warnings
        board.note(name, f"{len(found.passages)}; {dict(Counter(false)) or 0}; {len(warnings)}")
        speeding = speeders(run, margin_kmh=1)
        total.update(
            passages=len(found.passages),
            false=len(false),
            warnings=len(warnings),
            speeders=len(speeding),
            caught=len(speeding & accused(found.violations, "speed_limit")),
        )
    board.at_most(f"false accusations in {total['passages']} passages", total["false"], 0)
    board.at_most(
        "warnings per 100 passages", 100 * total["warnings"] / total["passages"], 1, "{:.2f}"
    )
    board.note("speeders found", "{caught}/{speeders}".format_map(total))


def speeders(run: Run, margin_kmh: float) -> set[str]:
    """Those over 58 km/h and the margin for 2 s, by SUMO's own speeds. Every arm allows 50."""
    fast = (3.6 * col("speed_mps") > 58 + margin_kmh).rolling_min(21 + 2 * int(margin_kmh))
    return set(run.frames.sort("time_s").filter(fast.over("track_id"))["track_id"])


def brushed_pedestrians(frames: pl.DataFrame) -> set[str]:
    """The cars whose bumper came within 2.5 m of a pedestrian ahead of it, at 5 km/h or more."""
    cars = frames.filter(col("kind") == "car", col("speed_mps") > 1.4, phase="traverse")
    pairs = cars.join(frames.filter(kind="pedestrian"), "time_s", suffix="_other")
    dx = col("x_m_other") - col("x_m") - 2.5 * col("heading_rad").cos()
    dy = col("y_m_other") - col("y_m") - 2.5 * col("heading_rad").sin()
    return set(pairs.filter(dx**2 + dy**2 < 2.5**2)["track_id"])


def offenses_in_sumo(board: Scoreboard) -> None:
    """Signs that SUMO's drivers never saw make offenders of some. Its state tells which."""
    board.section("SUMO with signs added afterward: found; innocents accused")
    run = simulate(Scenario(lanes="shared", control="priority", seed=FIRST_SEED, duration_s=1200))
    (scene,) = intently.read_scenes(run.recording)
    signs = (
        Sign("stop", SignKind.STOP, (0, 0), ("N_C_0", "S_C_0")),
        Sign("no left", SignKind.NO_LEFT_TURN, (0, 0), ("W_C_0",)),
    )
    verdicts = intently.analyze(
        replace(scene, lane_map=replace(scene.lane_map, signs=signs))
    ).violations
    through = run.passages.drop_nulls("exit_s")
    minor = through.filter(col("road").is_in(["N_C", "S_C"]))
    near = run.frames.join(minor, "track_id", how="semi").filter(col("to_line_m").is_between(-3, 7))
    lowest = near.group_by("track_id").agg(kmh=3.6 * col("speed_mps").min())
    turned = set(through.filter(road="W_C", maneuver="left")["track_id"])
    for rule, offenders, guilty in (
        ("stop_sign", *(set(lowest.filter(col("kmh") > kmh)["track_id"]) for kmh in (8, 5))),
        ("forbidden_turn", turned, turned),
    ):
        found = accused(verdicts, rule) & set(through["track_id"])
        board.note(rule, f"{len(found & offenders)}/{len(offenders)}; {len(found - guilty)}")


def real_traffic(board: Scoreboard) -> None:
    board.section("DLR-UT, which has no labels: violated; complied; cannot judge")
    (scene,) = intently.read_scenes(DLR_UT, bindings=DLR_UT / "SOURCE.md")
    spent_s, judge = [], analysis.judge

    def timed(*arguments: object) -> pl.DataFrame:
        began_s = time.process_time()
        verdicts = judge(*arguments)
        spent_s.append(time.process_time() - began_s)
        return verdicts

    with patch.object(analysis, "judge", timed):
        found = [intently.analyze(scene) for _ in range(3)][-1]
    for (rule,), rows in found.violations.partition_by("rule", as_dict=True).items():
        count = Counter(rows["verdict"])
        board.note(rule, "{violated}; {complied}; {cannot_judge}".format_map(count))
    board.at_most("processor time of all the rules", min(spent_s), 0.35, "{:.2f} s")
    live = intently.analyze(scene, live=True)
    convicted = found.violations.filter(verdict="violated")
    unconfirmed = live.warnings.join(convicted, ["track_id", "rule"], how="anti")
    board.note("live warnings", str(dict(Counter(live.warnings["rule"]))))
    per_100 = 100 * len(unconfirmed) / len(live.passages)
    board.at_most("those with no violation in hindsight, per 100 passages", per_100, 1, "{:.2f}")


if __name__ == "__main__":
    main()
