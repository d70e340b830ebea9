"""Learned anticipation against its baselines, on DR(eye)VE, Brain4Cars and DLR-UT.

Name sections to run only those: `python -m benchmarks.anticipation brain4cars speed`.
"""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from polars import col
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import precision_score, recall_score

import intently
from benchmarks import SHARED, Scoreboard
from benchmarks.anticipation_dreyeve import dreyeve
from benchmarks.intentions import DLR_UT, LEADS_S, accuracy, before_the_line, read_dlr_ut
from intently.api.models import readings_of
from intently.driving.observation import observe
from intently.driving.traffic import names_of
from intently.scene import Scene

FOLDS = 5


def only(scene: Scene, track_ids: set[str]) -> Scene:
    kept = np.isin(scene.tracks.ids, list(track_ids))
    labels = tuple(label for label in scene.labels if label.track_id in track_ids)
    return replace(scene, tracks=scene.tracks.select(kept[scene.tracks.track]), labels=labels)


def brain4cars(board: Scoreboard) -> None:
    board.section("Brain4Cars: 595 events, five classes, five folds, at the last window")
    scenes = intently.read_scenes(SHARED / "data" / "driving" / "brain4cars")
    events = [
        (label.track_id, label.value, number, _published_features(scene, number))
        for scene in scenes
        for number, label in enumerate(scene.labels)
    ]
    ids, truth, number, features = map(np.array, zip(*events, strict=True))
    fold = number // 2 % FOLDS
    ours, baseline = np.empty_like(truth), np.empty_like(truth)
    for held in (fold == each for each in range(FOLDS)):
        model = intently.train([only(scene, set(ids[~held])) for scene in scenes])
        tested = [only(scene, set(ids[held])) for scene in scenes]
        frames = intently.analyze(tested, model=model, live=True).frames
        last = dict(frames.select("track_id", "action").iter_rows())
        ours[held] = [last[track_id] for track_id in ids[held]]
        fitted = HistGradientBoostingClassifier().fit(features[~held], truth[~held])
        baseline[held] = fitted.predict(features[held])
    unseen = number % 2 == 1
    for name, score in (("precision", precision_score), ("recall", recall_score)):
        board.at_least(f"macro {name}", score(truth, ours, average="macro"), 0.85, "{:.1%}")
        board.note("  untuned boosting", score(truth, baseline, average="macro"), "{:.1%}")
        pair = (score(truth[unseen], each[unseen], average="macro") for each in (ours, baseline))
        board.note("  both, on the half not used for choosing", "{:.1%} / {:.1%}".format(*pair))


def _published_features(scene: Scene, track: int) -> np.ndarray:
    streams = scene.cabins[track].streams
    speed_mps = scene.tracks.velocity_mps[scene.tracks.track == track, 0]
    published = (it.value for name, it in streams.items() if name != "head_turned_leftward")
    return np.concatenate([*published, speed_mps])


def dlr_ut(board: Scoreboard) -> None:
    board.section("DLR-UT: trained on its own hindsight labels, tested on the arm left out")
    scene, truth = read_dlr_ut()
    fused, alone = [], []
    for arm in _entry_arms(scene):
        model = intently.train(only(scene, set(scene.tracks.ids) - arm), levels="maneuver")
        board.note(
            f"weight of the model trained without {len(arm)} tracks", model.levels["maneuver"].trust
        )
        on_arm = col("track_id").is_in(arm)
        fused.append(intently.analyze(scene, model=model, live=True).frames.filter(on_arm))
        alone.append(_model_alone(scene, model).filter(on_arm))
    rules = intently.analyze(scene, live=True).frames
    for lead_s in LEADS_S:
        ours, by_rules, by_model = (
            accuracy(before_the_line(frames, truth, lead_s))
            for frames in (pl.concat(fused), rules, pl.concat(alone))
        )
        board.at_least(f"{lead_s} s before the line, against the rules", ours, by_rules, "{:.1%}")
        board.note("  boosting alone", by_model, "{:.1%}")


def _entry_arms(scene: Scene) -> list[set[str]]:
    """Every track, by the quarter of the compass in which it begins."""
    tracks = scene.tracks
    inside = intently.analyze(scene).frames.filter(phase="traverse")
    center_m = inside.select(col("x_m", "y_m").mean()).row(0)
    east, north = (tracks.xy_m[tracks.starts[:-1]] - center_m).T
    quarter = np.round(np.arctan2(north, east) / (np.pi / 2)) % 4
    return [set(np.array(tracks.ids)[quarter == each].tolist()) for each in range(4)]


def _model_alone(scene: Scene, model) -> pl.DataFrame:
    readings = readings_of(observe(scene, live=True, drive_on=None)[0])
    return pl.DataFrame(
        {
            "track_id": names_of(scene.tracks.ids, scene.tracks.track),
            "time_s": scene.tracks.time_s,
            "maneuver": model.levels["maneuver"].predict(readings).labels(),
        }
    )


def speed(board: Scoreboard) -> None:
    board.section("DLR-UT: whole processes, caches warm, best of three")
    recording = [DLR_UT, "--map", DLR_UT / "map" / "fokr_bs.net.xml.gz"]
    with TemporaryDirectory() as scratch:
        model, out = Path(scratch, "model.json"), Path(scratch, "out")
        board.at_most("train", _seconds("train", *recording, "--out", model), 30, "{:.1f} s")
        for name, mode in (("analyze", []), ("analyze --live", ["--live"])):
            plain = _seconds("analyze", *recording, *mode, "--out", out)
            advised = _seconds("analyze", *recording, *mode, "--model", model, "--out", out)
            board.at_most(
                f"a model adds to {name} ({plain:.1f} s)", advised / plain - 1, 0.5, "{:.0%}"
            )


def _seconds(*arguments: object) -> float:
    times_s = []
    for _ in range(3):
        began_s = time.perf_counter()
        command = [sys.executable, "-m", "intently", *map(str, arguments)]
        subprocess.run(command, check=True, capture_output=True)
        times_s.append(time.perf_counter() - began_s)
    return min(times_s)


def main() -> None:
    board = Scoreboard()
    for section in (dreyeve, brain4cars, dlr_ut, speed):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section(board)
    board.finish()


if __name__ == "__main__":
    main()
