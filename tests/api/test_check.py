from pathlib import Path

import pytest

from intently import RuleText, check_rules

EXAMPLES = Path(__file__).parents[2] / "examples"
LASTING = "1 { turn(left; right) } 1. &persist(turn(M), 0).\n"


def problems(text):
    return [(each.kind, each.message) for each in check_rules(RuleText(text, "b.lp")).problems]


@pytest.mark.parametrize("name", ["lawn.lp", "crossing.lp", "labels.cnf"])
def test_the_examples_are_clean(name):
    report = check_rules(EXAMPLES / name)
    assert report.problems == ()
    assert report.terms > 0
    assert "No problems found" in str(report)


def test_an_unsatisfiable_book_cites_only_the_statements_at_fault():
    ((kind, message),) = problems("{ a; b }.\n:- a.\n:- b.\nc :- not a.\n:- c.")
    assert kind == "unsatisfiable"
    assert [line.split(":")[1] for line in message.splitlines()[1:]] == ["2", "4", "5"]


@pytest.mark.parametrize(
    ("text", "never"),
    [
        ("1 { a; b } 1. both :- a, b.", "both"),
        ("{ a }. :- a, not 'a.", "a"),
        ('{ a }. &chance(a, 0). &rate(a, none, "0.1").', "a"),
        ("1 { a; b } 1. &persist(a, 0). switched :- 'a, b.", "switched"),
        ("{ a }. odd :- &held_for(a, 2), not a.", "odd"),
    ],
)
def test_an_atom_that_can_never_hold(text, never):
    ((kind, message),) = problems(text)
    assert (kind, message.splitlines()[0]) == ("never_holds", f"{never} can never hold.")


def test_an_atom_that_takes_many_frames_can_hold():
    assert (
        problems("n(0). n(X + 1) :- 'n(X), X < 30. { a }. late :- &held_for(a, 99), n(30).") == []
    )


def test_a_dead_end_is_named_with_its_rules():
    text = "1 { p(1..3) } 1.\n:- 'p(X), p(Y), Y != X + 1.\n{ idle }. tired :- 'idle."
    ((kind, message),) = problems(text)
    assert kind == "dead_end"
    assert "one with p(3)" in message
    assert "b.lp:2" in message


def test_a_dead_end_that_no_story_reaches_is_not_reported():
    assert problems("1 { a; b } 1. :- 'a, 'b.") == []


def test_independent_parts_are_searched_apart():
    assert problems("{ on(1..40) }. :- 'on(X), not on(X).") == []


@pytest.mark.parametrize(
    "reading",
    [
        "{ blinker } :- turn(left).",
        "{ blinker }. :- blinker, not turn(left).",
        '{ blinker }. &chance(blinker, "0.9") :- turn(left).',
    ],
)
def test_a_reading_tied_to_a_lasting_choice_should_persist(reading):
    ((kind, message),) = problems(LASTING + reading)
    assert (kind, message.partition(":")[0]) == ("should_persist", "blinker")
    assert problems(f'{LASTING}{reading} &persist(blinker, "0.2").') == []


def test_a_sensor_of_a_lasting_choice_needs_a_correlation_time():
    sensor = '&sensor(camera, turn(left), "0.1", "0.1"{}).'
    assert [kind for kind, _ in problems(LASTING + sensor.format(""))] == ["should_persist"]
    assert problems(LASTING + sensor.format(", 1")) == []


@pytest.mark.parametrize(
    ("text", "suggestion"),
    [
        ("{ stopped }. go :- not stoped.", "'stopped'"),
        ("color(red; green). { light(C) : color(C) }. go :- not light(gren).", "'green'"),
        ("{ a }. waiting :- a. wiating :- not a. #show waiting/0.", "'waiting'"),
        ("{ light(red) }. #show light/2.", "'light/1'"),
    ],
)
def test_a_likely_misspelling_gets_one_suggestion(text, suggestion):
    ((kind, message),) = problems(text)
    assert kind == "misspelling"
    assert f"Did you mean {suggestion}" in message


def test_chances_that_do_not_add_up():
    book = '1 {{ a; b }} 1. &chance(a, "0.7"). &chance(b, "{}").'
    found = [[kind for kind, _ in problems(book.format(chance))] for chance in (0.2, 0.3, 0.4)]
    assert found == [["chances"], [], ["chances"]]


def test_numbered_names_are_not_misspellings():
    assert problems("{ lane1; lane2; side_a; side_b }. &sensor(sides, side_a, 0, 0).") == []
