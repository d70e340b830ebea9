"""A level's pruned tree as a rule book, and the readings that the book takes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intently.learning.features import Feature, compute
from intently.learning.forest import softmax
from intently.learning.model import Level
from intently.learning.readings import Readings


@dataclass(frozen=True, slots=True)
class Test:
    """One split, worded so that it is false when the feature is unobserved."""

    feature: Feature
    threshold: float
    above: bool

    def __str__(self) -> str:
        if self.threshold > 1e30:
            return f"{self.feature} is {'infinite' if self.above else 'observed'}"
        return f"{self.feature} is {'above' if self.above else 'at most'} {self.threshold:g}"

    @property
    def atom(self) -> str:
        feature = self.feature
        name = _term(feature.reading)
        if feature.statistic != "now":
            name = f'{feature.statistic}({name},"{feature.span_s:g}")'
        return f'{"above" if self.above else "at_most"}({name},"{self.threshold:g}")'


@dataclass(frozen=True, slots=True, eq=False)
class Branch:
    """A node of the tree. A leaf has no test and no children."""

    probability: NDArray[np.float64]  # (classes,)
    test: Test | None = None
    children: tuple["Branch", ...] = ()  # Where the test holds, and where it does not.

    def leaves(self) -> Iterator[tuple[dict[Test, bool], "Branch"]]:
        """Each leaf, with the outcomes of the tests on the way to it."""
        if self.test is None:
            yield {}, self
            return
        for holds, child in zip((True, False), self.children, strict=True):
            yield from (({self.test: holds} | way, leaf) for way, leaf in child.leaves())


def branches(level: Level, node: int = 0) -> Branch:
    tree = level.tree
    probability = softmax(tree.base + tree.value[node])
    if tree.is_leaf(node):
        return Branch(probability)
    above = not tree.unobserved_above[node]
    test = Test(level.features[tree.feature[node]], float(tree.threshold[node]), above)
    children = tree.children[node, ::-1] if above else tree.children[node]
    return Branch(probability, test, tuple(branches(level, child) for child in children))


def tree_rules(name: str, level: Level) -> str:
    """The book's probability for each `name(class)` is the tree's."""
    leaves = list(branches(level).leaves())
    atoms = [f"{_predicate(name)}({_term(value)})" for value in level.classes]
    lines = [f"% A decision tree for {name}, learned from {level.rows:,} rows.", ""]
    for test in _tests(level):
        lines += [f"#external {test.atom}.", f'&say({test.atom}, "{test}").']
    lines += ["", f"1 {{ {'; '.join(atoms)} }} 1."]
    for number, (way, leaf) in enumerate(leaves, 1):
        body = ",\n    ".join(("" if holds else "not ") + test.atom for test, holds in way.items())
        likeliest = f"{level.classes[leaf.probability.argmax()]} ({leaf.probability.max():.0%})"
        lines += ["", f"% Here the {name} is most often {likeliest}."]
        lines += [f"leaf({number}) :-\n    {body}." if body else f"leaf({number})."]
        lines += [
            f'&chance({atom}, "{chance:.9f}") :- leaf({number}).'
            for atom, chance in zip(atoms, leaf.probability, strict=True)
        ]
    return "\n".join([*lines, "", f"#show {_predicate(name)}/1.", ""])


def tree_inputs(level: Level, readings: Readings) -> dict[str, NDArray[np.bool_]]:
    """A column for each `#external` of `tree_rules`, held between refreshes as a prediction is."""
    tests, (ticks, latest) = _tests(level), readings.refreshes()
    values = compute([test.feature for test in tests], readings, ticks).astype(np.float64)
    return {
        test.atom: (value > test.threshold if test.above else value <= test.threshold)[latest]
        for test, value in zip(tests, values.T, strict=True)
    }


def _tests(level: Level) -> list[Test]:
    return list(dict.fromkeys(test for way, _ in branches(level).leaves() for test in way))


def _term(name: str) -> str:
    """Names hold word characters only, so quotes are enough for those that are not identifiers."""
    return name if re.fullmatch(r"(?!not$)[a-z][a-zA-Z0-9_]*", name) else f'"{name}"'


def _predicate(level: str) -> str:
    return level if _term(level) == level and level != "leaf" else "label"
