"""Conventions for headings, and a check of them against the direction of motion."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from intently.errors import InputError
from intently.formats.samples import Samples, build_tracks
from intently.scene import Kind, Tracks

Angles = NDArray[np.float64]

# By the plain table's column name: how to get radians counterclockwise from east, and in words.
CONVENTIONS: dict[str, tuple[Callable[[Angles], Angles], str]] = {
    "heading_rad": (lambda angle: angle, "radians counterclockwise from east"),
    "heading_deg": (np.radians, "degrees counterclockwise from east"),
    "bearing_rad": (lambda angle: np.pi / 2 - angle, "radians clockwise from north"),
    "bearing_deg": (lambda angle: np.radians(90 - angle), "degrees clockwise from north"),
}

_PROBES = 4000
_STRIDE_S = 1.0
_STRIDE_M = 3.0
_FEWEST_PROBES = 20
_ALIGNED = np.cos(np.radians(30))


def check_headings(
    tracks: Tracks, samples: Samples, given: Angles, column: str, convention: str
) -> None:
    """Refuse headings that mostly disagree with how vehicles move, naming the unit that agrees.

    Headings are never converted on a guess: that would make a row depend on later ones.
    """
    rows, course_rad = _courses(tracks)
    if len(rows) < _FEWEST_PROBES or _agreement(tracks.heading_rad[rows], course_rad) > 0.6:
        return
    remedy = "Correct the column, or remove it to take headings from the motion."
    for name, (convert, words) in CONVENTIONS.items():
        other, _ = build_tracks(
            replace(samples, values={**samples.values, "heading": convert(given)})
        )
        if _agreement(other.heading_rad[rows], course_rad) > 0.8:
            remedy = f"It fits {words}: convert it, or name the column {name}."
    raise InputError(
        f"{samples.source}: {column}, read as {CONVENTIONS[convention][1]}, does not point "
        f"where the vehicles move. {remedy}"
    )


def _courses(tracks: Tracks) -> tuple[NDArray[np.int64], Angles]:
    """Rows where a vehicle holds a course for four strides, as jitter cannot, and that course."""
    rows = np.arange(0, len(tracks), len(tracks) // _PROBES + 1)
    rows = rows[(tracks.kind[rows] <= Kind.MOTORCYCLE) & ~np.isnan(tracks.heading_rad[rows])]
    clock_s = tracks.time_s + tracks.track * (tracks.time_s.max() + 4 * _STRIDE_S)
    strides = np.arange(-2, 3)[:, None] * _STRIDE_S
    first, last = tracks.starts[tracks.track[rows]], tracks.starts[tracks.track[rows] + 1] - 1
    visited = np.searchsorted(clock_s, clock_s[rows] + strides).clip(first, last)
    legs = np.diff(tracks.xy_m[visited, 0] + 1j * tracks.xy_m[visited, 1], axis=0)
    straight = np.cos(np.diff(np.angle(legs), axis=0)) > _ALIGNED
    steady = (abs(legs) > _STRIDE_M).all(axis=0) & straight.all(axis=0)
    return rows[steady], np.angle(legs[1] + legs[2])[steady]


def _agreement(heading_rad: Angles, course_rad: Angles) -> float:
    """A vehicle that reverses, or whose box is back to front, still agrees."""
    return float(np.mean(np.abs(np.cos(heading_rad - course_rad)) > _ALIGNED))
