from dataclasses import replace
from xml.etree import ElementTree

import polars as pl
import pytest
from sklearn.metrics import accuracy_score
from typer.testing import CliRunner

import intently
from intently.cli import app

METHODS = ["logic", "trees", "gated", "rules", "fusion"]


@pytest.fixture(scope="module")
def evaluation(drives):
    return intently.evaluate(drives[0], labels=drives[1])


def test_each_method_is_scored_on_each_recording(evaluation):
    assert evaluation.errors["method"].to_list() == [it for it in METHODS for _ in range(4)]
    for row in evaluation.errors.iter_rows(named=True):
        rows = evaluation.predictions.filter(method=row["method"], recording=row["recording"])
        assert row["error"] == pytest.approx(1 - accuracy_score(rows["truth"], rows["predicted"]))
    assert evaluation.confusion["rows"].sum() == len(evaluation.predictions)


def test_before_a_turn_only_the_learned_methods_see_it_coming(evaluation):
    accuracy = dict(evaluation.over_time.filter(from_event_s=-1.2)["method", "accuracy"].rows())
    assert accuracy["logic"] == accuracy["rules"] == 0.5
    assert min(accuracy["trees"], accuracy["fusion"]) > 0.9
    assert evaluation.calibration_errors.filter(method="fusion")["calibration_error"].item() < 0.1


def test_a_recording_is_scored_by_a_model_that_never_saw_it(drives):
    own = pl.when(pl.col("recording") == "d0").then(pl.col("value").replace("left", "u_turn"))
    labels = drives[1].with_columns(value=own.otherwise("value"), level=pl.lit("plan"))
    rows = intently.evaluate(drives[0], labels=labels).predictions.filter(recording="d0")
    assert "u_turn" in rows["truth"]
    assert "u_turn" not in rows["predicted"]


def test_recordings_that_each_hold_one_class_are_split_by_track(drives):
    labels = drives[1].with_columns(level=pl.lit("driver"), value="recording")
    assert intently.evaluate(drives[0], labels=labels).split == "in 4 folds of whole tracks"


def test_one_track_cannot_be_cross_validated(drives):
    with pytest.raises(intently.InputError, match="two recordings or tracks"):
        intently.evaluate(drives[0] / "d0.csv")


def test_the_page_keeps_names_as_text_and_draws_well_formed_pictures(evaluation):
    named = evaluation.predictions.with_columns(pl.col("recording") + "<b>&")
    page = replace(evaluation, predictions=named).report()
    assert "d0&lt;b&gt;&amp;" in page
    pictures = [
        ElementTree.fromstring(f"<svg{part.partition('</svg>')[0]}</svg>")
        for part in page.split("<svg")[1:]
    ]
    assert [line.get("class") for line in pictures[0].iter("polyline")] == ["guide", *METHODS]
    assert "gaze_leftward" in "".join(pictures[-1].itertext())


def test_the_command_writes_the_page_and_tables(drives, tmp_path):
    drives[1].write_csv(tmp_path / "labels.csv")
    options = ["--labels", tmp_path / "labels.csv", "--folds", 2, "--classifier", "boosting"]
    arguments = ["evaluate", *drives[0].glob("d[01].csv"), *options, "--out", tmp_path / "out"]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert "in 2 folds" in result.output
    assert "classifier" in pl.read_csv(tmp_path / "out" / "errors.csv")["method"]
    assert "<svg" in (tmp_path / "out" / "evaluation.html").read_text()


def test_a_class_that_only_one_recording_has_is_missed_there(drives):
    own = pl.when(pl.col("recording") == "d0").then("value").otherwise(pl.lit("straight"))
    labels = drives[1].with_columns(value=own, level=pl.lit("plan"))
    rows = intently.evaluate(drives[0], labels=labels).predictions.filter(recording="d0")
    assert "left" in rows["truth"]
    assert set(rows["predicted"]) == {"straight"}


def test_logic_alone_knows_a_turn_that_is_being_driven(drives):
    late = drives[1].with_columns(start_s=pl.col("event_s") + 1.8, end_s=pl.col("event_s") + 2.4)
    assert intently.evaluate(drives[0], labels=late).overall.filter(method="logic")["error"][0] == 0
