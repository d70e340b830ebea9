"""A driver on the demo's western approach, with things fixed in view and a script for the gaze."""

from dataclasses import replace

import numpy as np

import intently
from intently.scene import Cabin, Gaze, Region, RegionKind, Stream
from tests.driving.drives import scene_of

SPOTS = {
    "C:4": (RegionKind.LIGHT, 0.50, 0.2),
    "C:1": (RegionKind.LIGHT, 0.62, 0.2),
    "sign": (RegionKind.SIGN, 0.62, 0.35),
    "east_out": (RegionKind.LANE, 0.50, 0.5),
    "north_out": (RegionKind.LANE, 0.38, 0.5),
    "neutral_area": (RegionKind.ZONE, 0.50, 0.8),
    "leader": (RegionKind.ROAD_USER, 0.50, 0.65),
    "other": (RegionKind.ROAD_USER, 0.38, 0.65),
}
POINTS = {name: spot[1:] for name, spot in SPOTS.items()}
POINTS |= {"sky": (0.4, 0.05), "far_left": (0.1, 0.3), "blink": (np.nan,) * 2, "off": (1.3, 0.5)}
STOP_AND_GO = ((0, 10), (5, 10), (9.9, 0), (16, 0), (20, 8))


def seated(looks, *drives, lights=None, **streams):
    """`looks` is (time, name) pairs for the track "ego"; `streams` is (time, value) pairs."""
    scene = scene_of(*drives, lights=lights)
    time_s = np.arange(0, 60, 0.04)
    starts_s, names = zip(*looks, strict=True)
    points = np.array([POINTS[name] for name in names])
    gaze = Gaze(time_s, points[np.searchsorted(starts_s, time_s + 1e-6) - 1])
    square = 0.04 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    regions = []
    for name, (kind, *center) in SPOTS.items():
        named = f"{name}_1" if kind == RegionKind.LANE else name
        regions.append(Region(named, kind, np.zeros(1), (square + center)[None], np.inf))
    streams = {
        name: Stream(*np.transpose(it).astype(float), np.inf) for name, it in streams.items()
    }
    return replace(scene, cabins=(Cabin("ego", gaze, streams, tuple(regions)),))


def ego_frames(scene, **options):
    return intently.analyze(scene, **options).frames.filter(track_id="ego")


def at(frames, time_s, column):
    return frames[column][int(np.abs(frames["time_s"].to_numpy() - time_s).argmin())]
