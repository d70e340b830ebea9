"""The engine against answers worked out without it: dense recursions, enumeration, closed forms."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.special import logsumexp

from intently.logic import Evidence, RuleText, load_rules
from intently.logic.runtime import run, sweep

NAN = np.nan
COLORS = ["light(red)", "light(green)", "light(amber)"]
LIGHT = """
#external busy.
1 { light(red; green; amber) } 1.
&chance(light(red), "0.6").
&rate(light(red), light(green), "0.3").
&rate(light(red), light(green), "1.1") :- busy.
&rate(light(green), light(amber), "0.2").
&rate(light(amber), light(red), "2.5") :- not busy.
&sensor(camera, light(red), "0.1", "0.2", "0.5").
#show light/1.
"""


def rules(text):
    return load_rules(RuleText(text))


def light_evidence(rng, lengths):
    rows = sum(lengths)
    columns = {f"light={color}": rng.uniform(0, 3, rows) for color in ("red", "green", "amber")}
    columns["camera"] = rng.choice([0, 1, 0.7, NAN], rows)
    columns["busy"] = rng.random(rows) < 0.5
    steps = rng.choice([0, 0.1, 0.1, 0.37, 40], rows) * rng.choice([1, 1.003], rows)
    return Evidence(columns, np.cumsum(steps), np.cumsum([0, *lengths]))


def rows_of(evidence, first, last):
    columns = {name: values[first:last] for name, values in evidence.columns.items()}
    return Evidence.of_one(columns, evidence.time_s[first:last])


def light_stories(evidence):
    """Every story of one subject of LIGHT, with its weight, by the definition."""
    time_s, columns, last_read = evidence.time_s, evidence.columns, -np.inf
    stories = np.array(list(product(range(3), repeat=len(time_s))))
    weights = np.array([0.6, 0.2, 0.2])[stories[:, 0]]
    for row, now in enumerate(time_s):
        emission = np.array([columns[f"light={c}"][row] for c in ("red", "green", "amber")])
        if not np.isnan(seen := columns["camera"][row]):
            red, other = seen * 0.8 + (1 - seen) * 0.2, seen * 0.1 + (1 - seen) * 0.9
            emission *= np.array([red, other, other]) ** min(1, (now - last_read) / 0.5)
            last_read = now
        weights = weights * emission[stories[:, row]]
        if row:
            busy = columns["busy"][row]
            q = np.array([[0, 0.3 + 1.1 * busy, 0], [0, 0, 0.2], [2.5 * (not busy), 0, 0]])
            moves = expm((q - np.diag(q.sum(1))) * (now - time_s[row - 1]))
            weights *= moves[stories[:, row - 1], stories[:, row]].clip(0)
    return stories, weights


def marginals(stories, weights):
    return np.tensordot(weights, np.eye(3)[stories], 1) / weights.sum()


@pytest.fixture(scope="module")
def light():
    return rules(LIGHT)


@pytest.mark.parametrize("seed", range(3))
def test_every_query_matches_enumeration(light, seed):
    evidence = light_evidence(np.random.default_rng(seed), [3, 6, 1, 0, 5, 2])
    live, hindsight = light.filter(evidence, COLORS), light.smooth(evidence, COLORS)
    best, top = light.best_story(evidence, COLORS), light.top_stories(evidence, 5, COLORS)
    for subject, (first, last) in enumerate(
        zip(evidence.starts, evidence.starts[1:], strict=False)
    ):
        if first == last:
            assert hindsight.log_likelihood[subject] == 0
            continue
        stories, weights = light_stories(rows_of(evidence, first, last))
        assert hindsight.probability[first:last] == pytest.approx(
            marginals(stories, weights), abs=1e-9
        )
        assert hindsight.log_likelihood[subject] == pytest.approx(np.log(weights.sum()))
        assert list(best.holds[first:last].argmax(1)) == list(stories[weights.argmax()])
        for story, index in zip(top, np.argsort(-weights), strict=False):
            assert np.exp(story.log_weight[subject]) == pytest.approx(
                weights[index], rel=1e-9, abs=1e-14
            )
            if weights[index] > 1e-14:
                assert list(story.holds[first:last].argmax(1)) == list(stories[index])
        for row in range(first, last):
            expected = marginals(*light_stories(rows_of(evidence, first, row + 1)))[-1]
            assert live.probability[row] == pytest.approx(expected, abs=1e-9)


def test_live_story_takes_the_most_probable_step(light):
    evidence = light_evidence(np.random.default_rng(4), [7])
    story = light.best_story(evidence, COLORS, live=True)
    for row in range(1, 7):
        stories, weights = light_stories(rows_of(evidence, 0, row + 1))
        steps = np.bincount(3 * stories[:, -2] + stories[:, -1], weights)
        assert story.holds[row].argmax() == steps.argmax() % 3


def test_samples_follow_the_posterior_over_whole_stories(light):
    one, copies = light_evidence(np.random.default_rng(5), [3]), 20_000
    columns = {name: np.tile(values, copies) for name, values in one.columns.items()}
    evidence = Evidence(columns, np.tile(one.time_s, copies), 3 * np.arange(copies + 1))
    drawn = light.sample(evidence, np.random.default_rng(0), COLORS).holds
    assert (drawn.sum(1) == 1).all()
    counts = np.bincount(drawn.argmax(1).reshape(-1, 3) @ [9, 3, 1], minlength=27)
    _, weights = light_stories(one)
    assert counts / copies == pytest.approx(weights / weights.sum(), abs=0.012)
    assert not np.array_equal(drawn, light.sample(evidence, np.random.default_rng(1), COLORS).holds)


def test_gradient_matches_differences_even_at_zero_and_one():
    book = rules(LIGHT + "{ wet }. slip :- wet, not light(red). :- slip, 'slip.")
    rng = np.random.default_rng(6)
    base = light_evidence(rng, [4, 3])
    more = {"wet": rng.choice([0, 0.3, NAN], 7), "slip": np.array([1, 0.2, 0, 0.5, 0.9, 0, NAN])}
    more["wet"][0] = 1
    evidence = replace(base, columns=base.columns | more)
    gradient = book.gradient(evidence)
    assert not gradient.inconsistent.any()
    assert "busy" not in gradient.columns
    for name, row in product(gradient.columns, range(7)):
        values = evidence.columns[name].copy()
        step = -1e-7 if values[row] == 1 else 1e-7
        values[row] += step
        moved = book.log_likelihood(replace(evidence, columns=evidence.columns | {name: values}))
        expected = (moved - gradient.log_likelihood).sum() / step
        assert gradient.columns[name][row] == pytest.approx(expected, rel=1e-4, abs=1e-5), (
            name,
            row,
        )


def test_answers_do_not_depend_on_other_subjects_threads_or_checkpoints(light, monkeypatch):
    evidence = light_evidence(np.random.default_rng(7), [40, 3, 170, 9, 1, 64, 65, 12, 90, 31])
    queries = (
        lambda rows: light.filter(rows).probability,
        lambda rows: light.smooth(rows).probability,
        lambda rows: light.best_story(rows).holds,
    )
    alone = [
        rows_of(evidence, *ends) for ends in zip(evidence.starts, evidence.starts[1:], strict=False)
    ]
    expected = [np.vstack([query(rows) for rows in alone]) for query in queries]
    sample = light.sample(evidence, np.random.default_rng(0)).holds
    monkeypatch.setattr(run, "_CHUNK_ROWS", 100)
    monkeypatch.setattr(sweep, "HISTORY_BYTES", 1)
    for query, answer in zip(queries, expected, strict=True):
        assert np.array_equal(query(evidence), answer)
    assert np.array_equal(light.sample(evidence, np.random.default_rng(0)).holds, sample)


def test_live_answers_survive_any_cut(light):
    evidence = light_evidence(np.random.default_rng(8), [30])
    beliefs, story = light.filter(evidence), light.best_story(evidence, live=True)
    for cut in range(1, 30):
        rows = rows_of(evidence, 0, cut)
        assert np.array_equal(light.filter(rows).probability, beliefs.probability[:cut])
        assert np.array_equal(light.best_story(rows, live=True).holds, story.holds[:cut])


def test_a_hypothesis_recovers_from_far_below_the_smallest_float():
    book = rules("{ a }. &persist(a, 0).")
    readings = np.repeat([0.999, 0.001], [20_000, 20_001])
    evidence = Evidence.of_one({"a": readings})
    live, hindsight = book.filter(evidence), book.smooth(evidence)
    assert live["a"][[19_999, 39_999, 40_000]] == pytest.approx([1, 0.5, 0.001])
    assert hindsight["a"] == pytest.approx(np.full(40_001, 0.001))
    expected = logsumexp([np.log(readings).sum(), np.log1p(-readings).sum()]) + np.log(0.5)
    assert hindsight.log_likelihood[0] == pytest.approx(expected)
    assert not book.best_story(evidence).holds.any()


def test_one_frame_can_weigh_less_than_the_smallest_float():
    book = rules("{ a }. b(1..400) :- a.")
    columns = {f"b({i})": [0.001 if i <= 200 else 0.999] for i in range(1, 401)} | {"a": [0.8]}
    assert book.smooth(Evidence.of_one(columns), ["a"])["a"] == pytest.approx([0.8])


def test_beliefs_converge_as_sampling_gets_faster():
    book = rules(
        '{ left }. &persist(left, 0). { blink }. &rate(none, blink, "0.2") :- left.'
        '&chance(blink, 0). &rate(blink, none, "0.05"). &sensor(lamp, blink, "0.1", "0.2", 2).'
    )

    def beliefs(rate_hz):
        time_s = np.arange(12 * rate_hz + 1) / rate_hz
        columns = {"lamp": np.clip(time_s / 4 - 1.5, 0, 1)}
        return book.smooth(Evidence.of_one(columns, time_s)).probability[::rate_hz]

    for rate_hz in (5, 10, 25):
        assert beliefs(rate_hz) == pytest.approx(beliefs(100), abs=0.11 / rate_hz)


def test_a_choice_is_normalized_where_it_is_drawn():
    book = rules("{ sick }. { s(1..10) } :- sick.")
    assert book.filter(Evidence.of_one({}), ["sick", "s(3)"]).probability[0] == pytest.approx(
        [0.5, 0.25]
    )


def test_a_frame_is_normalized_for_each_previous_state_and_input():
    book = rules("#external x. { a; b }. :- 'a, not a. :- x, a, b. &weight(3) :- b.")
    beliefs = book.filter(Evidence.of_one({"x": [1, 0]}), ["a", "b"])
    assert beliefs.probability == pytest.approx(np.array([[0.2, 0.6], [0.6, 0.75]]))
    assert beliefs.log_likelihood == pytest.approx([0])


def test_a_choice_of_several_is_coins_within_bounds():
    book = rules('{ on }. 1 { a; b; c } 2 :- on. &chance(a, "0.8").')
    subsets = np.array([s for s in product([0, 1], repeat=3) if 1 <= sum(s) <= 2])
    weights = np.where(subsets[:, 0], 0.8, 0.2)
    expected = [0.5, *(weights @ subsets / weights.sum() / 2)]
    assert book.filter(Evidence.of_one({}), ["on", "a", "b", "c"]).probability[0] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("declaration", ["#external x(1..4).", "{ x(1..4) }."])
def test_conditional_chances_and_offers(declaration):
    book = rules(
        declaration
        + '1 { a; b; c : x(1) } 1. &chance(a, "0.1") :- x(2). &chance(a, "0.7") :- x(3).'
        '&chance(b, "0.5") :- not x(4).'
    )
    cases = {
        (1, 0, 0, 1): [1 / 3, 1 / 3, 1 / 3],
        (0, 1, 0, 1): [0.1, 0.9, 0],
        (1, 1, 1, 1): [0.7, 0.15, 0.15],
        (1, 0, 1, 0): [7 / 12, 5 / 12, 0],
        (0, 1, 0, 0): [1 / 6, 5 / 6, 0],
    }
    columns = {f"x({i + 1})": np.array(list(cases))[:, i] for i in range(4)}
    beliefs = book.smooth(Evidence.of_one(columns), ["a", "b", "c"])
    assert beliefs.probability == pytest.approx(np.array(list(cases.values())))


def test_rates_can_depend_on_another_choice_and_a_false_body_forgets():
    book = rules(
        '#external on. { fast }. &chance(fast, "0.25"). { a } :- on. &chance(a, "0.9").'
        '&rate(a, none, 2) :- fast, on. &rate(a, none, "0.5").'
    )
    beliefs = book.filter(Evidence.of_one({"on": [1, 1, 0, 1]}), ["a"])
    stays = 0.25 * np.exp(-2.5) + 0.75 * np.exp(-0.5)
    assert beliefs["a"] == pytest.approx([0.9, 0.9 * stays, 0, 0.9])


@pytest.mark.parametrize(
    "edges", ["{ e(1,2); e(2,3); e(3,2); e(3,4) }.", "#external e(1,2; 2,3; 3,2; 3,4)."]
)
def test_positive_loops_do_not_support_themselves(edges):
    book = rules(edges + "r(Y) :- r(X), e(X,Y). r(1).")
    bits = np.array(list(product([0, 1], repeat=4)))
    columns = dict(zip(["e(1,2)", "e(2,3)", "e(3,2)", "e(3,4)"], bits.T, strict=True))
    reached = book.filter(Evidence.of_one(columns), ["r(2)", "r(3)", "r(4)"]).probability
    assert reached == pytest.approx(np.cumprod(bits[:, [0, 1, 3]], axis=1))


@pytest.mark.parametrize("declaration", ["#external a.", "{ a }."])
def test_time_operators_match_their_definitions(declaration):
    book = rules(
        declaration
        + 'w :- &within(a, "1.5"). h :- &held_for(a, 1). o :- &once(a). n :- not &within(a, 0).'
        "flip :- a, not 'flip. flip :- not a, 'flip."
    )
    rng = np.random.default_rng(9)
    a, time_s = rng.random(80) < 0.6, np.cumsum(rng.choice([0.5, 0.5, 1, 2.5], 80))
    story = book.best_story(Evidence.of_one({"a": a}, time_s), ["w", "h", "o", "n", "flip"])
    for row, now in enumerate(time_s):
        past = range(row + 1)
        within = any(a[at] and now - time_s[at] <= 1.5 for at in past)
        held = any(a[at : row + 1].all() and now - time_s[at] >= 1 for at in past)
        count = a[: row + 1].sum()
        assert list(story.holds[row]) == [within, held, count > 0, not a[row], count % 2]


def test_an_inconsistent_row_is_set_aside_whole():
    book = rules("{ a; b }. :- 'a, not a.")
    given = Evidence.of_one({"a": [1, 0, NAN], "b": [0.9, 0.9, 0.9]})
    without = Evidence.of_one({"a": [1, NAN, NAN], "b": [0.9, NAN, 0.9]})
    for query in (book.filter, book.smooth):
        assert list(query(given).inconsistent) == [False, True, False]
        assert np.array_equal(query(given).probability, query(without).probability)
        assert query(given).log_likelihood == query(without).log_likelihood


def test_a_dead_end_loses_its_probability_and_a_dead_story_restarts():
    book = rules("{ a }. :- 'a.")
    beliefs = book.smooth(Evidence.of_one({"a": [NAN, NAN]}))
    assert [*beliefs["a"], *np.exp(beliefs.log_likelihood)] == pytest.approx([0, 0.5, 0.5])
    evidence = Evidence.of_one({"a": [1, 1, 0.8]})
    beliefs = book.smooth(evidence)
    assert list(beliefs.inconsistent) == [False, True, False]
    assert [*beliefs["a"], *np.exp(beliefs.log_likelihood)] == pytest.approx([1, 0, 0.8, 0.125])
    assert [list(story["a"]) for story in book.top_stories(evidence, 5)] == [[1, 0, 1], [1, 0, 0]]


def test_a_row_whose_inputs_break_a_constraint_is_skipped():
    book = rules("#external x. { a }. &persist(a, 0). :- x.")
    evidence = Evidence.of_one({"x": [0, 1, 0], "a": [0.9, 0.9, 0.9]})
    beliefs = book.smooth(evidence, ["a"])
    assert list(beliefs.inconsistent) == [False, True, False]
    assert beliefs["a"] == pytest.approx([81 / 82, NAN, 81 / 82], nan_ok=True)


def test_evidence_on_a_certain_atom_scales_the_likelihood():
    book = rules("#external x. y(1) :- x.")
    beliefs = book.filter(Evidence.of_one({"x": [1, 0, 1], "y(1)": [0.9, 0.9, 0]}), ["y(1)"])
    assert list(beliefs.inconsistent) == [False, False, True]
    assert np.exp(beliefs.log_likelihood) == pytest.approx([0.09])
    assert np.exp(
        book.log_likelihood(Evidence.of_one({"x": [1, 0], "y=1": [3, 5]}))
    ) == pytest.approx([3])


def test_fitted_weights_reproduce_the_frequencies_seen():
    book = rules("{ a }.\n&weight(2) :- a, 'a.\n&weight(1) :- a, not 'a.")
    rng, a = np.random.default_rng(10), [False]
    for _ in range(2000):
        a.append(rng.random() < (0.9 if a[-1] else 0.2))
    before, after = np.array(a[:-1]), np.array(a[1:])
    fitted = book.fit_weights(Evidence.of_one({"a": after}), prior_sigma=1e4)
    odds = [after[rows].mean() / (1 - after[rows].mean()) for rows in (before, ~before)]
    assert [weight.factor for weight in fitted.program.weights] == pytest.approx(odds, rel=1e-4)


def test_other_error_rates_need_no_new_circuit(light):
    evidence = Evidence.of_one({"busy": [0], "camera": [1]})
    sharper = light.with_sensors([replace(light.program.sensors[0], false_positive=0.01)])
    assert light.filter(evidence)["light(red)"] == pytest.approx([0.48 / 0.52])
    assert sharper.filter(evidence)["light(red)"] == pytest.approx([0.48 / 0.484])


def test_no_rows_give_no_answers(light):
    evidence = Evidence({"busy": np.empty(0)}, np.empty(0), np.zeros(1))
    assert light.smooth(evidence).probability.shape == (0, 3)
    assert light.best_story(evidence).holds.shape == (0, 3)
