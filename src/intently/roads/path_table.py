"""Every path of every junction, in plain arrays for kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from intently.roads.geometry import point_at
from intently.roads.grid import Grid, build_grid
from intently.roads.junction import Junction, Path
from intently.scene import MANEUVERS, LaneUse

_SEARCH_M = 7.0  # Two lanes to either side.
_CHORD_M = 4.0  # Curvature is measured over about a car's length, which evens out a map's kinks.
_STRAIGHT_RADIUS_M = 1000.0

PATH_ROW = np.dtype(
    [
        ("junction", np.int32),
        ("arm", np.int32),
        ("exit_arm", np.int32),
        ("inbound", np.int32),  # Into `PathTable.inbound_lanes`.
        ("maneuver", np.int32),  # Into MANEUVERS.
        ("legal", np.bool_),
        ("for_bicycles", np.bool_),
        ("stop_line_m", np.float64),
        ("entry_m", np.float64),
        ("exit_m", np.float64),
        ("radius_m", np.float64),  # Of its tightest bend in the neutral area.
        ("to_bend_m", np.float64),  # From the entry to where it first bends nearly as much.
    ],
    align=True,
)


@dataclass(frozen=True, slots=True, eq=False)
class PathTable:
    junctions: tuple[Junction, ...]
    paths: tuple[Path, ...]
    inbound_lanes: tuple[str, ...]
    rows: NDArray  # (paths + 1,) of PATH_ROW. The last, which index -1 reaches, stands for none.
    grid: Grid


def tabulate_paths(junctions: Sequence[Junction]) -> PathTable:
    owned = [(index, path) for index, junction in enumerate(junctions) for path in junction.paths]
    paths = tuple(path for _, path in owned)
    inbound = {lane: at for at, lane in enumerate(dict.fromkeys(path.inbound for path in paths))}
    rows = [
        (
            junction,
            path.entry_arm,
            path.exit_arm,
            inbound[path.inbound],
            MANEUVERS.index(path.maneuver),
            path.legal,
            path.use == LaneUse.BICYCLE,
            path.stop_line_m,
            path.entry_m,
            path.exit_m,
            *_bend(path),
        )
        for junction, path in owned
    ]
    no_path = (-1, -1, -1, -1, -1, False, False, *[np.nan] * 5)
    grid = build_grid([path.points_m for path in paths], _SEARCH_M)
    return PathTable(
        tuple(junctions), paths, tuple(inbound), np.array([*rows, no_path], PATH_ROW), grid
    )


def _bend(path: Path) -> tuple[float, float]:
    stations = np.arange(path.entry_m - _CHORD_M, path.exit_m + 2 * _CHORD_M, _CHORD_M)
    chords = np.diff(point_at(path.points_m, stations), axis=0) @ np.array([1, 1j])
    bends = np.angle(chords[1:] * chords[:-1].conj())
    sharpness = np.abs(np.convolve(bends, [0.5, 0.5]))
    radius_m = _CHORD_M / max(sharpness.max(), _CHORD_M / _STRAIGHT_RADIUS_M)
    return radius_m, _CHORD_M * max(int(np.argmax(sharpness >= 0.7 * sharpness.max())) - 1, 0)
