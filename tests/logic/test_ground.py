import json
from dataclasses import fields
from itertools import compress
from pathlib import Path

import clingo
import pytest

from intently.errors import InputError
from intently.logic import Evidence, RuleBook
from intently.logic.ground import ground_book, ground_program
from intently.logic.parse import RuleText, read_book, split_term
from intently.logic.program import NOTHING, Program
from intently.logic.program_json import dump_program, load_program

EVERYTHING = """
#external near.
color(red; green).
{ sick }.  1 { light(C) : color(C) } 1.
% People who are ill
% often cough.
{ cough } :- sick.
&chance(cough, "0.8").
&weight("2.5") :- sick, cough.
&rate(light(red), light(green), "0.03") :- near.
&sensor(camera, light(red), "0.02", "0.1", "0.5").
late :- &held_for(sick, 2), not &within(light(green), "1.5"), 2 { sick; cough; 'near }.
&say(light(C), "the light is {}", C).
"""


def ground(text, **constants):
    return ground_program(RuleText(text, "book.lp"), constants)


def shown(program):
    return [program.names[atom] for atom in program.shown]


def test_statements_keep_their_line_text_and_comment():
    program = ground(EVERYTHING)
    source = program.choices[-1].source
    assert (source.file, source.line, source.text) == ("book.lp", 7, "{ cough } :- sick.")
    assert source.comment == "People who are ill often cough."
    assert program.choices[1].source.text == "1 { light(C) : color(C) } 1."
    assert program.chances[0].source.comment == ""
    assert "the light is green" in program.phrases.values()


def test_text_after_wide_characters_is_quoted_exactly():
    program = ground('name("Müller 北"). b :- name(_). % é\n')
    assert program.rules[-1].source.text == "b :- name(_)."


def test_a_program_survives_json():
    program = ground(EVERYTHING)
    loaded = load_program(json.loads(json.dumps(dump_program(program))))
    for field in fields(Program):
        assert getattr(loaded, field.name) == getattr(program, field.name) != ()


def test_each_ground_instance_is_its_own_draw_and_weight():
    program = ground("n(1..3). { a } :- n(X). { b }. { b }. &weight(2) :- n(X), a.")
    assert (len(program.choices), len(program.weights)) == (5, 3)


def test_persist_shares_its_rate_and_returns_from_none():
    program = ground('{ a; b } 1. &persist(a, "0.4").')
    assert {(rate.start, rate.end, rate.per_second) for rate in program.rates} == {
        (1, 2, 0.2),
        (1, NOTHING, 0.2),
        (NOTHING, 1, 0.2),
    }


@pytest.mark.parametrize(
    ("text", "bounds"),
    [("{ a; b; c } = 2.", (2, 2)), ("0 < { a; b; c } < 3.", (1, 2)), ("{ a; b; c } > 1.", (2, 3))],
)
def test_bounds_take_every_comparison(text, bounds):
    (choice,) = ground(text).choices
    assert (choice.lower, choice.upper) == bounds


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n(1). { a }. b :- a. c :- &once(a).", ["a", "b", "c"]),
        ("{ a; p(1..2); p(1,1) }. #show p/1.", ["p(1)", "p(2)"]),
        ("{ a }. #show.", []),
        ("{ p(1); -p(1) }. #show -p/1.", ["-p(1)"]),
        ("{ a; b }. #show a. #show both : a, b.", ["a", "both"]),
        ("{ a }. b :- a, undefined. #show b/0.", ["b"]),
        ("#const near = 5. { d(4..5) }. near :- d(D), D < near. #show near/0.", ["near"]),
    ],
)
def test_shown_atoms(text, expected):
    assert shown(ground(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "n(1..4). 1 { q(R,C) : n(C) } 1 :- n(R). :- q(R,C), q(S,D), R < S, |C - D| = (0; S - R).",
        "{ a; b }. c :- not not a. :- not c, b.",
        r'{ p("a b"; "x\"y"; -1; (1,2); (); f(g)) } 1. q(X) :- p(X).',
        "{ a(1..3) }. s(S) :- S = #sum { X : a(X) }. m(M) :- M = #max { X : a(X) }. :- s(3).",
        "{ a(1..3) }. b :- a(_). c :- not a(_). d(N) :- N = { a(X) : X * X > 1 }.",
        "k(1..2). K { a(K,1..3) } K :- k(K).",
        "{ a; a } 1. 1 { b } 1. { c } 0. 0 { } 0.",
        "{ a(X) : X = 1..2 } = 1 :- b(Y). b(1..2).",
        "{ d(0..3) }. e(Y) :- d(X), 2 * Y = X. f(X) :- d(20 * X).",
        "{ bird; penguin }. -flies :- penguin. flies :- bird, not -flies.",
        "{ b(1..2); f(1..2); -g(1; 2) } 2. -f(X) :- b(X). h :- -g(X), not -f(X).",
        "w(a; b). { p(1..2) }. s(G, S) :- w(G), S = #sum { 1000000000, G, I : p(I) }.",
        "{ p(1..4) }. b :- #sum { X * X : p(X), p(X * X) } > 4. c(X) :- p(X * 20 - 19).",
        "p(1,2; 3). { q(X) : p(X) }. { a'; _b } :- 1 < 2 < 3.",
    ],
)
def test_the_frames_are_the_answer_sets(text):
    control = clingo.Control(["0"])
    control.add(text)
    control.ground()
    with control.solve(yield_=True) as models:
        expected = {frozenset(map(str, model.symbols(atoms=True))) for model in models}
    book = RuleBook(ground(text))
    stories = book.top_stories(Evidence.of_one({}), 50, book.atoms)
    assert {frozenset(compress(book.atoms, story.holds[0])) for story in stories} == expected


def test_constants_override_the_book():
    text = '#const n = 1. #const p = "0.5". { a(1..n) }. &chance(a(1), p).'
    program = ground(text, n="2", p="0.25")
    assert (shown(program), program.chances[0].probability) == (["a(1)", "a(2)"], 0.25)
    with pytest.raises(InputError, match="no constant 'm'"):
        ground(text, m="2")
    with pytest.raises(InputError, match="one term"):
        ground(text, n="2. b. #const k = 1")


def test_includes_are_read_once_and_beside_their_file(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.lp").write_text('#include "parts/a.lp".\n% #include "gone.lp".\nb :- a.')
    (tmp_path / "parts/a.lp").write_text('\ufeff#include "../main.lp".\r\n{ a }.', "utf-8")
    program = ground_program(tmp_path / "main.lp")
    assert [Path(file.name).name for file in read_book(tmp_path / "main.lp")] == [
        "a.lp",
        "main.lp",
    ]
    assert [choice.source.line for choice in program.choices] == [2]
    assert program.rules[0].source.line == 3


def test_dimacs_keeps_lines_and_names():
    program = ground("c 2 wet\np cnf 3 2\nc rain wets\n-1 2 0\n3\n1 0\n")
    assert shown(program) == ["x(1)", "wet", "x(3)"]
    assert [(rule.body, rule.source.line) for rule in program.rules] == [
        ((1, -2), 4),
        ((-1, -3), 6),
    ]
    assert program.rules[0].source.comment == "rain wets"


def test_dimacs_names_can_be_capitalized_and_remarks_name_nothing():
    program = ground("c 2 variables\nc 1 PushObj\np cnf 2 1\n1 2 0\n")
    assert shown(program) == ["pushObj", "x(2)"]


def test_a_classically_negated_atom_has_a_past():
    book = RuleBook(ground("{ -q(1) }. was :- -'q(1)."))
    assert book.filter(Evidence.of_one({"-q(1)": [1, 0, 0]}))["was"].tolist() == [0, 1, 0]


def test_terms_split_around_strings_and_tuples():
    assert split_term('f("a,)",(1,),g(2,3))') == ("f", ['"a,)"', "(1,)", "g(2,3)"])


@pytest.mark.parametrize(
    ("text", "message", "pointed_at"),
    [
        ("a.\nb :- a,, c.", "Syntax error", ", c."),
        ("a :- b\nc.", "period or a comma missing", ""),
        ("a :- b", "unfinished", ""),
        ("{ q(1) }. p(Who) :- not q(Who).", "Nothing gives Who", "Who)"),
        ("a :- not b.\nb :- c.\nc :- not a.", r"not b \(line 1\), b depends on c \(line 2\)", "a"),
        ("{ c }. { a } :- b. b :- a. b :- c.", "its own outcome", "{ a }"),
        ("{ a }. &persist(a, 1) :- a.", "its own outcome", "&persist"),
        ("{ b }. a :- b. a :- &within(a, 2).", "its own result", "a :- &within"),
        ("{ b }. a(1..2) :- #count { X : a(X); 3 : b } != 1.", "own head|stratified", "a(1..2)"),
        ("#script (python)\nprint(1)\n#end.", "never runs code", "#script"),
        ("a(@f(1)).", "never calls code", "@f"),
        ("a(4294967297).", "32 bits", "4294967297"),
        ("a(0xFFFFFFFF).", "32 bits", "0xF"),
        ("b. a(X * X) :- X = 70000.", "70000 . 70000 does not fit", "a(X"),
        ("a(1). a(X + X) :- a(X), X > 0.", "32 bits", "a(X"),
        ("a(1). a(X * 2) :- a(X).", "32 bits", "a(X"),
        ("{ a }. &chance(a, 0.5).", 'Write "0.5"', "0.5"),
        ('{ a }. &chance(a, "1.5").', "from 0 to 1", '"1.5"'),
        ('&weight("nan").', "0 or more", '"nan"'),
        ('{ rain }. &chance(rian, "0.5").', "Did you mean 'rain'", "rian"),
        ('{ a }. b :- a. &chance(b, "0.5").', "no choice offers b", "b,"),
        ('{ a }. &chanse(a, "0.5").', "Did you mean '&chance'", "&chanse"),
        ("{ a }. &chance(a).", "as in", "&chance"),
        ("{ a }. &once(a).", "in the body", "&once"),
        ("{ a; b }. &rate(a, b, 1).", "not outcomes of one choice", "&rate"),
        ("{ a; b; c } 2. &persist(a, 1).", "at most one option", "&persist"),
        ("{ a; b }. &sensor(s, a, 0, 0) :- b.", "only facts", "&sensor"),
        ("{ a; b }. &sensor(s, a, 0, 0). &sensor(s, b, 0, 0).", "already declared", "s, b"),
        ('{ a }. &say(a, "{} {}", 1).', "2 {} to fill", '"{}'),
        ("#external a. a :- b. { b }.", "also defines it", "#external"),
        ("{ a }. 'a :- a.", "the past", "'a"),
        ("a; b.", "one atom or a choice", "a; b"),
        ("{ a }. &chance(-1, 1).", "not an atom", "-1"),
        ("0.3::a.", "ProbLog", "0.3"),
        ("n(65536). m(0). hit :- n(X), m(X * X).", "32 bits", "hit"),
        ("n(2000000000). m(-294967296). hit :- 1 { m(X + X) : n(X) }.", "32 bits", "hit"),
        ("w(1..3000). s(S) :- S = #sum { 1000000, I : w(I) }.", "total .* 32 bits", "#sum"),
        ("{ p(1..2) }. s(S) :- S = #sum { -2000000000, I : p(I) }.", "32 bits", "#sum"),
        ("w(1..2000). b :- S = #sum { 1000000, I : w(I) }, S + S < 0.", "32 bits", "b :-"),
        ("{ a }. :~ a. [1]", "&weight", ":~"),
        ("#program step(t).", "not supported", "#program"),
        ("{ a } many.", "bound is an integer", "many"),
        ('#include "missing.lp".', "no file", '"missing'),
        ("#include <incmode>.", "Write an include", "#include"),
        ("a :- “b”.", "only in a string", "“"),
        ("a. %* open", "never ends", "%*"),
        ("__rule0.", "reserved", "__rule0"),
        ("p(" * 200 + "a" + ")" * 200 + ".", "nest at most", "(p("),
    ],
)
def test_a_mistake_is_named_and_pointed_at(text, message, pointed_at):
    with pytest.raises(InputError, match=message) as caught:
        ground(text)
    heading, line, caret = str(caught.value).split("\n")
    assert heading.startswith("book.lp:")
    rest = line[caret.index("^") :]
    assert rest.startswith(pointed_at) if pointed_at else not rest


@pytest.mark.parametrize(
    ("text", "message"),
    [("p cnf 2 1\n1 3 0", "book.lp:2: '3'"), ("p cnf 2 2\n1 2 0\n", "promises 2 clauses")],
)
def test_a_damaged_dimacs_file_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        ground(text)


def test_a_script_in_an_included_file_never_runs(tmp_path):
    trace = tmp_path / "ran"
    (tmp_path / "inner.lp").write_text(f"#script (python)\nopen({str(trace)!r}, 'w')\n#end.")
    (tmp_path / "outer.lp").write_text('#include "inner.lp".')
    with pytest.raises(InputError, match=r"inner\.lp:1:1"):
        ground_program(tmp_path / "outer.lp")
    assert not trace.exists()


def test_an_undefined_atom_is_a_warning_with_a_suggestion():
    (warning,) = ground_book(RuleText("{ stopped }. late :- 'stoped.")).warnings
    assert "Did you mean 'stopped'" in warning


@pytest.mark.parametrize(
    ("rule", "seconds", "limit"),
    [
        ("n(X + 1) :- 'n(X).", 60, "ground rules"),
        (":- a(X), a(Y), a(Z), X + Y + Z < 0.", 0.5, "takes more than"),
    ],
)
def test_an_exploding_rule_is_named_and_the_next_book_grounds(rule, seconds, limit, monkeypatch):
    monkeypatch.setenv("INTENTLY_COMPILE_SECONDS", str(seconds))
    with pytest.raises(InputError, match=f"book.lp:2:1: .*{limit}"):
        ground(f"n(0). a(1..3000).\n{rule}\n{{ b }}.")
    assert shown(ground("{ a }.")) == ["a"]
