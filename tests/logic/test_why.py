import pytest

from intently.errors import InputError
from intently.logic.ground import ground_program
from intently.logic.parse import RuleText
from intently.logic.why import Explainer

BOOK = """\
#external near.
1 { light(red; green) } 1.  { stopped }.  { excused }.
% Drivers wait at a red light.
waiting :- near, stopped, light(red), not excused.
waiting :- 'waiting, stopped.
:- 'light(green), light(red).
&say(light(C), "the light is {}", C).
"""


def explainer(text):
    return Explainer(ground_program(RuleText(text, "book.lp")))


def test_a_proof_cites_its_rule_and_rests_on_choices_and_inputs():
    reason = explainer(BOOK).why("waiting", {"near", "stopped", "light(red)", "waiting"})
    assert {(step.atom, step.holds, step.kind) for step in reason.grounds()} == {
        ("near", True, "input"),
        ("stopped", True, "choice"),
        ("light(red)", True, "choice"),
        ("excused", False, "unchosen"),
    }
    for words in ("book.lp:4: waiting :- near", "Drivers wait at a red light.", "the light is red"):
        assert words in str(reason)


def test_a_proof_can_rest_on_the_previous_frame():
    reason = explainer(BOOK).why("waiting", {"stopped", "light(green)", "waiting"}, {"waiting"})
    assert reason.source.line == 5
    assert "in the previous frame, waiting" in str(reason)


def test_why_not_gives_every_failing_literal_of_every_rule():
    reason = explainer(BOOK).why("waiting", {"stopped", "light(green)", "excused"})
    assert {way.source.line: {step.atom for step in way.because} for way in reason.because} == {
        4: {"near", "light(red)", "excused"},
        5: {"'waiting"},
    }


def test_why_not_names_the_rival_and_the_constraint():
    why = explainer(BOOK).why
    after_green = why("light(red)", {"light(green)"}, {"light(green)"})
    assert [(way.kind, way.source.line) for way in after_green.because] == [
        ("rival", 2),
        ("constraint", 6),
    ]
    assert [way.kind for way in why("light(red)", {"light(green)"}).because] == ["rival"]


def test_a_constraint_is_found_through_derived_atoms():
    reason = explainer("{ a; b }. c :- a. d :- c, b.\n:- d.").why("a", {"b"})
    assert [(way.kind, way.source.line) for way in reason.because] == [("constraint", 2)]


def test_a_recursive_proof_does_not_go_in_a_circle():
    reason = explainer("a :- b. b :- a. b :- c. { c }.").why("a", {"a", "b", "c"})
    assert [step.atom for step in reason.steps()] == ["a", "b", "c"]


def test_an_aggregate_is_explained_by_its_members():
    why = explainer("{ v(1..3) }. crowd :- #count { X : v(X) } >= 2.").why
    assert [step.atom for step in why("crowd", {"v(1)", "v(3)", "crowd"}).grounds()] == [
        "v(1)",
        "v(3)",
    ]
    assert [step.atom for step in why("crowd", {"v(1)"}).grounds()] == ["v(2)", "v(3)"]


def test_a_time_operator_is_put_in_words():
    book = '{ a }. late :- &held_for(a, 2). &say(a, "it stands").'
    reason = explainer(book).why("late", {"a", "late", "&held_for(a,2)"}, {"a"})
    assert reason.because[0].claim == "it stands throughout the last 2 s"


def test_a_rule_that_can_never_apply_is_still_cited():
    reason = explainer("{ a }. b :- a, undefined.").why("b", {"a"})
    assert [source.text for source in reason.sources()] == ["b :- a, undefined."]


def test_a_long_chain_is_cut_short():
    now = {f"p({step})" for step in range(2001)}
    reason = explainer("{ p(0) }. p(X + 1) :- p(X), X < 2000.").why("p(2000)", now)
    assert reason.steps()[-1].kind == "omitted"


def test_an_unknown_atom_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'waiting'"):
        explainer(BOOK).why("wating", set())
