"""The main job: from one recording to its findings."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np
import polars as pl

from intently.driving.books import Books, predicate_of
from intently.driving.explanations import Book, Reasoning, Record
from intently.driving.levels import Conclusion, conclude, infer_batch, levels_of
from intently.driving.lights import assess
from intently.driving.open_road import has_no_map, turns_table
from intently.driving.results import Findings
from intently.driving.site import Site
from intently.driving.situation import Columns, Memory, Situation
from intently.driving.tables import frames_table, passages_table
from intently.driving.traffic import names_of, survey_traffic
from intently.driving.verdicts import judge
from intently.roads.structure import find_junctions
from intently.scene import LaneMap, Scene, Tracks
from intently.scene.stitching import find_links

# A learned model: for each level, a likelihood per row for each of its classes.
Adviser = Callable[[Situation], dict[str, Columns]]

PASSAGE_COLUMNS = (
    "track_id", "junction", "enter_s", "exit_s", "maneuver", "probability", "signal", "lane", "kind",
    "complete",
)  # fmt: skip


def analyze_scene(
    scene: Scene,
    books: Books,
    *,
    live: bool = False,
    drive_on: str | None = None,
    adviser: Adviser | None = None,
    begin: Callable[[str], None] = lambda step: None,
) -> Findings:
    """`begin` is told of each of the `STEPS` steps as it starts."""
    begin("Following tracks")
    scene, joined = (scene, scene.tracks) if live else _stitched(scene)
    situation, traffic = observe(replace(scene, tracks=joined), live, drive_on)
    begin("Inferring intentions")
    situation.advice = adviser(situation) if adviser else {}
    infer = infer_batch(situation)
    conclusions = [
        conclude(level, books[level.book], situation, infer)
        for level in levels_of(books)
        if level.applies(situation)
    ]
    begin("Judging")
    reasoning, lights = Reasoning(), situation.lights
    frames = frames_table(situation, conclusions, names_of(scene.tracks.ids, scene.tracks.track))
    moments = reasoning.add([_record(each) for each in conclusions], situation.opens_visit)
    passages = passages_table(situation, frames, traffic)
    passages = passages.hstack(lights.at_crossings(passages))
    violations = judge(situation, passages, books, reasoning)
    if has_no_map(situation):
        passages = pl.concat([passages, turns_table(situation, frames)], how="diagonal_relaxed")
    return Findings(
        scene=replace(scene, signals=lights.signals),
        junctions=situation.site.junctions,
        live=live,
        frames=frames.with_columns(explanation=moments),
        passages=passages.select(PASSAGE_COLUMNS),
        violations=violations,
        explanations=tuple(map(reasoning.lines, range(len(reasoning.moments)))),
        reasoning=reasoning,
        sensors=lights.sensors,
        bindings=lights.bindings,
        corrections=lights.corrections,
    )


STEPS = 3


def observe(scene: Scene, live: bool, drive_on: str | None) -> tuple[Situation, pl.DataFrame]:
    """A whole recording as one situation, with its lights, and the traffic table behind them."""
    lane_map = scene.lane_map or LaneMap({})
    drive_on = drive_on or lane_map.drive_on or "right"
    lane_map = replace(lane_map, drive_on=drive_on)
    # Live, the map must not depend on where later tracks go.
    near_m = None if live else scene.tracks.xy_m
    site = Site(lane_map, find_junctions(lane_map, drive_on, near_m=near_m), drive_on)
    count = len(scene.tracks.ids)
    scene = replace(scene, lane_map=lane_map)
    situation = Situation(scene, site, live, Memory(site, count), np.arange(count))
    traffic = survey_traffic(situation)
    situation.lights = assess(scene, traffic, live=live)
    return situation, traffic


def _record(conclusion: Conclusion) -> Record:
    shown, explains = conclusion.book.shown, conclusion.level.explains
    headlines = tuple(atom for atom in shown if explains is None or predicate_of(atom) in explains)
    otherwise = tuple(atom for atom in shown if atom == "navigating")
    book = Book(conclusion.book.program, headlines, otherwise)
    return Record(book, conclusion.holds, conclusion.alerts)


def _stitched(scene: Scene) -> tuple[Scene, Tracks]:
    """The scene with each broken track's pieces next to each other, and those pieces joined."""
    tracks, links = scene.tracks, find_links(scene.tracks)
    ended = links.earlier_row == tracks.starts[links.earlier + 1] - 1
    if not ended.any():
        return scene, tracks
    head = np.arange(len(tracks.ids))
    for earlier, later in zip(links.earlier[ended], links.later[ended], strict=True):
        head[later] = head[earlier]
    order = np.lexsort((tracks.time_s[tracks.starts[:-1]], head))
    rows = np.argsort(np.argsort(order)[tracks.track], kind="stable")
    pieces = Tracks(
        tuple(tracks.ids[track] for track in order),
        np.append(0, np.diff(tracks.starts)[order].cumsum()),
        *(getattr(tracks, field.name)[rows] for field in fields(Tracks)[2:]),
    )
    heads = np.flatnonzero(head[order] == order)
    ids, starts = tuple(pieces.ids[at] for at in heads), np.append(pieces.starts[heads], len(rows))
    return replace(scene, tracks=pieces), replace(pieces, ids=ids, starts=starts)
