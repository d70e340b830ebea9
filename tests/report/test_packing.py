"""What Python packs is what the page's own script unpacks."""

import numpy as np
import polars as pl
import pytest

from intently.report.packing import Column, pack, runs

UNPACK = """async (text) => {
  const { unpack } = await import("unpack.js");
  const plain = (_, value) => (value instanceof Float64Array ? [...value] : value);
  return JSON.parse(JSON.stringify(await unpack(text), plain));
}"""


@pytest.fixture
def round_trip(show, road):
    page = show(road())
    return lambda content: page.evaluate(UNPACK, pack(content))


def test_columns_arrive_within_half_a_step(round_trip):
    rng = np.random.default_rng(0)
    columns = [Column([]), Column([np.nan]), Column([0.0, np.inf, -1.0])]
    for _ in range(60):
        values = rng.normal(size=rng.integers(1, 50)).cumsum() * 10.0 ** rng.integers(-2, 10)
        values[rng.random(len(values)) < 0.2] = np.nan
        columns.append(Column(values, rng.choice([0.001, 0.02, 1.0])))
    for column, arrived in zip(columns, round_trip({"all": columns})["all"], strict=True):
        sent = np.where(np.isfinite(column.values), column.values, np.nan)
        np.testing.assert_allclose(np.array(arrived, float), sent, rtol=0, atol=0.51 * column.step)


def test_runs_expand_to_the_labels(round_trip):
    rng = np.random.default_rng(1)
    series = [pl.Series([], dtype=pl.String), pl.Series([None, None])]
    for dtype, options in [
        (pl.String, ["b", "a", "é", None]),
        (pl.Enum(["z", "a"]), ["z", "a", None]),
        (pl.Int32, [10, 2, 0, None]),
    ]:
        picks = rng.integers(len(options), size=(5, 30)).repeat(2, axis=1)
        series += [pl.Series([options[pick] for pick in row], dtype=dtype) for row in picks]
    arrived = round_trip({"all": [runs(labels) for labels in series]})["all"]
    for labels, got in zip(series, arrived, strict=True):
        heads = [None if code is None else got["names"][code] for code in got["codes"]]
        lengths = np.diff([*got["rows"], len(labels)]).astype(int)
        assert np.repeat(np.array(heads, object), lengths).tolist() == labels.to_list()


def test_tables_arrive_as_rows_with_null_for_what_is_not_finite(round_trip):
    table = pl.DataFrame({"id": ["1695556712692966123", "x", "y"], "p": [0.5, np.nan, np.inf]})
    assert round_trip({"table": table, "empty": pl.DataFrame()}) == {
        "table": [
            {"id": "1695556712692966123", "p": 0.5},
            {"id": "x", "p": None},
            {"id": "y", "p": None},
        ],
        "empty": [],
    }
