"""Labels, row by row."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from intently.scene import Scene

_SLACK_S = 1e-6


def row_labels(scene: Scene) -> pl.DataFrame:
    """A column for each labeled level, null where no label applies. Later labels cover earlier."""
    values: dict[str, dict[str, int]] = {}
    codes: dict[str, NDArray[np.int64]] = {}
    for label, rows in zip(scene.labels, _rows_of_labels(scene), strict=True):
        if label.level not in codes:
            values[label.level], codes[label.level] = {}, np.zeros(len(scene.tracks), np.int64)
        known = values[label.level]
        codes[label.level][rows] = known.setdefault(label.value, len(known) + 1)
    return pl.DataFrame(
        {name: pl.Series([None, *values[name]]).gather(codes[name]) for name in codes}
    )


def row_events_s(scene: Scene) -> NDArray[np.float64]:
    """The moment that each row's labels anticipate, or NaN."""
    events_s = np.full(len(scene.tracks), np.nan)
    for label, rows in zip(scene.labels, _rows_of_labels(scene), strict=True):
        if label.event_s is not None:
            events_s[rows] = label.event_s
    return events_s


def _rows_of_labels(scene: Scene) -> list[slice]:
    tracks = scene.tracks
    spans = dict(zip(tracks.ids, zip(tracks.starts, tracks.starts[1:], strict=False), strict=True))
    rows = []
    for label in scene.labels:
        first, end = spans.get(label.track_id, (0, 0))
        within_s = (label.start_s - _SLACK_S, label.end_s + _SLACK_S)
        rows.append(slice(*first + np.searchsorted(tracks.time_s[first:end], within_s)))
    return rows
