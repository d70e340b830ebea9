"""Compiling: sizes, limits, the cache, and the messages for evidence that does not fit a book."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from intently import InputError
from intently.logic import Evidence, RuleText, load_rules
from intently.logic.cache import cached
from intently.logic.compiler import budget, build, flatten
from intently.logic.ground import ground_book

SICK = '{ sick }. &chance(sick, "0.1"). { cough }. :- sick, not cough.\n#external day.\n'


def rules(text):
    return load_rules(RuleText(text, "book.lp"))


def circuit_of(book, columns=None, atoms=()):
    options = [book.program.names[atom] for each in book.program.choices for atom in each.options]
    return book.plan(options if columns is None else columns, atoms).compiled.circuit


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INTENTLY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_independent_parts_add_their_states(cache):
    book = rules("#external x. { a(1..30) }. &rate(a(I), none, 1) :- x. &persist(a(I), 1).")
    assert circuit_of(book, ["x"]).state_count == 30 * 3 + 1


def test_long_addition_is_ordered_column_by_column_however_it_is_written(cache):
    book = rules("""
        1 { x(I, 0..9) } 1 :- I = 1..15.  1 { y(I, 0..9) } 1 :- I = 1..15.
        carry(1, 0).
        total(I, A + B + C) :- x(I, A), y(I, B), carry(I, C).
        carry(I + 1, T / 10) :- total(I, T).  digit(I, T \\ 10) :- total(I, T).
    """)
    columns = {f"digit({i},{digit})": [1] for i, digit in enumerate("271828182845904", 1)}
    assert len(circuit_of(book, columns).left) < 10_000
    # For each x, one y gives this sum in its last fifteen digits.
    assert book.log_likelihood(Evidence.of_one(columns)) == pytest.approx([np.log(1e-15)])


def test_many_inputs_in_a_rule_cost_one_guard(cache):
    book = rules("#external x(1..40). { a }. b :- a, x(I), x(I + 1), not x(I + 2).")
    assert len(circuit_of(book, [*book.inputs, "a"], ["b"]).guards) == 2


def test_a_choice_can_have_hundreds_of_options(cache):
    book = rules("1 { at(1..500) } 1.")
    columns = {f"at({i})": [0.5 if i > 1 else 0.9] for i in range(1, 501)}
    assert book.filter(Evidence.of_one(columns))["at(1)"] == pytest.approx([9 / 508])


def test_model_counts_are_exact_integers(cache):
    assert (
        rules("{ a(1..100) }. :- a(1), a(2). #external x. :- x, not a(3).").count_models()
        == 9 * 2**97
    )
    assert rules("2 { a(1..40) } 3.").count_models() == 780 + 9880
    assert rules("{ a }. :- a. :- not a.").count_models() == 0


def test_road_r_count(shared):
    requirements = shared / "data/abduction/road-r/requirements_dimacs.txt"
    assert load_rules(requirements).count_models() == 4_985_868


def test_too_many_states_are_refused_naming_the_rule(cache, monkeypatch):
    monkeypatch.setattr(flatten, "MAX_STATES", 100)
    with pytest.raises(InputError, match=r"(?s)book.lp:2: .* states\. Remember less.*b\(1..8\)"):
        rules("{ a }.\n{ b(1..8) }.\n:- a, 3 { 'b(1..8) }.")


def test_states_may_need_more_room_than_their_diagram(cache, monkeypatch):
    monkeypatch.setattr(build, "_CAPACITIES", (1 << 8, 1 << 15))
    assert circuit_of(rules("{ b(1..8) }. :- 8 { 'b(1..8) }.")).state_count == 2**8 + 1


def test_too_large_a_diagram_is_refused_naming_the_rule(cache, monkeypatch):
    monkeypatch.setattr(build, "_CAPACITIES", (1 << 12,))
    with pytest.raises(InputError, match=r"(?s)book.lp:2: .* nodes.*R < S"):
        rules("1 { q(R, 1..9) } 1 :- R = 1..9.\n:- q(R, C), q(S, D), R < S, S - R = |D - C|.")


def test_too_slow_a_compilation_is_refused(cache, monkeypatch):
    book = rules(SICK)
    monkeypatch.setenv("INTENTLY_COMPILE_SECONDS", "-1")
    with pytest.raises(InputError, match=r"book.lp:1: .* to compile"):
        book.plan([], ["sick"])


def test_grounding_counts_against_the_time_to_compile(cache, monkeypatch):
    def slowly(*arguments):
        return replace(ground_book(*arguments), spent_s=budget.MAX_SECONDS)

    monkeypatch.setattr("intently.logic.ground.ground_book", slowly)
    with pytest.raises(InputError, match="to compile"):
        rules(SICK)


def test_the_work_of_other_threads_does_not_count_against_compiling(monkeypatch):
    def spin():
        while time.thread_time() < 0.3:
            pass

    monkeypatch.setenv("INTENTLY_COMPILE_SECONDS", "0.2")
    allowance = budget.Budget()
    with ThreadPoolExecutor() as pool:
        pool.submit(spin).result()
    allowance.charge(allowance.source)
    with pytest.raises(InputError, match="to compile"):
        budget.Budget(spent_s=0.3).charge(allowance.source)


def sick_given_cough(source):
    return load_rules(source).filter(Evidence.of_one({"cough": [1]}), ["sick"])["sick"][0]


def test_a_cache_hit_needs_neither_clingo_nor_the_compiler(cache, tmp_path):
    (path := tmp_path / "book.lp").write_text(SICK)
    load_rules(path).plan(["cough"], ["sick"])
    script = (
        "import sys; from intently.logic import load_rules;"
        "load_rules(sys.argv[1]).plan(['cough'], ['sick']);"
        "print({'clingo', 'oxidd', 'intently.logic.ground'} & set(sys.modules))"
    )
    found = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert found.stdout == "set()\n", found.stderr


def test_the_cache_follows_includes_and_constants(cache, tmp_path):
    (path := tmp_path / "book.lp").write_text('#include "size.lp". 1 { a(1..n) } 1.')
    for size in (2, 3):
        (tmp_path / "size.lp").write_text(f"#const n = {size}.")
        assert load_rules(path).count_models() == size
    assert load_rules(path, {"n": "7"}).count_models() == 7


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data.replace(b"0.1", b"0.7")]
)
def test_a_damaged_cache_is_made_again(cache, damage):
    assert sick_given_cough(RuleText(SICK)) == pytest.approx(0.1)
    intact = {file: file.read_bytes() for file in cache.iterdir()}
    for file, data in intact.items():
        file.write_bytes(damage(data))
    assert any(file.read_bytes() != data for file, data in intact.items())
    assert sick_given_cough(RuleText(SICK)) == pytest.approx(0.1)
    assert {file: file.read_bytes() for file in cache.iterdir()} == intact


def test_an_unwritable_cache_is_harmless(cache):
    cache.write_text("a file where the folder should be")
    assert sick_given_cough(RuleText(SICK)) == pytest.approx(0.1)


def test_a_full_cache_drops_its_oldest_entries_only(cache, monkeypatch):
    monkeypatch.setattr("intently.logic.cache.MAX_FILES", 4)
    cache.mkdir()
    old = [cache / "notes.json", *(cache / f"{index:064x}.json" for index in range(4))]
    for age, file in enumerate(old):
        file.touch()
        os.utime(file, (age, age))
    rules(SICK)
    assert [file.exists() for file in old] == [True, False, False, True, True]


def test_the_cache_is_bounded_in_bytes(cache, monkeypatch):
    monkeypatch.setattr("intently.logic.cache.MAX_BYTES", 3000)
    for key in range(10):
        cached(key, lambda: "x" * 900)
    assert 0 < sum(file.stat().st_size for file in cache.iterdir()) <= 3000


@pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs POSIX owners")
def test_the_cache_is_private_and_trusts_no_other_user(cache, monkeypatch):
    assert [cached("key", lambda value=value: value) for value in (1, 2)] == [1, 1]
    assert cache.stat().st_mode & 0o077 == 0
    monkeypatch.setattr(os, "geteuid", lambda: cache.stat().st_uid + 1)
    assert cached("key", lambda: 3) == 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"couhg": [1]}, "'couhg' names no atom or sensor .* Did you mean 'cough'"),
        ({"light=gren": [1]}, "Did you mean 'light=green'"),
        ({"cough": [0, 1.5]}, "'cough', row 1: 1.5 is not a number from 0 to 1"),
        ({"lens": [0, -np.inf]}, "'lens', row 1: -inf is not a number from 0 to 1"),
        ({"light=red": [7, -1]}, "row 1: -1 is not a finite number from 0 up"),
        ({"light=red": [np.inf], "lens": [1]}, "row 0: inf is not a finite number"),
        ({"cough": ["yes"]}, "'cough' is not numeric"),
        ({"cough": [1, 0], "sick": [1]}, "one value for each of the 2 rows"),
        ({"day": [1, np.nan]}, "'day', row 1: an input is 0 or 1, not nan"),
    ],
)
def test_evidence_that_does_not_fit_is_refused(columns, message):
    book = rules(SICK + "1 { light(red; green) } 1. &sensor(lens, light(red), 0, 0). :- day, sick.")
    rows = len(next(iter(columns.values())))
    with pytest.raises(InputError, match=message):
        book.filter(Evidence.of_one({"day": np.ones(rows)} | columns))


@pytest.mark.parametrize(
    ("time_s", "starts", "message"),
    [
        ([0, 2, 1], [0, 3], "row 2 has time 1.0 s, before the previous row's 2.0 s"),
        ([0, np.nan], [0, 2], "row 1 has time nan"),
        ([0, 1], [0, 3], "starts must rise from 0 to the number of rows"),
    ],
)
def test_times_and_subjects_are_checked(time_s, starts, message):
    with pytest.raises(InputError, match=message):
        Evidence({}, time_s, starts)


def test_an_unknown_query_gets_a_suggestion():
    with pytest.raises(InputError, match=r"'sic' is not an atom.* Did you mean 'sick'"):
        rules(SICK).filter(Evidence.of_one({}), ["sic"])
