"""Warnings in words. Any level's book gives one by showing `warn(rule)` or `warn(rule, detail)`.

The atom holds only in the frame in which the warning is to be given, and `&say` has its words.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from intently.driving.levels import Conclusion
from intently.logic import RuleBook
from intently.logic.parse import split_term, unquoted


class Notice(NamedTuple):
    row: int
    rule: str
    text: str


def find_warnings(conclusions: Iterable[Conclusion]) -> list[Notice]:
    notices = []
    for conclusion in conclusions:
        columns, meanings = _warnings_in(conclusion.book)
        if columns:
            rows, which = np.nonzero(conclusion.holds[:, columns])
            notices += [
                Notice(int(row), *meanings[at]) for row, at in zip(rows, which, strict=True)
            ]
    return notices


def warnings_table(
    notices: Iterable[Notice], frames: pl.DataFrame, moments: NDArray
) -> pl.DataFrame:
    schema = {"row": pl.Int64, "rule": pl.String, "text": pl.String}
    found = pl.DataFrame(list(notices), schema, orient="row")
    places = frames.select("track_id", "time_s", "junction", explanation=moments)[found["row"]]
    table = places.hstack(found).sort("time_s", "row", maintain_order=True)
    return table.select("track_id", "time_s", "rule", "text", "junction", "explanation")


def words_for(book: RuleBook, atom: str) -> str:
    return book.program.phrases.get(book.vocabulary.atom(atom), atom)


@lru_cache(maxsize=64)
def _warnings_in(book: RuleBook) -> tuple[list[int], list[tuple[str, str]]]:
    """Their places among the book's atoms, and each one's rule and words."""
    atoms = [atom for atom in book.shown if atom.startswith("warn(") and atom not in book.inputs]
    meanings = [(unquoted(split_term(atom)[1][0]), words_for(book, atom)) for atom in atoms]
    return [book.atoms.index(atom) for atom in atoms], meanings
