import numpy as np
import polars as pl
import pytest

from benchmarks.stitching import cut, score
from intently.formats.recordings import read_recordings
from intently.scene.stitching import find_links


def drive(name, start_s, end_s, x_m=0.0, y_m=0.0, speed_mps=10.0, kind="car"):
    """A road user on a line along x, which is at `x_m` at time zero."""
    time_s = np.arange(round(start_s * 10), round(end_s * 10) + 1) / 10
    columns = {"time_s": time_s, "x_m": x_m + speed_mps * time_s, "y_m": y_m}
    motion = {"vx_mps": speed_mps, "vy_mps": 0.0, "heading_rad": np.pi * (speed_mps < 0)}
    return pl.DataFrame({"track_id": name, "type": kind, **columns, **motion})


def linked(*parts, without=()):
    tracks = read_recordings(pl.concat(parts).drop(without))[0].tracks
    links = find_links(tracks)
    return [(tracks.ids[a], tracks.ids[b]) for a, b in zip(links.earlier, links.later, strict=True)]


@pytest.mark.parametrize("without", [(), ("vx_mps", "vy_mps", "heading_rad")])
def test_a_car_hidden_by_a_bus_is_found_again_twice(without):
    bus = drive("bus", 0, 9, y_m=3.5, kind="bus")
    parts = bus, drive("a", 0, 2), drive("b", 3, 5), drive("c", 6.5, 9)
    assert linked(*parts, without=without) == [("a", "b"), ("b", "c")]


def test_cars_lost_together_keep_their_lanes():
    parts = [
        drive(f"{lane}{part}", *span, y_m=3.2 * lane)
        for lane in (0, 1)
        for part, span in [("a", (0, 2)), ("b", (3, 5))]
    ]
    assert linked(*parts) == [("0a", "0b"), ("1a", "1b")]


@pytest.mark.parametrize(
    "other",
    [
        drive("following", 3, 5, x_m=-15),
        drive("oncoming", 3, 5, x_m=60, speed_mps=-10.0),
        drive("next lane", 2.5, 5, y_m=3.5),
        drive("too late", 8, 9),
        drive("overlapping", 1.5, 5),
        drive("cone", 3, 5, kind="other"),
    ],
    ids=lambda frame: frame["track_id"][0],
)
def test_another_road_user_is_not_linked(other):
    assert linked(drive("a", 0, 2), other) == []


def test_a_parked_car_is_itself_and_not_its_neighbor():
    parked = drive("a", 0, 2, speed_mps=0.0)
    assert linked(parked, drive("b", 5, 6, speed_mps=0.0)) == [("a", "b")]
    assert linked(parked, drive("b", 5, 6, x_m=6, speed_mps=0.0)) == []


def test_doubt_between_two_links_neither():
    assert linked(drive("a", 0, 2, y_m=0.3), drive("b", 0, 2, y_m=-0.3), drive("c", 3, 5)) == []
    assert linked(drive("a", 0, 2), drive("b", 3, 5, y_m=0.3), drive("c", 3, 5, y_m=-0.3)) == []


def test_links_do_not_depend_on_the_future():
    rng = np.random.default_rng(0)
    cars = [drive(str(i), i, i + 12, rng.uniform(-99, 99), 3.5 * (i % 4)) for i in range(40)]
    whole = read_recordings(pl.concat(cars).sample(fraction=0.8, seed=0))[0].tracks
    tracks = cut(whole, 1.0, rng)[0]

    def decided(tracks, by_s):
        links = find_links(tracks)
        rows = zip(links.earlier, links.later, links.probability, strict=True)
        begins_s = tracks.time_s[tracks.starts[:-1]]
        return [(tracks.ids[a], tracks.ids[b], p) for a, b, p in rows if begins_s[b] <= by_s]

    assert len(decided(tracks, np.inf)) > 10
    for by_s in tracks.time_s[tracks.starts[:-1]]:
        assert decided(tracks.select(tracks.time_s <= by_s), by_s) == decided(tracks, by_s)


def test_real_tracks_cut_for_a_second_are_joined(shared):
    counts = score([read_recordings(shared / "data/driving/dlr_ut")[0].tracks], gap_s=1.0)
    assert counts["true"] >= 0.95 * counts["pairs"] > 200
    assert counts["false"] <= 0.02 * counts["true"]
