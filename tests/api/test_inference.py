import io
import json
import math
import random
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from intently import Inference, InputError, Monitor, RuleText, infer

EXAMPLES = Path(__file__).parents[2] / "examples"
CROSSING = EXAMPLES / "crossing.lp", EXAMPLES / "crossing.csv"
LIGHT = RuleText("#external near. 1 { light(red; green; amber) } 1. { rain }. #show light/1.")
TURN = RuleText(
    """1 { turn(left; right) } 1.
    { blinker; radio }.
    :- 'turn(M), not turn(M).
    :- blinker, not turn(left).
    :- radio, blinker, turn(right).
    #show turn/1.""",
    "turn.lp",
)


def test_the_lawn_by_hand():
    rain_only, sprinkler_only, both = 0.2 * 0.7, 0.8 * 0.3, 0.2 * 0.3 * 0.25
    monday = infer(EXAMPLES / "lawn.lp", EXAMPLES / "lawn.csv").row(0, named=True)
    assert monday["rain"] == pytest.approx((rain_only + both) / (rain_only + sprinkler_only + both))


@pytest.mark.parametrize("convert", [pl.read_csv, pd.read_csv, lambda p: pa.table(pd.read_csv(p))])
def test_every_kind_of_table_gives_the_same_answers(convert):
    assert_frame_equal(infer(CROSSING[0], convert(CROSSING[1])), infer(*CROSSING))


@pytest.mark.parametrize("options", [{}, {"live": True}, {"best": True}])
def test_shuffled_rows_come_back_in_their_own_order(options):
    table = pl.read_csv(CROSSING[1])
    order = np.random.default_rng(0).permutation(table.height)
    answers = infer(CROSSING[0], table[order], **options)
    assert_frame_equal(answers, infer(CROSSING[0], table, **options)[order])


def test_a_label_is_certain_and_an_empty_one_is_unobserved():
    answers = infer(LIGHT, {"near": [True, False], "light": ["green", None]})
    assert answers["light(green)"].to_list() == pytest.approx([1, 1 / 3])


def test_labels_can_fix_leading_arguments_and_name_no_member():
    book = RuleText("{ digit(P, 0..2) } 1 :- P = 1..2.")
    row = infer(book, {"digit(1)": [2], "digit(2)": ["none"]}).row(0)
    assert row == (0, 0, 1, 0, 0, 0, False)


def test_a_posterior_is_divided_by_its_training_prior():
    table = {
        "near": [0],
        "rain": [0.2],
        "light=red": [0.6],
        "light=green": [0.3],
        "light=amber": [0.1],
    }
    priors = {"rain": 0.2, "light=red": 0.6, "light=green": 0.15, "light=amber": 0.1}
    row = infer(LIGHT, table, priors=priors, atoms=["rain", "light(green)"]).row(0)
    assert row[:2] == pytest.approx((0.5, 0.5))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"near": [1], "rian": [1]}, "'rian' names no atom.*Did you mean 'rain'"),
        ({"near": [1], "light=none": [1]}, r"make light\(none\) an option"),
        ({"near": [1], "edge(1": [1]}, "needs quotes"),
        ({"near": [1], "light=blue": [1]}, "names no atom"),
        ({"near": [1, 1], "rain": [0.5, 1.2]}, "row 2: rain is 1.2, which is outside 0 to 1"),
        ({"near": [1], "rain": ["wet"]}, "row 1: rain is 'wet'"),
        ({"near": [1.0, 0.5]}, "row 2: near is 0.5, but an input is 0 or 1"),
        (
            {"near": [1, 1], "light": ["red", "gren"]},
            "row 2: light is 'gren'. Did you mean 'green'",
        ),
        ({"near": [1], "light": ["red"], "light(red)": [1]}, "twice"),
        ({"near": [1], "light=red": [1], "light=green": [0]}, "no light=amber"),
        ({"near": [1], "light=red": [1], "light=green": [0], "light=amber": [None]}, "Fill in all"),
        ({"near": [1, 1], "time_s": [0, None]}, "row 2: time_s is empty"),
    ],
)
def test_bad_evidence_is_refused_with_its_place(table, message):
    with pytest.raises(InputError, match=message):
        infer(LIGHT, table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n0.9,\n,\n\n0.2,\n,\n\n", [0.9, 0.5, 0.2, 0.5]),
        ("a,b\r\r\n0.9,\r\r\n,\r\r\n", [0.9, 0.5]),
        ('a\n\n0.9\n""\n', [0.5, 0.9, 0.5]),
        ("time_s,a\n0,0.9\n,\n", [0.9]),
    ],
)
def test_without_keys_a_row_of_empty_cells_is_an_unobserved_frame(text, expected, tmp_path):
    (tmp_path / "seen.csv").write_bytes(text.encode())
    answers = infer(RuleText("{ a; b }."), tmp_path / "seen.csv")
    assert answers["a"].to_list() == pytest.approx(expected)


def test_entries_are_named_as_labels_are():
    book = RuleText('1 { at("New York"; "Rome") } 1. 1 { digit(P, 0..1) } 1 :- P = 1..2.')
    table = {"at=New York": 0.8, "at=Rome": 0.2, "digit(1)=0": 0.1, "digit(1)=1": 0.9}
    row = infer(book, table | {"digit(2)": "1.0"}).row(0)
    assert row[:6] == pytest.approx((0.8, 0.2, 0.1, 0.9, 0, 1))


def test_dimacs_columns_go_by_number_or_name():
    book = RuleText("c 2 PushObj\np cnf 2 1\n1 -2 0\n")
    assert infer(book, {"1": [0.5], "PushObj": [1]}).row(0) == (1, 1, False)


def test_rule_text_is_not_mistaken_for_a_path():
    with pytest.raises(InputError, match="RuleText"):
        infer("{ a }.")


def test_a_timed_book_without_times_says_what_it_assumes():
    with pytest.warns(UserWarning, match="1 s apart"):
        answers = infer(RuleText("{ a }. &rate(a, none, 1)."), {"a": [1, None]})
    assert answers["a"][1] == pytest.approx(math.exp(-1))


def test_an_empty_table_has_no_answers():
    assert infer(CROSSING[0], pl.read_csv(CROSSING[1]).clear()).shape == (0, 8)


def test_top_stories_add_up_to_the_marginals():
    inference = Inference(EXAMPLES / "lawn.lp", EXAMPLES / "lawn.csv")
    weighted = (pl.col("rain") * pl.col("story_probability")).sum()
    totals = inference.top_stories(10).group_by("track_id", maintain_order=True).agg(weighted)
    assert_frame_equal(totals, inference.marginals().select("track_id", "rain"))


def test_samples_follow_the_marginals():
    inference = Inference(EXAMPLES / "lawn.lp", EXAMPLES / "lawn.csv")
    shares = inference.samples(1000).group_by("track_id", maintain_order=True).mean()
    np.testing.assert_allclose(shares["rain"], inference.marginals()["rain"], atol=0.05)


def test_the_gradient_is_the_slope_of_the_likelihood():
    table = pl.read_csv(CROSSING[1])
    nudged = table.with_columns(table["light=green"].scatter(5, 0.1 + 1e-7))
    before, after = (Inference(CROSSING[0], t).log_likelihood() for t in (table, nudged))
    slopes = (after["log_likelihood"] - before["log_likelihood"]) / 1e-7
    expected = Inference(CROSSING[0], table).gradient()["light=green"][5]
    assert dict(zip(before["track_id"], slopes, strict=True)) == pytest.approx(
        {"careful": 0, "hasty": expected}, rel=1e-4
    )


def test_fitted_weights_are_saved_as_a_book_that_stands_alone(tmp_path):
    (tmp_path / "part.lp").write_text('{ a }.\n% Usually.\n&weight("1") :- a.')
    main = '#include "part.lp".\n{ b(1..2) }. &weight(W) :- b(W), W = 1..2.'
    (tmp_path / "main.lp").write_text(main)
    table = {"a": [1, 1, 1, 0] * 60, "b(1)": [1, 0, 0] * 80, "b(2)": [1, 0] * 120}
    Inference(tmp_path / "main.lp", table).fit_weights(tmp_path / "out/fitted.lp")
    assert "% Usually." in (tmp_path / "out/fitted.lp").read_text()
    row = infer(tmp_path / "out/fitted.lp").row(0, named=True)
    assert (row["a"], row["b(1)"], row["b(2)"]) == pytest.approx((3 / 4, 1 / 3, 1 / 2), abs=1e-3)


def test_an_inconsistent_row_is_set_aside_and_its_conflict_reaches_back():
    table = {"blinker": [1] + [None] * 9, "radio": [1] * 10, "turn": [None] * 8 + ["right", None]}
    with pytest.warns(UserWarning, match=r"row 9(?s:.*)blinker reads 1 at 0 s(?s:.*)turn.lp:4"):
        answers = infer(TURN, table)
    assert answers["inconsistent"].arg_true().to_list() == [8]
    assert answers["turn(left)"].to_list() == [1] * 10
    ((row, conflict),) = Inference(TURN, table).conflicts().items()
    assert (row, [source.line for source in conflict.rules]) == (8, [3, 4])
    assert [(r.row, r.column, r.value) for r in conflict.readings] == [
        (0, "blinker", 1),
        (8, "turn", "right"),
    ]


def random_clauses(pick, count):
    variables = (pick.sample(range(1, 7), pick.randint(2, 3)) for _ in range(count))
    return [[v * pick.choice((1, -1)) for v in chosen] for chosen in variables]


def as_dimacs(clauses):
    lines = (" ".join(map(str, [*clause, 0])) for clause in clauses)
    return RuleText("\n".join([f"p cnf 6 {len(clauses)}", *lines]))


def models(clauses):
    worlds = product(*((v, -v) for v in range(1, 7)))
    return [world for world in worlds if all(set(clause) & set(world) for clause in clauses)]


@pytest.mark.parametrize("seed", range(12))
def test_no_conflict_is_smaller_than_the_one_found(seed):
    pick = random.Random(seed)
    clauses, units = [], []
    while models(clauses + units):
        clauses = random_clauses(pick, 9)
        units = [[v * pick.choice((1, -1))] for v in pick.sample(range(1, 7), 3)]
    table = {f"x({abs(v)})": [v > 0] for (v,) in units}
    (conflict,) = Inference(as_dimacs(clauses), table).conflicts().values()
    found = [clauses[source.line - 2] for source in conflict.rules]
    found += [[int(r.column[2]) * (1 if r.value else -1)] for r in conflict.readings]
    assert conflict.smallest
    assert not models(found)
    assert all(models(fewer) for fewer in combinations(clauses + units, len(found) - 1))


@pytest.mark.parametrize("seed", range(12))
def test_no_change_is_smaller_than_the_one_found(seed):
    pick = random.Random(seed)
    clauses = random_clauses(pick, 7)
    readings = {v: pick.uniform(0.05, 0.95) for v in range(2, 7)}

    def believed(flipped):
        scores = {v: 1 - p if v in flipped else p for v, p in readings.items()}
        return (
            sum(
                world[0] * math.prod(scores[v] if v > 0 else 1 - scores[-v] for v in world[1:])
                for world in models(clauses)
            )
            > 1e-12
        )

    subsets = (s for size in range(6) for s in combinations(readings, size))
    fewest = next((len(s) for s in subsets if believed(s) != believed(())), None)
    table = {f"x({v})": [p] for v, p in readings.items()}
    change = Inference(as_dimacs(clauses), table).least_change("x(1)")
    assert (change and len(change.changes)) == fewest
    if change:
        assert believed([int(each.column[2]) for each in change.changes]) != believed(())


def test_the_least_change_can_need_a_span_of_rows():
    book = RuleText('{ a }. &persist(a, 0). &sensor(s, a, "0.2", "0.2").')
    change = Inference(book, {"time_s": range(9), "s": [1] * 9}).least_change("a", time_s=8)
    assert [(each.column, each.value, each.rows) for each in change.changes] == [
        ("s", 0, (4, 5, 6, 7, 8))
    ]
    assert change.probability_after == pytest.approx(0.2)


def test_inputs_can_be_the_least_change():
    book = RuleText("#external a. #external b. #external c. go :- a, b, not c.")
    change = Inference(book, {"a": [0], "b": [1], "c": [1]}).least_change("go")
    assert {each.column: each.value for each in change.changes} == {"a": 1, "c": 0}


def test_why_weighs_readings_for_and_against():
    book = RuleText('{ a; b }. c :- a. &sensor(s, a, "0.1", "0.1").')
    explanation = Inference(book, {"a": [0.4], "b": [0.9], "s": [1]}).why("c")
    assert explanation.reason.source.text == "c :- a."
    assert [(s.reading.column, s.log_odds) for s in explanation.support] == [
        ("s", pytest.approx(math.log(9))),
        ("a", pytest.approx(math.log(0.4 / 0.6))),
    ]


def test_why_argues_for_the_belief_where_the_best_story_differs():
    book = RuleText('1 { a; b; c } 1. &chance(a, "0.4"). other :- not a.')
    assert infer(book, best=True)["other"][0] == 0
    explanation = Inference(book).why("other")
    assert (explanation.probability, explanation.reason.holds) == (pytest.approx(0.6), True)


def test_a_live_explanation_ignores_later_rows():
    inference = Inference(*CROSSING)
    live = inference.marginals(live=True).filter(track_id="hasty", time_s=2)["light(red)"].item()
    assert inference.why("light(red)", "hasty", 2, live=True).probability == pytest.approx(live)
    for moment, message in [((), "2 subjects"), (("hast",), "'hasty'"), (("hasty", 60), "0 to 5")]:
        with pytest.raises(InputError, match=message):
            inference.why("ran_red", *moment)


def test_the_baseline_shares_equally_and_rejects_what_does_not_fit():
    table = {"blinker": [0.4, 0.9, 0.2, 0.1], "turn(right)": [None, None, 0.7, None]}
    answers = Inference(TURN, table).baseline()
    assert answers["turn(left)"].to_list() == [0.5, 1, 1, 1]
    assert answers["accepted"].to_list() == [True, True, False, True]


def test_the_baseline_never_lets_a_possibility_fade():
    book = RuleText('{ a; b }. &persist(a, 0). &chance(b, "0.999999") :- a. #show a/0.')
    assert Inference(book, {"time_s": range(80), "b": [0] * 80}).baseline()["a"][-1] == 0.5


def test_a_classifier_keeps_a_false_first_frame_out_of_the_consistency_set():
    table = {"turn": ["right", None, "left", "left", "right"]}
    classifier = {"turn(left)": [0.8] * 5, "turn(right)": [0.2] * 5}
    alone, gated = (Inference(TURN, table).baseline(classifier=c) for c in (None, classifier))
    assert alone["turn(left)"].to_list() == [0] * 5
    assert gated["turn(left)"].to_list() == pytest.approx([0, 0.8, 1, 1, 0.8])
    assert gated["accepted"].to_list() == [False, True, True, True, False]


@pytest.mark.parametrize(("lag_s", "live"), [(0, True), (100, False)])
def test_a_monitor_agrees_with_the_batch(lag_s, live):
    monitor, table = Monitor(CROSSING[0], lag_s=lag_s), pl.read_csv(CROSSING[1])
    steps = [monitor.step(frames) for frames in table.partition_by("time_s")]
    streamed = pl.concat([*steps, monitor.finish()])
    batch = infer(*CROSSING, live=live)
    assert_frame_equal(streamed.sort("track_id", "time_s"), batch.sort("track_id", "time_s"))


def random_frame(pick, time_s):
    """Mostly clean, and sometimes untidy or wrong."""

    def cells(clean, other):
        return [pick.choice(other if pick.random() < 0.1 else clean) for _ in range(2)]

    return {
        "track_id": ["a", pick.choice(["b", "b", "b", " b", ""])],
        "time_s": [time_s, pick.choice([time_s] * 8 + [0.0, None])],
        "near": cells([0.0, 1.0], [0.5, None]),
        "rain": cells([0.2, 1.0, None], [1.5, -1.0]),
        "light": cells(["red", "amber", None], ["GREEN", "blue", "none"]),
    }


@pytest.mark.parametrize("convert", [dict, pl.DataFrame])
def test_the_shortcut_for_clean_frames_changes_no_answer_and_no_error(convert):
    def outcome(monitor, frame):
        try:
            return monitor.step(frame).rows()
        except InputError as error:
            return str(error)

    pick, quick, general = random.Random(0), Monitor(LIGHT), Monitor(LIGHT)
    for time_s in np.arange(80.0):
        frame = random_frame(pick, time_s)
        assert outcome(quick, convert(frame)) == outcome(general, pl.LazyFrame(frame))


def follow(*lines):
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    return Monitor(TURN).follow(io.BytesIO(text.encode()))


def test_json_lines_forget_a_subject_at_its_end():
    rows = follow(
        {"track_id": 7, "blinker": True}, "", {"track_id": 7, "_end": True}, {"track_id": 7}
    )
    assert [(row["track_id"], row["time_s"], row["turn(left)"]) for row in rows] == [
        ("7", 0, 1),
        ("7", 0, pytest.approx(2 / 3)),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [("{oops", "not JSON"), ("[1]", "not a frame"), ({"blinker": 2}, "blinker is 2")],
)
def test_a_bad_line_is_named_after_the_good_ones_are_answered(line, message):
    rows = follow({}, line)
    assert next(rows)["time_s"] == 0
    with pytest.raises(InputError, match=f"^standard input, line 2: [a-z ]*{message}"):
        next(rows)


def test_letter_case_of_headers_and_labels_does_not_matter():
    book = RuleText("1 { light(red; green) } 1. { wet }.", "case.lp")
    clean = infer(book, {"light": ["red", "green"], "wet": [1, 0.5]})
    assert infer(book, {"Light": ["RED", "Green"], "WET": [1, 0.5]}).equals(clean)
