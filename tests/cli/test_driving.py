import json
import re
import shutil
import subprocess
import sys

import polars as pl
import pytest
from typer.testing import CliRunner

import intently
from intently import InputError
from intently.cli import app
from intently.driving.books import SHIPPED
from tests.driving.drives import LEFT, MAP, STRAIGHT, drive


def run(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).output


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    return out, run("demo", "--out", out)


@pytest.fixture
def tracks(tmp_path):
    pl.concat([drive("007", LEFT), drive("fast", STRAIGHT, [(0, 12)])]).write_csv(
        tmp_path / "t.csv"
    )
    return tmp_path / "t.csv"


def test_the_demo_finds_its_one_runner_and_says_that_it_is_simulated(demo):
    out, printed = demo
    runners = pl.read_parquet(out / "violations.parquet").filter(
        rule="red_light", verdict="violated"
    )
    assert runners["track_id"].to_list() == ["car_23"]
    assert runners["time_s"][0] == pytest.approx(62.7, abs=0.1)
    assert "simulated" in printed
    assert (out / "report.html").stat().st_size > 100_000


def test_the_tables_have_the_promised_columns(demo):
    promised = {
        "frames": "track_id time_s x_m y_m lane maneuver phase activity attention "
        "p_left p_right p_straight p_u_turn",
        "passages": "track_id junction enter_s exit_s maneuver probability signal",
        "violations": "track_id time_s rule verdict probability",
        "sensors": "sensor fault error_rate lag_s",
        "bindings": "lane maneuver signal probability source",
    }
    for name, columns in promised.items():
        assert set(columns.split()) <= set(pl.read_parquet_schema(demo[0] / f"{name}.parquet"))


def test_an_explanation_cites_rules_that_stand_on_those_lines(demo):
    printed = run("explain", demo[0], "--track", "car_23", "--time", 62.7)
    assert "it ran the red light" in printed
    assert "light red" in printed
    cited = re.findall(r"(\w+\.lp):(\d+): (\S+)", printed)
    assert len(cited) > 4
    for file, line, opening in cited:
        assert opening in next(SHIPPED.rglob(file)).read_text().splitlines()[int(line) - 1]


def test_why_not_names_what_is_missing(demo):
    printed = intently.explain(demo[0], "car_23", 62.0, why_not="activity(wait_for_green)")
    assert "not true: it is stopped" in printed


@pytest.mark.parametrize(
    ("track", "time_s", "atom", "message"),
    [
        ("car23", 62, None, "Did you mean 'car_23'"),
        ("car_23", 900, None, "It runs from"),
        ("car_23", 62, "maneuver(lefft)", r"Did you mean 'maneuver\(left\)'"),
    ],
)
def test_a_question_about_nothing_is_refused(demo, track, time_s, atom, message):
    with pytest.raises(InputError, match=message):
        intently.explain(demo[0], track, time_s, why_not=atom)


def test_a_folder_from_a_later_version_or_none_is_refused(demo, tmp_path):
    with pytest.raises(InputError, match="holds no analysis"):
        intently.explain(tmp_path, "car_23", 62)
    (tmp_path / "analysis.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(InputError, match="later version"):
        intently.explain(tmp_path, "car_23", 62)


def test_an_edited_copy_of_a_shipped_book_replaces_it(tracks, tmp_path):
    run("rules", tmp_path / "mine")
    book = shutil.move(tmp_path / "mine" / "activity.lp", tmp_path / "edited.lp")
    book.write_text(book.read_text().replace("approach_freely", "cruising"))
    run("analyze", tracks, "--map", MAP, "--rules", book, "--live", "--out", tmp_path / "out")
    assert "cruising" in pl.read_parquet(tmp_path / "out" / "frames.parquet")["activity"]
    book.unlink()
    assert "edited.lp" in run("explain", tmp_path / "out", "--track", "007", "--time", 3)


def test_copying_the_rule_books_overwrites_no_edits(tmp_path):
    (tmp_path / "phase.lp").write_text("% mine")
    with pytest.raises(InputError, match="already"):
        intently.copy_rules(tmp_path)
    assert (tmp_path / "phase.lp").read_text() == "% mine"


def test_a_book_of_ones_own_adds_columns(tracks, tmp_path):
    book = tmp_path / "own.lp"
    book.write_text(
        "#external maneuver(left). #external phase(traverse).\n"
        "across :- maneuver(left), phase(traverse). #show across/0."
    )
    frames = intently.analyze(tracks, map=MAP, rules=book).frames
    assert frames.filter("across").select("track_id", "phase").unique().rows() == [
        ("007", "traverse")
    ]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("column", "y_m"),
        ("map", "broken.net.xml"),
        ("offset", "do not lie on"),
        ("syntax", "bad.lp:1"),
        ("input", "Did you mean 'rolling'"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_earlier_output(fault, message, tracks, tmp_path):
    out, options = tmp_path / "out", ["--map", MAP]
    run("analyze", tracks, *options, "--out", out)
    earlier = {file: file.read_bytes() for file in out.iterdir()}
    table = pl.read_csv(tracks, schema_overrides={"track_id": pl.String})
    if fault == "column":
        table.drop("y_m").write_csv(tracks)
    elif fault == "offset":
        table.with_columns(pl.col("x_m") + 42_000).write_csv(tracks)
    elif fault == "map":
        options[1] = tmp_path / "broken.net.xml"
        options[1].write_text("<net><edge")
    else:
        options += ["--rules", tmp_path / "bad.lp"]
        options[-1].write_text(
            "a :- b c." if fault == "syntax" else "#external roling. a :- roling."
        )
    command = [sys.executable, "-m", "intently", "analyze", tracks, *options, "--out", out]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("error: ")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert {file: file.read_bytes() for file in out.iterdir()} == earlier


def test_help_loads_no_numerical_library():
    script = "import sys, intently.cli; print({'numpy', 'polars', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_replacement_may_conclude_less_and_a_book_that_concludes_nothing_is_refused(
    tracks, tmp_path
):
    book = tmp_path / "phase.lp"
    book.write_text("#external on_wheels. phase(approach) :- on_wheels. #show phase/1.")
    assert set(intently.analyze(tracks, map=MAP, rules=book).frames["phase"]) == {"approach"}
    (idle := tmp_path / "idle.lp").write_text("#external maneuver(left). :- maneuver(left). #show.")
    with pytest.raises(InputError, match="shows no conclusion"):
        intently.analyze(tracks, map=MAP, rules=idle)
