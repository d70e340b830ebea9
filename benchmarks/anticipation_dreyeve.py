"""Left, right or straight on at the 595 junctions of 50 DR(eye)VE drives, from the past only."""

from dataclasses import replace

import numpy as np
import polars as pl
from polars import col
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score

import intently
from benchmarks import SHARED, Scoreboard
from intently.scene import Scene

DRIVES = SHARED / "data" / "driving" / "dreyeve_scout"
LEADS_S = (3, 2, 1, 0)
FOLDS = 5
FRAMES_PER_S = 25
VEHICLE_STREAMS = ("speedometer_mps", "course_leftward_radps")


def dreyeve(board: Scoreboard) -> None:
    scenes = intently.read_scenes(DRIVES)
    board.section("DR(eye)VE: 50 drives in five folds; a U-turn counts as left")
    table = _predictions(scenes)
    board.note("always straight on", (table["truth"] == "straight").mean(), "{:.1%}")
    for lead_s in LEADS_S:
        rows = table.filter(lead_s=lead_s)
        target = 1 - (1 - _accuracy(rows, "told")) * 2 / 3
        name = f"{lead_s} s before ({len(rows)} junctions)"
        board.at_least(name, _accuracy(rows, "ours"), target, "{:.1%}")
        board.note("  its macro-F1", _f1(rows, "ours"), "{:.3f}")
        for method, name in (
            ("told", "untuned boosting, a model for each lead"),
            ("untold", "untuned boosting, one model"),
            ("rules", "rules alone"),
        ):
            board.note(f"  {name}; F1", f"{_accuracy(rows, method):.1%}; {_f1(rows, method):.3f}")
    _compare(board, "On the 25 drives not used for choosing settings", table.filter("unseen"))
    delayed = _predictions([_vehicle_delayed(scene, 1.0) for scene in scenes])
    _compare(
        board, "With GPS, speed and course 1 s late, so that no fix is from the future", delayed
    )

    board.section("DR(eye)VE: away from the lead times")
    turns = col("action").is_in(["left", "right", "u_turn"])
    rows = table.filter(lead_s=0).with_columns(action="truth")
    board.note(
        "hindsight maneuver at the junction, no model", _accuracy(rows, "hindsight"), "{:.1%}"
    )
    board.note("  of the turns", _accuracy(rows.filter(turns), "hindsight"), "{:.1%}")
    board.note("live turn foreseen on rows far from any", table["false_alarms"].mean(), "{:.1%}")


def _compare(board: Scoreboard, title: str, table: pl.DataFrame) -> None:
    board.section(title)
    for lead_s in LEADS_S:
        rows = table.filter(lead_s=lead_s)
        figures = (f"{_accuracy(rows, method):.1%}" for method in ("ours", "told", "untold"))
        board.note(f"{lead_s} s before: ours, a model for each lead, one model", " ".join(figures))


def _accuracy(rows: pl.DataFrame, method: str) -> float:
    return (rows["truth"] == rows[method]).mean()


def _f1(rows: pl.DataFrame, method: str) -> float:
    return f1_score(rows["truth"], rows[method], average="macro")


def _predictions(scenes: list[Scene]) -> pl.DataFrame:
    """A row for each junction and lead. Drives are dealt to the folds in pairs."""
    parts = []
    for fold in range(FOLDS):
        held = [scene for number, scene in enumerate(scenes) if number // 2 % FOLDS == fold]
        model = intently.train([each for each in scenes if each not in held], levels="maneuver")
        parts += [_questions(scene, model).with_columns(fold=fold) for scene in held]
    table = pl.concat(parts).with_columns(col(pl.String).replace("u_turn", "left"))
    features, truth = table.select("^feature.*$").to_numpy(), table["truth"].to_numpy()
    fold, lead_s = table["fold"].to_numpy(), table["lead_s"].to_numpy()
    baselines = {"told": np.empty_like(truth), "untold": np.empty_like(truth)}
    for held in (fold == each for each in range(FOLDS)):
        for name, rows in [("untold", lead_s >= 0), *(("told", lead_s == s) for s in LEADS_S)]:
            fitted = HistGradientBoostingClassifier().fit(
                features[rows & ~held], truth[rows & ~held]
            )
            baselines[name][rows & held] = fitted.predict(features[rows & held])
    return table.with_columns(pl.Series(name, each.tolist()) for name, each in baselines.items())


def _questions(scene: Scene, model) -> pl.DataFrame:
    junctions = [label for label in scene.labels if label.event_s is not None]
    asked = pl.DataFrame(
        [
            (label.value, lead_s, round((label.event_s - lead_s) * FRAMES_PER_S))
            for label in junctions
            for lead_s in LEADS_S
            if label.event_s >= lead_s
        ],
        ["truth", "lead_s", "row"],
        orient="row",
    )
    blind = replace(scene, labels=())
    answers = _baseline_features(scene).with_columns(
        ours=intently.analyze(blind, model=model, live=True).frames["maneuver"],
        rules=intently.analyze(blind, live=True).frames["maneuver"],
        hindsight=intently.analyze(blind).frames["maneuver"],
    )
    turns_s = np.array([np.inf, *(each.event_s for each in junctions if each.value != "straight")])
    far = np.abs(scene.tracks.time_s[:, None] - turns_s).min(axis=1) > 8
    return asked.hstack(answers[asked["row"]]).with_columns(
        unseen=int(scene.name) % 3 == 2,
        false_alarms=(answers["ours"].filter(far) != "straight").mean(),
    )


def _baseline_features(scene: Scene) -> pl.DataFrame:
    """Speed, its change, the change of course, and gaze over the last 1 and 3 seconds."""
    sheet = pl.read_excel(scene.source, columns=["frame", "speed", "course"]).sort("frame")
    x, y = scene.cabins[0].gaze.at(scene.tracks.time_s).T
    speed, course = col("speed"), col("course").forward_fill()
    features = [speed]
    for rows in (FRAMES_PER_S, 3 * FRAMES_PER_S):
        features += [speed.diff(rows), (course.diff(rows) + 180) % 360 - 180]
        features += [col(axis).rolling_mean(rows, min_samples=1) for axis in "xy"]
        features += [col("x").rolling_std(rows, min_samples=1)]
    table = sheet.with_columns(x=x, y=y).fill_nan(None)
    return table.select(it.cast(pl.Float64).alias(f"feature{n}") for n, it in enumerate(features))


def _vehicle_delayed(scene: Scene, delay_s: float) -> Scene:
    """Gaze and labels are moved earlier, which makes everything else late."""
    (cabin,) = scene.cabins

    def earlier(stream):
        return replace(stream, time_s=stream.time_s - delay_s)

    streams = {
        name: it if name in VEHICLE_STREAMS else earlier(it) for name, it in cabin.streams.items()
    }
    labels = tuple(
        replace(
            it,
            start_s=it.start_s - delay_s,
            end_s=it.end_s - delay_s,
            event_s=None if it.event_s is None else it.event_s - delay_s,
        )
        for it in scene.labels
    )
    return replace(
        scene, cabins=(replace(cabin, gaze=earlier(cabin.gaze), streams=streams),), labels=labels
    )
