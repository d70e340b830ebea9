"""The driver's seat of one vehicle: gaze, controls, and outlines of what lies in view.

The view plane is the forward camera's picture, in fractions of its size: x runs from 0 at the left
edge to 1 at the right, and y from 0 at the top to 1 at the bottom. Every stream has its own
sample times, on the tracks' clock, and is read at a row from earlier samples only.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

GAZE_HOLD_S = 0.25  # A gaze sample says nothing about moments later than this.
OUTLINE_HOLD_S = 0.5  # Something not outlined for this long has left the view.
LONGEST_BLINK_S = 0.5  # Gaze lost for longer than this ends a dwell.


class Control(StrEnum):
    """Names of the streams that have an agreed meaning."""

    INDICATOR = "indicator_leftward"  # 1 left, 0 off, -1 right
    THROTTLE = "throttle"  # 0 to 1
    BRAKE = "brake"  # 0 to 1
    STEERING = "steering_leftward_rad"


class RegionKind(StrEnum):
    LIGHT = "light"
    SIGN = "sign"
    ROAD_USER = "road_user"
    LANE = "lane"
    ZONE = "zone"  # Any other area, such as a crossing, the neutral area or a mirror.


# Where outlines overlap, the later kind covers the earlier.
ON_TOP_LAST = (
    RegionKind.ZONE,
    RegionKind.LANE,
    RegionKind.ROAD_USER,
    RegionKind.SIGN,
    RegionKind.LIGHT,
)


@dataclass(frozen=True, slots=True, eq=False)
class Stream:
    time_s: NDArray[np.float64]  # (samples,), not decreasing
    value: NDArray[np.float64]  # (samples,); NaN is unobserved
    hold_s: float = 1.0  # How long a sample stands; infinite for a log of changes.

    def at(self, time_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """The latest sample at each time; NaN before the first and in gaps."""
        return np.append(self.value, np.nan)[_latest(self.time_s, time_s, self.hold_s)]


@dataclass(frozen=True, slots=True, eq=False)
class Gaze:
    time_s: NDArray[np.float64]  # (samples,), not decreasing
    xy: NDArray[np.float64]  # (samples, 2), in the view plane; NaN during a blink

    @property
    def observed(self) -> NDArray[np.bool_]:
        """Which samples are neither a blink nor off the frame."""
        return np.asarray(((self.xy >= 0) & (self.xy <= 1)).all(axis=1))

    def at(self, time_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """The point looked at, as (times, 2); NaN in blinks, in gaps and off the frame."""
        points = np.vstack([np.where(self.observed[:, None], self.xy, np.nan), [np.nan, np.nan]])
        return points[_latest(self.time_s, time_s, GAZE_HOLD_S)]


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    """The outline of one thing in the view plane, over time.

    Lights, signs and road users are upright boxes. Lanes and zones are polygons.
    """

    id: str  # The id of the signal, sign, track or lane; a zone's own name.
    kind: RegionKind
    time_s: NDArray[np.float64]  # (samples,), increasing
    corners: NDArray[np.float64]  # (samples, corners, 2), in order around; NaN is occluded
    hold_s: float = OUTLINE_HOLD_S  # Infinite for something fixed in the view.

    def contains(self, time_s: NDArray[np.float64], xy: NDArray[np.float64]) -> NDArray[np.float64]:
        """1 where a point lies inside, 0 where it does not, NaN where occlusion leaves it open."""
        sample = _latest(self.time_s, time_s, self.hold_s)
        in_view = sample >= 0
        test = _in_polygon if self.kind in (RegionKind.LANE, RegionKind.ZONE) else _in_box
        inside = np.zeros(len(time_s))
        inside[in_view] = test(self.corners[sample[in_view]], xy[in_view])
        return inside


@dataclass(frozen=True, slots=True, eq=False)
class Cabin:
    track_id: str  # The vehicle in which this was recorded.
    gaze: Gaze | None = None
    streams: Mapping[str, Stream] = field(default_factory=dict)  # Controls and any other signal.
    regions: tuple[Region, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    on: NDArray[np.float64]  # (times,): 1 looking, 0 looking elsewhere, NaN unobserved
    dwell_s: NDArray[np.float64]  # (times,): length of the present look so far; NaN as above


def look_at(gaze: Gaze, regions: Iterable[Region], time_s: NDArray[np.float64]) -> Look:
    """Whether, and for how long, the driver has been looking at any of `regions`.

    A blink neither starts nor ends a look.
    """
    on = np.zeros(len(gaze.time_s))
    for region in regions:
        during = slice(
            np.searchsorted(gaze.time_s, region.time_s[0]),
            np.searchsorted(gaze.time_s, region.time_s[-1] + region.hold_s, side="right"),
        )
        inside = region.contains(gaze.time_s[during], gaze.xy[during])
        on[during] = np.where((inside == 1) | (on[during] == 1), 1.0, on[during] + inside)
    on[~gaze.observed] = np.nan
    return Look(
        on=Stream(gaze.time_s, on, GAZE_HOLD_S).at(time_s),
        dwell_s=Stream(gaze.time_s, _dwell_s(gaze.time_s, on), GAZE_HOLD_S).at(time_s),
    )


def _latest(
    samples_s: NDArray[np.float64], time_s: NDArray[np.float64], hold_s: float
) -> NDArray[np.int64]:
    """Index of the last sample at or before each time, or -1 if none is fresh enough."""
    # The microsecond keeps clocks that agree on paper from missing each other by rounding.
    index = np.searchsorted(samples_s, time_s + 1e-6, side="right") - 1
    age_s = time_s - np.append(samples_s, np.nan)[index]
    return np.where(age_s <= hold_s, index, -1)


def _dwell_s(time_s: NDArray[np.float64], on: NDArray[np.float64]) -> NDArray[np.float64]:
    observed = ~np.isnan(on)
    seen_s, looking = time_s[observed], on[observed] == 1
    continues = (
        looking & np.roll(looking, 1) & (np.diff(seen_s, prepend=-np.inf) <= LONGEST_BLINK_S)
    )
    dwell_s = np.full(len(on), np.nan)
    dwell_s[observed] = seen_s - np.maximum.accumulate(np.where(continues, -np.inf, seen_s))
    return dwell_s


def _in_box(corners: NDArray[np.float64], xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """Two opposite corners fix an upright box, so it survives the occlusion of the others."""
    low, high = np.fmin.reduce(corners, axis=1), np.fmax.reduce(corners, axis=1)
    inside = ((low <= xy) & (xy <= high)).all(axis=1)
    known = (high > low).all(axis=1) | ~np.isnan(corners).any(axis=(1, 2))
    return np.where(known, inside, np.nan)


def _in_polygon(corners: NDArray[np.float64], xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """A point outside the visible corners may still lie in the occluded part."""
    occluded = np.isnan(corners.sum(axis=2))
    # Each occluded corner collapses onto the visible one before it, going around.
    visible = np.where(occluded, -1, np.arange(corners.shape[1]))
    before = np.maximum.accumulate(visible, axis=1)
    before = np.where(before < 0, visible.max(axis=1, keepdims=True), before)
    start = np.take_along_axis(corners, before[:, :, None], axis=1) - xy[:, None]
    end = np.roll(start, -1, axis=1)
    straddles = (start[..., 1] > 0) != (end[..., 1] > 0)
    cross = start[..., 0] * end[..., 1] - start[..., 1] * end[..., 0]
    crossings = (straddles & ((cross > 0) == (end[..., 1] > 0))).sum(axis=1)
    return np.where(crossings % 2 == 1, 1.0, np.where(occluded.any(axis=1), np.nan, 0.0))
