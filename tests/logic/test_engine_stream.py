import tracemalloc

import numpy as np
import pytest

from intently import InputError
from intently.logic import Evidence, RuleText, load_rules

BOOK = """
#external near.
1 { motion(stopped; moving) } 1.
&persist(motion(M), "0.4").
&rate(motion(moving), motion(stopped), 1) :- &held_for(near, "0.3").
&sensor(wheel, motion(moving), "0.1", "0.2", "0.5").
{ brake }.
:- brake, 'motion(stopped), not near.
lingers :- &within(brake, 1), &once(near), 'near.
#show motion/1. #show lingers/0.
"""
STEPS = 30
PRESENT = {"a": range(30), "b": range(4, 12), "c": range(15, 30, 2), "d": range(9, 10)}


@pytest.fixture(scope="module")
def book():
    return load_rules(RuleText(BOOK))


@pytest.fixture(scope="module")
def logs():
    rng = np.random.default_rng(0)
    time_s = np.cumsum(rng.uniform(0.05, 0.3, STEPS))
    return {
        key: Evidence.of_one(
            {
                "near": rng.random(len(steps)) < 0.7,
                "wheel": rng.choice([0, 1, np.nan], len(steps)),
                "brake": rng.choice([0, 1, 0.4, np.nan], len(steps)),
            },
            time_s[list(steps)],
        )
        for key, steps in PRESENT.items()
    }


def replay(stream, logs):
    """Each subject's answers, as (probability, holds, inconsistent) by row."""
    steps = []
    for step in range(STEPS):
        rows = {key: own.index(step) for key, own in PRESENT.items() if step in own}
        names = logs["a"].columns
        columns = {
            name: [logs[key].columns[name][at] for key, at in rows.items()] for name in names
        }
        steps.append(stream.step(list(rows), logs["a"].time_s[step], columns))
        steps.append(stream.finish([key for key in rows if PRESENT[key][-1] == step]))
    assert stream.subjects == ()
    keys = np.array([key for step in steps for key in step.keys])
    fields = ("probability", "holds", "inconsistent")
    joined = [np.concatenate([getattr(step, name) for step in steps]) for name in fields]
    return {key: [values[keys == key] for values in joined] for key in logs}


def test_a_stream_equals_the_batch_to_the_bit(book, logs):
    answers = replay(book.stream(columns=logs["a"].columns, best=True), logs)
    for key, (probability, holds, inconsistent) in answers.items():
        beliefs = book.filter(logs[key])
        assert np.array_equal(probability, beliefs.probability)
        assert np.array_equal(inconsistent, beliefs.inconsistent)
        assert np.array_equal(holds, book.best_story(logs[key], live=True).holds)


def test_a_lagged_row_is_smoothed_up_to_the_frame_that_releases_it(book, logs):
    for key, (probability, holds, _) in replay(book.stream(0.5, best=True), logs).items():
        log = logs[key]
        assert len(probability) == len(log.time_s)
        assert (holds[:, :2].sum(1) == 1).all()
        for row, now in enumerate(log.time_s):
            seen = np.searchsorted(log.time_s, now + 0.5) + 1
            columns = {name: values[:seen] for name, values in log.columns.items()}
            expected = book.smooth(Evidence.of_one(columns, log.time_s[:seen])).probability[row]
            assert probability[row] == pytest.approx(expected, abs=1e-12)


def test_a_finished_subject_comes_back_with_no_past(book):
    stream = book.stream()
    first = stream.step(["a"], 0, {"near": [1], "wheel": [1]}).probability
    stream.finish()
    assert np.array_equal(stream.step(["a"], 0, {"near": [1], "wheel": [1]}).probability, first)


def test_columns_may_be_left_out_or_join_later(book):
    stream = book.stream()
    stream.step([1], 0, {"near": [0]})
    step = stream.step([1], 1, {"near": [0], "motion=stopped": [3], "motion=moving": [1]})
    assert step["motion(stopped)"] == pytest.approx([0.75])
    assert stream.step([], 2, {"near": []}).keys == ()


@pytest.mark.parametrize("lag_s", [0, 1])
@pytest.mark.parametrize(
    ("keys", "time_s", "columns", "message"),
    [
        (["a", "a"], 2, {"near": [1, 1]}, "twice"),
        (["a"], 0.5, {"near": [1]}, "'a' has time 0.5 s, before its previous 1.0 s"),
        (["a"], 2, {"near": [1], "wheel": [2]}, "2 is not a number from 0 to 1"),
        (["a"], 2, {"near": [0.5]}, "an input is 0 or 1"),
        (["a"], 2, {"wheel": [1]}, "no column for the input 'near'"),
        (["a"], 2, {"near": [1], "brake": [1]}, "did not expect the column 'brake'"),
    ],
)
def test_a_refused_step_changes_nothing(book, lag_s, keys, time_s, columns, message):
    refusing, plain = (book.stream(lag_s, columns=["near", "wheel"]) for _ in range(2))
    for stream in (refusing, plain):
        stream.step(["a"], 1, {"near": [1], "wheel": [1]})
    with pytest.raises(InputError, match=message):
        refusing.step(keys, time_s, columns)
    after = [stream.step(["a"], 3, {"near": [1], "wheel": [0]}) for stream in (refusing, plain)]
    assert len(after[0].keys) == 1
    assert np.array_equal(after[0].probability, after[1].probability)


@pytest.mark.parametrize("lag_s", [0, 2])
def test_memory_stays_constant_while_subjects_come_and_go(book, lag_s):
    stream = book.stream(lag_s)

    def run(steps):
        for step in steps:
            stream.step(["stays", *range(step, step + 4)], step, {"near": np.ones(5)})
            stream.finish([step])

    def array_bytes_after(steps):
        run(steps)
        arrays = [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(arrays).traces)

    run(range(10))
    tracemalloc.start()
    before, after = array_bytes_after(range(10, 30)), array_bytes_after(range(30, 130))
    tracemalloc.stop()
    assert after == before
