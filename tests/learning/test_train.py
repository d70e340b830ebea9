import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import intently
from intently.api.analyze import SAMPLE
from intently.cli import app
from intently.scene import Cabin, Label, Stream

MANEUVERS = ["right", "straight", "left", "left", "straight", "right"]


@pytest.fixture(scope="module")
def unseen(tmp_path_factory, drive):
    folder = tmp_path_factory.mktemp("unseen")
    drive(folder, "unseen", MANEUVERS, seed=9)
    return folder


@pytest.fixture(scope="module")
def stored(tmp_path_factory, model):
    path = tmp_path_factory.mktemp("model") / "model.json"
    intently.save_model(model, path)
    return path


def foreseen(recording, model):
    """The live maneuver a second before each junction."""
    frames = intently.analyze(recording, model=model, live=True).frames
    return frames["maneuver"][110::120].to_list()[: len(MANEUVERS)]


def test_gaze_foretells_what_motion_cannot(unseen, model):
    assert foreseen(unseen, None) == ["straight"] * 6
    assert foreseen(unseen, model) == foreseen(unseen, model.trees()) == MANEUVERS


def test_a_log_with_no_labels_teaches_by_hindsight(drives, unseen):
    model = intently.train(drives[0], levels="maneuver")
    assert model.self_labeled
    assert foreseen(unseen, model) == MANEUVERS


@pytest.mark.parametrize("estimator", [LogisticRegression(), RidgeClassifier()])
def test_any_classifier_plugs_in_but_only_data_is_stored(drives, unseen, estimator, tmp_path):
    pipeline = make_pipeline(StandardScaler(), estimator)
    model = intently.train(drives[0], labels=drives[1], classifier=pipeline)
    assert foreseen(unseen, model) == MANEUVERS
    with pytest.raises(intently.InputError, match="cannot be stored as data"):
        intently.save_model(model, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_level_of_ones_own_becomes_a_column(drives, unseen):
    labels = drives[1].with_columns(level=pl.lit("plan"))
    model = intently.train(drives[0], labels=labels, classifier="tree")
    frames = intently.analyze(unseen, model=model, live=True).frames
    assert frames["plan"][110::120].to_list()[:6] == MANEUVERS


def test_labels_are_never_an_input(drives, model):
    scene = intently.read_scenes(drives[0])[0]
    labeled = replace(scene, labels=(Label("ego", "maneuver", "left", 0, 99),))
    frames = [intently.analyze(it, model=model, live=True).frames for it in (scene, labeled)]
    assert_frame_equal(*frames)


def test_a_stored_model_answers_alike_and_without_scikit_learn(unseen, model, stored):
    frames = [intently.analyze(unseen, model=it, live=True).frames for it in (model, stored)]
    assert_frame_equal(*frames, check_exact=True)
    code = "import intently, sys; intently.analyze(sys.argv[1], model=sys.argv[2], live=True); "
    code += "sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, unseen, stored], check=True)


def test_infer_runs_the_exported_tree(unseen, model, tmp_path):
    (rules,) = intently.export_rules(model, tmp_path)
    beliefs = intently.infer(rules, intently.tree_evidence(model, "maneuver", unseen))
    frames = intently.analyze(unseen, model=model.trees(), live=True).frames
    assert_allclose(beliefs["maneuver(left)"][:115], frames["p_left"][:115], atol=2e-3)


def test_a_recording_that_lacks_a_reading_is_told_which(model, drive, tmp_path):
    drive(tmp_path, "blind", ["left"], gaze=False)
    with pytest.raises(
        intently.InputError, match=r"reads .*gaze_leftward.*, which .*'blind' lacks"
    ):
        intently.analyze(tmp_path, model=model, live=True)


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        (["version"], 2, "version 2"),
        (["levels"], [], "damaged"),
        (["levels"], {}, "damaged"),
        (["levels", "maneuver", "classes", 0], "sideways", "not a maneuver"),
        (["levels", "maneuver", "boosting", "children", 0], [1, 10**6], "damaged"),
        (["levels", "maneuver", "boosting", "children", 1], [0, 0], "damaged"),
        (["levels", "maneuver", "boosting", "feature", 0], -1, "damaged"),
        (["levels", "maneuver", "boosting", "first_class", 0], 3, "damaged"),
        (["levels", "maneuver", "tree", "base", 0], float("nan"), "damaged"),
        (["levels", "maneuver", "features", 0], ["speed_mps", "median", 1], "damaged"),
        (["levels", "maneuver", "classes", 0], 'a"). b("', "damaged"),
    ],
)
def test_a_damaged_model_is_refused(stored, tmp_path, where, value, message):
    content = part = json.loads(stored.read_text())
    for key in where[:-1]:
        part = part[key]
    part[where[-1]] = value
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(intently.InputError, match=message):
        intently.load_model(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"value": pl.lit("left")}, {}, "nothing to learn"),
        ({"value": pl.lit("turn_left")}, {}, "'turn_left' is not a maneuver"),
        ({"level": pl.lit("lane_change")}, {}, "'straight' is not a lane_change"),
        ({"level": pl.lit("time_s")}, {}, "cannot be called 'time_s'"),
        ({"level": pl.lit("???")}, {}, "is no name"),
        ({}, {"country": "atlantis"}, "no preset for the country"),
        ({"recording": pl.lit("other")}, {}, "None of the labels"),
        ({}, {"levels": "manoeuvre"}, "Did you mean 'maneuver'"),
        ({}, {"classifier": "forest"}, "'forest' is not known"),
    ],
)
def test_mistakes_are_named(drives, change, options, message):
    with pytest.raises(intently.InputError, match=message):
        intently.train(drives[0], labels=drives[1].with_columns(**change), **options)


def test_the_command_stores_the_model_and_its_trees(drives, tmp_path):
    options = ["--classifier", "tree", "--out", tmp_path / "model.json", "--export", tmp_path]
    arguments = map(str, ["train", drives[0], "--level", "maneuver", *options])
    assert "hindsight labels" in CliRunner().invoke(app, list(arguments)).output
    assert list(intently.load_model(tmp_path / "model.json").levels) == ["maneuver"]
    assert "&chance(maneuver(left)" in (tmp_path / "maneuver_tree.lp").read_text()


def test_on_a_map_a_reading_that_the_rules_lack_earns_trust_and_cuts_errors():
    (scene,) = intently.read_scenes(SAMPLE)
    truth = intently.analyze(scene).passages.filter("complete")
    side = {"left": 1.0, "right": -1.0}
    cabins = tuple(
        Cabin(track, streams={"tell": Stream(np.zeros(1), np.array([side.get(way, 0)]), np.inf)})
        for track, way in truth["track_id", "maneuver"].rows()
    )
    scene = replace(scene, cabins=cabins)
    model = intently.train(scene, levels="maneuver", classifier="tree")

    def errors(model):
        frames = intently.analyze(scene, model=model, live=True).frames.filter(phase="approach")
        rows = frames.join(truth, "track_id")
        return (rows["maneuver"] != rows["maneuver_right"]).mean()

    assert model.levels["maneuver"].trust >= 0.5
    assert errors(model) < errors(None) / 2


def test_a_model_replaces_only_a_model(drives, model, tmp_path):
    labels = tmp_path / "labels.csv"
    drives[1].write_csv(labels)
    with pytest.raises(intently.InputError, match="is not a model"):
        intently.train(drives[0], labels=labels, out=labels)
    assert len(pl.read_csv(labels)) == len(drives[1])
    for each in (model, model.trees()):
        intently.save_model(each, tmp_path / "model.json")
    level = intently.load_model(tmp_path / "model.json").levels["maneuver"]
    assert level.scorer is level.tree
