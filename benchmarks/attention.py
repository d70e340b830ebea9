"""Levels 3 to 5 on simulated crossings with gaze, with each reading random in a fifth of frames."""

import numpy as np

import intently
from benchmarks import Scoreboard
from benchmarks.attention_driver import randomized, scripted_scene
from benchmarks.simulation import Scenario, simulate

CROSSINGS = 90
RANDOM_SHARE = 0.2
_SHARE = "{:.2%}"
_SEED = 21
_LEVELS = {"phase": 3, "activity": 4, "attention": 5}
_RIVALS = {
    "logic": "logic alone, as in the paper",
    "rules": "the rule books alone",
    "trees": "trees alone",
    "gated": "the gated combination",
}


def main() -> None:
    board, rng = Scoreboard(), np.random.default_rng(_SEED)
    run = simulate(Scenario(lanes="shared", vehicles_per_hour=800, duration_s=540, seed=_SEED))
    scene = randomized(scripted_scene(run, CROSSINGS, rng), RANDOM_SHARE, rng)
    trees, boosting = (
        intently.evaluate(scene, levels=list(_LEVELS), folds=5, classifier=classifier).overall
        for classifier in ("tree", "boosting")
    )
    for level, number in _LEVELS.items():
        board.section(f"Error at level {number} ({level}), {len(scene.cabins)} simulated crossings")
        error, boosted = (
            dict(overall.filter(level=level).select("method", "error").rows())
            for overall in (trees, boosting)
        )
        for method, name in _RIVALS.items():
            board.note(name, error[method], _SHARE)
        fusion, least = error["fusion"], min(error[method] for method in _RIVALS)
        board.at_most(f"{level}: fusion, against half of trees", fusion, error["trees"] / 2, _SHARE)
        board.check(
            f"{level}: fusion, against all four", f"{fusion:.2%}", f"< {least:.2%}", fusion < least
        )
        board.note("boosting alone", boosted["classifier"], _SHARE)
        board.note("fusion with boosting in place of the trees", boosted["fusion"], _SHARE)
    board.finish()


if __name__ == "__main__":
    main()
