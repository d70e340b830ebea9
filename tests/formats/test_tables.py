import gzip

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intently.errors import InputError
from intently.formats import sources
from intently.formats.tables import open_table, read_table, write_table

CLEAN = "track_id,time_s,near\n007,0.5,true\nb,1200.25,false\n"
EXPECTED = {"track_id": ["007", "b"], "time_s": [0.5, 1200.25], "near": [True, False]}
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Export, of today\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\nb", "\n\n  \nb") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "header in words": CLEAN.replace("track_id,time_s", "Track ID,Time (s)"),
}


@pytest.mark.parametrize("name", ["t.csv", "t.CSV.gz"])
@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, how, name):
    assert read_table(write(name, SAVED[how]), ["time_s"]).to_dict(as_series=False) == EXPECTED


def test_frames_of_any_library_are_accepted():
    frame = pl.DataFrame(EXPECTED)
    for source in (frame, frame.lazy(), frame.to_arrow(), pd.DataFrame(EXPECTED)):
        assert read_table(source).equals(frame)


def test_whole_ids_stored_as_floats_lose_their_point():
    assert read_table(pd.DataFrame({"track_id": [17.0, None]}))["track_id"].to_list() == [
        "17",
        None,
    ]


def test_atom_names_keep_their_spelling_and_empty_cells_are_null(write):
    frame = read_table(write("e.csv", 'light(red),"path=left,legal",Near\n,1,NA\n0.5,0,1\n'))
    assert frame.to_dict(as_series=False) == {
        "light(red)": [None, 0.5],
        "path=left,legal": [1, 0],
        "Near": [None, 1.0],
    }


def test_a_blank_line_in_one_column_is_an_empty_cell(write):
    assert read_table(write("e.csv", "a\n1\n\n0\n\n"))["a"].to_list() == [1, None, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,tme_s\na,1\n", r"no column 'time_s'. Did you mean 'tme_s'\?"),
        ("Title\nid,time_s\na,1\n\nb,1 s\n", "row 5: time_s is '1 s'"),
        ('id,time_s\na,"1,5"\n', "row 2: time_s is '1,5'"),
        ("id;time_s;x\na;2.100;0,5\n", "row 2: time_s is '2.100'"),
        ("id,time_s\na,1,5\n", "more cells than the header"),
        ("id,time_s\na,inf\n", "row 2: time_s is infinite"),
        ("id,time_s\na,1\nTotal,1\n", "row 3: this is a row of totals"),
        ("time_s,time_s\n1,2\n", "two columns named 'time_s'"),
        ("", "is empty"),
        ("id,time_s\na,1\n".encode("utf-16"), "not UTF-8"),
        ("id,time_s\né,1\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_table_names_the_place_and_cause(write, text, message):
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        table = open_table(write("bad.csv", text), ["time_s"], numbers=["time_s"])
        table.require(["time_s"])
        table.numbers("time_s")


@pytest.mark.parametrize("name", ["absent.csv", "broken.csv.gz", "cut.csv.gz", "broken.parquet"])
def test_an_unreadable_file_is_named(tmp_path, name):
    (tmp_path / "broken.csv.gz").write_text(CLEAN)
    (tmp_path / "broken.parquet").write_text(CLEAN)
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:-12])
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


def test_a_file_that_unpacks_beyond_reason_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_ALWAYS_UNPACKED_BYTES", 1 << 20)
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"0" * (4 << 20)))
    with pytest.raises(InputError, match="the limit"):
        read_table(tmp_path / "bomb.csv.gz")


def test_csv_output_holds_no_formula_and_keeps_ids(tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "-SUM(A1)", " =1", "\t1"]
    ids = ["-5.5_4", "-E3_0", "-123#1_0", ":38_0_0", "007"]
    write_table(pl.DataFrame({"=a": formulas + ids, "x": -1.5}), tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["'=a"].to_list() == [f"'{text}" for text in formulas] + ids
    assert (written["x"] == -1.5).all()


@settings(deadline=None, max_examples=25, derandomize=True)
@given(
    st.lists(st.text('ab7=-+@,;" é', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(["t.csv", "t.csv.gz", "t.parquet"]),
)
def test_what_is_written_reads_back(tmp_path_factory, ids, name):
    frame, path = pl.DataFrame({"track_id": ids, "p": 0.1}), tmp_path_factory.mktemp("t") / name
    write_table(frame, path)
    assert read_table(path).equals(frame)


def test_an_unknown_output_format_writes_nothing(tmp_path):
    with pytest.raises(InputError, match=r"\.csv or \.parquet"):
        write_table(pl.DataFrame(EXPECTED), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
