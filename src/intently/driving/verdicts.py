"""The `violations` table: each passage held against the red light rule."""

import numpy as np
import polars as pl

from intently.driving.books import Books
from intently.driving.explanations import Book, Reasoning, Record
from intently.driving.levels import evidence_for
from intently.driving.runs import pick
from intently.driving.situation import Situation
from intently.logic import Evidence
from intently.scene import MANEUVERS, Light

SURE = 0.9
_CREEPING_MPS = 3.0


def judge(
    situation: Situation, passages: pl.DataFrame, books: Books, reasoning: Reasoning
) -> pl.DataFrame:
    """`passages` has the columns of the traffic table and of `Lights.at_crossings`."""
    if any(binding.source == "map" for binding in situation.scene.bindings):
        passages = passages.filter(pl.col("signalized").any().over("junction"))
    book, count = books["red_light"], len(passages)
    movements = passages.select("lane", "maneuver").iter_rows()
    keys = np.array([situation.lights.key(*movement) for movement in movements], np.int32)
    on_s = pick(situation.tracks.time_s, passages["on_row"].to_numpy())
    later = situation.lights.at(keys, np.nan_to_num(on_s))
    columns = {
        **{
            f"light={state.name.lower()}": passages[f"p_{state.name.lower()}"].to_numpy()
            for state in Light
        },
        "still_red": (later[:, Light.RED] + later[:, Light.RED_AMBER]).clip(0, 1),
        "crossing_seen": passages["cross_s"].is_not_null().to_numpy(),
        "went_on": passages["entered"].to_numpy(),
        "crept": passages["speed_mps"].to_numpy() < _CREEPING_MPS,
        "turn_on_red": passages["turn_on_red"].fill_null(False).to_numpy(),
    }
    evidence = Evidence(evidence_for(book, columns), np.zeros(count), np.arange(count + 1))
    beliefs = book.filter(evidence)
    holds = book.best_story(evidence, book.atoms).holds
    record = Record(Book(book.program, book.shown, book.shown[:1]), holds, {})
    broken, unclear = beliefs["violation(red_light)"], beliefs["unclear(red_light)"]
    verdict = np.select(
        [broken >= SURE, broken + unclear <= 1 - SURE], ["violated", "complied"], "cannot_judge"
    )
    return passages.select(
        "track_id",
        time_s=pl.coalesce("cross_s", "first_s"),
        rule=pl.lit("red_light"),
        verdict=pl.Series(verdict, dtype=pl.String),
        probability=pl.Series(broken),
        junction="junction",
        reason="reason",
        explanation=pl.Series(reasoning.add([record], np.ones(count, bool))),
    )
