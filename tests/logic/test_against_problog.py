"""Static programs mean what they mean in ProbLog."""

import random

import numpy as np
import pytest
from problog import get_evaluatable
from problog.program import PrologString

from intently.logic import Evidence, RuleText, load_rules


def twin_programs(seed):
    """Facts, an annotated disjunction, a noisy-or, recursion over a graph, and negation."""
    pick = random.Random(seed)
    ours, theirs = [], []
    for start, end in pick.sample([(a, b) for a in range(4) for b in range(4) if a != b], 6):
        chance = pick.randint(1, 9) / 10
        ours.append(f'{{ edge({start},{end}) }}. &chance(edge({start},{end}), "{chance}").')
        theirs.append(f"{chance}::edge({start},{end}).")
    first, second, spread = (pick.randint(1, 9) / 20 for _ in range(3))
    ours.append(f'{{ at(0; 1) }} 1. &chance(at(0), "{first}"). &chance(at(1), "{second}").')
    theirs.append(f"{first}::at(0); {second}::at(1).")
    ours.append(f'{{ alarm }} :- reach(X). &chance(alarm, "{spread}").')
    theirs.append(f"{spread}::alarm :- reach(X).")
    shared = [
        "node(0). node(1). node(2). node(3).",
        "reach(X) :- at(X).",
        "reach(Y) :- reach(X), edge(X,Y).",
        "cut_off(X) :- node(X), not reach(X).",
    ]
    return "\n".join(ours + shared), "\n".join(theirs + shared).replace("not ", "\\+")


@pytest.mark.parametrize("seed", range(10))
def test_conditional_marginals_agree(seed):
    ours, theirs = twin_programs(seed)
    atoms, alarm = ["at(0)", "reach(1)", "cut_off(2)", "cut_off(3)"], seed % 2 == 0
    theirs += "".join(f"\nquery({atom}). " for atom in atoms)
    theirs += f"evidence(alarm, {str(alarm).lower()})."
    expected = get_evaluatable().create_from(PrologString(theirs)).evaluate()
    expected = {str(atom): probability for atom, probability in expected.items()}
    beliefs = load_rules(RuleText(ours)).smooth(Evidence.of_one({"alarm": [alarm]}), atoms)
    np.testing.assert_allclose(beliefs.probability[0], [expected[a] for a in atoms], atol=1e-9)
