"""The rule books run by the paper's method: readings are true or false, and so is consistency."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from intently.driving.books import argument_of, predicate_of
from intently.driving.levels import Infer, Level
from intently.driving.runs import Mask
from intently.driving.situation import Columns, Situation
from intently.logic import Evidence, RuleBook
from intently.logic.channels import Channel
from intently.logic.consistency import consistency_set
from intently.scene import MANEUVERS

# These only make a maneuver more or less likely. Taken as certain, they would forbid the others.
_HINTS: tuple[str, ...] = ("maneuver=", "intends=", "foreseen=", "turning_pace", "too_fast_to_turn")
_HINTS += ("indicator_", "steering_", "brake_pressed", "throttle_pressed")
_RULED_OUT_MISFIT = 9.0  # Three times as far from a path as traffic usually strays.
_DEFAULT = "maneuver(straight)"  # The paper's choice among equals.


def infer_by_consistency(situation: Situation, trees: dict[str, Columns], frames: Mask) -> Infer:
    """Logic alone or, given `trees` (probabilities by level and class), the gated combination.

    The method steps one frame at a time, so it runs on `frames` only; other rows repeat the last.
    """
    frames = frames | situation.opens_visit
    rows, latest = np.flatnonzero(frames), np.cumsum(frames) - 1
    time_s, starts = situation.tracks.time_s[rows], np.searchsorted(rows, situation.visits.starts)

    def infer(
        level: Level, book: RuleBook, columns: Columns, graded: list[str]
    ) -> tuple[NDArray[np.bool_], NDArray]:
        atoms = sorted(atom for atom in book.shown if atom not in book.inputs)
        columns = columns | _open_paths(situation, columns)
        columns = {name: it[rows] for name, it in columns.items() if not name.startswith(_HINTS)}
        scores = np.full((len(rows), len(atoms)), np.nan)
        for at, atom in enumerate(atoms):
            if (classes := trees.get(predicate_of(atom))) is not None:
                scores[:, at] = classes.get(argument_of(atom), np.zeros(len(frames)))[rows]
        evidence = Evidence(columns, time_s, starts)
        found = consistency_set(book, evidence, _channels(book, columns), atoms, scores).probability
        found = found * [1 - 1e-9 * (atom != _DEFAULT) for atom in atoms]
        known = columns | _likeliest(atoms, found)
        holds = np.column_stack([known.get(atom, np.zeros(len(rows))) > 0.5 for atom in book.atoms])
        return holds[latest], found[:, [atoms.index(atom) for atom in graded]][latest]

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
