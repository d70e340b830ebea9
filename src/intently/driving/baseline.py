"""The rule books run by the paper's method: readings are true or false, and so is consistency."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from intently.driving.books import argument_of, predicate_of
from intently.driving.levels import Infer, Level
from intently.driving.situation import Columns, Situation
from intently.logic import Evidence, RuleBook
from intently.logic.channels import Channel
from intently.logic.consistency import consistency_set
from intently.scene import MANEUVERS

# These only make a maneuver more or less likely. Taken as certain, they would forbid the others.
_HINTS = ("maneuver=", "intends=", "turning_pace", "too_fast_to_turn")
_RULED_OUT_MISFIT = 9.0  # Three times as far from a path as traffic usually strays.
_DEFAULT = "maneuver(straight)"  # The paper's choice among equals.


def infer_by_consistency(situation: Situation, trees: dict[str, Columns]) -> Infer:
    """Logic alone or, given `trees` (probabilities by level and class), the gated combination."""
    rows = len(situation.tracks)

    def infer(
        level: Level, book: RuleBook, columns: Columns, graded: list[str]
    ) -> tuple[NDArray[np.bool_], NDArray]:
        atoms = sorted(atom for atom in book.shown if atom not in book.inputs)
        columns = {name: values for name, values in columns.items() if not name.startswith(_HINTS)}
        columns |= _open_paths(situation, columns)
        scores = np.full((rows, len(atoms)), np.nan)
        for at, atom in enumerate(atoms):
            if predicate_of(atom) in trees:
                scores[:, at] = trees[predicate_of(atom)].get(argument_of(atom), 0.0)
        evidence = Evidence(columns, situation.tracks.time_s, situation.visits.starts)
        found = consistency_set(book, evidence, _channels(book, columns), atoms, scores).probability
        found = found * [1 + 1e-9 * (atom == _DEFAULT) for atom in atoms]
        known = columns | _likeliest(atoms, found)
        holds = np.column_stack([known.get(atom, np.zeros(rows)) > 0.5 for atom in book.atoms])
        return holds, np.minimum(found[:, [atoms.index(atom) for atom in graded]], 1)

    return infer


def _open_paths(situation: Situation, columns: Columns) -> Columns:
    """Every path that the track has not clearly left stays possible."""
    if not (names := [name for name in columns if name.startswith("path=")]):
        return {}
    misfit = situation.progress.misfit.min(axis=2)
    fits = misfit <= misfit.min(axis=1, keepdims=True) + _RULED_OUT_MISFIT
    return {name: fits[:, MANEUVERS.index(name[5:].partition(",")[0])] for name in names}


def _channels(book: RuleBook, columns: Columns) -> list[Channel]:
    channels = []
    for group, members in groupby(sorted(columns), key=lambda name: name.partition("=")[0]):
        names = tuple(members)
        if len(names) > 1 and group != "path":
            channels.append(Channel(group, names, members=names))
        else:
            channels += [Channel(name, (name,), is_input=name in book.inputs) for name in names]
    return channels


def _likeliest(atoms: list[str], probability: NDArray) -> Columns:
    """Of the atoms of one predicate, the likeliest holds, if any is possible."""
    holds: Columns = {}
    for _, members in groupby(range(len(atoms)), key=lambda at: predicate_of(atoms[at])):
        level = list(members)
        shares = probability[:, level]
        best, possible = shares.argmax(axis=1), shares.max(axis=1) > 0.5 * (len(level) == 1)
        holds |= {atoms[at]: possible & (best == rank) for rank, at in enumerate(level)}
    return holds
