"""Stitching, on real tracks that are cut on purpose.

Every track long enough is cut once, and its second part gets a new id. A quarter of the cut tracks
then lose their first part and a quarter their second, which leaves ends and beginnings with no
true partner. A link at a cut is false unless it joins the two parts of one track. Links between
ends that the data set already had are counted apart: nobody knows which of those are true.
"""

import time
from collections import Counter
from dataclasses import fields, replace

import numpy as np

from benchmarks import SHARED, Scoreboard
from benchmarks.simulation import Scenario, simulate
from intently.formats.recordings import read_recordings
from intently.scene import Kind, Tracks
from intently.scene.stitching import find_links

GAPS_S = (0.5, 1.0, 2.0, 3.0)
KEPT_S = 1.0  # On either side of a cut, at least.


def cut(tracks: Tracks, gap_s: float, rng: np.random.Generator) -> tuple[Tracks, set[str], int]:
    """The cut tracks, with second parts named `ID+`, the ids cut, and the pairs left."""
    parts, severed, pairs = {}, set(), 0
    for name, start, stop in zip(tracks.ids, tracks.starts, tracks.starts[1:], strict=False):
        rows, time_s = np.arange(start, stop), tracks.time_s[start:stop]
        if time_s[-1] - time_s[0] <= gap_s + 2 * KEPT_S or tracks.kind[start] == Kind.OTHER:
            parts[name] = rows
            continue
        at_s = rng.uniform(time_s[0] + KEPT_S, time_s[-1] - KEPT_S - gap_s)
        fate = rng.integers(4)
        if fate != 0:
            parts[name] = rows[time_s <= at_s]
        if fate != 1:
            parts[f"{name}+"] = rows[time_s >= at_s + gap_s]
        severed.add(name)
        pairs += int(fate > 1)
    rows = np.concatenate(list(parts.values()))
    starts = np.cumsum([0, *map(len, parts.values())])
    columns = {field.name: getattr(tracks, field.name)[rows] for field in fields(tracks)[2:]}
    return Tracks(tuple(parts), starts, **columns), severed, pairs


def positions_only(tracks: Tracks, noise_m: float) -> Tracks:
    return replace(
        tracks,
        xy_m=tracks.xy_m + np.random.default_rng(0).normal(0, noise_m, tracks.xy_m.shape),
        velocity_mps=np.full_like(tracks.velocity_mps, np.nan),
        heading_rad=np.full_like(tracks.heading_rad, np.nan),
    )


def score(recordings: list[Tracks], gap_s: float) -> Counter[str]:
    rng, counts = np.random.default_rng(0), Counter[str]()
    for whole in recordings:
        tracks, severed, pairs = cut(whole, gap_s, rng)
        links = find_links(tracks)
        counts["pairs"] += pairs
        for earlier, later in zip(links.earlier, links.later, strict=True):
            before, after = tracks.ids[earlier], tracks.ids[later]
            if f"{before}+" == after:
                counts["true"] += 1
            elif before in severed or after.endswith("+"):
                counts["false"] += 1
    return counts


def main() -> None:
    board = Scoreboard()
    sets = {
        name: [scene.tracks for scene in read_recordings(SHARED / "data/driving" / folder)]
        for name, folder in [
            ("DLR-UT", "dlr_ut"),
            ("TAF-BW", "taf_bw"),
            ("Argoverse 2", "argoverse2"),
            ("SinD pedestrians", "sind"),
        ]
    }
    (dlr,) = sets["DLR-UT"]
    sets["DLR-UT, positions only"] = [positions_only(dlr, 0.0)]
    sets["DLR-UT, positions only, 1 m noise"] = [positions_only(dlr, 1.0)]
    simulated = read_recordings(simulate(Scenario()).recording)
    sets["SUMO, where no track is broken"] = [scene.tracks for scene in simulated]
    for name, recordings in sets.items():
        board.section(name)
        board.note("links before cutting", str(sum(len(find_links(t)) for t in recordings)))
        for gap_s in GAPS_S:
            counts = score(recordings, gap_s)
            found = (
                f"{counts['true']} of {counts['pairs']} ({counts['true'] / counts['pairs']:.0%})"
            )
            board.note(f"gap of {gap_s} s", f"{found} found, {counts['false']} false")
    board.section("Speed")
    start = time.process_time()
    find_links(dlr)
    board.note("CPU time on DLR-UT", f"{time.process_time() - start:.3f} s")
    board.finish()


if __name__ == "__main__":
    main()
