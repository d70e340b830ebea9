"""Scripted drives over the demo's crossroads, whose center is (0, 0) and stop lines 12.2 m out."""

from functools import cache

import numpy as np
import polars as pl

import intently
from intently.api.analyze import SAMPLE

MAP = SAMPLE / "map.net.xml.gz"
STRAIGHT = [(-90, -4.8), (60, -4.8)]
RIGHT = [(-90, -4.8), (-12, -4.8), (-7, -5.5), (-3.5, -8), (-2, -11), (-1.6, -15), (-1.6, -60)]
LEFT = [(-90, -1.6), (-12, -1.6), (-6, -0.5), (-1.5, 3), (1, 9), (1.6, 15), (1.6, 60)]
U_TURN = [(-90, -1.6), (-10, -1.6), (-6, -1.2), (-4, 1.6), (-6, 4.4), (-10, 4.8), (-60, 4.8)]
ROUTES = {"straight": STRAIGHT, "right": RIGHT, "left": LEFT, "u_turn": U_TURN}


def drive(name, route, speeds=((0, 7),), *, start_s=0.0, hz=10, kind="car", seconds=120):
    """Follow `route` at a speed interpolated between (time, speed) pairs."""
    points = np.array(route, float)
    along = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    fine_s = np.arange(0, seconds, 0.01)
    driven = np.interp(fine_s, *np.transpose(speeds)).cumsum() * 0.01
    time_s = np.arange(0, fine_s[driven <= along[-1]][-1], 1 / hz)
    x, y = (np.interp(np.interp(time_s, fine_s, driven), along, axis) for axis in points.T)
    return pl.DataFrame(
        {"track_id": name, "time_s": time_s + start_s, "x_m": x, "y_m": y, "type": kind}
    )


def west_lights(*changes):
    """Both signals of the western arm, from (time, state) pairs."""
    rows = [(float(time_s), f"C:{link}", state) for time_s, state in changes for link in (4, 5)]
    return pl.DataFrame(rows, ["time_s", "signal", "state"], orient="row")


def scene_of(*drives, lights=None):
    return intently.read_scenes(pl.concat(drives), map=MAP, lights=lights)[0]


def analyze(*drives, lights=None, **options):
    return intently.analyze(scene_of(*drives, lights=lights), **options)


def sequence(labels):
    """The labels in order, without repeats."""
    return labels.rle().struct.field("value").to_list()


@cache
def demo_scene():
    return intently.read_scenes(SAMPLE)[0]
