"""Readings from the driver's seat, on the rows of the tracks."""

import numpy as np
from numpy.typing import NDArray

from intently.scene import Cabin, Control, Indicator, RegionKind, Scene, look_at

_SIDES = {Indicator.UNKNOWN: np.nan, Indicator.OFF: 0.0, Indicator.LEFT: 1.0, Indicator.RIGHT: -1.0}


def cabin_readings(scene: Scene) -> dict[str, NDArray[np.float64]]:
    """Every stream, the gaze, and looks at each kind of region. NaN for tracks with no cabin."""
    tracks = scene.tracks
    columns = {}
    if tracks.indicator.any():
        sides = np.array([_SIDES[state] for state in Indicator])
        columns[Control.INDICATOR.value] = sides[tracks.indicator]
    number = {track_id: index for index, track_id in enumerate(tracks.ids)}
    for cabin in (cabin for cabin in scene.cabins if cabin.track_id in number):
        rows = slice(*tracks.starts[number[cabin.track_id] :][:2])
        for name, values in _read(cabin, tracks.time_s[rows]).items():
            if name not in columns:
                columns[name] = np.full(len(tracks), np.nan)
            columns[name][rows] = values
    return columns


def _read(cabin: Cabin, time_s: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    columns = {str(name): stream.at(time_s) for name, stream in cabin.streams.items()}
    if cabin.gaze is None:
        return columns
    x, y = cabin.gaze.at(time_s).T
    columns |= {"gaze_leftward": 0.5 - x, "gaze_downward": y}
    for kind in RegionKind if cabin.regions else ():
        look = look_at(cabin.gaze, (r for r in cabin.regions if r.kind is kind), time_s)
        columns |= {f"look_{kind}": look.on, f"dwell_{kind}_s": look.dwell_s}
    return columns
