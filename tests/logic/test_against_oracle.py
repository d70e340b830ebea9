"""The engine and the explanations, on random rule books, against enumeration by clingo."""

import math
import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

from intently.logic import Evidence, RuleBook, RuleText
from intently.logic.channels import Channel
from intently.logic.conflict_search import find_conflict
from intently.logic.ground import ground_program
from intently.logic.inquiry import Subject, conflict
from intently.logic.reachable import impossible_atoms
from intently.logic.why import Explainer
from tests.logic import oracle
from tests.logic.random_books import Author, random_evidence

# For a longer run: INTENTLY_RANDOM_BOOKS=2000 pytest tests/logic/test_against_oracle.py
SEEDS = range(int(os.environ.get("INTENTLY_RANDOM_BOOKS", 60)))
EXACT = {"atol": 1e-9, "rtol": 0}


@dataclass
class Case:
    parts: oracle.Book
    book: RuleBook
    evidence: Evidence
    stories: list  # By row: all the stories up to it.
    inconsistent: list
    atoms: list


@cache
def case(seed):
    """Every fifth book has no past, and a book with no first frame gives way to another."""
    parts = Author(seed, temporal=seed % 5 > 0).write()
    columns, time_s = random_evidence(parts, seed)
    rows = list(oracle.stories_by_row(parts, columns, time_s, limit=400))
    if not rows:
        return case(seed + 1_000_000)
    book = RuleBook(ground_program(RuleText("\n".join(parts.text))))
    atoms = [atom for atom in parts.atoms if atom in book.atoms]
    dropped = set(parts.atoms) - set(atoms)
    assert not any(dropped & frame for story in rows[-1][0] for frame in story.frames)
    if not all(map(book.accepts, columns)):
        return case(seed + 1_000_000)
    columns = {name: values[: len(rows)] for name, values in columns.items()}
    stories, inconsistent = zip(*rows, strict=True)
    evidence = Evidence.of_one(columns, time_s[: len(rows)])
    return Case(parts, book, evidence, stories, list(inconsistent), atoms)


def frames_of(story):
    return tuple(frozenset(np.array(story.atoms)[row].tolist()) for row in story.holds)


@pytest.mark.parametrize("seed", SEEDS)
def test_beliefs_and_likelihood(seed):
    c = case(seed)
    live, hindsight = c.book.filter(c.evidence, c.atoms), c.book.smooth(c.evidence, c.atoms)
    assert live.inconsistent.tolist() == hindsight.inconsistent.tolist() == c.inconsistent
    for row, stories in enumerate(c.stories):
        so_far, in_all = (oracle.marginals(each, row, c.atoms) for each in (stories, c.stories[-1]))
        np.testing.assert_allclose(live.probability[row], so_far, **EXACT)
        np.testing.assert_allclose(hindsight.probability[row], in_all, **EXACT)
    total = math.log(sum(story.weight for story in c.stories[-1]))
    np.testing.assert_allclose([live.log_likelihood, hindsight.log_likelihood], total, **EXACT)


@pytest.mark.parametrize("seed", SEEDS)
def test_best_stories(seed):
    c = case(seed)
    ranked = sorted((story.weight for story in c.stories[-1]), reverse=True)
    best, weights = (
        c.book.best_story(c.evidence, c.atoms),
        oracle.best_weights(c.stories[-1], c.atoms),
    )
    assert weights[frames_of(best)] == pytest.approx(ranked[0], rel=1e-9)
    np.testing.assert_allclose(best.log_weight, math.log(ranked[0]), **EXACT)
    top = [math.exp(story.log_weight[0]) for story in c.book.top_stories(c.evidence, 3, c.atoms)]
    np.testing.assert_allclose(top, ranked[:3], rtol=1e-9)
    assert frames_of(c.book.sample(c.evidence, np.random.default_rng(seed), c.atoms)) in weights


@pytest.mark.parametrize("seed", SEEDS)
def test_a_row_has_a_conflict_exactly_when_it_is_inconsistent(seed):
    c = case(seed)
    channels = [Channel(n, (n,), is_input=n in c.parts.inputs) for n in c.evidence.columns]
    subject = Subject(c.evidence, channels, np.arange(len(c.stories)))
    for row, inconsistent in enumerate(c.inconsistent):
        assert conflict(c.book, subject, np.array(c.inconsistent), row).smallest == inconsistent
    assert find_conflict(c.book.program, c.evidence.time_s, lambda row: ()) is None


@pytest.mark.parametrize("seed", SEEDS)
def test_an_atom_called_impossible_holds_in_no_story(seed):
    c = case(seed)
    never = {c.book.program.names[atom] for atom in impossible_atoms(c.book.program)}
    assert not any(never & story.frames[-1] for stories in c.stories for story in stories)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_true_atom_has_a_proof_made_of_the_story(seed):
    c = case(seed)
    frames = frames_of(c.book.best_story(c.evidence, c.book.atoms))
    explainer = Explainer(c.book.program)
    for before, now in zip((frozenset(), *frames), frames, strict=False):
        for atom in c.atoms:
            for step in explainer.why(atom, now, before).steps():
                assert step.holds == (
                    step.atom[1:] in before if step.kind == "earlier" else step.atom in now
                )
                assert not (step.holds and step.kind == "omitted")
