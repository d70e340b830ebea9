"""How rule books ask about quantities, so that their thresholds stand in the books.

`above(speed_kmh, 30)` and `below(gap_s, "1.5")` compare a measure with a threshold, and
`known(gap_s)` says whether it has a value. As a choice, a comparison gets its probability under the
measure's noise. As an input, it holds only when it is sure, so that a measure can be neither above
nor below a threshold.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.driving.runs import Mask
from intently.driving.situation import Columns, Floats
from intently.errors import InputError, did_you_mean
from intently.logic import RuleBook
from intently.logic.parse import split_term, unquoted

SURE = 0.9
KMH = 3.6  # Per m/s.
_SURE_SIGMAS = 1.28
_SIDES = {"above": 1, "below": -1}


class Measure(NamedTuple):
    value: NDArray  # NaN where unknown, which is neither above nor below anything.
    sigma: Floats | float = 0.0
    words: str = ""  # A clause with a place for the value, for the reason of a verdict.
    told: Mask | None = None  # Where that clause matters, if not everywhere.


# A measure may take arguments, as `lowest_speed_kmh(7)` does. They reach it as text.
Measures = Mapping[str, Callable[..., Measure]]


class _Question(NamedTuple):
    atom: str
    term: str
    side: int  # 0 for `known`.
    threshold: float
    is_input: bool


def measured_for(book: RuleBook, measures: Measures, subject: object) -> dict[str, Measure]:
    """The measures that the book compares, by term, each taken of `subject`."""
    found = {}
    for term, (name, arguments) in _terms(book).items():
        if name not in measures:
            remedy = did_you_mean(name, measures) or f" It can use {', '.join(measures)}."
            raise InputError(f"{_file_of(book)}: there is no measure {name!r}.{remedy}")
        try:
            found[term] = measures[name](subject, *map(unquoted, arguments))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{_file_of(book)}: the measure {term} does not take these arguments. "
                "See docs/highway-code.md for those it takes."
            ) from error
    return found


def compare(book: RuleBook, measured: Mapping[str, Measure]) -> Columns:
    """Evidence for each comparison in the book."""
    columns: Columns = {}
    for atom, term, side, threshold, is_input in _questions(book):
        value, sigma, *_ = measured[term]
        if not side:
            columns[atom] = ~np.isnan(value)
        elif is_input:
            limit = threshold + side * _SURE_SIGMAS * sigma
            columns[atom] = value > limit if side > 0 else value < limit
        else:
            sigmas = side * (value - threshold) / np.maximum(sigma, 1e-9)
            columns[atom] = np.nan_to_num(0.5 + 0.5 * np.tanh(0.86 * sigmas))  # Nearly normal.
    return columns


@lru_cache(maxsize=64)
def _terms(book: RuleBook) -> dict[str, tuple[str, list[str]]]:
    return {question.term: split_term(question.term) for question in _questions(book)}


@lru_cache(maxsize=64)
def _questions(book: RuleBook) -> tuple[_Question, ...]:
    program = book.program
    drawn = [program.names[option] for choice in program.choices for option in choice.options]
    questions = []
    for atom in (*book.inputs, *drawn):
        predicate, arguments = split_term(atom)
        if predicate == "known" and len(arguments) == 1 and atom in book.inputs:
            questions.append(_Question(atom, arguments[0], 0, 0.0, True))
        elif predicate in _SIDES and len(arguments) == 2:
            term, threshold = arguments[0], _threshold(book, atom, arguments[1])
            questions.append(
                _Question(atom, term, _SIDES[predicate], threshold, atom in book.inputs)
            )
    return tuple(questions)


def _threshold(book: RuleBook, atom: str, term: str) -> float:
    try:
        return float(unquoted(term))
    except ValueError as error:
        raise InputError(
            f"{_file_of(book)}: in {atom}, {term} is not a number. Write one, or give it a #const."
        ) from error


def _file_of(book: RuleBook) -> str:
    return next((rule.source.file for rule in book.program.rules), "A rule book")
