import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from intently import InputError, infer
from intently.cli import app

EXAMPLES = Path(__file__).parents[2] / "examples"
CROSSING = [EXAMPLES / "crossing.lp", EXAMPLES / "crossing.csv"]
LAWN = [EXAMPLES / "lawn.lp", EXAMPLES / "lawn.csv"]


def run(*words, stdin=None):
    return CliRunner().invoke(app, [*map(str, words)], input=stdin, catch_exceptions=False)


@pytest.mark.parametrize("option", ["live", "best"])
def test_the_command_saves_what_the_function_returns(option, tmp_path):
    run("infer", *CROSSING, f"--{option}", "--out", tmp_path / "answers.parquet")
    expected = infer(*CROSSING, **{option: True})
    assert_frame_equal(pl.read_parquet(tmp_path / "answers.parquet"), expected)


@pytest.mark.parametrize(
    ("options", "printed"),
    [
        ("--top 2", "story_probability"),
        ("--samples 2 --seed 1 --atom wet", "story"),
        ("--likelihood", "log_likelihood"),
        ("--gradient --prior wet=0.3", "gauge"),
        ("--fit", '&weight("4.17'),
        ("--baseline", "accepted"),
        ("--why wet --track tuesday", "lawn.lp:7: wet :- rain."),
        ("--why-not sprinkler --track tuesday", "against: wet reads 1"),
        ("--least-change rain --track tuesday", "had read 0"),
        ("--conflicts", "Every row fits"),
    ],
)
def test_each_question_is_answered(options, printed):
    assert printed in run("infer", *LAWN, *options.split()).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--best --top 2", "--top does not go with --best"),
        ("--lag 1", "--lag needs standard input"),
        ("--top 0", "not 0"),
        ("--prior wet", "COLUMN=NUMBER"),
        ("--const n", "NAME=VALUE"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        run("infer", *LAWN, *options.split())


def test_the_answers_never_replace_the_evidence(tmp_path):
    (seen := tmp_path / "seen.csv").write_text("rain\n1\n")
    with pytest.raises(InputError, match="replace the evidence"):
        run("infer", LAWN[0], seen, "--out", seen)


def test_times_since_1970_are_printed_in_full(tmp_path):
    (seen := tmp_path / "seen.csv").write_text("time_s,rain,wet\n1700000000.1,1,0\n")
    result = run("infer", LAWN[0], seen)
    assert "1700000000.1 " in result.stdout
    assert "rain reads 1 at 1700000000.1 s" in result.stderr


def test_a_conflict_is_a_warning_with_the_row_of_the_file(tmp_path):
    (tmp_path / "seen.csv").write_text("rain,wet\nyes,yes\nTRUE,0\n")
    result = run("infer", LAWN[0], tmp_path / "seen.csv", "--out", tmp_path / "out.csv")
    assert "seen.csv, row 3" in result.stderr
    assert "wet :- rain." in result.stderr
    assert pl.read_csv(tmp_path / "out.csv")["inconsistent"].to_list() == [False, True]


def test_standard_input_is_streamed():
    result = run(
        "infer", CROSSING[0], "-", "--best", stdin=(EXAMPLES / "crossing.jsonl").read_text()
    )
    assert [json.loads(line)["ran_red"] for line in result.stdout.splitlines()] == [0, 0, 1]


def test_check_fails_only_for_an_unsatisfiable_book(tmp_path):
    (tmp_path / "book.lp").write_text("#const n = 1. n { a; b }.")
    assert run("check", tmp_path / "book.lp").exit_code == 0
    assert run("check", tmp_path / "book.lp", "--const", "n=3").exit_code == 1
