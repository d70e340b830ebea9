"""A whole recording as one situation. In hindsight, what its traffic contradicts is mended."""

from dataclasses import fields, replace

import numpy as np
import polars as pl

from intently.driving.lights import assess
from intently.driving.site import Site
from intently.driving.situation import Memory, Situation
from intently.driving.traffic import survey_traffic
from intently.roads.links import MissingLink, find_missing_links, with_links
from intently.scene import LaneMap, Scene, Tracks
from intently.scene.stitching import find_links


def observe(scene: Scene, live: bool, drive_on: str | None) -> tuple[Situation, pl.DataFrame]:
    """The situation, with its lights, and the traffic table behind them."""
    lane_map, corrections = scene.lane_map or LaneMap({}), []
    if not (live or lane_map.lanes or scene.cabins):
        from intently.roads.infer_map import infer_lane_map

        if inferred := infer_lane_map(scene.tracks, lane_map.signs, lane_map.arrows):
            lane_map = inferred
            corrections.append(
                "There is no map, so lanes and junctions were inferred from traffic."
            )
    situation = _situate(scene, lane_map, live, drive_on)
    traffic = survey_traffic(situation)
    if links := () if live else _missing_links(situation, traffic):
        motion = situation.motion  # It does not depend on the map.
        situation = _situate(scene, with_links(lane_map, links), live, drive_on)
        situation.motion = motion
        traffic = survey_traffic(situation)
        corrections += map(_describe, links)
    situation.lights = assess(situation.scene, traffic, live=live)
    situation.corrections = (*corrections, *situation.lights.corrections)
    return situation, traffic


def stitch(tracks: Tracks) -> tuple[Tracks, Tracks]:
    """The tracks with each broken one's pieces in a row, and the same rows with those joined."""
    links = find_links(tracks)
    ended = links.earlier_row == tracks.starts[links.earlier + 1] - 1
    if not ended.any():
        return tracks, tracks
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
    return pieces, replace(pieces, ids=ids, starts=starts)


def _situate(scene: Scene, lane_map: LaneMap, live: bool, drive_on: str | None) -> Situation:
    # Live, the junctions must not depend on where later tracks go.
    site = Site.of(lane_map, drive_on, near_m=None if live else scene.tracks.xy_m)
    count = len(scene.tracks.ids)
    scene = replace(scene, lane_map=site.lane_map)
    return Situation(scene, site, live, Memory(site, count), np.arange(count))


def _missing_links(situation: Situation, traffic: pl.DataFrame) -> tuple[MissingLink, ...]:
    complete = traffic.filter("motor", pl.col("exit_arm") >= 0)
    return find_missing_links(situation.site.lane_map, situation.site.junctions, complete)


def _describe(link: MissingLink) -> str:
    return (
        f"The map lacks a {link.path.maneuver.replace('_', '-')} link from lane "
        f"{link.path.inbound} at junction {link.junction}, which {link.vehicles} of its "
        f"{link.passages} vehicles took. It was added as inferred, and they are not accused."
    )
